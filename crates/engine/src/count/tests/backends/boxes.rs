//! Box bisection, round by round.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use safecount_core::number::{Rational, rational::from_float};
use safecount_core::query::{Comparison, Formula, Side};

use super::super::cases::{Case, Kind, at_least, ratio, reaches};
use super::super::{closed_forms, counted, oracle};
use super::{Backends, MEMORY, balanced, boundings, holds, nested};
use crate::backend::{Bounding, Devices, Frontier, Program, Refinement};

const BYTES: usize = 1 << 26;

pub(super) fn refined(
    devices: &Devices,
    program: &Arc<Program>,
    bounding: Bounding,
    rounds: usize,
) -> Vec<Refinement> {
    let mut dispatcher = devices.dispatcher(program.clone(), bounding, BYTES);
    (0..rounds).map(|_| dispatcher.refine(&|| false)).collect()
}

/// What is settled and what is open must enclose the rate together.
#[track_caller]
pub(super) fn assert_covers(frontier: &Frontier, rate: &Rational) {
    let (settled, open) = (
        frontier.settled(),
        frontier.strata().map_or(0.0, |it| it.share),
    );
    let high = from_float(settled.high) + from_float(open);
    assert!(
        from_float(settled.low) <= *rate && *rate <= high,
        "{settled:?} and {open} open"
    );
}

/// After one halving, each backend's bounds must be about the CPU's. Where float32 is too coarse for
/// that, a GPU has handed its boxes over by then.
pub(super) fn assert_like_the_cpu(backends: &Backends, case: &Case, bounding: Bounding) {
    let program = case.program();
    let reference = refined(backends.cpu(), &program, bounding, 2)[1].share;
    for (target, devices) in backends.each().skip(1) {
        let own = refined(devices, &program, bounding, 2)[1].share;
        let overlaps = own.low <= reference.high && reference.low <= own.high;
        // Float32's error grows with the length of the sums.
        let rounding = 1e-3 + 2e-5 * program.dimension as f64;
        assert!(
            overlaps && own.width() <= 1.5 * reference.width() + rounding,
            "{target:?} {bounding:?}: {own:?} against {reference:?}"
        );
    }
}

#[test]
fn every_bounding_encloses_the_rate_after_every_round() {
    Backends::check(MEMORY, |backends| {
        for (kind, seed) in Kind::ALL
            .into_iter()
            .flat_map(|kind| (0..8).map(move |seed| (kind, seed)))
        {
            let case = Case::random(kind, seed);
            let (program, truth) = (case.program(), oracle::solve(&case));
            for bounding in boundings() {
                for (target, devices) in backends.each() {
                    for refinement in refined(devices, &program, bounding, 7) {
                        let context =
                            format!("{target:?} {kind:?} {seed} {bounding:?}: {refinement:?}");
                        assert!(holds(&refinement, &truth.rate), "{context}");
                        assert!(
                            refinement.share.high > 0.0 || !truth.is_violated,
                            "false safe: {context}"
                        );
                    }
                }
            }
        }
    });
}

#[test]
fn bounds_narrow_as_fast_as_on_the_cpu() {
    let case = balanced(&[3, 12, 12, 3], 3);
    let (program, rate) = (case.program(), counted(&case.query()).certified);
    Backends::check(MEMORY, |backends| {
        for bounding in boundings() {
            let reference = refined(backends.cpu(), &program, bounding, 17)[16].share;
            for (target, devices) in backends.each() {
                let own = refined(devices, &program, bounding, 17)[16].share;
                let context = format!("{target:?} {bounding:?}: {own:?} against {reference:?}");
                assert!(own.low <= rate.upper && rate.lower <= own.high, "{context}");
                assert!(own.width() <= 1.25 * reference.width(), "{context}");
            }
        }
    });
}

#[test]
fn half_spaces_need_no_halving() {
    Backends::check(MEMORY, |backends| {
        for (inputs, limit) in [
            (2, ratio(1, 3)),
            (5, ratio(9, 2)),
            (20, ratio(43, 4)),
            (70, ratio(33, 1)),
        ] {
            let rate = Rational::ONE - closed_forms::sum_at_most(inputs, &limit);
            let layers = vec![vec![(vec![1.0; inputs], 0.0)]];
            let program = Case::new(layers, Formula::Atom(reaches(0, limit))).program();
            for (target, devices) in backends.each() {
                let refinement = refined(devices, &program, Bounding::default(), 1)[0];
                assert!(
                    holds(&refinement, &rate) && refinement.share.width() < 1e-3,
                    "{target:?} {inputs}: {refinement:?}"
                );
            }
        }
    });
}

