//! Convolutions, which become many narrow layers.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::network::{Activation, Builder, Convolution, Head};
use safecount_core::number::rational::from_float;
use safecount_core::query::{Formula, Query, Side};

use super::super::cases::{program_of, query_on, ratio, reaches};
use super::super::counted;
use super::boxes::refined;
use super::samples::{SEED, sampled};
use super::{Backends, MEMORY};
use crate::backend::{Bounding, Strata};

/// Two convolutions and a dense layer on inputs from -1 to 1, and the limit that 0 just meets.
fn convolved(mut size: [usize; 2], channels_last: bool, activation: Activation) -> (Query, f32) {
    let mut random = Pcg64::seed_from_u64(3);
    let mut draw = |count| {
        (0..count)
            .map(|_| f64::from(random.random_range(-0.5f32..0.5)))
            .collect()
    };
    let inputs = size[0] * size[1];
    let mut builder = Builder::new(inputs);
    let mut vector = builder.input();
    for (channels, filters) in [(1, 6), (6, 9)] {
        let kernel = [size[0].min(2), 3];
        let mut convolution = Convolution {
            size,
            channels,
            channels_last,
            filters,
            groups: 1,
            kernel,
            strides: [1, 2],
            dilations: [1, 1],
            padding: [[0; 2]; 2],
            weights: draw(filters * channels * kernel[0] * kernel[1]),
            bias: Some(draw(filters)),
        };
        convolution.padding = convolution.same_padding();
        (vector, size) = builder.convolve(vector, &convolution).unwrap();
        vector = builder.activate(vector, activation).unwrap();
    }
    let weights = draw(builder.width(vector));
    let output = builder.affine(vector, weights, vec![0.0]).unwrap();
    let network = builder.finish(output, Head::None);
    let limit = network.forward(&vec![0.0; inputs])[0];
    let sides = vec![Side::closed(ratio(-1, 1), ratio(1, 1)); inputs];
    let forbidden = Formula::Atom(reaches(0, from_float(limit.into())));
    (query_on(network, sides, forbidden), limit)
}

#[test]
fn weights_stay_in_a_band_in_either_layout() {
    for channels_last in [false, true] {
        let (query, _) = convolved([1, 800], channels_last, Activation::Relu);
        let (stored, needed) = (program_of(&query).weights(), query.network.weights());
        assert!(stored < 4 * needed, "{stored} for {needed}");
    }
}

#[test]
fn samples_are_called_as_the_forward_pass_says() {
    Backends::check(MEMORY, |backends| {
        for (size, channels_last, activation) in [
            ([1, 60], true, Activation::Relu),
            ([1, 45], false, Activation::TANH),
            ([4, 9], false, Activation::leaky_relu(0.1)),
        ] {
            let (query, limit) = convolved(size, channels_last, activation);
            let (program, mut point) = (program_of(&query), vec![0.0; size[0] * size[1]]);
            let cube = Arc::new(Strata::cube(point.len()));
            let violates = |&index: &u64| {
                cube.point(SEED, index, &mut point);
                let input: Vec<_> = point.iter().map(|&x| x as f32).collect();
                query.network.forward(&input)[0] >= limit
            };
            let truth: Vec<_> = (0..400).filter(violates).collect();
            assert!((10..390).contains(&truth.len()) && program.layers.len() > 8);
            for (target, devices) in backends.each() {
                let hits = sampled(devices, &program, &cube, 0..400, usize::MAX);
                assert_eq!(hits.indices, truth, "{target:?} {size:?}");
            }
        }
    });
}

#[test]
fn boxes_close_in_on_the_exact_rate() {
    let (mut query, _) = convolved([1, 60], false, Activation::Relu);
    for (index, side) in query.pieces[0].sides.iter_mut().enumerate() {
        if ![7, 9, 40].contains(&index) {
            *side = Side::closed(ratio(0, 1), ratio(0, 1));
        }
    }
    let (program, exact) = (program_of(&query), counted(&query));
    assert!(exact.exact && (0.01..0.99).contains(&exact.estimate));
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let share = refined(devices, &program, Bounding::default(), 11)[10].share;
            let encloses =
                share.low <= exact.certified.upper && exact.certified.lower <= share.high;
            assert!(
                encloses && share.width() < 0.3,
                "{target:?}: {share:?} {exact:?}"
            );
        }
    });
}
