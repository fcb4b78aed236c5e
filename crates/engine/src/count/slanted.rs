//! The size of a region with slanted constraints.

use safecount_core::error::{Error, Result};
use safecount_core::number::{Interval, rational};
use safecount_core::query::{Condition, Query};

use super::budget::Budget;
use super::run::Run;
use super::{Arithmetic, Cancel, Method, Options, auto, shares};
use crate::backend::Devices;

/// The share of the boxes that slanted constraints leave, counted like any other condition.
pub(super) fn measure_region(
    devices: &Devices,
    query: &Query,
    options: &Options,
    cancel: &Cancel,
) -> Result<shares::RegionShare> {
    if let Some(share) = query.region_share().filter(|share| !share.is_zero()) {
        let certified = Interval::new(rational::floor(&share), rational::ceil(&share));
        return Ok(shares::RegionShare {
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
    let budget = Budget::new(&options, cancel);
    let run = Run::new(&inside, &options, &budget, devices, &|_| {});
    let report = run.finish(auto::count(&run));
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
    Ok(shares::RegionShare {
        certified,
        likely,
        estimate: report.estimate,
    })
}
