//! The engine's answers, in the units of a policy's description.

use safecount_core::error::Result;
use safecount_core::query::Encoding;
pub(crate) use safecount_engine::*;
use safecount_spec::property::{Problem, Situation};

use crate::monitor::shielded;

/// What is known about one policy and one property. Serialises as one entry of `results`.
pub type Report = safecount_engine::Report<Situation>;

/// An input of the region that violates the property.
pub type Counterexample = safecount_engine::Counterexample<Situation>;

/// Counts `problem` on the threads of the current rayon pool.
///
/// Running out of time or memory is no error: the report says so, and its bounds hold. Options out
/// of range are one, and so are a backend that is not there and a property that cannot be counted.
pub fn count(problem: &Problem, options: &Options) -> Result<Report> {
    count_with_progress(problem, options, &Cancel::default(), &|_| {})
}

/// Like [`count`], but stops on `cancel`, and hands the bounds to `progress` as they narrow.
///
/// `progress` is called from the counting threads, one call at a time, about ten times a second.
pub fn count_with_progress(
    problem: &Problem,
    options: &Options,
    cancel: &Cancel,
    progress: &(dyn Fn(&Report) + Sync),
) -> Result<Report> {
    let describe = |it: &safecount_engine::Report| it.described(|x, y| problem.situation(x, y));
    let progress = &|report: &_| progress(&describe(report));
    let report =
        safecount_engine::count_with_progress(&*shielded(problem)?, options, cancel, progress)?;
    Ok(describe(&report))
}

/// Up to `wanted` distinct counterexamples from all over the violating set, in random order.
///
/// `report` is a count of `problem`, whose own counterexamples lead to rare violations. Of `options`,
/// the seed and the limits on time and memory apply. It runs on the current rayon pool.
pub fn many_counterexamples(
    problem: &Problem,
    report: &Report,
    wanted: usize,
    options: &Options,
    cancel: &Cancel,
) -> Result<Vec<Counterexample>> {
    let (query, report) = (&*shielded(problem)?, &bare(report));
    let found = safecount_engine::many_counterexamples(query, report, wanted, options, cancel)?;
    Ok(found.iter().map(|it| described(problem, it)).collect())
}

/// Finds the largest certified regions of `problem`, on the threads of the current rayon pool.
///
/// Running out of time or memory is no error, and neither is a `cancel`: what was found holds.
/// A scene is refused, since the regions are sets of inputs.
pub fn regions(problem: &Problem, options: &RegionOptions, cancel: &Cancel) -> Result<Regions> {
    problem.check_boxes("certified regions")?;
    let sensors = problem.policy.description().sensors();
    let encodings: Vec<&dyn Encoding> = sensors
        .flat_map(|(inputs, sensor)| inputs.map(|_| sensor.scale() as _))
        .collect();
    safecount_engine::regions(&problem.query, &encodings, options, cancel)
}

/// The report as the engine gave it, even if it has been through JSON since.
pub(crate) fn bare(report: &Report) -> safecount_engine::Report {
    let mut report = report.clone();
    restore(&mut report.counterexamples);
    report.described(|_, _| ())
}

/// JSON holds a scene's parameters only by name, so this lists them for the engine again.
pub(crate) fn restore(examples: &mut [Counterexample]) {
    for example in examples.iter_mut().filter(|it| it.parameters.is_empty()) {
        let parameters = example
            .situation
            .scene
            .iter()
            .flat_map(|it| it.parameters());
        example.parameters = parameters.map(|it| f64::from(it.1 as f32)).collect();
    }
}

pub(crate) fn described(
    problem: &Problem,
    found: &safecount_engine::Counterexample,
) -> Counterexample {
    found.described(|input, output| problem.situation(input, output))
}
