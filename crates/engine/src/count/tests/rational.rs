//! Seeded small networks against the rational oracle.

use safecount_core::number::Rational;
use safecount_core::number::rational::{from_float, nearest};

use super::cases::{Case, Kind};
use super::{counted, encloses, oracle};
use crate::backend::Strata;
use crate::count::Verdict;

/// `SAFECOUNT_CASES` raises the number of networks of each kind, for a longer soak.
pub(super) fn cases() -> u64 {
    std::env::var("SAFECOUNT_CASES").map_or(150, |text| text.parse().unwrap())
}

fn check(kind: Kind) {
    let mut partial = 0;
    let small = (0..cases()).map(|seed| (seed, Case::random(kind, seed)));
    let wide = (0..cases() / 15).map(|seed| (seed, Case::wide(kind, seed)));
    for (seed, case) in small.chain(wide) {
        let (report, truth) = (counted(&case.query()), oracle::solve(&case));
        let context = format!(
            "{kind:?} {seed}: rate {}\n{report:?}\n{case:?}",
            nearest(&truth.rate)
        );
        assert!(encloses(&report, &truth.rate), "wrong bounds: {context}");
        assert!(report.exact, "not exact: {context}");
        match report.verdict {
            Verdict::Safe => assert!(!truth.is_violated, "false safe: {context}"),
            Verdict::Unsafe => assert!(truth.is_violated, "false unsafe: {context}"),
            Verdict::Unknown => {
                assert!(
                    kind != Kind::Generic || truth.is_violated,
                    "no verdict: {context}"
                );
            }
        }
        if kind == Kind::Generic && nearest(&truth.rate) > 1e-4 {
            assert!(
                report.counterexamples.len() > 1,
                "too few counterexamples: {context}"
            );
        }
        for counterexample in &report.counterexamples {
            let input: Vec<_> = counterexample
                .input
                .iter()
                .map(|&x| from_float(x))
                .collect();
            for (x, side) in input.iter().zip(&case.sides) {
                assert!(
                    side.low <= *x && *x <= side.high,
                    "outside the region: {context}"
                );
            }
            assert!(
                oracle::violates(&case, &input),
                "false counterexample: {context}"
            );
        }
        partial += u64::from(!truth.rate.is_zero() && truth.rate != Rational::ONE);
    }
    assert!(
        partial * 5 > cases(),
        "only {partial} of the {kind:?} cases are worth counting"
    );
}

#[test]
fn ordinary_networks() {
    check(Kind::Generic);
}

#[test]
fn cuts_through_vertices() {
    check(Kind::Lattice);
}

#[test]
fn zero_biases_with_a_corner_at_zero() {
    check(Kind::Homogeneous);
}

#[test]
fn duplicate_and_dead_neurons() {
    check(Kind::Redundant);
}

#[test]
fn ties_over_whole_regions() {
    check(Kind::Tied);
}

#[test]
fn fixed_and_very_thin_inputs() {
    check(Kind::Thin);
}

#[test]
fn weights_of_very_different_sizes() {
    check(Kind::Scaled);
}

#[test]
fn connections_that_skip_layers() {
    check(Kind::Branched);
}

#[test]
fn four_inputs() {
    for seed in 0..6 {
        let case = Case::dense(&[4, 3, 2, 2], seed);
        super::assert_exact(&counted(&case.query()), &oracle::solve(&case).rate);
    }
}

/// Every plane passes through the centre of the box and through some of its corners.
#[test]
fn zero_biases_and_weights_of_one() {
    for seed in 0..4 * cases() {
        let mut case = Case::dense(&[3 + seed as usize % 3, 5, 3, 2], seed);
        for (weights, bias) in case.layers.iter_mut().flatten() {
            weights.iter_mut().for_each(|it| *it = (*it * 1.5).round());
            *bias = 0.0;
        }
        let report = counted(&case.query());
        assert!(report.exact, "{seed}: {report:?}");
        // The oracle takes too long for more than three inputs.
        if seed % 30 == 0 {
            assert!(encloses(&report, &oracle::solve(&case).rate), "{seed}");
        } else if seed % 31 == 0 {
            let (cube, mut point) = (Strata::cube(case.sides.len()), vec![0.0; case.sides.len()]);
            let violates = |&index: &u64| {
                cube.point(seed, index, &mut point);
                oracle::violates(
                    &case,
                    &point.iter().map(|&x| from_float(x)).collect::<Vec<_>>(),
                )
            };
            let sampled = (0..2000).filter(violates).count() as f64 / 2000.0;
            assert!((report.estimate - sampled).abs() < 0.045, "{seed}");
        }
    }
}
