//! The classification of samples.

use std::ops::Range;
use std::sync::Arc;

use safecount_core::query::{Comparison, Formula, Side};

use super::super::cases::{Case, Kind, at_least, ratio, reaches};
use super::super::oracle;
use super::{Backends, MEMORY, balanced, nested};
use crate::backend::{Bounding, Devices, Hits, Program, Strata};

pub(super) const SEED: u64 = 11;

pub(super) fn sampled(
    devices: &Devices,
    program: &Arc<Program>,
    strata: &Arc<Strata>,
    indices: Range<u64>,
    keep: usize,
) -> Hits {
    let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 0);
    dispatcher
        .sample(strata, SEED, indices, keep, &|| false)
        .unwrap()
}

/// No call may be wrong. Returns the most samples that a backend left undecided.
fn assert_true(backends: &Backends, case: &Case, count: u64) -> u64 {
    let program = case.program();
    let cube = Arc::new(Strata::cube(program.dimension));
    let truth = oracle::violating_samples(case, SEED, count);
    let undecided = backends.each().map(|(target, devices)| {
        let hits = sampled(devices, &program, &cube, 0..count, usize::MAX);
        assert!(
            hits.indices.iter().all(|index| truth.contains(index))
                && hits.indices.len() as u64 == hits.violating
                && truth.len() as u64 <= hits.violating + hits.undecided,
            "{target:?}: {hits:?} against {truth:?}\n{case:?}"
        );
        hits.undecided
    });
    undecided.max().unwrap()
}

/// Every backend must call every sample as the CPU does, and both ways must be common.
fn assert_like_the_cpu(backends: &Backends, case: &Case, strata: Strata, indices: Range<u64>) {
    let (program, strata, count) = (
        case.program(),
        Arc::new(strata),
        indices.end - indices.start,
    );
    let reference = sampled(
        backends.cpu(),
        &program,
        &strata,
        indices.clone(),
        usize::MAX,
    );
    assert!(
        (count / 20..count - count / 20).contains(&reference.violating) && reference.undecided == 0,
        "{reference:?}"
    );
    for (target, devices) in backends.each().skip(1) {
        let hits = sampled(devices, &program, &strata, indices.clone(), usize::MAX);
        assert!(
            hits == reference,
            "{target:?}: {} and {} against {}",
            hits.violating,
            hits.undecided,
            reference.violating
        );
    }
}

#[test]
fn no_call_is_wrong() {
    Backends::check(MEMORY, |backends| {
        for kind in Kind::ALL {
            let undecided: u64 = (0..40)
                .map(|seed| assert_true(backends, &Case::random(kind, seed), 37))
                .sum();
            let most = match kind {
                Kind::Generic | Kind::Homogeneous => 0.0,
                Kind::Tied | Kind::Thin => 0.5,
                _ => 0.1,
            };
            assert!(
                undecided as f64 <= most * 40.0 * 37.0,
                "{kind:?}: {undecided}"
            );
        }
    });
}

#[test]
fn what_float32_gets_wrong_is_decided_in_float64() {
    let shifted = |size: f64| vec![vec![(vec![1.0], size)], vec![(vec![1.0], -size)]];
    // Beside 2^24 the input is rounded away; the others overflow and underflow.
    let cases = [
        (shifted(16_777_216.0), ratio(1, 2)),
        (
            vec![
                vec![(vec![1e30], 0.0)],
                vec![(vec![1e30], 0.0)],
                vec![(vec![1e-60], 0.0)],
            ],
            ratio(1, 2),
        ),
        (
            vec![
                vec![(vec![1e-30], 0.0)],
                vec![(vec![1e-30], 0.0)],
                vec![(vec![1e30], 0.0)],
                vec![(vec![1e30], 0.0)],
            ],
            ratio(1, 2),
        ),
    ];
    // This sum is positive, but its first half overflows to a value that a ReLU would hide.
    let copies = (0..4).map(|i| (vec![1.0], f64::from(i) / 1024.0)).collect();
    let hidden = vec![
        copies,
        vec![(vec![-3e38, -3e38, 3.3e38, 3.3e38], -1e37)],
        vec![(vec![1e-37], 0.0)],
    ];
    Backends::check(MEMORY, |backends| {
        for (layers, threshold) in cases.into_iter().chain([(hidden, ratio(1, 2))]) {
            let mut case = Case::new(layers, Formula::Atom(reaches(0, threshold)));
            case.sides[0] = Side::closed(ratio(-1, 2), ratio(3, 2));
            assert_eq!(assert_true(backends, &case, 150), 0, "{case:?}");
        }
        let beyond_float64 = Case::new(
            vec![vec![(vec![1e38], 0.0)]; 12],
            Formula::Atom(reaches(0, ratio(1, 2))),
        );
        assert_true(backends, &beyond_float64, 20);
    });
}

