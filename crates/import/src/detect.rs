//! Tells formats apart by their content.

use std::path::{Path, PathBuf};

use safecount_core::error::{Error, Result};
use safecount_core::source::file;

use super::archive::Archive;

/// The file that stands for a SavedModel's folder. The others are its companions.
pub const SAVED_MODEL: &str = "saved_model.pb";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Onnx,
    Nnet,
    /// From `torch.save` or `torch.jit.save`.
    TorchZip,
    /// From `torch.save` before version 1.6, or any other pickle.
    Pickle,
    StableBaselines,
    Safetensors,
    Hdf5,
    KerasZip,
    SavedModel,
    TfLite,
}

/// The file to read for a checkpoint that may be given as a folder.
pub fn entry(path: &Path) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    Some(path.join(SAVED_MODEL))
        .filter(|file| file.is_file())
        .ok_or_else(|| {
            let cause = format!("this is a folder, and holds no {SAVED_MODEL}; name a file");
            Error::io(std::io::Error::other(cause))
        })
}

/// Whether a file that starts so is a checkpoint. This is stricter than reading one, which takes
/// whatever remains for ONNX, and any pickle for PyTorch's. 32 bytes are enough.
pub fn has_signature(start: &[u8]) -> bool {
    const TORCH_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46";
    match signature(start) {
        Some(Format::Pickle) => start.windows(TORCH_MAGIC.len()).any(|it| it == TORCH_MAGIC),
        Some(_) => true,
        // ONNX: the version, and then the tag of the producer, the graph or a field between them.
        None => matches!(
            start,
            [0x08, 1..=31, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a, ..]
        ),
    }
}

/// Any zip archive counts as PyTorch's, until its members are looked at.
fn signature(bytes: &[u8]) -> Option<Format> {
    Some(match bytes {
        [b'P', b'K', 3, 4, ..] => Format::TorchZip,
        [0x89, b'H', b'D', b'F', ..] => Format::Hdf5,
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => Format::TfLite,
        // The header's length comes first, and may look like anything below.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Format::Safetensors,
        [0x80, 2..=5, ..] => Format::Pickle,
        [0x08, 1, 0x12, rest @ ..] if holds_meta_graph(rest) => Format::SavedModel,
        _ => return None,
    })
}

/// ONNX has no signature, so it is what remains.
pub(super) fn format(bytes: &[u8]) -> Result<Format> {
    Ok(match signature(bytes) {
        Some(Format::TorchZip) => zip_format(&Archive::open(bytes)?)?,
        Some(format) => format,
        None if bytes.is_empty() => return Err(Error::invalid("the file is empty")),
        None if is_nnet(bytes) => Format::Nnet,
        None => match other_content(bytes) {
            Some(what) => {
                return Err(Error::invalid(format!(
                    "this is not a checkpoint, but {what}"
                )));
            }
            None => Format::Onnx,
        },
    })
}

/// What is given for a checkpoint by mistake. No ONNX model starts like any of these.
fn other_content(bytes: &[u8]) -> Option<String> {
    let is_text = |text: &str| !text.contains(|it: char| it.is_control() && !it.is_whitespace());
    Some(match bytes {
        [0x89, b'M', b'C', b'A', b'P', ..] => "an MCAP recording".into(),
        _ if bytes.starts_with(b"SQLite format 3") => "an SQLite database".into(),
        [0x1f, 0x8b, ..] => "a gzip file within a gzip file; unpack it once".into(),
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', ..] => "compressed in another way than gzip; unpack it".into(),
        _ => {
            let text = file::text(bytes).ok().filter(|text| is_text(text))?;
            let start: String = text.trim_start().chars().take(30).collect();
            format!("text that starts with {start:?}")
        }
    })
}

/// After its length, the field holds a message where ONNX has its producer's name.
fn holds_meta_graph(field: &[u8]) -> bool {
    let mut content = field.iter().skip_while(|&&byte| byte >= 0x80).skip(1);
    matches!(content.next(), Some(0x0a | 0x12))
}

fn is_nnet(bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = text.trim_ascii_start();
    // The number of layers, and then a comma or a line with the layers' sizes.
    let is_number = |byte: &&u8| byte.is_ascii_digit() || byte.is_ascii_whitespace();
    let numbers = text.iter().take_while(is_number).count();
    text.starts_with(b"//") || (numbers > 0 && text[numbers..].starts_with(b","))
}

fn zip_format(archive: &Archive) -> Result<Format> {
    let is_torch = |name: &String| matches!(name.split_once('/'), Some((_, "data.pkl")));
    if archive.has("policy.pth") {
        Ok(Format::StableBaselines)
    } else if archive.has("config.json") {
        Ok(Format::KerasZip)
    } else if archive.names().iter().any(is_torch) {
        Ok(Format::TorchZip)
    } else {
        let names = archive.names().iter().take(5);
        let names: Vec<_> = names.map(|name| format!("{name:?}")).collect();
        Err(Error::unsupported(format!(
            "this zip archive is not from PyTorch, Stable-Baselines3 or Keras; it starts with {}",
            names.join(", ")
        )))
    }
}
