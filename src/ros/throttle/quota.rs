//! Counts the messages that wait for the coordinator.

use std::sync::{Arc, Mutex, PoisonError};

use safecount_core::limits::{Excess, Limit, node};

/// The messages, and their bytes.
type Used = Arc<Mutex<(usize, usize)>>;

/// Clones share it.
#[derive(Clone)]
pub struct Quota {
    most_bytes: Limit,
    used: Used,
}

/// One message's part of a quota, until it is dropped.
pub struct Permit {
    bytes: usize,
    used: Used,
}

impl Quota {
    pub fn new(most_bytes: Limit) -> Self {
        let used = Used::default();
        Self { most_bytes, used }
    }

    pub fn take(&self, bytes: usize) -> Result<Permit, Excess> {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let wanted = (used.0 + 1, used.1.saturating_add(bytes));
        node::WAITING.check(wanted.0)?;
        self.most_bytes.check(wanted.1)?;
        *used = wanted;
        let used = self.used.clone();
        Ok(Permit { bytes, used })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        *used = (used.0 - 1, used.1 - self.bytes);
    }
}
