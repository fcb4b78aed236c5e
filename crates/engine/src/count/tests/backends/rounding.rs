//! Networks on which float32 gives a wrong answer, unless its error is part of the bound.

use safecount_core::number::{Rational, rational::from_float};
use safecount_core::query::{Formula, Side};

use super::super::cases::{Case, Layer, ratio, reaches};
use super::super::scenes::{WALL, World};
use super::boxes::refined;
use super::scenes::searched;
use super::{Backends, MEMORY, Target, holds};
use crate::backend::Bounding;

const WIDTH: usize = 64;
const LARGE: f64 = 16_777_216.0;

/// With `x` for the first input and `LARGE + x` first in each sum, its output is `x`. In float32, a
/// sum forgets whatever `x` adds below 1. All ReLUs are on, for `x` from 0.
fn forgetful(inputs: usize) -> Vec<Layer> {
    let first = |weight: f64, bias: f64| {
        let mut weights = vec![0.0; inputs];
        weights[0] = weight;
        (weights, bias)
    };
    let mut spread = vec![first(1.0 / WIDTH as f64, 1.0 / 256.0); WIDTH + 2];
    (spread[0], spread[WIDTH + 1]) = (first(0.0, LARGE), first(0.0, LARGE));
    (spread[0].0[inputs - 1], spread[WIDTH + 1].0[inputs - 1]) = (1.0, 1.0);
    let mut sum = vec![1.0; WIDTH + 2];
    sum[WIDTH + 1] = -1.0;
    vec![
        spread,
        vec![(sum, 1.0); WIDTH],
        vec![(vec![1.0 / WIDTH as f64; WIDTH], -1.25)],
    ]
}

#[test]
fn the_network_is_one_that_float32_gets_wrong() {
    let network = Case::new(forgetful(2), Formula::TRUE).query().network;
    assert_eq!(network.forward(&[0.875, 0.0]), [-0.25]);
}

#[test]
fn boxes_allow_for_what_float32_forgets() {
    let mut case = Case::new(forgetful(2), Formula::Atom(reaches(0, ratio(7, 8))));
    case.sides = vec![
        Side::closed(ratio(3, 4), Rational::ONE),
        Side::closed(Rational::ZERO, ratio(1, 8)),
    ];
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let rounds = refined(devices, &case.program(), Bounding::default(), 4);
            assert!(
                rounds.iter().all(|it| holds(it, &ratio(1, 2))),
                "{target:?}: {rounds:?}"
            );
            assert!(
                rounds[3].share.width() < 0.01,
                "{target:?} stayed in float32: {rounds:?}"
            );
        }
    });
}

#[test]
fn cells_allow_for_what_float32_forgets() {
    let mut world = World::ahead(WALL, &[[0.75, 1.0], [0.0, 0.0]], 0.0);
    world.case = Case::new(forgetful(1), Formula::Atom(reaches(0, from_float(0.875))));
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let shares = searched(devices, &world.query(), 3);
            assert!(
                shares.iter().all(|it| it.low <= 0.5 && 0.5 <= it.high),
                "{target:?}: {shares:?}"
            );
            assert!(
                target != Target::Cpu || shares[2].width() < 1e-3,
                "{shares:?}"
            );
        }
    });
}
