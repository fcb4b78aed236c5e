//! What is left of a network on one cell, and bounds on its values there.

mod look_ahead;
mod reduce;
mod residual;

pub(crate) use look_ahead::LookAhead;
pub(crate) use reduce::{Fate, Reducer};
pub(crate) use residual::Residual;
