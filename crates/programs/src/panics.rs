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

/// r2r panics on bad ROS arguments, such as a missing parameter file. This makes that an error.
pub fn start_ros<T>(start: impl FnOnce() -> T) -> Result<T, String> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let started = catch(start);
    panic::set_hook(hook);
    started.map_err(|cause| format!("ROS did not start: {cause}"))
}

/// Runs `work`, and makes a panic one of its errors.
pub fn contain<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch(work).unwrap_or_else(|cause| Err(format!("internal error: {cause}")))
}
