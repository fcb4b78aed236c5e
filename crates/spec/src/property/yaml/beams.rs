//! Entries of `when.lidar` and of `nearest`: the beams that each selects, and what it asks of them.

use std::collections::HashMap;
use std::fmt;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::number::rational::nearest;
use safecount_core::query::Side;
use safecount_core::source::yaml::{self, Frames, Name, OpenSpan, Pair, Parsed, Span, present};
use safecount_core::source::{counted, decimal};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::sector::{BeamsByAngle, Sector};
use crate::policy::{Description, Lidar, Scale};
use crate::property::reading::{Beam, Quantifier, Selection};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{sector_deg, range_m}")]
pub(super) struct Beams {
    #[serde(default, deserialize_with = "present")]
    name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    frames_ago: Option<Frames>,
    #[serde(default, deserialize_with = "present")]
    sector_deg: Option<Pair>,
    #[serde(default)]
    pub beams: Quantifier,
    pub range_m: OpenSpan,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{sector_deg: [first, last]}")]
pub(super) struct Selector {
    #[serde(default, deserialize_with = "present")]
    pub name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    pub frames_ago: Option<Frames>,
    #[serde(default, deserialize_with = "present")]
    pub sector_deg: Option<Pair>,
}

/// Names for the least reading of some beams.
#[derive(Debug, Default)]
pub(super) struct Nearest(pub Vec<(String, Selector)>);

/// Those made so far, by their lidar's first input.
type ByAngle = HashMap<usize, BeamsByAngle>;

/// What an entry means for one policy.
pub(super) struct Selected {
    /// Each beam's input, and the entry's range in that input's units.
    pub sides: Vec<(usize, Side)>,
    pub selection: Selection,
    pub notices: Vec<String>,
}

impl Beams {
    pub(super) fn selector(&self) -> Selector {
        Selector {
            name: self.name.clone(),
            frames_ago: self.frames_ago.clone(),
            sector_deg: self.sector_deg.clone(),
        }
    }

    pub(super) fn select(
        &self,
        description: &Description,
        by_angle: &mut ByAngle,
    ) -> Result<Selected> {
        let (mut sides, mut beams, mut notices) = (Vec::new(), Vec::new(), Vec::new());
        let selector = self.selector();
        for (lidar, own) in selector.in_sector(&selector.blocks(description)?, by_angle)? {
            let (side, notice) = encode(&lidar.scale, &self.range_m);
            sides.extend(own.iter().map(|beam| (beam.input, side.clone())));
            beams.extend(own);
            notices.extend(notice);
        }
        let sector_deg = self.sector_deg.as_ref();
        let selection = Selection {
            sector_deg: sector_deg.map(|Pair(first, last)| [first, last].map(nearest)),
            quantifier: self.beams,
            range_m: self.range_m.floats(),
            beams,
        };
        Ok(Selected {
            sides,
            selection,
            notices,
        })
    }
}

impl Selector {
    /// Each beam's input and scale. Without `frames_ago`, they are those of the newest scans.
    pub(super) fn beams<'a>(
        &self,
        description: &'a Description,
        by_angle: &mut ByAngle,
    ) -> Result<Vec<(usize, &'a Scale)>> {
        let mut blocks = self.blocks(description)?;
        let newest = blocks.iter().map(|it| it.1.frames_ago).min();
        blocks.retain(|it| self.frames_ago.is_some() || Some(it.1.frames_ago) == newest);
        let each = self.in_sector(&blocks, by_angle)?.into_iter();
        let each = each.flat_map(|(lidar, own)| own.into_iter().map(|it| (it.input, &lidar.scale)));
        Ok(each.collect())
    }

