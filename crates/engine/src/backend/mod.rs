//! Bounds batches of boxes and evaluates batches of samples, on the CPU or a GPU.

mod cpu;
mod cuda;
mod devices;
mod dispatcher;
mod frontier;
mod program;
mod restrict;
mod scene;
mod screen;
mod single;
mod strata;
mod traits;

use serde::{Deserialize, Serialize};

pub(crate) use cpu::{Cells, Outline, Rule, Tile, Tiling};
#[cfg(test)]
pub(crate) use cuda::{Emulator, Fault};
pub(crate) use devices::Devices;
pub(crate) use dispatcher::Dispatcher;
pub(crate) use frontier::{Frontier, Refinement};
pub(crate) use program::{Layer, Program};
pub(crate) use scene::SceneSearch;
pub(crate) use strata::{Hits, Strata};

/// Where a count runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backend {
    /// On the threads of the current rayon pool.
    Cpu,
    /// On the first NVIDIA GPU.
    Cuda,
}

/// How much the backends have done. Exact counting adds nothing to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Work {
    /// Boxes bounded.
    pub boxes: u64,
    /// Samples classified.
    pub samples: u64,
    /// Nodes bounded by branching on neurons.
    pub nodes: u64,
}

/// How a network's values are bounded over a box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Propagation {
    /// Affine arithmetic: each open ReLU's error is a variable of its own, so errors can cancel.
    #[default]
    Affine,
    /// A lower and an upper number for each neuron.
    Interval,
    /// A lower and an upper linear function for each neuron, made constant at an open ReLU.
    Symbolic,
    /// Symbolic linear relaxation: the same, but an open ReLU scales both functions.
    Slr,
}

/// How boxes are bounded and counted.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounding {
    pub propagation: Propagation,
    pub whole_boxes: bool,
}