#[test]
fn ties_points_and_constants_are_decided() {
    Backends::check(MEMORY, |backends| {
        for strict in [false, true] {
            let layers = vec![vec![(vec![1.0, 0.3], -1.0), (vec![-0.7, 0.1], 0.2)]];
            let mut case = Case::new(
                layers,
                Formula::Atom(Comparison {
                    strict,
                    ..at_least(0, 1)
                }),
            );
            case.rectifies_outputs = true;
            assert_eq!(assert_true(backends, &case, 300), 0);
        }
        let line = vec![vec![(vec![1.0], 0.0)], vec![(vec![1.0], 0.0)]];
        for threshold in [ratio(1, 10), ratio(9, 10)] {
            let mut case = Case::new(line.clone(), Formula::Atom(reaches(0, threshold)));
            case.sides = vec![Side::closed(ratio(1, 3), ratio(1, 3))];
            assert_eq!(assert_true(backends, &case, 5), 0);
        }
        for forbidden in [Formula::TRUE, Formula::FALSE] {
            assert_eq!(
                assert_true(backends, &Case::new(line.clone(), forbidden), 5),
                0
            );
        }
    });
}

#[test]
fn formulas_of_any_depth() {
    Backends::check(MEMORY, |backends| {
        for depth in [1, 2, 3, 4, 5, 6, 7, 40] {
            let case = Case {
                forbidden: nested(depth, depth),
                ..Case::dense(&[2, 8, 5], depth as u64)
            };
            assert_eq!(assert_true(backends, &case, 100), 0);
        }
    });
}

#[test]
fn wide_layers_and_many_inputs() {
    Backends::check(MEMORY, |backends| {
        for widths in [
            &[44, 512, 512, 2][..],
            &[1000, 20, 3],
            &[9, 41, 43, 2],
            &[9, 41, 44, 2],
        ] {
            assert_like_the_cpu(
                backends,
                &balanced(widths, 4),
                Strata::cube(widths[0]),
                0..300,
            );
        }
    });
}

#[test]
fn strata_and_far_indices_give_the_cpus_samples() {
    let case = balanced(&[3, 5, 4, 3], 1);
    Backends::check(MEMORY, |backends| {
        let mut dispatcher =
            backends
                .cpu()
                .dispatcher(case.program(), Bounding::default(), 1 << 20);
        while dispatcher.refine(&|| false).open < 100 {}
        let halved = dispatcher.take_frontier().strata().unwrap();
        let sides = vec![
            [-0.6, 0.4],
            [0.0, 1.0],
            [0.1, 0.9],
            [0.4, 0.6],
            [0.0, 0.7],
            [0.0, 1.0],
        ];
        for strata in [halved, Strata::new(3, sides, &[0.36, 0.42])] {
            assert_like_the_cpu(backends, &case, strata, (1 << 40) - 700..(1 << 40) + 2301);
        }
    });
}

#[test]
fn many_launches_keep_the_lowest_indices_and_hear_an_abort() {
    let program = balanced(&[3, 5, 4, 3], 1).program();
    let cube = Arc::new(Strata::cube(3));
    // This little memory holds about 200 samples at a time.
    Backends::check(13_000, |backends| {
        for (target, devices) in backends.each() {
            for keep in [0, 3, 400] {
                let hits = sampled(devices, &program, &cube, 5..2000, keep);
                assert_eq!(
                    hits,
                    sampled(backends.cpu(), &program, &cube, 5..2000, keep),
                    "{target:?}"
                );
                assert_eq!(hits.indices.len(), keep);
            }
            let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 0);
            assert_eq!(
                dispatcher.sample(&cube, SEED, 0..1 << 40, 0, &|| true),
                None
            );
        }
    });
}
