//! The CPU backend: SIMD, on the threads of the current rayon pool.

mod boxes;
mod cells;
mod combine;
mod line;
mod samples;

pub(super) use boxes::{Boxes, MOST_WORKERS};
pub(crate) use boxes::{Outline, Rule, Tile, Tiling};
pub(crate) use cells::Cells;
pub(super) use samples::Samples;
