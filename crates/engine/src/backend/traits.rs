//! What a backend provides. `count/tests/backends` holds every one to the same suite.

use std::ops::Range;
use std::sync::Arc;

use super::{Backend, Frontier, Hits, Refinement, Strata};

/// Says whether to stop now.
pub(crate) type Abort<'a> = &'a (dyn Fn() -> bool + Sync);

/// Keeps the open boxes of one program, and halves them.
pub(super) trait Bounder {
    fn backend(&self) -> Backend;

    /// Goes on, instead of from the cube, from a frontier that was refined elsewhere.
    fn resume(&mut self, frontier: Frontier, bounded: u64);

    /// Bounds the cube or halves one batch, and says what that cost in multiplications of the CPU.
    /// `None` if the device failed.
    fn refine(&mut self, abort: Abort) -> Option<(Refinement, f64)>;

    /// Whether its float32 is too coarse for the boxes that are open now.
    fn needs_float64(&self) -> bool {
        false
    }

    /// It covers the whole cube, even after a failure.
    fn into_frontier(self: Box<Self>) -> Frontier;
}

/// Decides random points of one program.
pub(super) trait Sampler {
    fn backend(&self) -> Backend;

    /// Classifies at least the first of `indices`, says how many, and lists the first `keep` that
    /// violate. `None` if the device failed or is of no use, or `abort` ended it.
    fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: Abort,
    ) -> Option<(u64, Hits)>;
}