#[test]
fn a_thousand_inputs() {
    // The two outputs change places when the inputs change sign, so each is the best in half.
    let mut case = Case::dense(&[1000, 6, 2], 5);
    for neuron in 0..3 {
        let weights = case.layers[0][neuron].0.clone();
        case.layers[0][neuron + 3] = (weights.iter().map(|weight| -weight).collect(), 40.0);
        case.layers[0][neuron].1 = 40.0;
    }
    case.layers[1][1] = case.layers[1][0].clone();
    case.layers[1][1].0.rotate_left(3);
    let program = case.program();
    case.sides.fill(Side::closed(ratio(-1, 14), ratio(1, 14)));
    Backends::check(MEMORY, |backends| {
        for bounding in boundings() {
            assert_like_the_cpu(backends, &case, bounding);
        }
        for (target, devices) in backends.each() {
            // Float32's error in sums this long leaves about 0.013 undecided.
            for (program, width) in [(&program, f64::INFINITY), (&case.program(), 0.02)] {
                let refinement = refined(devices, program, Bounding::default(), 3)[2];
                assert!(
                    holds(&refinement, &ratio(1, 2)) && refinement.share.width() <= width,
                    "{target:?}: {refinement:?}"
                );
            }
        }
    });
}

#[test]
fn layers_512_wide() {
    // In the small region few ReLUs are open, and in the large one more than have rows.
    let mut case = Case::dense(&[6, 512, 512, 2], 2);
    let large = case.program();
    let centre = case.query().network.forward(&[0.0; 6]);
    case.layers[2][0].1 -= f64::from(centre[0] - centre[1]);
    case.sides
        .fill(Side::closed(ratio(-1, 2000), ratio(1, 2000)));
    let program = case.program();
    Backends::check(MEMORY, |backends| {
        for bounding in boundings().filter(|it| !it.whole_boxes) {
            assert_like_the_cpu(backends, &case, bounding);
        }
        let reference = refined(backends.cpu(), &program, Bounding::default(), 9)[8].share;
        for (target, devices) in backends.each() {
            let own = refined(devices, &program, Bounding::default(), 4)[3].share;
            assert!(
                own.low <= reference.high && reference.low <= own.high && own.width() < 0.5,
                "{target:?}: {own:?} against {reference:?}"
            );
            let own = refined(devices, &large, Bounding::default(), 2)[1];
            assert_eq!((own.open, own.share.width() > 0.9), (2, true), "{target:?}");
        }
    });
}

#[test]
fn more_open_relus_than_error_rows() {
    // The multiples of max(x, 0) reach the threshold where x is at least a quarter.
    let layers = vec![
        (1..=300).map(|i| (vec![f64::from(i)], 0.0)).collect(),
        vec![(vec![1.0; 300], 0.0)],
    ];
    let mut case = Case::new(layers, Formula::Atom(reaches(0, ratio(300 * 301, 8))));
    case.sides = vec![Side::closed(ratio(-1, 3), ratio(1, 1))];
    Backends::check(MEMORY, |backends| {
        assert_like_the_cpu(backends, &case, Bounding::default());
        for (target, devices) in backends.each() {
            let standings = refined(devices, &case.program(), Bounding::default(), 8);
            assert!(
                standings.iter().all(|it| holds(it, &ratio(9, 16))),
                "{target:?}: {standings:?}"
            );
            assert!(
                standings[7].share.width() < 0.01,
                "{target:?}: {standings:?}"
            );
        }
    });
}

#[test]
fn formulas_of_any_depth() {
    Backends::check(MEMORY, |backends| {
        let mut partial = 0;
        for depth in [1, 2, 3, 4, 5, 6, 7, 40] {
            let case = Case {
                forbidden: nested(depth, depth),
                ..Case::dense(&[2, 8, 5], depth as u64)
            };
            let rate = counted(&case.query()).certified;
            partial += usize::from(0.01 < rate.lower && rate.upper < 0.99);
            for (target, devices) in backends.each() {
                let own = refined(devices, &case.program(), Bounding::default(), 14)[13].share;
                assert!(
                    own.low <= rate.upper && rate.lower <= own.high && own.width() < 0.05,
                    "{target:?} {depth}: {own:?} against {rate:?}"
                );
            }
        }
        assert!(partial >= 4, "{partial}");
    });
}

