//! Storage that one step of the search leaves to the next, since allocating would take a sixth of its time.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::Simd;

use super::cell::CellBounds;
use crate::bounds::{Crown, Reducer, Residual};
use crate::geometry::{Lawrence, Section};

/// Workspaces are outside the memory limit while they wait, so a thread keeps only about this much in them.
const MOST_IDLE: usize = 4 << 20;

/// All that a cell needs.
pub(super) struct Workspace<S: Simd> {
    pub section: Section,
    pub lawrence: Lawrence<S>,
    pub scratch: CellScratch<S>,
    /// About the most that it has held. Who fills it raises this.
    pub bytes: usize,
}

/// What it takes to decide a cell, or to choose its cut.
pub(super) struct CellScratch<S: Simd> {
    pub bounds: CellBounds,
    pub crown: Crown<S>,
    pub reducer: Reducer,
    /// The cell's own, and a spare.
    pub residuals: [Residual; 2],
    /// For each side of its cut.
    pub heights: [Vec<f64>; 2],
}

/// Each thread's idle workspaces, in a cache line of their own.
pub(super) struct Pool<S: Simd> {
    simd: S,
    threads: Vec<Mutex<Idle<S>>>,
}

#[repr(align(128))]
struct Idle<S: Simd> {
    pool: Vec<Box<Workspace<S>>>,
    bytes: usize,
}

impl<S: Simd> Pool<S> {
    pub(super) fn new(simd: S) -> Self {
        let none = || Idle {
            pool: Vec::new(),
            bytes: 0,
        };
        let threads = (0..rayon::current_num_threads()).map(|_| Mutex::new(none()));
        Self {
            simd,
            threads: threads.collect(),
        }
    }

    #[inline(always)]
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Workspace<S>) -> T) -> T {
        let mut workspace = self.take().unwrap_or_else(|| self.build());
        let result = work(&mut workspace);
        let mut idle = self.idle();
        if workspace.bytes <= MOST_IDLE - idle.bytes {
            idle.bytes += workspace.bytes;
            idle.pool.push(workspace);
        }
        result
    }

    fn take(&self) -> Option<Box<Workspace<S>>> {
        let mut idle = self.idle();
        let workspace = idle.pool.pop()?;
        idle.bytes -= workspace.bytes;
        Some(workspace)
    }

    fn idle(&self) -> MutexGuard<'_, Idle<S>> {
        let thread = rayon::current_thread_index().and_then(|index| self.threads.get(index));
        let idle = thread.unwrap_or(&self.threads[0]);
        idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn build(&self) -> Box<Workspace<S>> {
        Box::new(Workspace {
            section: Section::default(),
            lawrence: Lawrence::new(self.simd),
            scratch: CellScratch {
                bounds: CellBounds::default(),
                crown: Crown::new(),
                reducer: Reducer::default(),
                residuals: Default::default(),
                heights: Default::default(),
            },
            bytes: size_of::<Workspace<S>>(),
        })
    }
}
