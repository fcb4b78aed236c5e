//! A count that answers for the network as robots run it.
//!
//! The rate is counted in real arithmetic. Where float32 may violate over a whole stretch, a second
//! count gives the upper bounds. A policy that is safe in real arithmetic is then proved safe with
//! a margin for float32's error, or it is not called safe.

use safecount_core::query::Query;

use super::findings::EXACT_WIDTH;
use super::method::apply_method;
use super::run::Run;
use super::stages::{Stage, Stages};
use super::{
    Arithmetic, Bounds, Method, Options, Report, StatisticalBounds, Stop, Verdict, auto, margin,
    witness,
};
use crate::backend::Propagation;

type Progress<'a> = &'a (dyn Fn(&Report) + Sync);

/// A stretch that may take this share of the region is named in the note, and estimated by samples.
const NOTABLE: f64 = 1e-3;

/// The count in real arithmetic leaves the rest of its time for those samples.
const REAL_TIME: f64 = 0.9;

const STRETCH: &str = "float32 saturates, underflows or rounds to the limit over a stretch of the \
    region; the estimate and the upper bounds include it, and the lower bounds do not";
const TOO_CLOSE: &str = "safe in real arithmetic, but within float32's rounding error of a \
    violation: leave more room at the limit, or ask with --arithmetic real";
const ONLY_IN_FLOAT32: &str = "safe in real arithmetic, but it violates when run in float32";

/// Whether a count in float32 would give `query` other bounds than one in real arithmetic.
pub fn may_have_stretch(query: &Query) -> bool {
    query.with_stretches().is_some() || witness::samples_show_stretch(query, query, 0)
}

pub(super) fn count(stages: &Stages, progress: Progress) -> Report {
    let (query, options) = (stages.query, stages.options);
    let progress = &|report: &Report| progress(&unproved(report.clone()));
    let wider = query.with_stretches();
    let known = wider.as_ref().unwrap_or(query);
    if options.method == Method::Verify && wider.is_some() {
        return verify_with_stretches(stages, progress);
    }
    let halved = halved(options);
    let is_unexplained = options.method != Method::Verify
        && !stages.budget.is_spent()
        && witness::samples_show_stretch(query, known, options.seed);
    let ceiling = match wider.as_ref() {
        _ if is_unexplained => bound_with_noise(stages, &halved, progress),
        Some(wider) => {
            let stage = Stage {
                time: 0.5,
                ..Stage::real(wider, &halved)
            };
            stages.run(stage, apply_method, &|it| progress(&between(None, it)))
        }
        None => {
            let real = stages.run(Stage::real(query, options), apply_method, progress);
            return prove_margin(stages, real, progress);
        }
    };
    let mut report = add_lower_bounds(stages, &ceiling, &halved, progress);
    if let Some(statistical) = &mut report.statistical {
        statistical.confidence = options.confidence;
    }
    prove_margin(stages, report, progress)
}

/// For each of two counts whose bounds are to be combined.
fn halved(options: &Options) -> Options {
    Options {
        time_limit: options.time_limit / 2,
        confidence: 1.0 - (1.0 - options.confidence) / 2.0,
        tolerance: options.tolerance.map(|width| width / 2.0),
        ..options.clone()
    }
}

/// Bounds that hold for every run in float32, whatever the cause of a stretch.
fn bound_with_noise(stages: &Stages, options: &Options, progress: Progress) -> Report {
    let options = Options {
        propagation: Propagation::default(),
        whole_boxes: false,
        ..options.clone()
    };
    let stage = Stage {
        arithmetic: Arithmetic::Float32,
        time: 0.5,
        ..Stage::real(stages.query, &options)
    };
    stages.run(stage, auto::bound_briefly, progress)
}

fn add_lower_bounds(
    stages: &Stages,
    ceiling: &Report,
    options: &Options,
    progress: Progress,
) -> Report {
    if ceiling.certified.upper <= EXACT_WIDTH || stages.budget.is_spent() {
        return between(None, ceiling);
    }
    let stage = Stage {
        time: REAL_TIME,
        ..Stage::real(stages.query, options)
    };
    let real = stages.run(stage, apply_method, &|it| {
        progress(&between(Some(it), ceiling))
    });
    with_estimate(stages, &real, ceiling)
}

fn with_estimate(stages: &Stages, real: &Report, ceiling: &Report) -> Report {
    let mut report = between(Some(real), ceiling);
    let gap = ceiling.closest().upper - real.closest().upper;
    let doubt = real.closest().upper - real.closest().lower;
    if gap > NOTABLE.max(doubt) {
        let Bounds { lower, upper } = report.closest();
        let sampled = witness::sampled_rate(stages.query, stages.options.seed, stages.budget);
        report.estimate = sampled.map_or(report.estimate, |it| it.max(lower).min(upper));
        report.seconds = stages.budget.elapsed().as_secs_f64();
    }
    if gap > EXACT_WIDTH.max(doubt) {
        report.note = Some(STRETCH.into());
    }
    report
}

