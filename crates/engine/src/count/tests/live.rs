//! The live count, against exact counts that are compiled for the very same box.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::network::Activation;
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Comparison, Condition, Piece, Query, Side};

use super::cases::{Case, Kind, ratio, reaches};
use super::counted;
use crate::count::Verdict;
use crate::count::live::{self, Goal, Live, Prepared, Question};

const PLENTY: Duration = Duration::from_secs(60);

fn live_within(query: &Query, seen: &[Interval], tolerance: f64, time: Duration) -> Live {
    let prepared = Prepared::all(&query.network, vec![query.clone()]).unwrap();
    let goal = Goal {
        limit: 0.0,
        tolerance,
        narrowing: time,
        end: Instant::now() + time,
    };
    let question = Question {
        prepared: &prepared[0],
        pieces: &Vec::from_iter(prepared[0].near(seen)),
        seen,
        is_safe: false,
    };
    let mut counted = live::count([question], &goal).unwrap();
    counted.remove(0)
}

fn live(query: &Query, seen: &[[f64; 2]]) -> Live {
    let seen: Vec<_> = seen.iter().map(|it| Interval::new(it[0], it[1])).collect();
    live_within(query, &seen, 1e-3, PLENTY)
}

/// A box that meets the case's: wide, narrow or flat along each input, or sticking out.
fn box_in(case: &Case, random: &mut Pcg64) -> Vec<Interval> {
    let side = |side: &Side| {
        let (low, high) = (nearest(&side.low), nearest(&side.high));
        let centre = low + (high - low) * random.random::<f64>();
        let reach = [0.0, 1e-9, 0.05, 0.3, 2.0][random.random_range(0..5)];
        match high - low > 1e-3 {
            true => Interval::new(centre - reach, centre + reach),
            false => Interval::new(low - 1.0, high + 1.0),
        }
    };
    case.sides.iter().map(side).collect()
}

fn inside(case: &Case, seen: &[Interval]) -> Case {
    let cut = |(side, seen): (&Side, &Interval)| {
        let (low, high) = (from_float(seen.low), from_float(seen.high));
        Side::closed(low.max(side.low.clone()), high.min(side.high.clone()))
    };
    Case {
        sides: case.sides.iter().zip(seen).map(cut).collect(),
        ..case.clone()
    }
}

#[test]
fn the_bounds_hold_the_rate_of_the_same_box() {
    let (mut proofs, mut violations, mut narrow) = (0, 0, 0);
    for (kind, seed) in Kind::ALL
        .into_iter()
        .flat_map(|kind| (0..25).map(move |it| (kind, it)))
    {
        let mut case = Case::random(kind, seed);
        if seed % 5 == 0 {
            case.activation = Activation::parse("leaky_relu(0.25)").unwrap();
        }
        let seen = box_in(&case, &mut Pcg64::seed_from_u64(seed));
        let exact = counted(&inside(&case, &seen).query());
        let live = live_within(&case.query(), &seen, 0.01, Duration::from_millis(100));
        let context = format!("{kind:?} {seed}: {live:?} against {exact:?}");
        assert!(live.rate.low <= exact.certified.upper, "{context}");
        assert!(live.rate.high >= exact.certified.lower, "{context}");
        assert!(
            live.rate.high > 0.0 || exact.verdict != Verdict::Unsafe,
            "{context}"
        );
        assert!(
            !live.violates || exact.verdict != Verdict::Safe,
            "{context}"
        );
        for (value, seen) in live
            .counterexample
            .iter()
            .flat_map(|it| it.input.iter().zip(&seen))
        {
            assert!(
                seen.low - 1e-6 <= *value && *value <= seen.high + 1e-6,
                "{context}"
            );
        }
        proofs += usize::from(live.rate.high == 0.0);
        violations += usize::from(live.counterexample.is_some());
        narrow += usize::from(live.rate.width() <= 0.01);
    }
    assert!(
        proofs > 20 && violations > 20 && narrow > 120,
        "{proofs} {violations} {narrow}"
    );
}

