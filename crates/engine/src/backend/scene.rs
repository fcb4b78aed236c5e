//! Bounds one piece of a scene on the CPU and, beside it, on a GPU.
//!
//! Each has cells of its own. The GPU's are plain and many. The CPU reduces the network within its
//! few, finds the counterexamples, and goes on alone where float32 is too coarse.

use std::sync::Arc;

use safecount_core::number::Interval;

use super::traits::{Abort, Bounder};
use super::{Bounding, Cells, Devices, Program, Refinement, cuda};

/// A GPU that is behind after this many times the CPU's work is left to the robot. Its multiplications
/// count as a [`Bounder`] says.
const TRIAL: f64 = 0.75;

pub(crate) struct SceneSearch<'a> {
    pub cells: Cells<'a>,
    devices: &'a Devices,
    /// Until the GPU has started on it, or cannot.
    waiting: Option<Arc<Program>>,
    bytes: usize,
    gpu: Option<cuda::Boxes<'a>>,
    on_gpu: Refinement,
    gpu_work: f64,
}

impl<'a> SceneSearch<'a> {
    /// `bytes` is the most host memory that the open cells may take. `None` if it is no scene's program.
    pub(crate) fn new(devices: &'a Devices, program: Arc<Program>, bytes: usize) -> Option<Self> {
        let caster = program.caster.clone()?;
        Some(Self {
            waiting: cuda::can_bound(&program).then(|| program.clone()),
            cells: Cells::new(devices, program, caster, bytes / 2),
            devices,
            bytes: bytes / 2,
            gpu: None,
            on_gpu: Refinement::UNBOUNDED,
            gpu_work: 0.0,
        })
    }

    pub(crate) fn share(&self) -> Interval {
        self.cells.refinement().share.intersect(self.on_gpu.share)
    }

    /// One batch on the GPU if there is one, and else on the CPU.
    #[cfg(test)]
    pub(crate) fn refine_alone(&mut self) -> Refinement {
        self.start_gpu();
        if let Some(gpu) = &mut self.gpu {
            return gpu.refine(&|| false).unwrap().0;
        }
        self.cells.refine(&|| false);
        self.cells.refinement()
    }

    fn start_gpu(&mut self) {
        if self.waiting.is_some()
            && let Some(gpu) = self.devices.gpu_for(self.cells.work())
        {
            let start = |program| cuda::Boxes::new(gpu, program, Bounding::default(), self.bytes);
            self.gpu = self.waiting.take().map(start);
        }
    }

    /// One batch on each.
    pub(crate) fn refine(&mut self, abort: Abort) {
        self.start_gpu();
        let Some(mut gpu) = self.gpu.take() else {
            return self.cells.refine(abort);
        };
        let (Some((on_gpu, work)), ()) =
            rayon::join(|| gpu.refine(abort), || self.cells.refine(abort))
        else {
            return;
        };
        self.devices
            .add_work(on_gpu.bounded - self.on_gpu.bounded, 0);
        let share = on_gpu.share.intersect(self.on_gpu.share);
        (self.on_gpu, self.gpu_work) = (Refinement { share, ..on_gpu }, self.gpu_work + work);
        let is_behind = share.width() > self.cells.refinement().share.width();
        let is_beaten = is_behind && self.gpu_work > TRIAL * self.cells.work();
        self.gpu = (on_gpu.open > 0 && !gpu.needs_float64() && !is_beaten).then_some(gpu);
    }
}
