//! What was loaded, for a user to check.

use std::fmt;

use serde::Serialize;

use super::layers::{self, Layer};
use super::{Actions, Policy, Quantity, Scale, Sensor};
use crate::number::rational::nearest;
use crate::source::decimal::show_float;
use crate::source::{counted, one_line};

#[derive(Serialize)]
pub(super) struct Summary {
    name: String,
    sha256: String,
    inputs: usize,
    outputs: usize,
    layers: Vec<Layer>,
    head: Option<&'static str>,
    observation: Vec<Entry>,
    actions: Option<ActionList>,
}

/// Serialises with the description's own keys, as does [`ActionList`].
#[derive(Serialize)]
#[serde(untagged)]
enum Entry {
    Lidar { lidar: Beams },
    Feature(Named),
}

#[derive(Serialize)]
struct Beams {
    beams: usize,
    angles_deg: [f64; 2],
    range_m: [f64; 2],
    encoded: [f64; 2],
}

#[derive(Serialize)]
struct Named {
    name: String,
    range: [f64; 2],
    encoded: [f64; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ActionList {
    Discrete(Vec<String>),
    Continuous(Vec<Named>),
}

impl Summary {
    pub(super) fn new(policy: &Policy) -> Self {
        let (network, description) = (policy.network(), policy.description());
        let actions = description.actions.as_ref().map(|actions| match actions {
            Actions::Discrete(names) => ActionList::Discrete(names.clone()),
            Actions::Continuous(each) => ActionList::Continuous(each.iter().map(named).collect()),
        });
        Self {
            name: policy.name().into(),
            sha256: policy.sha256().into(),
            inputs: network.inputs(),
            outputs: network.outputs(),
            layers: layers::layers(network),
            head: layers::head(network),
            observation: description.observation.iter().map(entry).collect(),
            actions,
        }
    }
}

fn entry(sensor: &Sensor) -> Entry {
    match sensor {
        Sensor::Feature(feature) => Entry::Feature(named(feature)),
        Sensor::Lidar(lidar) => {
            let [range_m, encoded] = ends(&lidar.scale);
            let lidar = Beams {
                beams: lidar.beams,
                angles_deg: [&lidar.first_deg, &lidar.last_deg].map(nearest),
                range_m,
                encoded,
            };
            Entry::Lidar { lidar }
        }
    }
}

fn named(quantity: &Quantity) -> Named {
    let [range, encoded] = ends(&quantity.scale);
    let name = quantity.name.clone();
    Named {
        name,
        range,
        encoded,
    }
}

fn ends(Scale { range, encoded }: &Scale) -> [[f64; 2]; 2] {
    [[&range.low, &range.high], [&encoded.0, &encoded.1]].map(|pair| pair.map(nearest))
}

fn pair(ends: [f64; 2]) -> String {
    format!("[{}]", ends.map(show_float).join(", "))
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (range, encoded) = (pair(self.range), pair(self.encoded));
        write!(f, "{}: {range} encoded as {encoded}", self.name)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lidar = match self {
            Entry::Feature(feature) => return feature.fmt(f),
            Entry::Lidar { lidar } => lidar,
        };
        let [first, last] = lidar.angles_deg.map(show_float);
        let (beams, range) = (counted(lidar.beams, "beam"), pair(lidar.range_m));
        let encoded = pair(lidar.encoded);
        write!(
            f,
            "lidar: {beams} from {first} to {last} deg, {range} m encoded as {encoded}"
        )
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs) = (
            counted(self.inputs, "input"),
            counted(self.outputs, "output"),
        );
        writeln!(f, "policy {}: {inputs}, {outputs}", one_line(&self.name))?;
        section(f, "sha256", [&self.sha256])?;
        let layers = self.layers.iter().map(|layer| {
            format!(
                "dense {} -> {}, {}",
                layer.inputs, layer.outputs, layer.activation
            )
        });
        section(f, "layers", layers.chain(self.head.map(String::from)))?;
        match &self.observation[..] {
            [] => section(f, "observation", ["not described"])?,
            entries => section(f, "observation", entries)?,
        }
        match &self.actions {
            None => section(f, "actions", ["not described"]),
            Some(ActionList::Discrete(names)) => section(f, "actions", [names.join(", ")]),
            Some(ActionList::Continuous(actions)) => section(f, "actions", actions),
        }
    }
}

fn section(
    f: &mut fmt::Formatter<'_>,
    mut title: &str,
    lines: impl IntoIterator<Item = impl fmt::Display>,
) -> fmt::Result {
    for line in lines {
        writeln!(f, "  {:<13}{line}", std::mem::take(&mut title))?;
    }
    Ok(())
}
