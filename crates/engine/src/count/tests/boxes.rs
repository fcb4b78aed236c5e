//! Box bisection on the CPU, batch by batch.

use safecount_core::number::{Rational, rational::from_float};
use safecount_core::query::Formula;

use super::cases::{Case, Kind, ratio, reaches};
use super::{encloses, oracle};
use crate::backend::{Backend, Bounding, Devices, Propagation, Refinement};
use crate::count::{Method, Options, Stop, Verdict, count};

/// The refinement after each batch.
fn refined(case: &Case, bounding: Bounding, bytes: usize, batches: usize) -> Vec<Refinement> {
    let devices = Devices::open(Some(Backend::Cpu), 0).unwrap();
    let mut dispatcher = devices.dispatcher(case.program(), bounding, bytes);
    (0..batches).map(|_| dispatcher.refine(&|| false)).collect()
}

pub(super) fn holds(refinement: &Refinement, rate: &Rational) -> bool {
    from_float(refinement.share.low) <= *rate && *rate <= from_float(refinement.share.high)
}

#[test]
fn every_propagation_encloses_the_rate_after_every_batch() {
    use Propagation::*;
    for kind in Kind::ALL {
        for seed in 0..super::rational::cases() / 5 {
            let case = Case::random(kind, seed);
            let truth = oracle::solve(&case);
            for (propagation, whole_boxes) in [
                (Affine, false),
                (Affine, true),
                (Interval, true),
                (Symbolic, false),
                (Slr, false),
                (Slr, true),
            ] {
                for refinement in refined(
                    &case,
                    Bounding {
                        propagation,
                        whole_boxes,
                    },
                    1 << 20,
                    14,
                ) {
                    let context = format!("{kind:?} {seed} {propagation:?}: {refinement:?}");
                    assert!(holds(&refinement, &truth.rate), "{context}");
                    assert!(
                        refinement.share.high > 0.0 || !truth.is_violated,
                        "false safe: {context}"
                    );
                }
            }
        }
    }
}

#[test]
fn parts_of_boxes_beat_whole_ones_and_relaxation_beats_intervals() {
    let case = Case::dense(&[4, 14, 14, 14, 2], 3);
    let width = |propagation, whole_boxes| {
        refined(
            &case,
            Bounding {
                propagation,
                whole_boxes,
            },
            1 << 26,
            24,
        )[23]
            .share
            .width()
    };
    let widths = [
        width(Propagation::Affine, false),
        width(Propagation::Slr, true),
        width(Propagation::Interval, true),
    ];
    assert!(
        3.0 * widths[0] < widths[1] && widths[1] < widths[2],
        "{widths:?}"
    );
}

#[test]
fn a_full_frontier_loses_no_volume() {
    let case = Case::dense(&[3, 5, 4, 3], 1);
    let rate = oracle::solve(&case).rate;
    let standings = refined(&case, Bounding::default(), 1000, 60);
    assert!(
        standings
            .iter()
            .all(|refinement| refinement.open <= 14 && holds(refinement, &rate)),
        "{standings:?}"
    );
    assert!(
        standings.iter().any(|refinement| refinement.open >= 13),
        "the cap was never reached"
    );
}

#[test]
fn one_half_space_over_twenty_inputs_needs_no_halving() {
    let limit = ratio(43, 4);
    let case = Case::new(
        vec![vec![(vec![1.0; 20], 0.0)]],
        Formula::Atom(reaches(0, limit.clone())),
    );
    let options = Options {
        method: Method::Prove,
        tolerance: Some(1e-6),
        ..Options::default()
    };
    let report = count(&case.query(), &options).unwrap();
    assert!(
        encloses(
            &report,
            &(Rational::ONE - super::closed_forms::sum_at_most(20, &limit))
        ),
        "{report:?}"
    );
    assert_eq!(
        (report.stopped, report.verdict),
        (Some(Stop::Tolerance), Verdict::Unsafe)
    );
    assert!(!report.counterexamples.is_empty());
}
