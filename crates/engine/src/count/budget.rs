//! The time and memory that a count may use, shared by its threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{Cancel, Options, Stop};

/// How long after a stop the work in hand may still be turned into bounds.
const GRACE: Duration = Duration::from_millis(50);

pub(super) struct Budget<'a> {
    start: Instant,
    time_limit: Duration,
    grace: Duration,
    cancel: &'a Cancel,
    stopped: OnceLock<(Stop, Instant)>,
    memory: Arc<Memory>,
    /// The budget that this one is a slice of.
    whole: Option<&'a Budget<'a>>,
}

struct Memory {
    free_bytes: AtomicUsize,
    was_short: AtomicBool,
}

/// Memory that is returned to the budget on drop.
pub(super) struct Lease<'a> {
    free_bytes: &'a AtomicUsize,
    bytes: usize,
}

impl Memory {
    fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            free_bytes: AtomicUsize::new(bytes),
            was_short: AtomicBool::new(false),
        })
    }
}

impl<'a> Budget<'a> {
    pub(super) fn new(options: &Options, cancel: &'a Cancel) -> Self {
        Self {
            start: Instant::now(),
            time_limit: options.time_limit,
            grace: GRACE,
            cancel,
            stopped: OnceLock::new(),
            memory: Memory::new(options.memory_limit),
            whole: None,
        }
    }

    /// For a deadline that matters more than the work in hand.
    pub(super) fn without_grace(self) -> Self {
        Self {
            grace: Duration::ZERO,
            ..self
        }
    }

    /// A budget that ends `length` from now at the latest, and can be stopped without this one.
    pub(super) fn slice(&self, length: Duration) -> Budget<'_> {
        Budget {
            time_limit: self.elapsed().saturating_add(length).min(self.time_limit),
            stopped: OnceLock::new(),
            memory: self.memory.clone(),
            whole: Some(self),
            ..*self
        }
    }

    /// A slice that is this share of the time left.
    pub(super) fn share(&self, share: f64) -> Budget<'_> {
        let length = Duration::try_from_secs_f64(self.remaining().as_secs_f64() * share);
        self.slice(length.unwrap_or(Duration::MAX))
    }

    /// The same for work that frees all its memory when it ends, even what it has reserved.
    pub(super) fn stage(&self, share: f64) -> Budget<'_> {
        Budget {
            memory: Memory::new(self.free_bytes()),
            ..self.share(share)
        }
    }

    pub(super) fn remaining(&self) -> Duration {
        self.time_limit.saturating_sub(self.elapsed())
    }

    pub(super) fn free_bytes(&self) -> usize {
        self.memory.free_bytes.load(Relaxed)
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// Ends the count. The first reason given stands.
    pub(super) fn stop(&self, reason: Stop) {
        self.stopped.get_or_init(|| (reason, Instant::now()));
    }

    pub(super) fn is_spent(&self) -> bool {
        if let Some(whole) = self.whole.filter(|whole| whole.is_spent()) {
            self.stop(whole.reason());
        } else if self.cancel.is_cancelled() {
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
                .is_some_and(|(_, when)| when.elapsed() >= self.grace)
    }

    /// Whether even the last touches must end: on a cancel, or once the time and its grace are up.
    pub(super) fn is_overdue(&self) -> bool {
        self.cancel.is_cancelled() || self.elapsed() >= self.time_limit.saturating_add(self.grace)
    }

    /// Why work was left undone, given that some was.
    pub(super) fn reason(&self) -> Stop {
        self.stopped
            .get()
            .map_or(Stop::TooLarge, |(reason, _)| *reason)
    }

    pub(super) fn was_short_of_memory(&self) -> bool {
        self.memory.was_short.load(Relaxed)
    }

    /// Takes memory for the rest of the count, if there is that much.
    pub(super) fn reserve(&self, bytes: usize) -> bool {
        self.lease(bytes).map(std::mem::forget).is_some()
    }

    pub(super) fn lease(&self, bytes: usize) -> Option<Lease<'_>> {
        if self
            .memory
            .free_bytes
            .fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes))
            .is_err()
        {
            self.memory.was_short.store(true, Relaxed);
            return None;
        }
        Some(Lease {
            free_bytes: &self.memory.free_bytes,
            bytes,
        })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.free_bytes.fetch_add(self.bytes, Relaxed);
    }
}
