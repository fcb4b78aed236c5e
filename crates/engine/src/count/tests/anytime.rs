//! Stopping early, limits, threads and instruction sets.

use std::sync::Mutex;
use std::time::Duration;

use fearless_simd::Level;
use safecount_core::query::{Formula, Query};

use super::cases::{Case, ratio, reaches};
use super::{assert_exact, counted, exactly};
use crate::backend::Devices;
use crate::count::budget::Budget;
use crate::count::run::Run;
use crate::count::{
    Cancel, LimitOutcome, Options, Report, Stop, Verdict, count, count_with_progress, exact,
};

/// Far more than any test could wait for.
fn endless() -> Query {
    Case::dense(&[6, 40, 40, 40, 40, 2], 1).query()
}

fn overlap(a: &Report, b: &Report) -> bool {
    a.certified.lower <= b.certified.upper && b.certified.lower <= a.certified.upper
}

fn with_threads(threads: usize, query: &Query, options: &Options) -> Report {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap();
    Report {
        seconds: 0.0,
        ..pool.install(|| count(query, options)).unwrap()
    }
}

#[test]
fn bounds_hold_wherever_the_clock_stops_the_count() {
    let query = Case::dense(&[4, 14, 14, 14, 2], 3).query();
    let truth = counted(&query);
    assert!(
        truth.exact && 0.01 < truth.estimate && truth.estimate < 0.99,
        "{truth:?}"
    );
    for step in 0..20 {
        let time_limit = Duration::from_secs_f64(truth.seconds * f64::from(step) / 20.0);
        let report = with_threads(
            1 + step as usize % 3,
            &query,
            &Options {
                time_limit,
                ..exactly()
            },
        );
        assert!(
            overlap(&report, &truth) && report.verdict != Verdict::Safe,
            "{report:?}"
        );
        assert!(report.exact || report.stopped == Some(Stop::TimeLimit));
    }
}

#[test]
fn bounds_hold_under_any_memory_limit() {
    let query = Case::dense(&[4, 14, 14, 14, 2], 3).query();
    let truth = counted(&query);
    let mut partial = 0;
    for kibibytes in (0..500).step_by(25) {
        let report = with_threads(
            1,
            &query,
            &Options {
                memory_limit: kibibytes << 10,
                ..exactly()
            },
        );
        assert!(overlap(&report, &truth), "{report:?}");
        if !report.exact {
            assert_eq!(report.stopped, Some(Stop::TooLarge));
            assert!(report.note.unwrap().contains("memory limit"));
            partial += usize::from(report.certified.lower > 0.0 && report.certified.upper < 1.0);
        }
    }
    assert!(partial > 0, "no limit left a part of the region searched");
}

#[test]
fn progress_only_narrows_and_cancelling_keeps_it() {
    let (cancel, seen) = (Cancel::default(), Mutex::new(Vec::new()));
    let progress = |report: &Report| {
        let mut seen = seen.lock().unwrap();
        seen.push(report.clone());
        if seen.len() >= 3 && report.certified.upper - report.certified.lower < 1.0 {
            cancel.cancel();
        }
    };
    let last = count_with_progress(&endless(), &exactly(), &cancel, &progress).unwrap();
    assert_eq!((last.stopped, last.exact), (Some(Stop::Cancelled), false));
    let mut seen = seen.into_inner().unwrap();
    assert!(seen.iter().all(|report| report.stopped.is_none()));
    seen.push(last);
    for pair in seen.windows(2) {
        let (before, after) = (pair[0].certified, pair[1].certified);
        assert!(
            before.lower <= after.lower
                && after.lower <= after.upper
                && after.upper <= before.upper
        );
    }
}

#[test]
fn a_tolerance_ends_the_count_once_there_is_a_verdict() {
    let report = count(
        &endless(),
        &Options {
            tolerance: Some(1.0),
            ..exactly()
        },
    )
    .unwrap();
    assert_eq!(
        (report.stopped, report.verdict),
        (Some(Stop::Tolerance), Verdict::Unsafe)
    );
}

#[test]
fn too_many_free_inputs_are_named_and_still_tried_for_counterexamples() {
    let case = Case::new(
        vec![vec![(vec![1.0; 1000], 0.0)]],
        Formula::Atom(reaches(0, ratio(500, 1))),
    );
    let report = counted(&case.query());
    assert_eq!(
        (report.stopped, report.verdict),
        (Some(Stop::TooLarge), Verdict::Unsafe)
    );
    assert_eq!((report.certified.lower, report.certified.upper), (0.0, 1.0));
    assert!((report.estimate - 0.5).abs() < 0.03, "{}", report.estimate);
    assert!(report.note.unwrap().starts_with("1000 inputs are free"));
}

#[test]
fn the_report_is_the_same_at_any_thread_count() {
    let query = Case::dense(&[4, 14, 14, 14, 2], 3).query();
    let reports = [1, 2, 5].map(|threads| with_threads(threads, &query, &exactly()));
    assert!(
        reports[0] == reports[1] && reports[0] == reports[2],
        "{reports:#?}"
    );
}

#[test]
fn every_instruction_set_of_this_machine_gives_the_same_rate() {
    let mut levels = vec![Level::baseline(), Level::new()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    let (options, cancel) = (exactly(), Cancel::default());
    for seed in 0..4 {
        let case = Case::dense(&[3, 5, 4, 3], seed);
        let (query, rate) = (case.query(), super::oracle::solve(&case).rate);
        for &level in &levels {
            let (budget, devices) = (
                Budget::new(&options, &cancel),
                Devices::open(None, 0).unwrap(),
            );
            let run = Run::new(&query, &options, &budget, &devices, &|_| {});
            assert_exact(
                &run.finish(exact::count_with(level, &run, &budget, &|| {})),
                &rate,
            );
        }
    }
}

#[test]
fn limits_are_judged_on_the_bounds_and_zero_on_the_verdict() {
    let judged = |threshold, max_rate| {
        let case = Case::new(
            vec![vec![(vec![1.0], 0.0)]],
            Formula::Atom(reaches(0, threshold)),
        );
        let options = Options {
            max_rate: Some(max_rate),
            ..exactly()
        };
        count(&case.query(), &options)
            .unwrap()
            .limit
            .unwrap()
            .outcome
    };
    assert_eq!(judged(ratio(3, 4), 0.26), LimitOutcome::Met);
    assert_eq!(judged(ratio(3, 4), 0.24), LimitOutcome::Exceeded);
    assert_eq!(judged(ratio(3, 4), 0.25), LimitOutcome::Undecided);
    assert_eq!(judged(ratio(2, 1), 0.0), LimitOutcome::Met);
    assert_eq!(judged(ratio(1, 1), 0.0), LimitOutcome::Exceeded);
}

#[test]
fn options_out_of_range_are_errors() {
    let defaults = exactly;
    for (options, name) in [
        (
            Options {
                max_rate: Some(f64::NAN),
                ..defaults()
            },
            "max_rate",
        ),
        (
            Options {
                tolerance: Some(-1.0),
                ..defaults()
            },
            "tolerance",
        ),
        (
            Options {
                counterexamples: 0,
                ..defaults()
            },
            "counterexamples",
        ),
    ] {
        assert!(
            count(&endless(), &options)
                .unwrap_err()
                .to_string()
                .starts_with(name)
        );
    }
}
