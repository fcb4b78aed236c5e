//! Starts ROS.

use std::panic;

use r2r::Context;

use crate::{Fatal, panics};

/// r2r panics on bad ROS arguments, such as a missing parameter file. This makes that an error.
pub fn create() -> Result<Context, Fatal> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let context = panics::catch(Context::create);
    panic::set_hook(hook);
    Ok(context.map_err(|cause| format!("ROS did not start: {cause}"))??)
}
