//! Results for people to read: the HTML pages, and the names of inputs.

mod chart;
mod inputs;
mod page;
mod plan;
mod polar;
mod rates;
mod rule;
mod spread;
mod studies;
mod study;
mod tracks;

pub use inputs::{Input, blank_situation, inputs};
pub use page::{count_page, rank_page, stochastic};
pub use study::Study;
