//! A description's `recorded:` keys: what the trainer computed, checked at every load.

use std::path::{Path, PathBuf};

use safecount_core::error::{Error, Result};
use serde::Deserialize;

use super::Loaded;
use super::recording::{Recording, Rows};

/// The same as `eval`'s.
const TOLERANCE: f64 = 1e-4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{file: ...} or {inputs, outputs}")]
pub(super) struct RecordedKeys {
    pub file: Option<PathBuf>,
    inputs: Option<Rows>,
    outputs: Option<Rows>,
    tolerance: Option<f64>,
}

impl RecordedKeys {
    /// Returns how many inputs were tried. `folder` is the description's, if that is a file.
    pub(super) fn check(self, policy: &Loaded, folder: Option<&Path>) -> Result<usize> {
        let tolerance = self.tolerance.unwrap_or(TOLERANCE);
        if !(0.0..=1.0).contains(&tolerance) {
            return Err(Error::invalid("`tolerance` must be from 0 to 1"));
        }
        match (self.file, self.inputs, self.outputs, folder) {
            (None, Some(inputs), outputs, _) => {
                check(&Recording { inputs, outputs }, policy, tolerance)
            }
            (Some(file), None, None, Some(folder)) => Recording::read(&folder.join(&file))
                .and_then(|recording| check(&recording, policy, tolerance))
                .map_err(|error| error.at(file.display())),
            (Some(_), None, None, None) => Err(Error::unsupported(
                "a description given as text cannot name a file; \
                 write `inputs` and `outputs` into it",
            )),
            _ => Err(Error::invalid(
                "give either `file`, or `inputs` and `outputs`",
            )),
        }
    }
}

fn check(recording: &Recording, policy: &Loaded, tolerance: f64) -> Result<usize> {
    if !recording.has_outputs() {
        return Err(Error::invalid("`outputs` is missing"));
    }
    let outputs = recording.run(policy)?;
    match recording.compare(&outputs, tolerance)? {
        None => Ok(outputs.len()),
        Some(mismatch) => Err(Error::mismatch(format!(
            "{} does not compute what was recorded: {mismatch}; \
             check the checkpoint and the `network` keys",
            policy.name
        ))),
    }
}
