//! PyTorch's files: state dicts, whole modules and TorchScript.

mod choice;
mod extras;
mod file;
mod inventory;
mod layer;
mod module;
mod moments;
mod names;
pub(super) mod operators;
mod order;
mod script;
mod sequence;
mod state;
#[cfg(test)]
pub(super) mod tests;

use std::fmt::Display;

pub(crate) use module::FAR_THRESHOLD;
use safecount_core::error::{Error, Result};

use super::archive::Archive;
use super::hints::ConvolutionSettings;
use super::pickle::Array;
use super::{Hints, Imported};
pub(super) use file::File;
use inventory::Inventory;
pub(super) use module::default_end;

/// Of tensors and of modules.
pub(crate) const MAX_FOUND: usize = 1 << 14;
const MAX_NAME: usize = 512;

pub(super) fn read(bytes: &[u8], hints: &Hints) -> Result<Imported> {
    if bytes.starts_with(b"PK") {
        let mut archive = Archive::open(bytes)?;
        let folder = file::folder(&archive)?;
        if archive.has(&format!("{folder}constants.pkl")) {
            return script::read(&mut archive, &folder, hints);
        }
    }
    let file = File::read(bytes)?;
    refuse_by_class(&file)?;
    let inventory = Inventory::of(&file)?;
    let format = match inventory.modules.is_empty() {
        true => "PyTorch state dict",
        false => "PyTorch module",
    };
    state::read(&inventory, hints, format)
}

/// Reads tensors that are named as in a state dict.
pub(super) fn read_named(
    tensors: Vec<(String, Array)>,
    metadata: Vec<String>,
    hints: &Hints,
    format: &'static str,
) -> Result<Imported> {
    state::read(&Inventory::named(tensors, metadata)?, hints, format)
}

fn refuse_by_class(file: &File) -> Result<()> {
    for class in file.values().filter_map(|it| it.global()) {
        if class.contains("torch.nn.modules.rnn.") {
            let name = class.rsplit('.').next().unwrap_or(class);
            return Err(recurrent(format!("it holds an nn.{name}")));
        }
        if class.contains("torch.") && class.contains(".quantized.") {
            return Err(quantised());
        }
    }
    Ok(())
}

pub(super) fn recurrent(evidence: impl Display) -> Error {
    Error::unsupported(format!(
        "this policy is recurrent ({evidence}): its action depends on earlier observations, \
         and only feed-forward policies are counted"
    ))
}

pub(super) fn quantised() -> Error {
    Error::unsupported("this policy is quantised; give the float model that it was made from")
}

pub(crate) fn too_much() -> Error {
    Error::unsupported("the checkpoint holds too much or nests too deeply; save the policy alone")
}

fn hooked() -> Error {
    Error::unsupported("it has forward hooks, which are code; remove them and save it again")
}

/// A name from a file, fit for a message.
pub(super) fn shown(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => safecount_core::source::one_line(&text[..end]) + "...",
        None => safecount_core::source::one_line(text),
    }
}

/// Most modules take a batch of observations, and some take one alone.
fn with_and_without_batch(shape: &[usize]) -> Vec<Vec<usize>> {
    vec![[&[1], shape].concat(), shape.into()]
}

/// The result for the first input shape that works, or else the first error.
fn first_fit<T>(shapes: Vec<Vec<usize>>, lower: impl Fn(Vec<usize>) -> Result<T>) -> Result<T> {
    let mut results = shapes.into_iter().map(lower);
    let first = results.next().unwrap_or_else(|| Err(needs_input_shape()));
    first.or_else(|error| results.find_map(Result::ok).ok_or(error))
}

const INPUT_SHAPE: &str = "input_shape: [?]  # of one observation, such as [362] or [3, 512]";

fn needs_input_shape() -> Error {
    let cause = "the file does not settle the input's shape";
    super::hints::fill_in(cause, &[INPUT_SHAPE.into()])
}
