//! Runs the method that the options name.

use super::ending::Ending;
use super::run::{PATIENCE, Run};
use super::{Method, auto, counting, exact, prove, sample, verify};

pub(super) fn apply_method(run: &Run) -> Ending {
    match run.options.method {
        Method::Auto => auto::count(run),
        Method::Exact => exact::count(run, run.budget, &|| {
            if run.budget.elapsed() > PATIENCE {
                run.first_estimate();
            }
        }),
        Method::Prove => prove::count(run),
        Method::Counting => counting::count(run),
        Method::Sample => sample::count(run),
        Method::Verify => verify::count(run),
    }
}
