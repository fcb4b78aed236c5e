//! Reads checkpoints into networks, one module for each format.

mod archive;
mod companions;
mod detect;
mod dueling;
mod elementwise;
mod hints;
mod keras;
mod nnet;
mod onnx;
mod pickle;
mod protobuf;
mod python_json;
mod safetensors;
mod sb3;
mod tensorflow;
mod tflite;
mod torch;

pub(crate) use companions::Companions;
pub(crate) use detect::{SAVED_MODEL, entry};
pub(crate) use hints::{Hints, LayerEnd};

use crate::error::Result;
use crate::limits;
use crate::network::Network;
use detect::Format;

/// What a checkpoint holds.
#[derive(Debug)]
pub(crate) struct Imported {
    pub network: Network,
    /// The format's name, for people.
    pub format: &'static str,
    /// What was taken and what was skipped, one line each.
    pub notes: Vec<String>,
    /// For each output, the ends to which the trainer clips it outside the network. An end may be
    /// infinite.
    pub output_clips: Option<Vec<[f64; 2]>>,
}

impl Imported {
    pub(crate) fn new(network: Network, format: &'static str) -> Self {
        Self {
            network,
            format,
            notes: Vec::new(),
            output_clips: None,
        }
    }
}

/// Reads a checkpoint that is not compressed. The caller names the file in errors, and checks the
/// hints that the format did not ask for.
pub(crate) fn read(bytes: &[u8], hints: &Hints, companions: &mut Companions) -> Result<Imported> {
    let imported = match detect::format(bytes)? {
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
    Ok(imported)
}
