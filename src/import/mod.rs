//! Reads checkpoints into networks, one module for each format.

mod onnx;

use crate::error::{Error, Result};
use crate::network::Network;

/// How files start that are easily taken for ONNX, and what they are.
const OTHER_FORMATS: [(&[u8], &str); 4] = [
    (
        b"PK\x03\x04",
        "a zip archive, as PyTorch, Stable-Baselines3 and Keras write",
    ),
    (b"\x89HDF", "an HDF5 file, as Keras writes"),
    (b"\x80\x02", "a Python pickle"),
    (b"\x80\x04", "a Python pickle"),
];

/// Reads a checkpoint that is not compressed. The caller names the file in errors.
pub(crate) fn read(checkpoint: &[u8]) -> Result<Network> {
    if checkpoint.is_empty() {
        return Err(Error::invalid("the file is empty"));
    }
    if checkpoint.starts_with(b"version https://git-lfs") {
        return Err(Error::invalid(
            "this is a Git LFS pointer, not the checkpoint; run `git lfs pull`",
        ));
    }
    for (start, format) in OTHER_FORMATS {
        if checkpoint.starts_with(start) {
            return Err(Error::unsupported(format!(
                "this is {format}; export the policy to ONNX"
            )));
        }
    }
    onnx::read(checkpoint)
}