#[test]
fn points_constants_ties_and_overflows() {
    let strictly = |comparison| {
        Formula::Atom(Comparison {
            strict: true,
            ..comparison
        })
    };
    let line = vec![vec![(vec![1.0], 0.0)], vec![(vec![1.0], 0.0)]];
    let point = |threshold| Case {
        sides: vec![Side::closed(ratio(1, 3), ratio(1, 3))],
        ..Case::new(line.clone(), Formula::Atom(reaches(0, threshold)))
    };
    // Both hidden neurons are off throughout, so the outputs are exactly equal.
    let off = vec![
        vec![(vec![1.0], -2.0), (vec![0.5], -3.0)],
        vec![(vec![1.0, 0.3], 0.0), (vec![0.7, 0.1], 0.0)],
    ];
    let cases = [
        (point(ratio(1, 10)), [1.0, 1.0]),
        (point(ratio(9, 10)), [0.0, 0.0]),
        (Case::new(line.clone(), Formula::TRUE), [1.0, 1.0]),
        (Case::new(line.clone(), Formula::FALSE), [0.0, 0.0]),
        (
            Case::new(off.clone(), Formula::Atom(at_least(0, 1))),
            [1.0, 1.0],
        ),
        (Case::new(off, strictly(at_least(0, 1))), [0.0, 0.0]),
        (
            Case::new(
                vec![vec![(vec![1e38], 0.0)]; 12],
                strictly(reaches(0, Rational::ZERO)),
            ),
            [0.0, 1.0],
        ),
    ];
    Backends::check(MEMORY, |backends| {
        for (index, (case, expected)) in cases.iter().enumerate() {
            for (bounding, (target, devices)) in
                boundings().flat_map(|it| backends.each().map(move |each| (it, each)))
            {
                let share = refined(devices, &case.program(), bounding, 3)[2].share;
                assert_eq!(
                    [share.low, share.high],
                    *expected,
                    "{target:?} {index} {bounding:?}"
                );
            }
        }
    });
}

#[test]
fn an_input_that_float64_rounds_away_still_counts() {
    let large = 2f64.powi(60);
    let layers = vec![vec![(vec![1.0], large)], vec![(vec![1.0], -large)]];
    let mut case = Case::new(layers, Formula::Atom(reaches(0, ratio(1, 2))));
    case.sides = vec![Side::closed(Rational::NEG_ONE, Rational::ONE)];
    Backends::check(MEMORY, |backends| {
        for bounding in boundings() {
            for (target, devices) in backends.each() {
                let last = refined(devices, &case.program(), bounding, 7)[6];
                assert!(
                    holds(&last, &ratio(1, 4)),
                    "{target:?} {bounding:?}: {last:?}"
                );
            }
        }
    });
}

#[test]
fn a_boundary_is_followed_until_its_box_cannot_be_halved() {
    let case = Case::new(
        vec![vec![(vec![3.0], 0.0)]],
        Formula::Atom(reaches(0, Rational::ONE)),
    );
    let whole = Bounding {
        whole_boxes: true,
        ..Bounding::default()
    };
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let last = refined(devices, &case.program(), whole, 40)[39];
            assert!(holds(&last, &ratio(2, 3)), "{target:?}: {last:?}");
            assert_eq!((last.open, last.bounded), (0, 63), "{target:?}");
        }
    });
}

#[test]
fn a_full_frontier_and_a_full_device_lose_no_volume() {
    let case = balanced(&[3, 5, 4, 3], 1);
    let (program, rate) = (case.program(), oracle::solve(&case).rate);
    // The first limit is the host's, and under the second the host holds what the device cannot.
    for (memory, bytes, open) in [(MEMORY, 1000, 10..=14), (12_000, BYTES, 200..=usize::MAX)] {
        Backends::check(memory, |backends| {
            for (target, devices) in backends.each() {
                let mut dispatcher =
                    devices.dispatcher(program.clone(), Bounding::default(), bytes);
                let standings: Vec<_> = (0..30).map(|_| dispatcher.refine(&|| false)).collect();
                assert!(
                    standings.iter().all(|it| holds(it, &rate)),
                    "{target:?}: {standings:?}"
                );
                let most = standings.iter().map(|it| it.open).max().unwrap();
                assert!(open.contains(&most), "{target:?}: {most} were open");
                assert_covers(&dispatcher.take_frontier(), &rate);
            }
        });
    }
}

#[test]
fn an_aborted_round_loses_nothing() {
    let case = balanced(&[3, 5, 4, 3], 1);
    let (program, rate) = (case.program(), oracle::solve(&case).rate);
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), BYTES);
            let mut before = dispatcher.refine(&|| false);
            for _ in 0..12 {
                assert_eq!(dispatcher.refine(&|| true), before, "{target:?}");
                let asked = AtomicUsize::new(0);
                let after = dispatcher.refine(&|| asked.fetch_add(1, Ordering::Relaxed) > 0);
                assert!(
                    holds(&after, &rate) && after.bounded > before.bounded,
                    "{target:?}: {after:?}"
                );
                before = after;
            }
            assert_covers(&dispatcher.take_frontier(), &rate);
        }
    });
}

#[test]
fn the_frontier_does_not_depend_on_scheduling() {
    let program = balanced(&[4, 40, 6, 3], 2).program();
    Backends::check(MEMORY, |backends| {
        let frontier = |devices: &Devices| {
            let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), BYTES);
            while dispatcher.refine(&|| false).open < 1100 {}
            format!("{:?}", dispatcher.take_frontier())
        };
        // The emulator's two orders differ in scheduling, and so do two runs on a GPU.
        let frontiers: Vec<_> = backends.0[1..]
            .iter()
            .cycle()
            .take(2)
            .map(|it| frontier(&it.1))
            .collect();
        assert!(frontiers[0] == frontiers[1]);
    });
}
