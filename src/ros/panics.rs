//! Turns a panic into an error, so that one bad input cannot take the node down.

use std::panic::{self, AssertUnwindSafe};

/// Runs `work`, and returns its panic's message if it panics. Its state must not be used again.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let literal = payload.downcast_ref::<&str>().copied();
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        literal.or(formatted).unwrap_or("a panic").to_owned()
    })
}

/// Runs `work`, and makes a panic one of its errors.
pub fn contain<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch(work).unwrap_or_else(|cause| Err(format!("internal error: {cause}")))
}
