//! Reads checkpoints into networks, one module for each format.

mod archive;
mod companions;
mod detect;
mod dueling;
mod elementwise;
mod hints;
mod keras;
mod naming;
mod nnet;
mod onnx;
mod pickle;
mod protobuf;
mod python_json;
mod safetensors;
mod sb3;
mod tensor;
mod tensorflow;
#[cfg(test)]
mod tests;
mod tflite;
mod torch;
mod unapplied;

use std::sync::Arc;

use safecount_core::error::Result;
use safecount_core::limits;
use safecount_core::network::{Head, Network};

pub use companions::Companions;
use detect::Format;
pub use detect::{SAVED_MODEL, entry, has_signature};
pub use hints::{Hints, LayerEnd};
pub use naming::words;

/// What a checkpoint holds.
#[derive(Debug)]
pub struct Imported {
    pub network: Arc<Network>,
    /// The format's name, for people.
    pub format: &'static str,
    /// What was taken and what was skipped, one line each.
    pub notes: Vec<String>,
    pub actions: ActionSpace,
    /// The name and width of each part that the input is joined from. None if it is one tensor.
    pub input_keys: Vec<(String, usize)>,
    /// Whether the file shows that the trainer draws its actions at random.
    pub is_stochastic: bool,
    /// What the file holds beside the network that looks like statistics of the observations.
    statistics: Vec<String>,
    /// Whether the network starts with statistics that the description or the trainer chose.
    is_normalised: bool,
}

/// What a checkpoint records of the way from the network's outputs to the action.
#[derive(Debug, PartialEq)]
pub enum ActionSpace {
    Unknown,
    /// Each output is clipped to its ends, which may be infinite.
    Clipped(Vec<[f64; 2]>),
    /// Each output is mapped linearly, so that -1 and 1 become its ends, which are finite.
    Unscaled(Vec<[f64; 2]>),
    /// The largest output of each of the network's branches is chosen.
    Choices,
    /// Each output turns a switch of its own on or off.
    Switches,
}

impl Imported {
    pub fn new(network: Network, format: &'static str) -> Self {
        Self {
            network: Arc::new(network),
            format,
            notes: Vec::new(),
            actions: ActionSpace::Unknown,
            input_keys: Vec::new(),
            is_stochastic: false,
            statistics: Vec::new(),
            is_normalised: false,
        }
    }

    /// Takes in the names of things that the file holds, and that the network does not use.
    fn pass_over(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        for name in names {
            let name = name.as_ref();
            if naming::is_statistic(name) {
                self.statistics.push(name.into());
            } else if naming::is_spread(name) && !naming::is_for_training(name) {
                self.is_stochastic = true;
            }
        }
    }
}

/// Reads a checkpoint that is not compressed. The caller names the file in errors, and checks the
/// hints that the format did not ask for.
pub fn read(bytes: &[u8], hints: &Hints, companions: &mut Companions) -> Result<Imported> {
    let mut imported = match detect::format(bytes)? {
        Format::Onnx => onnx::read(bytes, hints, companions),
        Format::Nnet => nnet::read(bytes),

        Format::TorchZip | Format::Pickle => torch::read(bytes, hints),
        Format::StableBaselines => sb3::read(bytes, hints, companions),
        Format::Safetensors => safetensors::read(bytes, hints),

        Format::Hdf5 => keras::read_hdf5(bytes, hints),
        Format::KerasZip => keras::read_zip(bytes, hints),
        Format::SavedModel => keras::read_saved_model(bytes, hints, companions),
        Format::TfLite => tflite::read(bytes, hints),
    }?;
    // The builder checks only a network that has steps.
    limits::INPUTS.check(imported.network.inputs())?;
    imported.is_stochastic |= imported.network.head() != Head::None;
    unapplied::check(&mut imported, hints, companions)?;
    Ok(imported)
}
