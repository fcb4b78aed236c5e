//! The time and memory that a count may use, shared by its threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Cancel, Options, Stop};

/// How long after a stop the work in hand may still be turned into bounds.
const GRACE: Duration = Duration::from_millis(50);

pub(super) struct Budget<'a> {
    start: Instant,
    time_limit: Duration,
    cancel: &'a Cancel,
    stopped: OnceLock<(Stop, Instant)>,
    free_bytes: AtomicUsize,
    was_short_of_memory: AtomicBool,
}

/// Memory that is returned to the budget on drop.
pub(super) struct Lease<'a> {
    free_bytes: &'a AtomicUsize,
    bytes: usize,
}

impl<'a> Budget<'a> {
    pub(super) fn new(options: &Options, cancel: &'a Cancel) -> Self {
        Self {
            start: Instant::now(),
            time_limit: options.time_limit,
            cancel,
            stopped: OnceLock::new(),
            free_bytes: AtomicUsize::new(options.memory_limit),
            was_short_of_memory: AtomicBool::new(false),
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// Ends the count. The first reason given stands.
    pub(super) fn stop(&self, reason: Stop) {
        self.stopped.get_or_init(|| (reason, Instant::now()));
    }

    pub(super) fn is_spent(&self) -> bool {
        if self.cancel.is_cancelled() {
            self.stop(Stop::Cancelled);
        } else if self.elapsed() >= self.time_limit {
            self.stop(Stop::TimeLimit);
        }
        self.stopped.get().is_some()
    }

    pub(super) fn is_past_grace(&self) -> bool {
        self.is_spent()
            && self
                .stopped
                .get()
                .is_some_and(|(_, when)| when.elapsed() > GRACE)
    }

    /// Why work was left undone, given that some was.
    pub(super) fn reason(&self) -> Stop {
        self.stopped
            .get()
            .map_or(Stop::TooLarge, |(reason, _)| *reason)
    }

    pub(super) fn was_short_of_memory(&self) -> bool {
        self.was_short_of_memory.load(Relaxed)
    }

    pub(super) fn lease(&self, bytes: usize) -> Option<Lease<'_>> {
        if self
            .free_bytes
            .fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes))
            .is_err()
        {
            self.was_short_of_memory.store(true, Relaxed);
            return None;
        }
        Some(Lease {
            free_bytes: &self.free_bytes,
            bytes,
        })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.free_bytes.fetch_add(self.bytes, Relaxed);
    }
}
