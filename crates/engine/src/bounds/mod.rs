//! What is left of a network on one cell, and bounds on its values there.

mod crown;
mod reduce;
mod residual;

pub(crate) use crown::Crown;
pub(crate) use reduce::{Reducer, Reduction};
pub(crate) use residual::Residual;
