//! Counts the share of a region in which a policy violates a property.

mod auto;
mod binomial;
mod branching;
mod budget;
mod counting;
mod exact;
mod findings;
mod float32;
mod key;
pub mod live;
mod looks;
mod margin;
mod options;
mod prove;
mod race;
mod regions;
mod report;
mod run;
mod sample;
mod shares;
mod stages;
#[cfg(test)]
mod tests;
mod verify;
mod witness;

use safecount_core::error::{Error, Result};
use safecount_core::number::{Interval, rational};
use safecount_core::query::{Condition, Query};

use self::budget::Budget;
use self::run::{Ending, Run};
use self::stages::{Stage, Stages};
use crate::backend::Devices;
pub use findings::EXACT_WIDTH;
pub use float32::may_have_stretch;
pub use options::{Arithmetic, Cancel, CountingOptions, Method, Options, Search, SearchOptions};
pub use regions::{Cover, Inequality, Region, RegionKind, RegionOptions, Regions, Shape, regions};
pub use report::{
    Bounds, Counterexample, Evidence, Limit, LimitOutcome, Report, StatisticalBounds, Stop, Verdict,
};
pub use witness::Violations;
pub use witness::many_counterexamples;

/// Counts `query` on the threads of the current rayon pool.
pub fn count(query: &Query, options: &Options) -> Result<Report> {
    count_with_progress(query, options, &Cancel::default(), &|_| {})
}

/// Like [`count`], but stops on `cancel`, and hands the bounds to `progress` as they narrow.
pub fn count_with_progress(
    query: &Query,
    options: &Options,
    cancel: &Cancel,
    progress: &(dyn Fn(&Report) + Sync),
) -> Result<Report> {
    options.check().map_err(Error::in_settings)?;
    query.check_head()?;
    let devices =
        Devices::open(options.backend, options.device_memory_limit).map_err(Error::in_settings)?;
    count_on(&devices, query, options, cancel, progress)
}

fn count_on(
    devices: &Devices,
    query: &Query,
    options: &Options,
    cancel: &Cancel,
    progress: &(dyn Fn(&Report) + Sync),
) -> Result<Report> {
    let budget = Budget::new(options, cancel);
    let is_slanted = query.pieces.iter().any(|it| it.within != Condition::TRUE);
    let region = (is_slanted && !budget.is_spent())
        .then(|| measure_region(devices, query, options, cancel))
        .transpose()?;
    let stages = Stages {
        devices,
        query,
        options,
        budget: &budget,
        region,
    };
    Ok(match options.arithmetic {
        Arithmetic::Float32 => float32::count(&stages, progress),
        Arithmetic::Real => stages.run(Stage::real(query, options), apply_method, progress),
    })
}

fn apply_method(run: &Run) -> Ending {
    match run.options.method {
        Method::Auto => auto::count(run),
        Method::Exact => exact::count(run, run.budget, &|| {
            if run.budget.elapsed() > auto::PATIENCE {
                run.glance();
            }
        }),
        Method::Prove => prove::count(run),
        Method::Counting => counting::count(run),
        Method::Sample => sample::count(run),
        Method::Verify => verify::count(run),
    }
}

/// The share of the boxes that slanted constraints leave, counted like any other condition.
fn measure_region(
    devices: &Devices,
    query: &Query,
    options: &Options,
    cancel: &Cancel,
) -> Result<shares::Region> {
    if let Some(share) = query.region_share().filter(|share| !share.is_zero()) {
        let certified = Interval::new(rational::floor(&share), rational::ceil(&share));
        return Ok(shares::Region {
            certified,
            likely: certified,
            estimate: rational::nearest(&share),
        });
    }
    let mut inside = Query {
        max_rate: None,
        ..query.clone()
    };
    for piece in &mut inside.pieces {
        piece.forbidden = std::mem::replace(&mut piece.within, Condition::TRUE);
    }
    let is_certified = matches!(options.method, Method::Exact | Method::Prove);
    let options = Options {
        method: Method::Auto,
        arithmetic: Arithmetic::Real,
        time_limit: options.time_limit / 4,
        confidence: 1.0 - (1.0 - options.confidence) / 2.0,
        // A verdict does not depend on the size of the region.
        tolerance: (options.method == Method::Verify).then_some(0.1),
        max_rate: None,
        ..options.clone()
    };
    let report = count_on(devices, &inside, &options, cancel, &|_| {})?;
    if report.certified.upper == 0.0 {
        return Err(
            Error::invalid("the constraints on the inputs leave no region").at(&query.name),
        );
    }
    let certified = Interval::new(report.certified.lower, report.certified.upper);
    let likely = report
        .statistical
        .filter(|_| !is_certified)
        .map_or(certified, |it| Interval::new(it.lower, it.upper));
    Ok(shares::Region {
        certified,
        likely,
        estimate: report.estimate,
    })
}
