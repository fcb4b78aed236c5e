//! Recorded inputs and outputs, to hold a policy against.

use std::path::Path;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::source::file;
use serde::Deserialize;

use super::{Loaded, Policy};

pub(super) type Rows = Vec<Vec<f64>>;

/// Inputs, and perhaps the outputs that another runtime gave for them.
// Other keys are ignored: recordings often say where they came from.
#[derive(Deserialize)]
#[serde(expecting = "{\"inputs\": [[...], ...]}")]
pub struct Recording {
    pub(super) inputs: Rows,
    pub(super) outputs: Option<Rows>,
}

impl Recording {
    /// Reads a JSON file. As with all errors here, the caller names the file.
    pub fn read(path: &Path) -> Result<Self> {
        let text = file::read_text(path).map_err(Error::io)?;
        limits::JSON_ROWS.check(text.len())?;
        serde_json::from_str(&text).map_err(|error| {
            Error::invalid(format!("{error}; the form is {{\"inputs\": [[...], ...]}}"))
        })
    }

    /// Whether there is anything to compare with.
    pub fn has_outputs(&self) -> bool {
        self.outputs.is_some()
    }

    /// The policy's outputs for the recorded inputs.
    pub fn evaluate(&self, policy: &Policy) -> Result<Rows> {
        self.run(&policy.0)
    }

    pub(super) fn run(&self, policy: &Loaded) -> Result<Rows> {
        if self.inputs.is_empty() {
            return Err(Error::invalid("the list is empty").at("inputs"));
        }
        let rows = self.inputs.iter().enumerate();
        rows.map(|(row, input)| evaluate(policy, input, &format!("inputs[{row}]")))
            .collect()
    }

    /// How `outputs` differ from the recorded ones, if they do. The tolerance is relative for
    /// recorded values larger than 1.
    pub fn compare(&self, outputs: &Rows, tolerance: f64) -> Result<Option<String>> {
        let Some(recorded) = &self.outputs else {
            return Ok(None);
        };
        same_sizes(outputs, recorded)?;
        let mut misses = Vec::new();
        for (row, (computed, recorded)) in outputs.iter().zip(recorded).enumerate() {
            for (index, (&computed, &recorded)) in computed.iter().zip(recorded).enumerate() {
                let error = (computed - recorded).abs() / recorded.abs().max(1.0);
                if error > tolerance || error.is_nan() {
                    misses.push((error, row, index));
                }
            }
        }
        let worst = misses.iter().max_by(|one, other| one.0.total_cmp(&other.0));
        Ok(worst.map(|&(_, row, index)| {
            format!(
                "{} of {} values differ by more than {tolerance}; the worst is \
                 outputs[{row}][{index}], recorded as {} and computed as {}",
                misses.len(),
                outputs.iter().map(Vec::len).sum::<usize>(),
                recorded[row][index],
                outputs[row][index] as f32,
            )
        }))
    }
}

fn evaluate(policy: &Loaded, input: &[f64], place: &str) -> Result<Vec<f64>> {
    let narrow: Vec<_> = input.iter().map(|&value| value as f32).collect();
    if let Some(index) = narrow.iter().position(|value| !value.is_finite()) {
        let cause = format!("{:e} is beyond float32", input[index]);
        return Err(Error::invalid(cause).at(format!("{place}[{index}]")));
    }
    let output = policy.eval(&narrow).map_err(|error| error.at(place))?;
    if output.iter().any(|value| !value.is_finite()) {
        return Err(Error::invalid("the network overflows float32").at(place));
    }
    Ok(output.into_iter().map(f64::from).collect())
}

fn same_sizes(outputs: &Rows, recorded: &Rows) -> Result<()> {
    if recorded.len() != outputs.len() {
        let (given, inputs) = (recorded.len(), outputs.len());
        let cause = format!("`outputs` has length {given}, but `inputs` has {inputs}");
        return Err(Error::invalid(cause));
    }
    for (row, (computed, recorded)) in outputs.iter().zip(recorded).enumerate() {
        let (given, width) = (recorded.len(), computed.len());
        if given != width {
            let cause = format!("outputs[{row}] has length {given}, but the network gives {width}");
            return Err(Error::mismatch(cause));
        }
    }
    Ok(())
}
