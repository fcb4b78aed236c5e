//! Whole counts by every method that uses a backend.

use std::time::Duration;

use safecount_core::number::rational::nearest;

use super::super::cases::{Case, Kind};
use super::super::{encloses, oracle};
use super::{Backends, MEMORY, Target, balanced};
use crate::backend::{Backend, Devices};
use crate::count::{Cancel, Method, Options, Report, Verdict, count_on};

/// Counts until the bounds are `tolerance` apart.
pub(super) fn counted_on(devices: &Devices, case: &Case, method: Method, tolerance: f64) -> Report {
    let options = Options {
        method,
        tolerance: Some(tolerance),
        time_limit: Duration::from_secs(120),
        ..Options::default()
    };
    count_on(
        devices,
        &case.query(),
        &options,
        &Cancel::default(),
        &|_| {},
    )
    .unwrap()
}

fn check(method: Method, tolerance: f64) {
    let cases = [
        balanced(&[3, 5, 4, 3], 1),
        balanced(&[2, 6, 3], 2),
        Case::random(Kind::Generic, 3),
    ];
    Backends::check(MEMORY, |backends| {
        for case in &cases {
            let truth = oracle::solve(case);
            for (target, devices) in backends.each() {
                let (report, rate) = (
                    counted_on(devices, case, method, tolerance),
                    nearest(&truth.rate),
                );
                let context = format!("{target:?}: expected {rate}, got {report:?}");
                assert!(encloses(&report, &truth.rate), "{context}");
                let (lower, upper) = report
                    .statistical
                    .map_or((report.certified.lower, report.certified.upper), |it| {
                        (it.lower, it.upper)
                    });
                assert!(
                    lower <= rate && rate <= upper && upper - lower <= tolerance,
                    "{context}"
                );
                assert!(
                    report.verdict != Verdict::Safe || !truth.is_violated,
                    "{context}"
                );
                assert!(
                    report.verdict == Verdict::Unsafe || rate < 0.01,
                    "{context}"
                );
                assert_eq!(
                    report.backend == Backend::Cpu,
                    target == Target::Cpu,
                    "{context}"
                );
            }
        }
    });
}

#[test]
fn prove() {
    check(Method::Prove, 0.01);
}

#[test]
fn sample() {
    check(Method::Sample, 0.05);
}

#[test]
fn counting() {
    let case = balanced(&[3, 5, 4, 3], 1);
    let rate = oracle::solve(&case).rate;
    // Demanding CUDA makes the leaves go to the backend, rather than to the exact counter.
    let mut options = Options {
        method: Method::Counting,
        backend: Some(Backend::Cuda),
        ..Options::default()
    };
    (options.counting.cuts, options.counting.trials) = (Some(4), Some(20));
    options.counting.samples = Some(200);
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let report = count_on(
                devices,
                &case.query(),
                &options,
                &Cancel::default(),
                &|_| {},
            )
            .unwrap();
            let (bounds, context) = (
                report.statistical.unwrap(),
                format!("{target:?}: {report:?}"),
            );
            assert!(encloses(&report, &rate), "{context}");
            assert!(
                (bounds.lower..=bounds.upper).contains(&nearest(&rate)),
                "{context}"
            );
            assert!(bounds.upper - bounds.lower < 0.5, "{context}");
        }
    });
}

#[test]
fn auto() {
    check(Method::Auto, 0.05);
}

#[test]
fn a_seed_gives_the_same_samples_on_every_backend() {
    let case = balanced(&[12, 16, 3], 6);
    Backends::check(MEMORY, |backends| {
        let reference = counted_on(backends.cpu(), &case, Method::Sample, 0.05);
        for (target, devices) in backends.each() {
            let report = counted_on(devices, &case, Method::Sample, 0.05);
            assert_eq!(
                (report.statistical, report.estimate),
                (reference.statistical, reference.estimate),
                "{target:?}"
            );
        }
    });
}

#[test]
fn prove_finds_a_safe_policy_safe() {
    let mut case = balanced(&[3, 5, 4, 3], 1);
    case.layers[2][0].1 -= 3.0;
    assert!(!oracle::solve(&case).is_violated);
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            assert_eq!(
                counted_on(devices, &case, Method::Prove, 0.0).verdict,
                Verdict::Safe,
                "{target:?}"
            );
        }
    });
}
