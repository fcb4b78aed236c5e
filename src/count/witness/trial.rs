//! One input, on its way to becoming a counterexample.

use super::{grid, replay};
use crate::count::Counterexample;
use crate::number::{Rational, rational::nearest};
use crate::property::{Condition, Formula, Problem};

/// An input of one piece that seems to violate in float32.
pub(super) struct Trial {
    pub piece: usize,
    pub input: Vec<f32>,
    /// By how much, in the units of the outputs before the network's head. Finite.
    pub margin: f64,
}

impl Trial {
    pub(super) fn new(problem: &Problem, piece: usize, input: Vec<f32>) -> Option<Self> {
        let output = problem.policy.network().before_head(&input);
        let margin = margin(&problem.pieces[piece].forbidden, &input, &output);
        (margin >= 0.0).then(|| Self {
            piece,
            input,
            margin: margin.min(f32::MAX.into()),
        })
    }

    /// The counterexample, if the input violates in float32 and in real arithmetic.
    pub(super) fn replay(&self, problem: &Problem) -> Option<Counterexample> {
        let (piece, network) = (&problem.pieces[self.piece], problem.policy.network());
        let output = network.forward(&self.input);
        let point = grid::real_point(&piece.sides, &self.input);
        let violates = output.iter().all(|value| value.is_finite())
            && replay::holds_in_float32(&piece.forbidden, &point, &output)
            && replay::holds_really(&piece.forbidden, network, &point);
        let widen = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect();
        violates.then(|| Counterexample {
            input: widen(&self.input),
            output: widen(&output),
            situation: problem.situation(&self.input, &output),
        })
    }
}

/// Roughly by how much a condition holds; negative if it does not.
pub(super) fn margin(condition: &Condition, input: &[f32], output: &[f32]) -> f64 {
    let of = |part| margin(part, input, output);
    match condition {
        Formula::All(parts) => parts.iter().map(of).fold(f64::INFINITY, f64::min),
        Formula::Any(parts) => parts.iter().map(of).fold(f64::NEG_INFINITY, f64::max),
        Formula::Atom(comparison) => {
            let sum = |terms: &[(usize, Rational)], values: &[f32]| -> f64 {
                let term = |(index, factor): &(usize, Rational)| {
                    nearest(factor) * f64::from(values[*index])
                };
                terms.iter().map(term).sum()
            };
            let terms = sum(&comparison.inputs, input) + sum(&comparison.outputs, output);
            let value = terms + nearest(&comparison.constant);
            if value == 0.0 && comparison.strict {
                -f64::MIN_POSITIVE
            } else {
                value
            }
        }
    }
}
