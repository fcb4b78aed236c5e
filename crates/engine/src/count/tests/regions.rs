//! Every region that is written is proved again, and measured, by the rational oracle.

use std::time::Duration;

use safecount_core::number::Rational;
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::query::{Comparison, Condition, Formula, Piece, Query, Side};

use super::cases::{Case, Kind, at_least, ratio, reaches};
use super::{counted, oracle};
use crate::count::regions::negated;
use crate::count::{Cancel, RegionKind, RegionOptions, Regions, Shape, Stop, regions};

/// Boxes never finish, so memory ends their search, at the same place on any machine.
fn found(query: &Query, kind: RegionKind, most: usize) -> Regions {
    let options = RegionOptions {
        arithmetic: crate::Arithmetic::Real,
        kind: Some(kind),
        most,
        time_limit: Duration::from_secs(600),
        memory_limit: match kind {
            RegionKind::Boxes => 1 << 18,
            _ => 1 << 30,
        },
    };
    regions(query, &[], &options, &Cancel::default()).unwrap()
}

/// What the oracle says of `condition` within a shape, with the rate as a share of the case's box.
fn within(case: &Case, shape: &Shape, condition: Condition) -> oracle::Truth {
    let mut inner = case.clone();
    let mut scale = Rational::ONE;
    for (input, side) in inner.sides.iter_mut().enumerate() {
        if side.is_free() {
            let (low, high) = (
                from_float(shape.lower[input]),
                from_float(shape.upper[input]),
            );
            assert!(side.low <= low && low < high && high <= side.high);
            scale *= (&high - &low) / (&side.high - &side.low);
            *side = Side::closed(low, high);
        }
    }
    let rows = shape.half_spaces.iter().map(|row| {
        let terms = row
            .coefficients
            .iter()
            .enumerate()
            .filter(|it| *it.1 != 0.0);
        Formula::Atom(Comparison {
            inputs: terms.map(|(input, &it)| (input, from_float(-it))).collect(),
            outputs: Vec::new(),
            constant: from_float(row.bound),
            strict: false,
        })
    });
    inner.forbidden = Formula::all(rows.chain([condition]));
    let truth = oracle::solve(&inner);
    oracle::Truth {
        rate: truth.rate * scale,
        ..truth
    }
}

#[track_caller]
fn assert_certified(case: &Case, found: &Regions, context: &str) {
    let contrary = [negated(&case.forbidden), case.forbidden.clone()];
    for (cover, contrary) in [&found.violating, &found.safe].into_iter().zip(contrary) {
        assert!(cover.regions.is_sorted_by(|a, b| a.share >= b.share));
        for region in &cover.regions {
            let context = format!("{context}: {region:?}\n{case:?}");
            let wrong = within(case, &region.network, contrary.clone());
            assert!(!wrong.is_violated, "holds a wrong point: {context}");
            let share = within(case, &region.network, Condition::TRUE).rate;
            assert!(from_float(region.share) <= share, "smaller: {context}");
        }
    }
}

#[test]
fn every_point_of_every_cell_is_what_it_is_said_to_be() {
    for kind in Kind::ALL {
        for seed in 0..super::rational::cases() / 15 {
            let (case, context) = (Case::random(kind, seed), format!("{kind:?} {seed}"));
            assert_certified(
                &case,
                &found(&case.query(), RegionKind::HalfSpaces, 4),
                &context,
            );
            assert_certified(&case, &found(&case.query(), RegionKind::Boxes, 4), &context);
        }
    }
}

#[test]
fn cells_cover_the_exact_rate_and_the_rest() {
    for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Thin) {
        for seed in 0..super::rational::cases() / 3 {
            let query = Case::random(kind, seed).query();
            let rate = counted(&query).certified;
            let found = found(&query, RegionKind::HalfSpaces, 10_000);
            let (violating, safe) = (found.violating.share, found.safe.share);
            let context = format!("{kind:?} {seed}: {violating} and {safe} at {rate:?}");
            assert_eq!(found.stopped, Stop::Finished);
            assert!(
                violating <= rate.upper && safe <= 1.0 - rate.lower + 1e-15,
                "{context}"
            );
            assert!(violating + safe > 1.0 - 1e-8, "{context}");
        }
    }
}

