//! A description as a policy's summary shows it. It serialises with the description's own keys.

use std::collections::BTreeMap;
use std::fmt;

use safecount_core::number::rational::nearest;
use safecount_core::source::counted;
use safecount_core::source::decimal::show_float;
use serde::Serialize;

use super::scale::Encoding;
use super::{Actions, Description, Lidar, Quantity, Scale, Sensor, Source};

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Entry {
    Lidar { lidar: Beams },
    Feature(Named),
}

#[derive(Serialize)]
pub(super) struct Beams {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frames_ago: Option<usize>,
    beams: usize,
    /// The first and the last, or each.
    angles_deg: Vec<f64>,
    range_m: [f64; 2],
    #[serde(flatten)]
    encoded: Encoded,
}

#[derive(Serialize)]
pub(super) struct Named {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Source>,
    range: [f64; 2],
    #[serde(flatten)]
    encoded: Encoded,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    clip: bool,
}

#[derive(Serialize)]
struct Encoded {
    encoded: [f64; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<Encoding>,
}

#[derive(Default, Serialize)]
pub(super) struct ActionList {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    discrete: Vec<Discrete>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    branches: Vec<Branch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    continuous: Vec<Named>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    derived: Vec<Derived>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Discrete {
    Bare(String),
    Moving {
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        speed: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        turn: Option<f64>,
    },
}

#[derive(Serialize)]
struct Branch {
    name: String,
    discrete: Vec<Discrete>,
}

#[derive(Serialize)]
struct Derived {
    name: String,
    sum: BTreeMap<String, f64>,
}

impl Entry {
    pub(super) fn new(sensor: &Sensor) -> Self {
        match sensor {
            Sensor::Feature(feature) => Self::Feature(Named::new(feature)),
            Sensor::Lidar(lidar) => Self::Lidar {
                lidar: Beams::new(lidar),
            },
        }
    }
}

impl Beams {
    fn new(lidar: &Lidar) -> Self {
        Self {
            name: lidar.name.clone(),
            frames_ago: Some(lidar.frames_ago).filter(|&frames| frames > 0),
            beams: lidar.beams,
            angles_deg: match &lidar.listed_deg {
                Some(angles) => angles.iter().map(nearest).collect(),
                None => vec![nearest(&lidar.first_deg), nearest(&lidar.last_deg)],
            },
            range_m: range(&lidar.scale),
            encoded: Encoded::new(&lidar.scale),
        }
    }
}

impl Named {
    fn new(quantity: &Quantity) -> Self {
        Self {
            name: quantity.name.clone(),
            from: quantity.source,
            range: range(&quantity.scale),
            encoded: Encoded::new(&quantity.scale),
            clip: quantity.is_clipped,
        }
    }
}

impl Encoded {
    fn new(scale: &Scale) -> Self {
        Self {
            encoded: [&scale.encoded.0, &scale.encoded.1].map(nearest),
            encoding: Some(scale.encoding).filter(|&it| it != Encoding::Linear),
        }
    }
}

impl ActionList {
    pub(super) fn new(description: &Description) -> Option<Self> {
        let (actions, mut list) = (description.actions.as_ref()?, Self::default());
        let names = actions.names();
        let discrete = |output: usize, name: &str| {
            let (velocity, name) = (&description.velocities[output], name.into());
            match [&velocity.speed, &velocity.turn].map(|it| it.as_ref().map(nearest)) {
                [None, None] => Discrete::Bare(name),
                [speed, turn] => Discrete::Moving { name, speed, turn },
            }
        };
        match actions {
            Actions::Continuous(each) => list.continuous = each.iter().map(Named::new).collect(),
            Actions::Discrete(each) if description.branches.is_empty() => {
                list.discrete = (0..each.len()).map(|it| discrete(it, &each[it])).collect();
            }
            Actions::Discrete(_) => {}
        }
        for branch in &description.branches {
            let own = branch.outputs.clone();
            list.branches.push(Branch {
                name: branch.name.clone(),
                discrete: own
                    .map(|it| discrete(it, branch.short(names[it])))
                    .collect(),
            });
        }
        for derived in &description.derived {
            let terms = derived.terms.iter();
            let sum = terms.map(|(output, factor)| (names[*output].into(), nearest(factor)));
            list.derived.push(Derived {
                name: derived.name.clone(),
                sum: sum.collect(),
            });
        }
        Some(list)
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let listed = |all: &[Discrete]| {
            let each: Vec<_> = all.iter().map(Discrete::to_string).collect();
            each.join(", ")
        };
        let discrete = (!self.discrete.is_empty()).then(|| listed(&self.discrete));
        let branch = |it: &Branch| format!("{}: {}", it.name, listed(&it.discrete));
        let derived = |it: &Derived| {
            let term = |(name, factor): (_, &f64)| format!("{} {name}", show_float(*factor));
            let terms: Vec<_> = it.sum.iter().map(term).collect();
            format!("{} = {}", it.name, terms.join(" + "))
        };
        (discrete.into_iter())
            .chain(self.branches.iter().map(branch))
            .chain(self.continuous.iter().map(Named::to_string))
            .chain(self.derived.iter().map(derived))
            .collect()
    }
}

fn range(scale: &Scale) -> [f64; 2] {
    [&scale.range.low, &scale.range.high].map(nearest)
}

fn pair(ends: [f64; 2]) -> String {
    format!("[{}]", ends.map(show_float).join(", "))
}

impl fmt::Display for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let manner = self.encoding.map_or("", |_| " reciprocally");
        write!(f, "encoded{manner} as {}", pair(self.encoded))
    }
}

impl fmt::Display for Discrete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bare(name) => f.write_str(name),
            Self::Moving { name, speed, turn } => {
                let parts = [(speed, "m/s"), (turn, "rad/s")].into_iter();
                let parts =
                    parts.filter_map(|(it, unit)| Some(format!("{} {unit}", show_float((*it)?))));
                write!(f, "{name} ({})", parts.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (range, clip) = (pair(self.range), if self.clip { ", clipped" } else { "" });
        let from = self.from.map_or(String::new(), |it| format!(", from {it}"));
        write!(f, "{}: {range} {}{clip}{from}", self.name, self.encoded)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lidar = match self {
            Entry::Feature(feature) => return feature.fmt(f),
            Entry::Lidar { lidar } => lidar,
        };
        let angles: Vec<_> = lidar.angles_deg.iter().copied().map(show_float).collect();
        let angles = match &angles[..] {
            [first, last] => format!("from {first} to {last}"),
            each => format!("at {}", each.join(", ")),
        };
        let label = Lidar::label_of(lidar.name.as_deref(), lidar.frames_ago.unwrap_or(0));
        let (beams, range) = (counted(lidar.beams, "beam"), pair(lidar.range_m));
        write!(
            f,
            "{label}: {beams} {angles} deg, {range} m {}",
            lidar.encoded
        )
    }
}
