//! What the methods see of a backend.

use std::ops::Range;
use std::sync::Arc;

use super::{Backend, Bounding, Frontier, Hits, Program, Standing, Strata, cpu};
use crate::error::{Error, Result};

/// The hardware of one count.
pub(crate) struct Devices {}

/// Runs one program. No call fails: if a GPU does, the work goes on on the CPU.
pub(crate) struct Engine<'a> {
    _devices: &'a Devices,
    program: Arc<Program>,
    bounding: Bounding,
    frontier_bytes: usize,
    boxes: Option<cpu::Boxes>,
    sampler: Option<cpu::Sampler>,
}

impl Devices {
    /// An error if a backend is demanded and not there. `None` takes a GPU where it helps.
    pub(crate) fn open(demanded: Option<Backend>, _memory_limit: usize) -> Result<Self> {
        match demanded {
            Some(Backend::Cuda) => Err(Error::unsupported("there is no CUDA backend")),
            _ => Ok(Self {}),
        }
    }

    /// Where the work has run.
    pub(crate) fn used(&self) -> Backend {
        Backend::Cpu
    }

    /// `frontier_bytes` is the most host memory that the open boxes may take.
    pub(crate) fn engine(
        &self,
        program: Arc<Program>,
        bounding: Bounding,
        frontier_bytes: usize,
    ) -> Engine<'_> {
        Engine {
            _devices: self,
            program,
            bounding,
            frontier_bytes,
            boxes: None,
            sampler: None,
        }
    }
}

impl Engine<'_> {
    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    fn boxes(&mut self) -> &mut cpu::Boxes {
        let new = || cpu::Boxes::new(self.program.clone(), self.bounding, self.frontier_bytes);
        self.boxes.get_or_insert_with(new)
    }

    /// Bounds the cube or, from the second call on, halves one batch of the boxes with the most
    /// undecided volume. `abort` ends a batch early, and loses nothing.
    pub(crate) fn refine(&mut self, abort: &(dyn Fn() -> bool + Sync)) -> Standing {
        self.boxes().refine(abort)
    }

    /// Ends the refining, and returns its state. A later [`Engine::refine`] starts again.
    pub(crate) fn take_frontier(&mut self) -> Frontier {
        self.boxes();
        self.boxes
            .take()
            .map(cpu::Boxes::into_frontier)
            .unwrap_or_else(|| unreachable!())
    }

    /// Classifies the samples with these indices, and lists the first `keep` that violate.
    /// `None` if `abort` ended that early.
    pub(crate) fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<Hits> {
        let sampler = self
            .sampler
            .get_or_insert_with(|| cpu::Sampler::new(self.program.clone()));
        sampler.sample(strata, seed, indices, keep, abort)
    }
}
