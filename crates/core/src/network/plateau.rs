//! The values at which a network's outputs level off, and what float32 makes of them.

use super::{Activation, Domain, Network};
use crate::number::{Curve, float32};

/// The least or the greatest value that something takes or approaches, over all inputs.
#[derive(Clone, Copy, Debug)]
pub struct Plateau {
    /// In real arithmetic, to within far less than `error`. Infinite if there is no such value.
    pub value: f64,
    /// How far from that a run in float32 may level off.
    pub error: f64,
    /// Whether real arithmetic gets there, as behind a clip, or only comes closer, as behind tanh.
    pub is_reached: bool,
}

struct Plateaus;

impl Plateau {
    fn at(value: f64) -> Self {
        Self {
            value,
            error: 0.0,
            is_reached: true,
        }
    }

    /// After an operation that gave `value`, and multiplied the error by `gain`.
    fn rounded(self, value: f64, gain: f64) -> Self {
        let error = gain * self.error;
        let own = match error == 0.0 && float32::is_exact(value) {
            true => 0.0,
            false => 3.0 * float32::ROUNDOFF * value.abs() + float32::UNDERFLOW,
        };
        Self {
            value,
            error: error + own,
            ..self
        }
    }
}

fn unbounded() -> [Plateau; 2] {
    [f64::NEG_INFINITY, f64::INFINITY].map(Plateau::at)
}

fn scaled(ends: &[Plateau; 2], factor: f64) -> [Plateau; 2] {
    let [low, high] = ends.map(|end| end.rounded(end.value * factor, factor.abs()));
    match factor {
        0.0 => [Plateau::at(0.0); 2],
        ..0.0 => [high, low],
        _ => [low, high],
    }
}

impl Domain for Plateaus {
    type Value = [Plateau; 2];

    fn constant(&mut self, value: f64) -> Self::Value {
        [Plateau::at(value).rounded(value, 1.0); 2]
    }

    fn add(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value {
        [0, 1].map(|end| {
            let (left, right) = (left[end], right[end]);
            let both = Plateau {
                error: left.error + right.error,
                is_reached: left.is_reached && right.is_reached,
                ..left
            };
            both.rounded(left.value + right.value, 1.0)
        })
    }

    fn scale(&mut self, value: &Self::Value, factor: f64) -> Self::Value {
        scaled(value, factor)
    }

    fn divide(&mut self, value: &Self::Value, divisor: f64) -> Self::Value {
        scaled(value, divisor.recip())
    }

    /// A product's plateaus are not looked for.
    fn multiply(&mut self, _: &Self::Value, _: &Self::Value) -> Self::Value {
        unbounded()
    }

    fn softmax(&mut self, scores: &[Self::Value]) -> Vec<Self::Value> {
        let ends = [0.0, 1.0].map(|value| Plateau {
            value,
            error: float32::probability_error(scores.len()),
            is_reached: false,
        });
        vec![ends; scores.len()]
    }

    fn activate(&mut self, value: &Self::Value, activation: Activation) -> Self::Value {
        let curve = match activation {
            Activation::Relu => Curve::Clip {
                low: 0.0,
                high: f64::INFINITY,
            },
            Activation::Curved(curve) if curve.steepest().is_infinite() => return unbounded(),
            Activation::Curved(curve) => curve,
        };
        let [low, high] = value.map(|end| {
            let limit = curve.at(end.value.clamp(-1e30, 1e30)).0;
            let is_flat = matches!(curve, Curve::Clip { .. }) && limit != end.value;
            match curve.is_piecewise_linear() {
                _ if limit.abs() > 1e20 => Plateau::at(f64::INFINITY.copysign(limit)),
                true if is_flat => Plateau::at(limit).rounded(limit, 1.0),
                true => end.rounded(limit, curve.steepest()),
                false => Plateau {
                    value: limit,
                    error: curve.steepest().max(1.0) * float32::ACTIVATION_ERROR
                        + if end.value.is_finite() {
                            end.error
                        } else {
                            0.0
                        },
                    is_reached: false,
                },
            }
        });
        match low.value <= high.value {
            true => [low, high],
            false => [high, low],
        }
    }

    /// Most rows are unbounded after a few terms.
    fn dense(&mut self, weights: &[f64], input: &[Self::Value]) -> Vec<Self::Value> {
        let dot = |row: &[f64]| {
            let mut sum = self.constant(0.0);
            for (value, &weight) in input.iter().zip(row) {
                sum = self.add(&sum, &scaled(value, weight));
                if sum.iter().all(|end| end.value.is_infinite()) {
                    break;
                }
            }
            sum
        };
        weights.chunks_exact(input.len()).map(dot).collect()
    }
}

impl Network {
    /// The lower and the upper plateau of each output before the head.
    pub fn plateaus(&self) -> Vec<[Plateau; 2]> {
        self.run(&mut Plateaus, vec![unbounded(); self.inputs])
    }
}