#[test]
fn the_cap_keeps_the_largest() {
    let query = Case::dense(&[3, 8, 8, 2], 3).query();
    for kind in [RegionKind::Boxes, RegionKind::HalfSpaces] {
        let shares = |most| -> Vec<f64> {
            let found = found(&query, kind, most).safe.regions;
            found.iter().map(|region| region.share).collect()
        };
        assert_eq!(shares(3), shares(30)[..3]);
        assert_eq!(shares(0), [0.0; 0]);
    }
}

#[test]
fn a_rare_violation_among_many_inputs_gets_a_box() {
    // All of 40 inputs must be above a half.
    let layer = (0..40).map(|row| ((0..40).map(|it| f64::from(it == row)).collect(), 0.0));
    let above = (0..40).map(|output| Formula::Atom(reaches(output, ratio(2, 5))));
    let case = Case::new(vec![layer.collect()], Formula::all(above));
    let options = RegionOptions {
        time_limit: Duration::from_secs(600),
        memory_limit: 2 << 20,
        most: 1,
        ..RegionOptions::default()
    };
    let found = regions(&case.query(), &[], &options, &Cancel::default()).unwrap();
    let region = &found.violating.regions[0];
    assert!(region.network.lower.iter().all(|&it| it >= 0.4));
    assert!(region.share > 0.0 && region.share <= 0.6f64.powi(40));
}

fn identity() -> Case {
    let layer = vec![(vec![1.0, 0.0], 0.0), (vec![0.0, 1.0], 0.0)];
    Case::new(vec![layer], Formula::Atom(at_least(0, 1)))
}

#[test]
fn nothing_outside_a_slanted_region_is_called_safe() {
    let mut query = identity().query();
    let piece = &mut query.pieces[0];
    piece.within = Formula::Atom(Comparison {
        inputs: vec![(0, Rational::NEG_ONE), (1, Rational::NEG_ONE)],
        outputs: Vec::new(),
        constant: Rational::ONE,
        strict: false,
    });
    piece.forbidden = Formula::all([piece.within.clone(), piece.forbidden.clone()]);
    let outside = negated(&piece.within);
    for (kind, least) in [
        (RegionKind::HalfSpaces, 0.5 - 1e-9),
        (RegionKind::Boxes, 0.4),
    ] {
        let found = found(&query, kind, 100);
        for cover in [found.violating, found.safe] {
            assert!((least..=0.5).contains(&cover.share), "{}", cover.share);
            for region in cover.regions {
                assert!(!within(&identity(), &region.network, outside.clone()).is_violated);
            }
        }
    }
}

#[test]
fn a_safe_region_keeps_clear_of_a_piece_that_forbids_more() {
    let mut query = identity().query();
    let piece = |low: Rational, high: Rational, forbidden| Piece {
        weight: &high - &low,
        sides: vec![
            Side::closed(low, high),
            Side::closed(Rational::ZERO, Rational::ONE),
        ],
        within: Condition::TRUE,
        forbidden,
    };
    for border in [ratio(1, 2), ratio(1, 3)] {
        let flat = ratio(1, 5);
        query.pieces = vec![
            piece(Rational::ZERO, border.clone(), Condition::FALSE),
            piece(border.clone(), Rational::ONE, Condition::TRUE),
        ];
        let wrong = |flat: &Rational| {
            let at_least = |end: &Rational| Comparison {
                inputs: vec![(0, Rational::ONE)],
                outputs: Vec::new(),
                constant: -end,
                strict: false,
            };
            let beyond = Formula::Atom(Comparison {
                strict: true,
                ..at_least(flat)
            });
            let on_flat = Formula::all([Formula::Atom(at_least(flat)), negated(&beyond)]);
            Formula::any([Formula::Atom(at_least(&border)), on_flat])
        };
        query
            .pieces
            .push(piece(flat.clone(), flat.clone(), Condition::TRUE));
        for kind in [RegionKind::HalfSpaces, RegionKind::Boxes] {
            let safe = found(&query, kind, 100).safe;
            assert!(
                (safe.share - nearest(&border)).abs() < 1e-3,
                "{}",
                safe.share
            );
            for region in safe.regions {
                assert!(!within(&identity(), &region.network, wrong(&flat)).is_violated);
            }
        }
    }
}