/// Over the unit square, where `x + y` must never reach the threshold.
fn sum_reaches(threshold: Rational) -> Query {
    Case::new(
        vec![vec![(vec![1.0, 1.0], 0.0)]],
        Condition::Atom(reaches(0, threshold)),
    )
    .query()
}

#[test]
fn a_box_that_only_touches_the_region_still_shows_its_violations() {
    let query = sum_reaches(ratio(3, 2));
    let face = live(&query, &[[1.0, 2.0], [0.0, 1.0]]);
    assert!(face.rate.low > 0.499 && face.rate.high < 0.501, "{face:?}");
    let corner = live(&query, &[[1.0, 2.0], [1.0, 2.0]]);
    assert_eq!(corner.rate, Interval::new(1.0, 1.0));
    assert_eq!(corner.counterexample.unwrap().input, [1.0, 1.0]);
    let apart = live(&query, &[[1.0_f64.next_up(), 2.0], [0.0, 1.0]]);
    assert!(apart.overlaps.is_empty() && apart.rate == Interval::ZERO);
}

#[test]
fn one_violating_point_is_never_a_proof_of_safety() {
    let seen = [Interval::new(0.0, 0.75); 2];
    let live = live_within(&sum_reaches(ratio(3, 2)), &seen, 1e-6, PLENTY);
    assert!(0.0 < live.rate.high && live.rate.high <= 1e-6, "{live:?}");
}

#[test]
fn rounding_in_the_restriction_hides_no_violation() {
    // The sum cancels to 1 in real arithmetic, and to 0 in float64.
    let neuron = (vec![1.0, 2f64.powi(60), -(2f64.powi(60))], 0.0);
    let case = Case::new(vec![vec![neuron]], Condition::Atom(reaches(0, ratio(1, 2))));
    assert_eq!(live(&case.query(), &[[1.0, 1.0]; 3]).rate.high, 1.0);
}

#[test]
fn exact_counting_closes_what_boxes_cannot() {
    for seed in 0..10 {
        let case = Case::dense(&[4, 8, 8, 3], seed);
        let seen = [Interval::new(-0.5, 0.75); 4];
        let exact = counted(&inside(&case, &seen).query()).certified;
        let rate = live_within(&case.query(), &seen, 1e-9, PLENTY).rate;
        assert!(rate.width() <= 1e-9 && rate.low <= exact.upper && exact.lower <= rate.high);
    }
}

/// With so many inputs, neither boxes nor samples come near the maximum.
#[test]
fn splitting_on_neurons_decides_on_both_sides_of_the_maximum_and_never_wrongly() {
    let mut random = Pcg64::seed_from_u64(7);
    for _ in 0..10 {
        // A sum of |x| over each input, with signs, has its maximum where each term has.
        let weights: Vec<f64> = (0..24)
            .map(|_| f64::from(random.random_range(-8..=8_i8)) / 8.0)
            .collect();
        let unit = |input: usize, sign: f64| {
            (
                Vec::from_iter((0..24).map(|it| sign * f64::from(it == input))),
                0.0,
            )
        };
        let first = (0..24).flat_map(|input| [unit(input, 1.0), unit(input, -1.0)]);
        let sum = (weights.iter().flat_map(|it| [*it; 2]).collect(), 0.0);
        let layers = vec![first.collect(), vec![sum]];
        let most: f64 = weights.iter().map(|it| it.max(0.0) / 4.0).sum();
        for (beyond, is_safe) in [(0.01, true), (-0.01, false), (0.0, false)] {
            let mut case = Case::new(
                layers.clone(),
                Condition::Atom(reaches(0, from_float(most + beyond))),
            );
            case.sides = vec![Side::closed(Rational::NEG_ONE, Rational::ONE); 24];
            let time = if beyond == 0.0 {
                Duration::from_millis(20)
            } else {
                PLENTY
            };
            let live = live_within(&case.query(), &[Interval::new(-0.125, 0.25); 24], 1.0, time);
            assert_eq!(live.rate.high == 0.0, is_safe, "{weights:?} {beyond}");
            assert!(
                beyond >= 0.0 || live.counterexample.is_some(),
                "{weights:?}"
            );
        }
    }
}

