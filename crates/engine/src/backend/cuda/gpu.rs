//! One count's use of a device: its memory, whose turn it is, and what has gone wrong.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::device::{Device, Failure, Outcome};
use super::memory::Memory;
use super::probe;

pub(in crate::backend) struct Gpu {
    pub(super) memory: Memory,
    /// Engines take turns, so that only one of them holds scratch.
    turn: Mutex<()>,
    has_worked: AtomicBool,
    has_failed: AtomicBool,
    is_broken: AtomicBool,
    #[cfg(test)]
    pub(in crate::backend) rechecked: std::sync::atomic::AtomicUsize,
}

impl Gpu {
    /// Fails unless the device gets a known answer right.
    pub(in crate::backend) fn new(device: Arc<dyn Device>, memory_limit: usize) -> Outcome<Self> {
        let memory = Memory::new(device, memory_limit);
        probe::check(&memory)?;
        log::debug!("using {}", memory.device.traits().name);
        Ok(Self {
            memory,
            turn: Mutex::default(),
            has_worked: false.into(),
            has_failed: false.into(),
            is_broken: false.into(),
            #[cfg(test)]
            rechecked: 0.into(),
        })
    }

    pub(in crate::backend) fn has_worked(&self) -> bool {
        self.has_worked.load(Relaxed)
    }

    #[cfg(test)]
    pub(in crate::backend) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    pub(in crate::backend) fn is_usable(&self) -> bool {
        !self.is_broken.load(Relaxed)
    }

    pub(super) fn device(&self) -> &dyn Device {
        &*self.memory.device
    }

    pub(super) fn multiprocessors(&self) -> usize {
        self.device().traits().multiprocessors
    }

    /// Does one batch of work. `None` if it has to go to the CPU instead.
    pub(super) fn attempt<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Option<T> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let result = self.is_usable().then(work)?;
        let value = result.inspect_err(|failure| self.report(failure)).ok()?;
        self.has_worked.store(true, Relaxed);
        Some(value)
    }

    pub(super) fn report(&self, failure: &Failure) {
        let breaks = !matches!(failure, Failure::Memory(_)) && !self.is_broken.swap(true, Relaxed);
        if !self.has_failed.swap(true, Relaxed) || breaks {
            log::warn!("continuing on the CPU: {failure}");
        }
    }
}
