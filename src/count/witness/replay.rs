//! Checks that an input violates: in float32, and in real arithmetic.

use crate::network::{Activation, Domain, Network};
use crate::number::{Ball, Rational, inflate, rational::from_float};
use crate::property::{Comparison, Condition};

/// Encloses the real values, quickly.
struct Enclosed;

impl Domain for Enclosed {
    type Value = Ball;

    fn constant(&mut self, value: f64) -> Ball {
        Ball::exact(value)
    }

    fn add(&mut self, left: &Ball, right: &Ball) -> Ball {
        *left + *right
    }

    fn scale(&mut self, value: &Ball, factor: f64) -> Ball {
        *value * Ball::exact(factor)
    }

    fn divide(&mut self, value: &Ball, divisor: f64) -> Ball {
        *value * Ball::exact(divisor).reciprocal()
    }

    fn activate(&mut self, value: &Ball, activation: Activation) -> Ball {
        match activation {
            // A ReLU brings no two numbers further apart, so the radius still holds.
            Activation::Relu if value.head < 0.0 => Ball {
                radius: value.radius,
                ..Ball::ZERO
            },
            Activation::Relu => *value,
            Activation::Curved(curve) => {
                let (middle, _) = curve.at(value.head);
                Ball {
                    radius: inflate(curve.steepest() * value.error() + curve.error(middle)),
                    ..Ball::exact(middle)
                }
            }
        }
    }
}

fn holds(comparison: &Comparison, input: &[Rational], output: &[Rational]) -> bool {
    let inputs = comparison
        .inputs
        .iter()
        .map(|(index, factor)| factor * &input[*index]);
    let outputs = comparison
        .outputs
        .iter()
        .map(|(index, factor)| factor * &output[*index]);
    let value = inputs
        .chain(outputs)
        .fold(comparison.constant.clone(), |sum, term| sum + term);
    if value.is_zero() {
        !comparison.strict
    } else {
        value > Rational::ZERO
    }
}

/// Whether the condition holds of an input and the finite float32 outputs that it gave.
pub(super) fn holds_in_float32(condition: &Condition, input: &[Rational], output: &[f32]) -> bool {
    let output: Vec<_> = output
        .iter()
        .map(|&value| from_float(value.into()))
        .collect();
    condition.truth(&mut |comparison| Some(holds(comparison, input, &output))) == Some(true)
}

/// Whether the condition holds in real arithmetic. It must mean the same before the head as after.
pub(super) fn holds_really(condition: &Condition, network: &Network, input: &[Rational]) -> bool {
    let balls: Vec<_> = input.iter().map(Ball::around).collect();
    let output = network.run(&mut Enclosed, balls.clone());
    let mut enclosed = |comparison: &Comparison| {
        let inputs = comparison
            .inputs
            .iter()
            .map(|(index, factor)| (factor, balls[*index]));
        let outputs = comparison
            .outputs
            .iter()
            .map(|(index, factor)| (factor, output[*index]));
        let add = |sum, (factor, value)| Ball::around(factor).mul_add(value, sum);
        let range = inputs
            .chain(outputs)
            .fold(Ball::around(&comparison.constant), add)
            .interval();
        (range.low > 0.0 || range.high < 0.0).then_some(range.low > 0.0)
    };
    condition.truth(&mut enclosed).unwrap_or_else(|| {
        // An enclosure cannot tell a tie from a near miss.
        let output = network.exactly(input);
        let is_known =
            |comparison: &Comparison| comparison.outputs.iter().all(|it| output[it.0].is_some());
        let known: Vec<_> = output
            .iter()
            .map(|it| it.clone().unwrap_or_default())
            .collect();
        let mut truth = |it: &Comparison| {
            enclosed(it).or_else(|| is_known(it).then(|| holds(it, input, &known)))
        };
        condition.truth(&mut truth) == Some(true)
    })
}
