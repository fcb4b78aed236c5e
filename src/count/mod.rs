//! Counts the share of a region in which a policy violates a property.

mod budget;
mod exact;
mod options;
mod report;
mod run;
#[cfg(test)]
mod tests;
mod witness;

pub use options::{Backend, Cancel, Method, Options};
pub use report::{
    Bounds, Counterexample, Evidence, Limit, LimitOutcome, Report, StatisticalBounds, Stop, Verdict,
};

use self::run::Run;
use crate::error::Result;
use crate::property::Problem;

/// Counts `problem` on the threads of the current rayon pool.
///
/// Running out of time or memory is no error: the report says so, and its bounds hold. Options out
/// of range are one, and so is a property that the method cannot count.
pub fn count(problem: &Problem, options: &Options) -> Result<Report> {
    count_with_progress(problem, options, &Cancel::default(), &|_| {})
}

/// Like [`count`], but stops on `cancel`, and hands the bounds to `progress` as they narrow.
///
/// `progress` is called from the counting threads, one call at a time, at most ten times a second.
pub fn count_with_progress(
    problem: &Problem,
    options: &Options,
    cancel: &Cancel,
    progress: &(dyn Fn(&Report) + Sync),
) -> Result<Report> {
    options.check()?;
    let run = Run::new(problem, options, cancel, progress);
    let ending = match options.method {
        Method::Auto | Method::Exact => exact::count(&run)?,
    };
    Ok(run.finish(ending))
}
