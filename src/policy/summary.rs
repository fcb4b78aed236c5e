//! What was loaded, for a user to check.

use std::fmt;

use serde::Serialize;

use super::Policy;
use super::layers::{self, Layer};
use super::outline::{ActionList, Entry};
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

impl Summary {
    pub(super) fn new(policy: &Policy) -> Self {
        let (network, description) = (policy.network(), policy.description());
        Self {
            name: policy.name().into(),
            sha256: policy.sha256().into(),
            inputs: network.inputs(),
            outputs: network.outputs(),
            layers: layers::layers(network),
            head: layers::head(network),
            observation: description.observation.iter().map(Entry::new).collect(),
            actions: ActionList::new(description),
        }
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
            Some(actions) => section(f, "actions", actions.lines()),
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
