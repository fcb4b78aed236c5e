//! The CUDA backend: the host's side of `kernels/`. `docs/gpu.md` describes the whole.

mod bound;
mod boxes;
mod device;
mod driver;
#[cfg(test)]
mod emulator;
mod formula;
mod gpu;
mod image;
mod memory;
mod probe;
mod reserve;
mod resident;
mod samples;
mod scene;

pub(super) use bound::can_bound;
pub(super) use boxes::Boxes;
pub(super) use device::{Device, Failure};
pub(super) use driver::first_device;
#[cfg(test)]
pub(crate) use emulator::{Emulator, Fault};
pub(super) use gpu::Gpu;
pub(super) use samples::{Samples, can_sample};
