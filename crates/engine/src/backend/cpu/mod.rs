//! The CPU backend: SIMD, on the threads of the current rayon pool.

mod boxes;
mod samples;

pub(super) use boxes::{Boxes, MOST_WORKERS};
pub(crate) use boxes::{Rule, Tile, Tiling};
pub(super) use samples::Samples;
