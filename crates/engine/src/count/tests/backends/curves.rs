//! Activations other than ReLU, against the platform's mathematics library.

use std::sync::Arc;

use safecount_core::network::Activation;
use safecount_core::number::{Curve, rational::from_float};
use safecount_core::query::{Formula, Side};

use super::super::cases::{Case, reaches};
use super::super::{heads, oracle};
use super::boxes::{assert_like_the_cpu, refined};
use super::samples::{SEED, sampled};
use super::{Backends, MEMORY, boundings, holds};
use crate::backend::{Bounding, Strata};

/// The first output, in float64.
fn output(case: &Case, curve: Curve, input: &[f64]) -> f64 {
    let mut values = input.to_vec();
    for (index, layer) in case.layers.iter().enumerate() {
        let neuron = |(weights, bias): &(Vec<f64>, f64)| {
            let sum = bias + weights.iter().zip(&values).map(|(w, x)| w * x).sum::<f64>();
            if index + 1 < case.layers.len() {
                curve.reference(sum)
            } else {
                sum
            }
        };
        values = layer.iter().map(neuron).collect();
    }
    values[0]
}

/// A network with this curve, and the limit on its first output that it just meets at one point.
fn curved(curve: Curve, widths: &[usize], seed: u64) -> (Case, f64) {
    let mut case = Case::dense(widths, seed);
    let weights = case.layers[0].iter_mut().flat_map(|neuron| &mut neuron.0);
    weights.for_each(|weight| *weight *= 4.0);
    let limit = output(&case, curve, &vec![0.1; widths[0]]) + 1e-7;
    case.activation = Activation::Curved(curve);
    case.forbidden = Formula::Atom(reaches(0, from_float(limit)));
    (case, limit)
}

#[test]
fn samples_are_called_as_the_formulas_say() {
    Backends::check(MEMORY, |backends| {
        for (curve, seed) in Curve::EXAMPLES.into_iter().zip(0..) {
            let (case, limit) = curved(curve, &[5, 21, 100 * (seed as usize % 2) + 9, 2], seed);
            let (program, cube, mut point) = (case.program(), Arc::new(Strata::cube(5)), [0.0; 5]);
            let violates = |&index: &u64| {
                cube.point(SEED, index, &mut point);
                output(&case, curve, &point) >= limit
            };
            let truth: Vec<_> = (0..300).filter(violates).collect();
            assert!(!truth.is_empty() && truth.len() < 300, "{curve:?}");
            for (target, devices) in backends.each() {
                let hits = sampled(devices, &program, &cube, 0..300, usize::MAX);
                assert_eq!(
                    (&hits.indices, hits.undecided),
                    (&truth, 0),
                    "{target:?} {curve:?}"
                );
            }
        }
    });
}

/// On a side a few hundred float32 steps long, an error bound that was too small would miscall some.
#[test]
fn samples_beside_the_limit_are_called_rightly() {
    Backends::check(MEMORY, |backends| {
        let (cube, mut point) = (Arc::new(Strata::cube(1)), [0.0]);
        let places = [-3.1, -0.3, 0.001, 0.2, 2.9];
        for (curve, z) in Curve::EXAMPLES
            .into_iter()
            .flat_map(|it| places.map(|z| (it, z)))
        {
            let (limit, slope) = (curve.reference(z), curve.at(z).1);
            if slope == 0.0 {
                continue;
            }
            let mut case = Case::new(
                vec![vec![(vec![1.0], 0.0)]; 2],
                Formula::Atom(reaches(0, from_float(limit))),
            );
            let reach = 1e-5 / slope.abs();
            case.sides[0] = Side::closed(
                from_float(z) - from_float(reach),
                from_float(z) + from_float(reach),
            );
            case.activation = Activation::Curved(curve);
            let violates = |&index: &u64| {
                cube.point(SEED, index, &mut point);
                point[0] * slope > 0.0
            };
            let (program, truth): (_, Vec<_>) =
                (case.program(), (0..512).filter(violates).collect());
            for (target, devices) in backends.each() {
                let hits = sampled(devices, &program, &cube, 0..512, usize::MAX);
                assert_eq!(hits.indices, truth, "{target:?} {curve:?} at {z}");
            }
        }
    });
}

#[test]
fn boxes_enclose_the_rate_of_a_fine_grid_and_close_in_on_it() {
    const STEPS: u32 = 20_000;
    Backends::check(MEMORY, |backends| {
        for (curve, seed) in Curve::EXAMPLES.into_iter().zip(0..) {
            let (case, limit) = curved(curve, &[1, 6, 5, 1], seed);
            let middle = |step| f64::from(2 * step + 1) / f64::from(STEPS) - 1.0;
            let violates = |step| output(&case, curve, &[middle(step)]) >= limit;
            let grid: Vec<bool> = (0..STEPS).map(violates).collect();
            let rate = grid.iter().filter(|&&it| it).count() as f64 / f64::from(STEPS);
            let doubt = grid.chunk_by(|a, b| a == b).count() as f64 / f64::from(STEPS);
            let program = case.program();
            for (bounding, (target, devices)) in
                boundings().flat_map(|it| backends.each().map(move |on| (it, on)))
            {
                let rounds = refined(devices, &program, bounding, 12);
                let context = format!("{target:?} {curve:?} {bounding:?}: {rate} {rounds:?}");
                let encloses = |it: &crate::backend::Refinement| {
                    it.share.low <= rate + doubt && rate - doubt <= it.share.high
                };
                assert!(rounds.iter().all(encloses), "{context}");
                if bounding.propagation == Bounding::default().propagation && !bounding.whole_boxes
                {
                    assert!(rounds[11].share.width() < 1e-3, "{context}");
                }
            }
        }
    });
}

#[test]
fn wide_curved_layers_are_bounded_alike() {
    Backends::check(MEMORY, |backends| {
        for curve in [Curve::Tanh, Curve::Silu, Curve::LeakyRelu { slope: 0.25 }] {
            let (mut case, _) = curved(curve, &[3, 280, 20, 1], 1);
            // In a narrower region, float32's error would outweigh the bands.
            case.sides
                .fill(Side::closed(from_float(0.09), from_float(0.11)));
            assert_like_the_cpu(backends, &case, Bounding::default());
        }
    });
}

#[test]
fn boxes_enclose_the_rational_rate_of_leaky_relus_and_clips() {
    Backends::check(MEMORY, |backends| {
        for case in heads::cornered(4) {
            let (program, truth) = (case.program(), oracle::solve(&heads::with_relus(&case)));
            for (bounding, (target, devices)) in
                boundings().flat_map(|it| backends.each().map(move |on| (it, on)))
            {
                for refinement in refined(devices, &program, bounding, 6) {
                    let is_right = holds(&refinement, &truth.rate)
                        && (refinement.share.high > 0.0 || !truth.is_violated);
                    assert!(is_right, "{target:?} {bounding:?}: {refinement:?} {case:?}");
                }
            }
        }
    });
}
