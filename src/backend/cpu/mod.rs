//! The CPU backend: SIMD, on the threads of the current rayon pool.

mod boxes;
mod samples;

pub(super) use boxes::Boxes;
pub(crate) use boxes::{Tile, Tiling};
pub(super) use samples::Sampler;
