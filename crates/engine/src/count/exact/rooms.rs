//! Storage that one step of the search leaves to the next, since allocating would take a sixth of its time.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::Simd;

use super::cell::Knowledge;
use crate::bounds::{LookAhead, Reducer, Residual};
use crate::geometry::{Lawrence, Section};

/// Rooms are outside the memory limit while they wait, so a thread keeps only about this much in them.
const MOST_WAITING: usize = 4 << 20;

/// All that a cell needs.
pub(super) struct Room<S: Simd> {
    pub section: Section,
    pub lawrence: Lawrence<S>,
    pub desk: Desk<S>,
    /// About the most that it has held. Who fills it raises this.
    pub bytes: usize,
}

/// What it takes to decide a cell, or to choose its cut.
pub(super) struct Desk<S: Simd> {
    pub knowledge: Knowledge,
    pub look_ahead: LookAhead<S>,
    pub reducer: Reducer,
    /// The cell's own, and a spare.
    pub residuals: [Residual; 2],
    /// For each side of its cut.
    pub heights: [Vec<f64>; 2],
}

/// Each thread's waiting rooms, in a cache line of their own.
pub(super) struct Rooms<S: Simd> {
    simd: S,
    threads: Vec<Mutex<Waiting<S>>>,
}

#[repr(align(128))]
struct Waiting<S: Simd> {
    rooms: Vec<Box<Room<S>>>,
    bytes: usize,
}

impl<S: Simd> Rooms<S> {
    pub(super) fn new(simd: S) -> Self {
        let none = || Waiting {
            rooms: Vec::new(),
            bytes: 0,
        };
        let threads = (0..rayon::current_num_threads()).map(|_| Mutex::new(none()));
        Self {
            simd,
            threads: threads.collect(),
        }
    }

    #[inline(always)]
    pub(super) fn lend<T>(&self, work: impl FnOnce(&mut Room<S>) -> T) -> T {
        let mut room = self.take().unwrap_or_else(|| self.build());
        let result = work(&mut room);
        let mut waiting = self.waiting();
        if room.bytes <= MOST_WAITING - waiting.bytes {
            waiting.bytes += room.bytes;
            waiting.rooms.push(room);
        }
        result
    }

    fn take(&self) -> Option<Box<Room<S>>> {
        let mut waiting = self.waiting();
        let room = waiting.rooms.pop()?;
        waiting.bytes -= room.bytes;
        Some(room)
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting<S>> {
        let thread = rayon::current_thread_index().and_then(|index| self.threads.get(index));
        let waiting = thread.unwrap_or(&self.threads[0]);
        waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn build(&self) -> Box<Room<S>> {
        Box::new(Room {
            section: Section::default(),
            lawrence: Lawrence::new(self.simd),
            desk: Desk {
                knowledge: Knowledge::default(),
                look_ahead: LookAhead::new(),
                reducer: Reducer::default(),
                residuals: Default::default(),
                heights: Default::default(),
            },
            bytes: size_of::<Room<S>>(),
        })
    }
}
