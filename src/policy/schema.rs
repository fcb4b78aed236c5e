//! A description as written in YAML, and the checks that fit it to a network.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Actions, Description, Lidar, Quantity, Scale, Sensor};
use crate::error::{Error, Result};
use crate::import::Hints;
use crate::network::Network;
use crate::number::Rational;
use crate::source::yaml::{self, Name, Pair, Span, present};
use crate::source::{Content, counted};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a policy description")]
pub(super) struct Document {
    pub checkpoint: Option<PathBuf>,
    pub network: Hints,
    #[serde(deserialize_with = "present")]
    observation: Option<Vec<SensorKeys>>,
    #[serde(deserialize_with = "present")]
    actions: Option<ActionKeys>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "`lidar: {...}` or `{name, range, encoded}`")]
struct SensorKeys {
    #[serde(deserialize_with = "present")]
    lidar: Option<LidarKeys>,
    name: Option<Name>,
    range: Option<Span>,
    #[serde(deserialize_with = "present")]
    encoded: Option<Pair>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "{beams, angles_deg, range_m, encoded}")]
struct LidarKeys {
    beams: u32,
    angles_deg: Pair,
    range_m: Span,
    #[serde(default, deserialize_with = "present")]
    encoded: Option<Pair>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "`discrete: [...]` or `continuous: [...]`")]
struct ActionKeys {
    discrete: Option<Vec<Name>>,
    continuous: Option<Vec<QuantityKeys>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{name, range, encoded}")]
struct QuantityKeys {
    name: Name,
    range: Span,
    #[serde(default, deserialize_with = "present")]
    encoded: Option<Pair>,
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self> {
        yaml::parse(text).map_err(|error| match Content::of(text) {
            Content::VnnLib | Content::Properties => {
                Error::invalid("this holds properties, not a policy description")
            }
            Content::Description | Content::Unknown => error,
        })
    }

    /// The description of `network`, which errors call `name`.
    pub(super) fn fit(self, network: &Network, name: &str) -> Result<Description> {
        let mut description = Description::default();
        if let Some(entries) = self.observation {
            description.observation = observation(entries)?;
            let widths = description.observation.iter().map(Sensor::width);
            let given = widths.fold(0, usize::saturating_add);
            same_size(given, network.inputs(), "input", name)
                .map_err(|error| error.at("observation"))?;
        }
        if let Some(keys) = self.actions {
            let actions = keys.check()?;
            same_size(actions.names().len(), network.outputs(), "output", name)
                .map_err(|error| error.at("actions"))?;
            description.actions = Some(actions);
        }
        Ok(description)
    }
}

fn same_size(given: usize, actual: usize, noun: &str, name: &str) -> Result<()> {
    if given != actual {
        let given = counted(given, noun);
        let cause = format!("this describes {given}, but {name} has {actual}");
        return Err(Error::mismatch(cause));
    }
    Ok(())
}

fn observation(entries: Vec<SensorKeys>) -> Result<Vec<Sensor>> {
    let names = entries.iter().filter_map(|keys| keys.name.as_ref());
    if let Some((_, name)) = yaml::first_repeat(names.map(|name| &*name.0)) {
        return Err(Error::invalid(format!("two inputs are named `{name}`")).at("observation"));
    }
    each("observation", entries, SensorKeys::check)
}

fn each<K, T>(place: &str, entries: Vec<K>, check: impl Fn(K) -> Result<T>) -> Result<Vec<T>> {
    let placed = |(index, keys)| check(keys).map_err(|error| error.at(format!("{place}[{index}]")));
    entries.into_iter().enumerate().map(placed).collect()
}

impl SensorKeys {
    fn check(self) -> Result<Sensor> {
        match (self.lidar, self.name, self.range, self.encoded) {
            (Some(lidar), None, None, None) => lidar.check().map(Sensor::Lidar),
            (Some(_), ..) => Err(Error::invalid(
                "`lidar` stands alone in its entry; its own keys go inside it",
            )),
            (None, Some(Name(name)), ..) if name == "lidar" || name == "inputs" => Err(
                Error::invalid(format!("`{name}` is a key of `when`; choose another name")),
            ),
            (None, Some(name), Some(range), encoded) => {
                let keys = QuantityKeys {
                    name,
                    range,
                    encoded,
                };
                keys.check().map(Sensor::Feature)
            }
            (None, Some(Name(name)), None, _) => {
                Err(Error::invalid(format!("`{name}` has no `range`")))
            }
            (None, None, ..) => Err(Error::invalid("an entry needs `lidar` or `name`")),
        }
    }
}

impl LidarKeys {
    fn check(self) -> Result<Lidar> {
        let Pair(first_deg, last_deg) = self.angles_deg;
        let (sweep, turn) = (&last_deg - &first_deg, Rational::from(360));
        let fault = match self.beams {
            0 => "`beams` must be at least 1",
            1 if !sweep.is_zero() => "one beam has one angle, but `angles_deg` gives two",
            2.. if sweep.is_zero() => "`angles_deg` gives the first and the last beam one angle",
            _ if sweep > turn || sweep < -&turn => "`angles_deg` spans more than 360 degrees",
            _ if self.range_m.low < Rational::ZERO => "`range_m` starts below 0",
            _ => {
                return Ok(Lidar {
                    beams: self.beams as usize,
                    first_deg,
                    last_deg,
                    scale: Scale::new(self.range_m, self.encoded)?,
                });
            }
        };
        Err(Error::invalid(fault))
    }
}

impl ActionKeys {
    fn check(self) -> Result<Actions> {
        let actions = match (self.discrete, self.continuous) {
            (Some(names), None) => {
                Actions::Discrete(names.into_iter().map(|name| name.0).collect())
            }
            (None, Some(entries)) => {
                Actions::Continuous(each("actions.continuous", entries, QuantityKeys::check)?)
            }
            _ => return Err(Error::invalid("give either `discrete` or `continuous`").at("actions")),
        };
        if let Some((_, name)) = yaml::first_repeat(actions.names()) {
            return Err(Error::invalid(format!("two actions are named `{name}`")).at("actions"));
        }
        Ok(actions)
    }
}

impl QuantityKeys {
    fn check(self) -> Result<Quantity> {
        Ok(Quantity {
            name: self.name.0,
            scale: Scale::new(self.range, self.encoded)?,
        })
    }
}
