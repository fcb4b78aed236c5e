//! Many counterexamples: all real, all different, and from all over the violating set.

use std::collections::HashSet;
use std::time::Duration;

use safecount_core::number::Rational;
use safecount_core::number::rational::from_float;
use safecount_core::query::{Formula, Side};

use super::cases::{Case, Kind, ratio, reaches};
use super::{counted, oracle};
use crate::count::{Cancel, Options, count, many_counterexamples};

fn patient() -> Options {
    Options {
        arithmetic: crate::Arithmetic::Real,
        time_limit: Duration::from_secs(600),
        ..Options::default()
    }
}

/// Checks each against the oracle.
#[track_caller]
fn many(case: &Case, wanted: usize) -> Vec<Vec<f64>> {
    let query = case.query();
    let report = count(&query, &patient()).unwrap();
    let found = many_counterexamples(&query, &report, wanted, &patient(), &Cancel::default());
    let inputs: Vec<_> = found.unwrap().into_iter().map(|it| it.input).collect();
    let mut seen = HashSet::new();
    for input in &inputs {
        let point: Vec<_> = input.iter().map(|&x| from_float(x)).collect();
        let mut sides = point.iter().zip(&case.sides);
        assert!(sides.all(|(x, side)| side.low <= *x && *x <= side.high));
        assert!(input.iter().all(|&x| f64::from(x as f32) == x));
        assert!(oracle::violates(case, &point), "{input:?}\n{case:?}");
        assert!(seen.insert(point), "{input:?} repeats");
    }
    assert!(inputs.len() >= report.counterexamples.len().min(wanted));
    inputs
}

#[test]
fn each_violates_in_rational_arithmetic() {
    for kind in Kind::ALL {
        for seed in 0..5 {
            let case = Case::random(kind, seed);
            let (found, rate) = (many(&case, 30).len(), counted(&case.query()).estimate);
            assert!(
                found == 30 || rate < 1e-9 || kind == Kind::Thin,
                "{kind:?} {seed}: {found}"
            );
        }
    }
}

/// Violates where `|x0 - 1/2| + x1 + ... + x4` is at least `4.5 - depth`: in two far corners.
fn two_corners(depth: Rational) -> Case {
    let hidden = vec![
        (vec![1.0, 0.0, 0.0, 0.0, 0.0], -0.5),
        (vec![-1.0, 0.0, 0.0, 0.0, 0.0], 0.5),
        (vec![0.0, 1.0, 1.0, 1.0, 1.0], 0.0),
    ];
    let forbidden = Formula::Atom(reaches(0, ratio(9, 2) - depth));
    Case::new(vec![hidden, vec![(vec![1.0; 3], 0.0)]], forbidden)
}

#[test]
fn they_fill_both_parts_of_a_set_however_rare() {
    // The rates are 5e-4 and 2e-17.
    for (depth, scale) in [(ratio(1, 2), 0.5), (ratio(1, 1000), 1e-3)] {
        let inputs = many(&two_corners(depth), 1000);
        assert_eq!(inputs.len(), 1000);
        let left = inputs.iter().filter(|input| input[0] < 0.5).count();
        assert!((300..700).contains(&left), "{left}");
        // In a simplex of five dimensions, a coordinate has the mean 1/6.
        for axis in 1..5 {
            let sum: f64 = inputs.iter().map(|input| (1.0 - input[axis]) / scale).sum();
            assert!((sum / 1000.0 - 1.0 / 6.0).abs() < 0.03, "{sum}");
        }
    }
}

#[test]
fn a_single_point_is_found_once() {
    let mut case = two_corners(Rational::ZERO);
    case.sides.fill(Side::closed(Rational::ONE, Rational::ONE));
    assert_eq!(many(&case, 100), [[1.0; 5]]);
}

#[test]
fn a_seed_gives_the_same_at_any_thread_count() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let case = two_corners(ratio(1, 100));
        pool.unwrap().install(|| many(&case, 100))
    };
    assert_eq!(on(1), on(3));
}