    /// The blocks that have beams in the sector, with those beams. There is at least one.
    fn in_sector<'a>(
        &self,
        blocks: &[(usize, &'a Lidar)],
        by_angle: &mut ByAngle,
    ) -> Result<Vec<(&'a Lidar, Vec<Beam>)>> {
        let sector = self.sector_deg.as_ref().map(Sector::new).transpose();
        let sector = sector.map_err(|error| error.at("sector_deg"))?;
        let block = |&(start, lidar): &(usize, &'a Lidar)| {
            let by_angle = (by_angle.entry(start)).or_insert_with(|| BeamsByAngle::new(lidar));
            let beams = by_angle
                .beams(sector.as_ref())
                .into_iter()
                .map(|beam| Beam {
                    input: start + beam,
                    angle_deg: by_angle.angles_deg[beam],
                });
            Some((lidar, beams.collect::<Vec<_>>())).filter(|it| !it.1.is_empty())
        };
        let selected: Vec<_> = blocks.iter().filter_map(block).collect();
        if selected.is_empty() {
            let (noun, blocks) = ("the sector holds no beam", outline(blocks));
            return Err(Error::mismatch(format!("{noun}; the lidar has {blocks}")));
        }
        Ok(selected)
    }

    /// The blocks of this sensor and of these frames. There is at least one.
    fn blocks<'a>(&self, description: &'a Description) -> Result<Vec<(usize, &'a Lidar)>> {
        let mut blocks: Vec<_> = description.lidars().collect();
        if blocks.is_empty() {
            return Err(Error::mismatch("the description has no lidar"));
        }
        let lacks = |what: String| {
            let label = |it: &Lidar| Lidar::label_of(it.name.as_deref(), it.frames_ago);
            let known: Vec<_> = description.lidars().map(|it| label(it.1)).collect();
            let known = known.join("; ");
            Error::mismatch(format!("the description has no {what}; it has {known}"))
        };
        let name = self.name.as_ref().map(|name| &*name.0);
        if let Some(name) = name {
            blocks.retain(|(_, lidar)| lidar.name.as_deref() == Some(name));
            if blocks.is_empty() {
                return Err(lacks(format!("lidar named `{name}`")));
            }
        }
        if let Some(Frames(frames)) = &self.frames_ago {
            let is_absent = |age: &&usize| blocks.iter().all(|it| it.1.frames_ago != **age);
            if let Some(&age) = frames.iter().find(is_absent) {
                return Err(lacks(format!("scan with `frames_ago: {age}`")));
            }
            blocks.retain(|(_, lidar)| frames.contains(&lidar.frames_ago));
        }
        Ok(blocks)
    }
}

impl<'de> Deserialize<'de> for Nearest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Nearest {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("names and their beams, such as {ahead_m: {sector_deg: [-30, 30]}}")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Parsed<Self, A::Error> {
        while let Some((Name(name), selector)) = map.next_entry()? {
            self.0.push((name, selector));
            limits::NEAREST
                .check(self.0.len())
                .map_err(de::Error::custom)?;
        }
        match yaml::first_repeat(self.0.iter().map(|it| &*it.0)) {
            Some((_, name)) => Err(de::Error::custom(format!("duplicate field `{name}`"))),
            None => Ok(self),
        }
    }
}

fn outline(blocks: &[(usize, &Lidar)]) -> String {
    let block = |(_, lidar): &(usize, &Lidar)| {
        let [first, last] = [&lidar.first_deg, &lidar.last_deg].map(decimal::show);
        let beams = counted(lidar.beams, "beam");
        format!("{beams} from {first} to {last} degrees")
    };
    let mut blocks: Vec<_> = blocks.iter().map(block).collect();
    blocks.dedup();
    blocks.join(" and ")
}

/// What the network sees of `span` once it is clipped to the scale, and a notice if that cut a number.
pub(super) fn encode(scale: &Scale, span: &OpenSpan) -> (Side, Option<String>) {
    let (range, clipped) = (&scale.range, span.clipped_to(&scale.range));
    let notice = (!span.fits(range)).then(|| {
        format!("{span} reaches past the description's range {range}, so it counts as {clipped}")
    });
    (side(scale, &clipped), notice)
}

pub(super) fn side(scale: &Scale, span: &Span) -> Side {
    let (low, high) = (scale.encode(&span.low), scale.encode(&span.high));
    match scale.is_inverted() {
        true => Side::closed(high, low),
        false => Side::closed(low, high),
    }
}
