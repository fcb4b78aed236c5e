//! Results for people to read: the HTML pages, and the names of inputs.

mod inputs;
mod page;
mod polar;
mod rates;
mod rule;
mod spread;
mod studies;
mod study;

pub use inputs::{Input, blank_situation, inputs};
pub use page::{count_page, rank_page, stochastic};
pub use study::Study;
