//! Results for people to read: figures, and the HTML page.

pub mod figures;
mod inputs;
mod page;
mod polar;
mod rates;
mod rule;
mod spread;
mod study;

pub use inputs::{Input, blank_situation, inputs};
pub use page::{Ranking, Standing, count_page, rank_page, stochastic};
pub use study::Study;
