//! Counts the share of a region in which a policy violates a property.

mod attack;
mod auto;
mod binomial;
mod branching;
mod budget;
mod compiled;
mod counting;
mod ending;
mod exact;
mod findings;
mod float32;
mod key;
pub mod live;
mod many;
mod map;
mod margin;
mod method;
mod options;
mod portfolio;
mod prove;
mod recount;
mod regions;
mod report;
mod run;
mod sample;
mod scene;
mod shares;
mod slanted;
mod stages;
#[cfg(test)]
mod tests;
mod verify;
mod witness;

use safecount_core::error::{Error, Result};
use safecount_core::query::{Condition, Query};

use self::budget::Budget;
use self::method::apply_method;
use self::slanted::measure_region;
use self::stages::{Stage, Stages};
use crate::backend::Devices;
pub use findings::EXACT_WIDTH;
pub use float32::may_have_stretch;
pub use many::{Violations, many_counterexamples};
pub use map::{Map, maps};
pub use options::{Arithmetic, Cancel, CountingOptions, Method, Options, Search, SearchOptions};
pub use regions::{Cover, Inequality, Region, RegionKind, RegionOptions, Regions, Shape, regions};
pub use report::{
    Bounds, Counterexample, Evidence, Limit, LimitOutcome, Report, ScanCounts, StatisticalBounds,
    Stop, Verdict, Waypoint,
};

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
