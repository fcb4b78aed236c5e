//! A description's `observation`, as written in YAML.

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::source::counted;
use safecount_core::source::yaml::{self, Frames, Name, NumberList, Pair, Span, present};
use safecount_import::Imported;
use serde::Deserialize;

use super::checks::{each, same_size};
use super::input_keys::{self, Block};
use super::scale::Encoding;
use super::{Lidar, Quantity, Scale, Sensor, Source};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "`lidar: {...}` or `{name, range, encoded}`")]
pub(super) struct SensorKeys {
    #[serde(deserialize_with = "present")]
    lidar: Option<LidarKeys>,
    name: Option<Name>,
    #[serde(deserialize_with = "present")]
    from: Option<Source>,
    range: Option<Span>,
    #[serde(deserialize_with = "present")]
    encoded: Option<Pair>,
    #[serde(deserialize_with = "present")]
    encoding: Option<Encoding>,
    #[serde(deserialize_with = "present")]
    clip: Option<bool>,
    #[serde(deserialize_with = "present")]
    size: Option<u32>,
    #[serde(deserialize_with = "present")]
    parts: Option<Vec<Name>>,
    #[serde(deserialize_with = "present")]
    key: Option<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "{beams, angles_deg, range_m, encoded}")]
struct LidarKeys {
    #[serde(default, deserialize_with = "present")]
    name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    beams: Option<u32>,
    angles_deg: NumberList,
    #[serde(default, deserialize_with = "present")]
    full_circle: Option<Direction>,
    range_m: Span,
    #[serde(default, deserialize_with = "present")]
    encoded: Option<Pair>,
    #[serde(default)]
    encoding: Encoding,
    #[serde(default, deserialize_with = "present")]
    frames_ago: Option<Frames>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Direction {
    CounterClockwise,
    Clockwise,
}

/// A checked entry. It may be far wider than the network, so it is not yet multiplied out.
enum Entry {
    Lidar(Lidar, Frames),
    Single(Quantity),
    Numbered(Quantity, usize),
    Named(Quantity, Vec<Name>),
}

/// The sensors that fill the inputs of the checkpoint that errors call `name`, in its order.
pub(super) fn sensors(
    mut entries: Vec<SensorKeys>,
    imported: &Imported,
    name: &str,
) -> Result<Vec<Sensor>> {
    let inputs = imported.network.inputs();
    let keys: Vec<_> = entries.iter_mut().map(|entry| entry.key.take()).collect();
    let placed = |error: Error| error.at("observation");
    let names = entries.iter().filter_map(|keys| keys.name.as_ref());
    distinct(names.map(|name| &*name.0)).map_err(placed)?;
    let entries = each("observation", entries, SensorKeys::check)?;
    let widths = entries.iter().map(Entry::width);
    same_size(widths.fold(0, usize::saturating_add), inputs, "input", name).map_err(placed)?;
    let group = |entry: &Entry| match entry {
        Entry::Numbered(group, _) | Entry::Named(group, _) => Some(group.name.clone()),
        Entry::Lidar(..) | Entry::Single(_) => None,
    };
    let groups: Vec<_> = entries.iter().filter_map(group).collect();
    let blocks: Vec<_> = entries
        .iter()
        .zip(&keys)
        .map(|it| it.0.block(it.1))
        .collect();
    let order = input_keys::order(&blocks, &imported.input_keys, name)?;
    let sensors: Vec<_> = order.iter().flat_map(|&it| entries[it].sensors()).collect();
    let features = sensors.iter().filter_map(|sensor| match sensor {
        Sensor::Feature(feature) => Some(&*feature.name),
        Sensor::Lidar(_) => None,
    });
    // A group `a.b` and the part `b` of a group `a` would both answer to one key of `when`.
    distinct(features.chain(groups.iter().map(String::as_str))).map_err(placed)?;
    Ok(sensors)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    match yaml::first_repeat(names) {
        Some((_, name)) => Err(Error::invalid(format!("two inputs are named `{name}`"))),
        None => Ok(()),
    }
}

impl Entry {
    fn width(&self) -> usize {
        match self {
            Self::Lidar(lidar, Frames(frames)) => lidar.beams.saturating_mul(frames.len()),
            Self::Single(_) => 1,
            Self::Numbered(_, size) => *size,
            Self::Named(_, parts) => parts.len(),
        }
    }

    fn block<'a>(&'a self, key: &'a Option<Name>) -> Block<'a> {
        Block {
            name: match self {
                Self::Lidar(..) => None,
                Self::Single(it) | Self::Numbered(it, _) | Self::Named(it, _) => Some(&it.name),
            },
            key: key.as_ref().map(|it| &*it.0),
            width: self.width(),
        }
    }