#[test]
fn splitting_on_neurons_agrees_with_exact_counts() {
    let (mut proofs, mut violations) = (0, 0);
    for (kind, seed) in Kind::ALL
        .into_iter()
        .flat_map(|kind| (0..40).map(move |it| (kind, it)))
    {
        let mut case = Case::random(kind, seed);
        if seed % 5 == 0 {
            case.activation = Activation::parse("leaky_relu(0.25)").unwrap();
        }
        let case = inside(&case, &box_in(&case, &mut Pcg64::seed_from_u64(seed)));
        let (found, exact) = (
            live::splits_to_safety(&case.query()),
            counted(&case.query()),
        );
        assert!(
            !found || exact.verdict != Verdict::Unsafe,
            "{kind:?} {seed}"
        );
        proofs += usize::from(found);
        violations += usize::from(exact.verdict == Verdict::Unsafe);
    }
    for seed in 0..40 {
        let mut case = Case::dense(&[3, 10, 10, 3], seed);
        case.sides = vec![Side::closed(ratio(-1, 2), ratio(1, 2)); 3];
        let is_safe = counted(&case.query()).verdict == Verdict::Safe;
        assert_eq!(live::splits_to_safety(&case.query()), is_safe, "{seed}");
    }
    assert!(proofs > 15 && violations > 30, "{proofs} {violations}");
}

#[test]
fn without_time_nothing_is_claimed() {
    let seen = [Interval::new(0.0, 0.1); 2];
    let live = live_within(&sum_reaches(ratio(3, 2)), &seen, 0.0, Duration::ZERO);
    assert_eq!(live.rate, Interval::UNIT);
}

fn with_sides(query: &Query, sides: [[i64; 2]; 2]) -> Piece {
    Piece {
        sides: (sides.map(|[low, high]| Side::closed(low.into(), high.into()))).to_vec(),
        ..query.pieces[0].clone()
    }
}

#[test]
fn pieces_count_by_the_volume_that_the_box_leaves_them() {
    let mut query = sum_reaches(ratio(2, 1));
    query.pieces = vec![
        with_sides(&query, [[0, 1], [0, 1]]),
        with_sides(&query, [[2, 9], [0, 1]]),
    ];
    let rate = live(&query, &[[0.5, 3.5], [0.0, 0.5]]).rate;
    assert!(
        rate.low <= 0.75 && 0.75 <= rate.high && rate.width() < 1e-3,
        "{rate:?}"
    );
}

#[test]
fn a_flat_overlap_is_not_hidden_by_a_safe_one_with_volume() {
    let mut query = sum_reaches(ratio(2, 1));
    query.pieces = vec![
        with_sides(&query, [[0, 1], [0, 1]]),
        with_sides(&query, [[2, 9], [0, 1]]),
    ];
    assert_eq!(live(&query, &[[0.0, 2.0], [0.25, 0.5]]).rate.low, 1.0);
}

#[test]
fn the_rate_is_a_share_of_what_a_slanted_constraint_leaves() {
    let mut query = sum_reaches(ratio(1, 1));
    let piece = &mut query.pieces[0];
    piece.within = Condition::Atom(Comparison {
        inputs: vec![(0, Rational::ONE), (1, Rational::NEG_ONE)],
        outputs: Vec::new(),
        constant: Rational::ZERO,
        strict: false,
    });
    piece.forbidden = Condition::all([piece.within.clone(), piece.forbidden.clone()]);
    // Of the area 3/8 where x >= y, 1/8 has x + y >= 1.
    let rate = live(&query, &[[0.0, 1.0], [0.0, 0.5]]).rate;
    assert!(
        rate.low <= 1.0 / 3.0 && 1.0 / 3.0 <= rate.high && rate.width() < 2e-3,
        "{rate:?}"
    );
    let outside = live(&query, &[[0.0, 0.4], [0.9, 1.0]]);
    assert_eq!(outside.rate, Interval::ZERO);
}
