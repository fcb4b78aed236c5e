//! Limits behind monotone heads, and networks with corners, stay exactly countable.

use safecount_core::network::{Activation, Builder, Head, Step};
use safecount_core::number::{Curve, Rational, rational::from_float};
use safecount_core::query::{Comparison, Formula, Query, Side};

use super::cases::{Case, Kind, Layer, at_least, query_on, ratio, reaches};
use super::{assert_exact, counted, oracle};
use crate::count::{Options, Stop, Verdict, count};

/// The inputs from -2 to 2 pass through the activations, and are then scaled by -3 and raised by 1.
fn headed(inputs: usize, activations: &[Activation], forbidden: Comparison) -> Query {
    let mut builder = Builder::new(inputs);
    let mut input = builder.input();
    for &activation in activations {
        input = builder.activate(input, activation).unwrap();
    }
    let factors = vec![-3.0; inputs];
    let scaled = builder.push(Step::Scale { input, factors }).unwrap();
    let output = builder.shift(scaled, vec![1.0; inputs]).unwrap();
    let sides = vec![Side::closed(ratio(-2, 1), ratio(2, 1)); inputs];
    query_on(
        builder.finish(output, Head::None),
        sides,
        Formula::Atom(forbidden),
    )
}

/// The last activation's value is above `level`, or below it.
fn limit(level: f64, is_above: bool, strict: bool) -> Comparison {
    let sign = Rational::from(if is_above { -1 } else { 1 });
    Comparison {
        constant: (from_float(level) * Rational::from(3) - Rational::ONE) * &sign,
        outputs: vec![(0, sign)],
        strict,
        ..reaches(0, Rational::ZERO)
    }
}

#[test]
fn a_limit_behind_a_monotone_head_has_its_closed_form() {
    let clip = Activation::clip(-0.5, 0.5);
    for (activations, level, crossing) in [
        (&[Activation::TANH][..], 0.3, 0.3f64.atanh()),
        (&[Activation::TANH], 0.0, 0.0),
        (&[Activation::SIGMOID], 0.2, 0.25f64.ln()),
        (&[Activation::SOFTSIGN], -0.6, -1.5),
        (&[Activation::elu(2.0)], -1.0, 0.5f64.ln()),
        (&[Activation::elu(2.0)], 1.0, 1.0),
        (&[Activation::leaky_relu(0.25)], -0.25, -1.0),
        (&[Activation::TANH, clip], 0.4, 0.4f64.atanh()),
        (&[clip, Activation::TANH], -0.4, -(0.4f64.atanh())),
        (&[Activation::SOFTSIGN, Activation::SIGMOID], 0.5, 0.0),
    ] {
        for (is_above, rate) in [(true, 2.0 - crossing), (false, 2.0 + crossing)] {
            let report = counted(&headed(1, activations, limit(level, is_above, false)));
            let is_right = report.exact && (report.estimate - rate / 4.0).abs() < 1e-12;
            assert!(is_right, "{activations:?} {level}: {report:#?}");
            assert!(!report.counterexamples.is_empty(), "{activations:?}");
        }
    }
}

#[test]
fn a_clip_reaches_its_ends_and_tanh_does_not() {
    let (clip, tanh) = (Activation::clip(-1.0, 1.0), Activation::TANH);
    // The quarters of the region at which the value is >=, >, <= and < the level.
    for (activation, level, quarters) in [
        (clip, 1.0, [1, 0, 4, 3]),
        (clip, -1.0, [4, 3, 1, 0]),
        (clip, 1.5, [0, 0, 4, 4]),
        (Activation::Relu, 0.0, [4, 2, 2, 0]),
        (tanh, 1.0, [0, 0, 4, 4]),
        (tanh, -1.0, [4, 4, 0, 0]),
        (Activation::SIGMOID, 0.0, [4, 4, 0, 0]),
    ] {
        for (index, quarters) in quarters.into_iter().enumerate() {
            let forbidden = limit(level, index < 2, index % 2 == 1);
            let report = counted(&headed(1, &[activation], forbidden));
            assert_exact(&report, &ratio(quarters, 4));
            assert_eq!(report.verdict == Verdict::Safe, quarters == 0);
        }
    }
}

#[test]
fn a_rising_head_keeps_the_order_of_outputs_and_a_clip_adds_ties() {
    let mut query = headed(2, &[Activation::SIGMOID], at_least(0, 1));
    query.pieces[0].sides[1] = Side::closed(Rational::ZERO, Rational::from(2));
    assert_exact(&counted(&query), &ratio(3, 4));
    let clipped = headed(2, &[Activation::clip(-1.0, 1.0)], at_least(0, 1));
    assert_exact(&counted(&clipped), &ratio(9, 16));
}

#[test]
fn what_is_not_piecewise_linear_is_left_to_the_other_methods() {
    let query = headed(1, &[Activation::SILU], limit(0.0, true, false));
    let report = counted(&query);
    assert_eq!(report.stopped, Some(Stop::TooLarge));
    assert!(report.note.is_some_and(|note| note.contains("silu")));
    let bounds = count(&query, &Options::default()).unwrap().certified;
    assert!(bounds.lower <= 0.5 && 0.5 <= bounds.upper && bounds.upper - bounds.lower < 1e-4);
}

/// The same function with two ReLUs for each neuron of its one hidden layer.
pub(super) fn with_relus(case: &Case) -> Case {
    // Each ReLU's sign, its offset, and its factor in the sum; and that sum's constant.
    let (relus, constant) = match case.activation {
        Activation::Curved(Curve::LeakyRelu { slope }) => {
            ([[1.0, 0.0, 1.0], [-1.0, 0.0, -slope]], 0.0)
        }
        Activation::Curved(Curve::Clip { low, high }) => {
            ([[1.0, -low, 1.0], [1.0, -high, -1.0]], low)
        }
        other => panic!("{other} is not made of two ReLUs"),
    };
    let split = |(weights, bias): &(Vec<f64>, f64)| {
        relus.map(|[sign, offset, _]| {
            (
                weights.iter().map(|it| sign * it).collect(),
                sign * bias + offset,
            )
        })
    };
    let join = |(weights, bias): &(Vec<f64>, f64)| {
        let both = weights.iter().flat_map(|it| relus.map(|relu| it * relu[2]));
        (
            both.collect(),
            bias + constant * weights.iter().sum::<f64>(),
        )
    };
    let hidden: Layer = case.layers[0].iter().flat_map(split).collect();
    Case {
        layers: vec![hidden, case.layers[1].iter().map(join).collect()],
        activation: Activation::Relu,
        ..case.clone()
    }
}

/// Small networks with leaky ReLUs or clips. Their weights are short, so [`with_relus`] is exact.
pub(super) fn cornered(seeds: u64) -> impl Iterator<Item = Case> {
    let activations = [
        Activation::leaky_relu(0.25),
        Activation::leaky_relu(-2.0),
        Activation::clip(-0.5, 1.0),
    ];
    let cases =
        (0..seeds).flat_map(|seed| [Kind::Generic, Kind::Lattice].map(|it| Case::random(it, seed)));
    let shallow = cases.filter(|case| case.layers.len() == 2);
    shallow.flat_map(move |case| {
        activations.map(|activation| Case {
            activation,
            ..case.clone()
        })
    })
}

#[test]
fn leaky_relus_and_clips_are_counted_exactly() {
    for case in cornered(40) {
        let (report, truth) = (counted(&case.query()), oracle::solve(&with_relus(&case)));
        assert_exact(&report, &truth.rate);
        assert!(
            report.verdict != Verdict::Safe || !truth.is_violated,
            "{case:?}"
        );
    }
}
