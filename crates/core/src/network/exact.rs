//! The forward pass in real arithmetic: enclosed in balls, and exact where that is possible.

use super::{Activation, Domain, Network};
use crate::number::{Ball, Curve, Interval, Rational, inflate, rational::from_float};

/// One real number.
#[derive(Clone, Debug)]
pub struct Real {
    pub ball: Ball,
    /// `None` if it may be irrational, or was not worth computing.
    pub exact: Option<Rational>,
}

struct Reals<'a> {
    abort: &'a dyn Fn() -> bool,
}

impl Real {
    pub fn exactly(value: Rational) -> Self {
        Self {
            ball: Ball::around(&value),
            exact: Some(value),
        }
    }

    /// Far quicker to compute with.
    pub fn around(value: &Rational) -> Self {
        Self {
            ball: Ball::around(value),
            exact: None,
        }
    }
}

impl Domain for Reals<'_> {
    type Value = Real;

    fn constant(&mut self, value: f64) -> Real {
        Real::exactly(from_float(value))
    }

    fn add(&mut self, left: &Real, right: &Real) -> Real {
        let exact = left.exact.as_ref().zip(right.exact.as_ref());
        Real {
            ball: left.ball + right.ball,
            exact: exact.map(|(left, right)| left + right),
        }
    }

    fn scale(&mut self, value: &Real, factor: f64) -> Real {
        Real {
            ball: value.ball * Ball::exact(factor),
            exact: match factor {
                0.0 => Some(Rational::ZERO),
                _ => (value.exact.as_ref()).map(|exact| exact * from_float(factor)),
            },
        }
    }

    fn divide(&mut self, value: &Real, divisor: f64) -> Real {
        Real {
            ball: value.ball * Ball::exact(divisor).reciprocal(),
            exact: (value.exact.as_ref()).map(|exact| exact / from_float(divisor)),
        }
    }

    fn multiply(&mut self, left: &Real, right: &Real) -> Real {
        Real {
            ball: left.ball * right.ball,
            exact: None,
        }
    }

    fn activate(&mut self, value: &Real, activation: Activation) -> Real {
        let (z, range) = (value.ball, value.ball.interval());
        let ball = match activation {
            // On a flat part the value is known exactly, whatever came before.
            Activation::Relu if range.high <= 0.0 => return self.constant(0.0),
            Activation::Curved(Curve::Clip { low, .. }) if range.high < low => {
                return self.constant(low);
            }
            Activation::Curved(Curve::Clip { high, .. }) if range.low > high => {
                return self.constant(high);
            }
            // A ReLU brings no two numbers further apart, so the radius still holds.
            Activation::Relu if z.head < 0.0 => Ball {
                radius: z.radius,
                ..Ball::ZERO
            },
            Activation::Relu => z,
            Activation::Curved(curve) => {
                let (middle, _) = curve.at(z.head);
                Ball {
                    radius: inflate(
                        curve.steepest_within(range.hull(Interval::point(z.head))) * z.error()
                            + curve.error(middle),
                    ),
                    ..Ball::exact(middle)
                }
            }
        };
        let exact = value.exact.as_ref().and_then(|z| activation.exactly(z));
        Real { ball, exact }
    }

    fn dense(&mut self, weights: &[f64], input: &[Real]) -> Vec<Real> {
        let dot = |row: &[f64]| {
            let terms = || input.iter().zip(row).filter(|term| *term.1 != 0.0);
            let add =
                |sum, (value, &weight): (&Real, _)| value.ball.mul_add(Ball::exact(weight), sum);
            let is_exact = terms().all(|term| term.0.exact.is_some()) && !(self.abort)();
            let product =
                |(value, &weight): (&Real, _)| Some(value.exact.as_ref()? * from_float(weight));
            Real {
                ball: terms().fold(Ball::ZERO, add),
                exact: is_exact.then(|| {
                    terms()
                        .filter_map(product)
                        .fold(Rational::ZERO, |a, b| a + b)
                }),
            }
        };
        weights.chunks_exact(input.len()).map(dot).collect()
    }
}

impl Activation {
    /// The value, if it is rational.
    pub fn exactly(self, z: &Rational) -> Option<Rational> {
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
            Curve::Softplus | Curve::InverseRoot { .. } => return None,
            _ if z.is_zero() => Rational::ZERO,
            // Squares are rational too, but each would double the digits.
            _ => return None,
        })
    }
}

impl Network {
    /// The real outputs before the head. After `abort`, they are only enclosed.
    pub fn really(&self, input: Vec<Real>, abort: &dyn Fn() -> bool) -> Vec<Real> {
        self.run(&mut Reals { abort }, input)
    }

    /// The same, but for those that pass through an irrational value.
    pub fn exactly(&self, input: &[Rational]) -> Vec<Option<Rational>> {
        let input = input.iter().cloned().map(Real::exactly).collect();
        let outputs = self.really(input, &|| false).into_iter();
        outputs.map(|output| output.exact).collect()
    }
}
