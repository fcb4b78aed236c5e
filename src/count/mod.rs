//! Counts the share of a region in which a policy violates a property.

mod options;
mod report;

pub use options::{Backend, Cancel, Method, Options};
pub use report::{
    Bounds, Counterexample, Evidence, Limit, LimitOutcome, Report, StatisticalBounds, Stop, Verdict,
};

use crate::error::{Error, Result};
use crate::property::Problem;

/// Counts `problem` on the threads of the current rayon pool.
pub fn count(problem: &Problem, options: &Options) -> Result<Report> {
    count_with_progress(problem, options, &Cancel::default(), &|_| {})
}

/// Like [`count`], but stops on `cancel`, and hands the bounds to `progress` as they narrow.
///
/// `progress` is called from the counting threads, one call at a time, at most ten times a second.
pub fn count_with_progress(
    _problem: &Problem,
    _options: &Options,
    _cancel: &Cancel,
    _progress: &(dyn Fn(&Report) + Sync),
) -> Result<Report> {
    Err(Error::unsupported("no counting method is available"))
}
