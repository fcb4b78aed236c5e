//! Bounds on a query's violation rate, and counterexamples. It knows no file or description.

mod backend;
mod bounds;
mod circuit;
mod count;
mod geometry;
mod relax;
mod search;

pub use backend::{Backend, Propagation, Work};
pub use count::*;
