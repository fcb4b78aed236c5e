//! The forward pass in rational arithmetic.

use super::{Activation, Domain, Network};
use crate::number::{Curve, Rational, rational::from_float};

struct Exact;

impl Domain for Exact {
    /// `None` may be irrational.
    type Value = Option<Rational>;

    fn constant(&mut self, value: f64) -> Self::Value {
        Some(from_float(value))
    }

    fn add(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value {
        Some(left.as_ref()? + right.as_ref()?)
    }

    fn scale(&mut self, value: &Self::Value, factor: f64) -> Self::Value {
        match factor {
            0.0 => Some(Rational::ZERO),
            _ => Some(value.as_ref()? * from_float(factor)),
        }
    }

    fn divide(&mut self, value: &Self::Value, divisor: f64) -> Self::Value {
        Some(value.as_ref()? / from_float(divisor))
    }

    fn activate(&mut self, value: &Self::Value, activation: Activation) -> Self::Value {
        activation.exactly(value.as_ref()?)
    }
}

impl Activation {
    /// The value, if it is rational.
    pub(crate) fn exactly(self, z: &Rational) -> Option<Rational> {
        let Activation::Curved(curve) = self else {
            return Some(z.clone().max(Rational::ZERO));
        };
        let is_negative = *z < Rational::ZERO;
        Some(match curve {
            Curve::LeakyRelu { slope } if is_negative => z * from_float(slope),
            Curve::Clip { low, .. } if low.is_finite() && *z < from_float(low) => from_float(low),
            Curve::Clip { high, .. } if high.is_finite() && *z > from_float(high) => {
                from_float(high)
            }
            Curve::LeakyRelu { .. } | Curve::Clip { .. } => z.clone(),
            Curve::Softsign => z / (Rational::ONE + z.clone().max(-z)),
            Curve::Elu { .. } if !is_negative => z.clone(),
            Curve::Sigmoid if z.is_zero() => from_float(0.5),
            Curve::Tanh | Curve::Silu if z.is_zero() => Rational::ZERO,
            Curve::Elu { .. } | Curve::Sigmoid | Curve::Tanh | Curve::Silu => return None,
        })
    }
}

impl Network {
    /// The real outputs before the head, but for those that pass through an irrational value.
    pub(crate) fn exactly(&self, input: &[Rational]) -> Vec<Option<Rational>> {
        self.run(&mut Exact, input.iter().cloned().map(Some).collect())
    }
}
