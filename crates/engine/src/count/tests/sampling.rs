//! Each sample's classification against the rational oracle.

use std::sync::Arc;

use safecount_core::query::{Comparison, Formula, Side};

use super::cases::{Case, Kind, at_least, ratio, reaches};
use super::oracle;
use crate::backend::{Backend, Bounding, Devices, Hits, Strata};

const SAMPLES: u64 = 24;

/// The hits, and the indices of the samples that truly violate.
fn sample(case: &Case, seed: u64) -> (Hits, Vec<u64>) {
    let program = case.program();
    let strata = Arc::new(Strata::cube(program.dimension));
    let devices = Devices::open(Some(Backend::Cpu), 0).unwrap();
    let mut dispatcher = devices.dispatcher(program, Bounding::default(), 0);
    let hits = dispatcher.sample(&strata, seed, 0..SAMPLES, SAMPLES as usize, &|| false);
    (
        hits.unwrap(),
        oracle::violating_samples(case, seed, SAMPLES),
    )
}

/// No call may be wrong, and at most the given share of the samples may be left undecided.
fn check(kind: Kind, most_undecided: f64) {
    let (mut undecided, mut violating, cases) = (0, 0, 150);
    for seed in 0..cases {
        let case = Case::random(kind, seed);
        let (hits, truth) = sample(&case, seed);
        assert!(
            hits.indices.iter().all(|index| truth.contains(index))
                && hits.indices.len() as u64 == hits.violating
                && truth.len() as u64 <= hits.violating + hits.undecided,
            "{kind:?} {seed}: {hits:?} against {truth:?}\n{case:?}"
        );
        undecided += hits.undecided;
        violating += hits.violating;
    }
    let all = (cases * SAMPLES) as f64;
    assert!(
        undecided as f64 <= most_undecided * all && violating as f64 > 0.1 * all,
        "{kind:?}: {undecided} undecided and {violating} violating of {all}"
    );
}

#[test]
fn ordinary_networks() {
    check(Kind::Generic, 0.0);
    check(Kind::Homogeneous, 0.0);
    check(Kind::Scaled, 0.01);
}

#[test]
fn connections_that_skip_layers() {
    check(Kind::Branched, 0.0);
}

#[test]
fn degenerate_networks() {
    check(Kind::Lattice, 0.05);
    check(Kind::Redundant, 0.01);
    check(Kind::Tied, 0.5);
    check(Kind::Thin, 0.5);
}

#[test]
fn outputs_that_a_relu_makes_zero_tie() {
    for strict in [false, true] {
        let comparison = Comparison {
            strict,
            ..at_least(0, 1)
        };
        let layers = vec![vec![(vec![1.0, 0.3], -1.0), (vec![-0.7, 0.1], 0.2)]];
        let mut case = Case::new(layers, Formula::Atom(comparison));
        case.rectifies_outputs = true;
        let (hits, truth) = sample(&case, 0);
        assert_eq!((hits.undecided, hits.indices), (0, truth));
    }
}

#[test]
fn a_single_point_and_a_constant_condition() {
    for threshold in [ratio(1, 10), ratio(9, 10)] {
        let layers = vec![vec![(vec![1.0], 0.0)], vec![(vec![1.0], 0.0)]];
        let mut case = Case::new(layers, Formula::Atom(reaches(0, threshold)));
        case.sides = vec![Side::closed(ratio(1, 3), ratio(1, 3))];
        let (hits, truth) = sample(&case, 0);
        assert_eq!((hits.undecided, hits.indices), (0, truth));
    }
    for (forbidden, violating) in [(Formula::TRUE, SAMPLES), (Formula::FALSE, 0)] {
        let (hits, truth) = sample(&Case::new(vec![vec![(vec![1.0], 0.0)]], forbidden), 0);
        assert_eq!((hits.violating, hits.indices), (violating, truth));
    }
}
