//! CountingProVe against the rational oracle, and its options.

use std::sync::Mutex;

use safecount_core::error::ErrorKind;
use safecount_core::number::rational::nearest;
use safecount_core::query::Formula;

use super::cases::{Case, Kind, ratio, reaches};
use super::coverage::{first_is_largest, two_boxes};
use super::{encloses, oracle};
use crate::backend::Backend;
use crate::count::{Cancel, CountingOptions, Method, Options, Report, Stop, Verdict};
use crate::count::{count, count_with_progress};

fn options(
    cuts: Option<u32>,
    beta: Option<f64>,
    trials: Option<u32>,
    samples: Option<u32>,
) -> Options {
    Options {
        method: Method::Counting,
        backend: Some(Backend::Cpu),
        counting: CountingOptions {
            cuts,
            beta,
            trials,
            samples,
        },
        ..Options::default()
    }
}

fn holds(report: &Report, rate: f64) -> bool {
    let bounds = report.statistical.unwrap();
    bounds.lower <= rate + 1e-15 && rate - 1e-15 <= bounds.upper
}

#[test]
fn degenerate_networks_keep_their_bounds_and_verdicts() {
    use Kind::*;
    let mut verdicts = Vec::new();
    for kind in [Generic, Lattice, Homogeneous, Redundant, Tied, Thin, Scaled] {
        for seed in 0..25 {
            let case = Case::random(kind, seed);
            let mut options = options(Some(seed as u32 % 6), None, Some(20), Some(64));
            options.confidence = 1.0 - 1e-6;
            let (report, truth) = (
                count(&case.query(), &options).unwrap(),
                oracle::solve(&case),
            );
            let is_right = match report.verdict {
                Verdict::Safe => !truth.is_violated,
                Verdict::Unsafe => truth.is_violated,
                Verdict::Unknown => true,
            };
            assert!(
                is_right && encloses(&report, &truth.rate) && holds(&report, nearest(&truth.rate)),
                "{kind:?} {seed}: rate {}\n{report:?}",
                nearest(&truth.rate)
            );
            verdicts.push(report.verdict);
        }
    }
    assert!(verdicts.contains(&Verdict::Safe) && verdicts.contains(&Verdict::Unsafe));
}

#[test]
fn automatic_settings_count_an_easy_union_exactly() {
    let (query, rate) = two_boxes();
    let report = count(&query, &options(None, None, None, None)).unwrap();
    assert!(report.exact && holds(&report, rate), "{report:?}");
    assert!(!report.counterexamples.is_empty());
}

/// A sum of inputs reaches their number only in one corner, and never more.
#[test]
fn only_a_proof_is_safe() {
    for inputs in [3, 12] {
        for (tenths, is_safe) in [(0, false), (1, true)] {
            let threshold = ratio(10 * inputs as i64 + tenths, 10);
            let layers = vec![vec![(vec![1.0; inputs], 0.0)]];
            let case = Case::new(layers, Formula::Atom(reaches(0, threshold)));
            let report = count(&case.query(), &options(None, None, None, Some(64))).unwrap();
            assert_eq!(report.verdict == Verdict::Safe, is_safe, "{report:?}");
        }
    }
}

/// Where all violates, each cut is in the middle and each trial is 1.
#[test]
fn beta_divides_the_bound_even_after_the_most_cuts() {
    let case = Case::new(
        vec![vec![(vec![1.0; 3], 1.0)]],
        Formula::Atom(reaches(0, ratio(0, 1))),
    );
    for cuts in [40, 1000] {
        let options = options(Some(cuts), Some(0.5), None, Some(8));
        let bounds = count(&case.query(), &options).unwrap().statistical.unwrap();
        assert!(
            (0.69..0.5f64.sqrt()).contains(&bounds.lower) && bounds.upper == 1.0,
            "{bounds:?}"
        );
    }
}

#[test]
fn a_cancelled_count_keeps_what_it_has_shown() {
    let (query, options) = (
        first_is_largest(3),
        options(Some(12), None, Some(1_000_000), Some(20_000)),
    );
    let (cancel, shown) = (Cancel::default(), Mutex::new(None));
    let progress = |report: &Report| {
        if report.statistical.is_some_and(|it| it.lower > 0.0) {
            *shown.lock().unwrap() = report.statistical;
            cancel.cancel();
        }
    };
    let report = count_with_progress(&query, &options, &cancel, &progress).unwrap();
    assert!(
        report.stopped == Some(Stop::Cancelled) && holds(&report, 1.0 / 3.0),
        "{report:?}"
    );
    assert!(report.statistical.unwrap().lower >= shown.lock().unwrap().unwrap().lower);
}

#[test]
fn settings_that_cannot_give_the_confidence_are_refused() {
    for (options, words) in [
        (
            options(None, Some(0.02), Some(350), None),
            "needs 383 trials",
        ),
        (options(None, Some(1e-9), None, None), "more than 1000000"),
        (options(None, Some(0.0), None, None), "beta: 0 is not"),
        (
            options(None, Some(f64::NAN), None, None),
            "beta: NaN is not",
        ),
        (options(Some(1001), None, None, None), "cuts: 1001"),
        (options(None, None, Some(0), None), "trials: 0"),
        (options(None, None, None, Some(0)), "cut samples: 0"),
    ] {
        let error = count(&first_is_largest(2), &options).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Settings && error.to_string().contains(words),
            "{error}"
        );
    }
}