/// The lower bounds of a count in real arithmetic, and the upper bounds of one that forbids more.
/// Its `safe` is that of real arithmetic.
fn between(real: Option<&Report>, ceiling: &Report) -> Report {
    let last = real.unwrap_or(ceiling);
    let certified = Bounds {
        lower: real.map_or(0.0, |it| it.certified.lower),
        upper: ceiling.certified.upper,
    };
    let statistical = (ceiling.statistical.or(last.statistical)).map(|bounds| {
        let lower = real.map_or(0.0, |it| it.closest().lower);
        // Bounds that miss each other come from unlucky draws, and add nothing.
        let (lower, upper) = match ceiling.closest().upper {
            upper if lower <= upper => (lower, upper),
            _ => (certified.lower, certified.upper),
        };
        StatisticalBounds {
            lower,
            upper,
            ..bounds
        }
    });
    // Those of real arithmetic come first, since they do not depend on the runtime.
    let counterexamples = match last.counterexamples.is_empty() {
        true => ceiling.counterexamples.clone(),
        false => last.counterexamples.clone(),
    };
    let is_cut_short = |it: &&Report| !matches!(it.stopped, Some(Stop::Finished | Stop::Tolerance));
    let ending = [last, ceiling]
        .into_iter()
        .find(is_cut_short)
        .unwrap_or(last);
    let mut report = Report {
        verdict: match last.verdict {
            _ if certified.lower > 0.0 || !counterexamples.is_empty() => Verdict::Unsafe,
            Verdict::Safe => Verdict::Safe,
            _ => Verdict::Unknown,
        },
        exact: certified.upper - certified.lower <= EXACT_WIDTH,
        certified,
        statistical,
        counterexamples,
        stopped: ending.stopped,
        note: ending.note.clone(),
        ..last.clone()
    };
    let Bounds { lower, upper } = report.closest();
    report.estimate = ceiling.estimate.max(lower).min(upper);
    rejudged(report)
}

/// The search with a margin comes first, since it alone can decide a stretch.
fn verify_with_stretches(stages: &Stages, progress: Progress) -> Report {
    let (query, options) = (stages.query, stages.options);
    let stage = Stage {
        arithmetic: Arithmetic::Float32,
        ..Stage::real(query, options)
    };
    let ceiling = stages.run(stage, margin::verify, progress);
    if ceiling.verdict != Verdict::Unknown || stages.budget.is_spent() {
        return ceiling;
    }
    let progress = &|it: &Report| progress(&between(Some(it), &ceiling));
    let real = stages.run(Stage::real(query, options), apply_method, progress);
    let mut report = between(Some(&real), &ceiling);
    if report.verdict == Verdict::Safe {
        report.note = Some(why_unproved(&ceiling));
    }
    unproved(report)
}

/// Settles the verdict of a report that finds no violation in real arithmetic.
fn prove_margin(stages: &Stages, real: Report, progress: Progress) -> Report {
    let is_safe = real.verdict == Verdict::Safe;
    let is_touching = real.verdict == Verdict::Unknown
        && real.stopped == Some(Stop::Finished)
        && (real.exact || real.method == Method::Verify);
    if !is_safe && !is_touching {
        return real;
    }
    let options = margin::options(stages.options);
    let stage = Stage {
        arithmetic: Arithmetic::Float32,
        ..Stage::real(stages.query, &options)
    };
    let so_far = |it: &Report| Report {
        search: it.search.filter(|_| real.method == Method::Verify),
        work: it.work,
        seconds: it.seconds,
        stopped: None,
        ..real.clone()
    };
    let search = |run: &Run| match is_safe {
        true => margin::prove(run, &real),
        false => margin::attack(run),
    };
    let proof = stages.run(stage, search, &|it| progress(&so_far(it)));
    let mut report = Report {
        verdict: proof.verdict,
        stopped: real.stopped,
        counterexamples: proof.counterexamples.clone(),
        ..so_far(&proof)
    };
    match proof.verdict {
        Verdict::Safe => {
            (report.certified, report.exact, report.estimate) = (proof.certified, true, 0.0);
            report.statistical =
                (real.statistical).map(|it| StatisticalBounds { upper: 0.0, ..it });
            report.note = None;
        }
        _ if !is_safe => {}
        Verdict::Unknown => {
            (report.stopped, report.note) = (proof.stopped, Some(why_unproved(&proof)))
        }
        Verdict::Unsafe if real.certified.upper == 0.0 => {
            report.note = Some(ONLY_IN_FLOAT32.into())
        }
        Verdict::Unsafe => {}
    }
    if proof.verdict == Verdict::Unsafe && !is_safe {
        report.note = None;
    }
    // With no boundary to lie along, what is too close to a violation is a stretch of unknown size.
    let is_close = proof.verdict != Verdict::Safe && proof.stopped == Some(Stop::Finished);
    if is_close && is_safe && real.certified.upper == 0.0 {
        let ceiling = match real.method {
            Method::Verify => proof,
            _ => bound_with_noise(stages, stages.options, &|it| progress(&so_far(it))),
        };
        report = Report {
            work: ceiling.work,
            note: report.note.clone(),
            seconds: ceiling.seconds,
            ..with_estimate(stages, &report, &ceiling)
        };
    }
    rejudged(report)
}

fn why_unproved(proof: &Report) -> String {
    let cause = match (proof.stopped, &proof.note) {
        (Some(Stop::TimeLimit), _) => "the time ran out",
        (Some(Stop::Cancelled), _) => "the count was interrupted",
        (Some(Stop::TooLarge), Some(note)) => note,
        _ => return TOO_CLOSE.into(),
    };
    format!("safe in real arithmetic, but not proved safe in float32: {cause}")
}

fn unproved(mut report: Report) -> Report {
    if report.verdict == Verdict::Safe {
        report.verdict = Verdict::Unknown;
    }
    rejudged(report)
}

fn rejudged(mut report: Report) -> Report {
    report.apply_limit(report.limit.map(|limit| limit.max_rate));
    report
}
