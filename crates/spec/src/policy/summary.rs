//! What was loaded, for a user to check.

use std::fmt;

use safecount_core::source::decimal::show_float;
use safecount_core::source::{counted, one_line};
use safecount_import::ActionSpace;
use serde::Serialize;

use super::Policy;
use super::layers::{self, LayerSummary, NetworkSummary};
use super::outline::{ActionList, Entry};

#[derive(Serialize)]
pub(super) struct PolicySummary {
    name: String,
    sha256: String,
    format: &'static str,
    notes: Vec<String>,
    inputs: usize,
    outputs: usize,
    input_steps: Vec<String>,
    layers: Vec<LayerSummary>,
    head: Option<String>,
    /// How many outputs each holds.
    branches: Vec<usize>,
    output_clips: Option<Vec<[f64; 2]>>,
    /// What -1 and 1 of each output stand for.
    output_ranges: Option<Vec<[f64; 2]>>,
    stochastic: bool,
    observation: Vec<Entry>,
    actions: Option<ActionList>,
}

impl PolicySummary {
    pub(super) fn new(policy: &Policy) -> Self {
        let (network, description) = (policy.network(), policy.description());
        let NetworkSummary {
            input_steps,
            layers,
        } = layers::layers(network);
        let imported = &policy.0.imported;
        Self {
            name: policy.name().into(),
            sha256: policy.sha256().into(),
            format: imported.format,
            notes: imported.notes.clone(),
            inputs: network.inputs(),
            outputs: network.outputs(),
            input_steps,
            layers,
            head: layers::head(network),
            branches: network.branches().iter().map(|it| it.len()).collect(),
            output_clips: policy.output_clips().map(Vec::from),
            output_ranges: match &imported.actions {
                ActionSpace::Unscaled(ends) => Some(ends.clone()),
                _ => None,
            },
            stochastic: imported.is_stochastic,
            observation: description.observation.iter().map(Entry::new).collect(),
            actions: ActionList::new(description),
        }
    }

    fn layer_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.input_steps.is_empty() {
            lines.push(format!("input: {}", self.input_steps.join(", ")));
        }
        lines.extend(self.layers.iter().map(LayerSummary::to_string));
        lines.extend(self.head.clone());
        if self.branches.len() > 1 {
            let widths: Vec<_> = self.branches.iter().map(usize::to_string).collect();
            lines.push(format!("in branches of {} actions", widths.join(", ")));
        }
        if let Some(clips) = &self.output_clips {
            let show = |ends: &[f64; 2]| format!("[{}]", ends.map(show_float).join(", "));
            let mut clips: Vec<_> = clips.iter().map(show).collect();
            if clips.iter().all(|clip| *clip == clips[0]) {
                clips.truncate(1);
            }
            lines.push(format!("then the trainer clips to {}", clips.join(", ")));
        }
        lines
    }
}

impl fmt::Display for PolicySummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs) = (
            counted(self.inputs, "input"),
            counted(self.outputs, "output"),
        );
        writeln!(f, "policy {}: {inputs}, {outputs}", one_line(&self.name))?;
        section(f, "sha256", [&self.sha256])?;
        section(f, "format", [self.format])?;
        section(f, "notes", self.notes.iter().map(|note| one_line(note)))?;
        section(f, "layers", self.layer_lines())?;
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