    fn sensors(&self) -> Vec<Sensor> {
        let member = |group: &Quantity, part: &str| {
            Sensor::Feature(Quantity {
                name: format!("{}.{part}", group.name),
                group: Some(group.name.clone()),
                ..group.clone()
            })
        };
        match self {
            Self::Lidar(lidar, Frames(frames)) => {
                let block = |frames_ago| Lidar {
                    frames_ago,
                    ..lidar.clone()
                };
                frames
                    .iter()
                    .copied()
                    .map(block)
                    .map(Sensor::Lidar)
                    .collect()
            }
            Self::Single(feature) => vec![Sensor::Feature(feature.clone())],
            Self::Numbered(group, size) => (0..*size)
                .map(|part| member(group, &part.to_string()))
                .collect(),
            Self::Named(group, parts) => parts.iter().map(|part| member(group, &part.0)).collect(),
        }
    }
}

impl SensorKeys {
    fn check(self) -> Result<Entry> {
        if let Some(lidar) = self.lidar {
            let others = [
                self.name.is_some(),
                self.from.is_some(),
                self.range.is_some(),
                self.encoded.is_some(),
                self.encoding.is_some(),
                self.clip.is_some(),
                self.size.is_some(),
                self.parts.is_some(),
            ];
            if others.contains(&true) {
                let cause = "`lidar` stands alone in its entry; its own keys go inside it";
                return Err(Error::invalid(cause));
            }
            return lidar.check();
        }
        let Some(Name(name)) = self.name else {
            return Err(Error::invalid("an entry needs `lidar` or `name`"));
        };
        if ["lidar", "inputs", "scene", "noise_m"].contains(&&*name) {
            let cause = format!("`{name}` is a key of `when`; choose another name");
            return Err(Error::invalid(cause));
        }
        let Some(range) = self.range else {
            return Err(Error::invalid(format!("`{name}` has no `range`")));
        };
        // A full turn in radians is less than 7.
        if self.from == Some(Source::GoalBearing) && &range.high - &range.low < Rational::from(7) {
            return Err(Error::invalid(format!(
                "`goal.bearing_deg` is in degrees, but the range is {range}; \
                 give `range` in degrees, and what the network sees in `encoded`"
            )));
        }
        let feature = Quantity {
            name,
            group: None,
            scale: Scale::new(range, self.encoded, self.encoding.unwrap_or_default())?,
            is_clipped: self.clip.unwrap_or(false),
            source: self.from,
        };
        match (self.size, self.parts) {
            (None, None) => Ok(Entry::Single(feature)),
            _ if feature.source.is_some() => Err(Error::invalid(
                "`from` fills one input, not a group; write an entry for each",
            )),
            (Some(size @ 1..), None) => Ok(Entry::Numbered(feature, size as usize)),
            (None, Some(parts)) if !parts.is_empty() => Ok(Entry::Named(feature, parts)),
            (Some(_), Some(_)) => Err(Error::invalid("give either `size` or `parts`")),
            _ => Err(Error::invalid("a group needs at least one input")),
        }
    }
}

impl LidarKeys {
    fn check(self) -> Result<Entry> {
        let NumberList(angles) = self.angles_deg;
        let beams = self.beams.map_or(angles.len(), |beams| beams as usize);
        if beams == 0 {
            return Err(Error::invalid("`beams` must be at least 1"));
        }
        if self.range_m.low < Rational::ZERO {
            return Err(Error::invalid("`range_m` starts below 0"));
        }
        let (first_deg, last_deg) = match (self.full_circle, &angles[..]) {
            (None, [first, _, .., last]) if beams == angles.len() => (first.clone(), last.clone()),
            (Some(_), _) | (None, [_, _]) if self.beams.is_none() => {
                return Err(Error::invalid("missing field `beams`"));
            }
            (None, [first, last]) => spread(beams, first, last)?,
            (None, [only]) => spread(beams, only, only)?,
            (None, _) => {
                let (angles, beams) = (counted(angles.len(), "angle"), counted(beams, "beam"));
                return Err(Error::invalid(format!(
                    "`angles_deg` has {angles} for {beams}; give the first and the last, or each"
                )));
            }
            (Some(direction), [first]) => (first.clone(), first + direction.sweep(beams)),
            (Some(_), _) => {
                let cause = "with `full_circle`, `angles_deg` is the first beam's angle alone";
                return Err(Error::invalid(cause));
            }
        };
        let lidar = Lidar {
            name: self.name.map(|name| name.0),
            frames_ago: 0,
            beams,
            first_deg,
            last_deg,
            listed_deg: (angles.len() > 2).then(|| angles.into()),
            scale: Scale::new(self.range_m, self.encoded, self.encoding)?,
        };
        let frames = self.frames_ago.unwrap_or_else(|| Frames(vec![0]));
        Ok(Entry::Lidar(lidar, frames))
    }
}

/// The ends of evenly spaced beams, checked.
fn spread(beams: usize, first: &Rational, last: &Rational) -> Result<(Rational, Rational)> {
    let (sweep, turn) = (last - first, Rational::from(360));
    let fault = match beams {
        1 if !sweep.is_zero() => "one beam has one angle, but `angles_deg` gives two",
        2.. if sweep.is_zero() => "`angles_deg` gives the first and the last beam one angle",
        _ if sweep > turn || sweep < -&turn => "`angles_deg` spans more than 360 degrees",
        _ => return Ok((first.clone(), last.clone())),
    };
    Err(Error::invalid(fault))
}

impl Direction {
    /// From the first to the last of `beams` that share the circle equally.
    fn sweep(self, beams: usize) -> Rational {
        let turn = Rational::from(match self {
            Self::CounterClockwise => 360,
            Self::Clockwise => -360,
        });
        turn * Rational::from(beams - 1) / Rational::from(beams)
    }
}
