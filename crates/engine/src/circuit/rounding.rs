//! How far a value computed in float32 can be from its affine form. See `docs/soundness.md`.
//!
//! A value is a sum of terms: constants, and multiples of inputs and of earlier units. In float32
//! each term is off by a relative error that depends only on how many roundings it goes through.

use safecount_core::network::Activation;
use safecount_core::number::float32::{self, ACTIVATION_ERROR, CONSTANT_ROUNDINGS, UNDERFLOW};
use safecount_core::number::{Curve, Interval, ROUNDOFF, inflate};

/// A runtime's power or root is as close as this many roundings would leave it.
pub(super) const POWER_ROUNDINGS: f64 = 8.0;

/// The float32 error of one unit before its activation, or of one comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Noise {
    /// The error is at most this times the magnitudes of its terms in units, plus `absolute`.
    pub relative: f64,
    pub absolute: f64,
    /// Throughout the region it is also at most this.
    pub most: f64,
}

/// What float32 may have done to a value since the units that it reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounding {
    /// Holds the value of its form.
    range: Interval,
    /// No term has gone through more roundings than this.
    roundings: f64,
    /// At least the sum of all terms' magnitudes, and that of the constants' and the inputs'.
    size: f64,
    fixed: f64,
    /// What underflow and activations have added. Infinite if it may have overflowed.
    absolute: f64,
}

impl Eq for Noise {}

impl std::hash::Hash for Noise {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.most.to_bits().hash(state);
    }
}

impl Noise {
    pub(super) fn plus(self, error: f64) -> Self {
        Self {
            absolute: inflate(self.absolute + error),
            most: inflate(self.most + error),
            ..self
        }
    }
}

impl Rounding {
    pub(super) fn constant(value: f64) -> Self {
        let exact = Self::fixed(Interval::point(value));
        match float32::is_exact(value) {
            true => exact,
            false => exact.after(CONSTANT_ROUNDINGS, UNDERFLOW),
        }
    }

    /// A real input within `range`, rounded to float32.
    pub(super) fn input(range: Interval) -> Self {
        Self::fixed(range).after(1.0, UNDERFLOW)
    }

    fn fixed(range: Interval) -> Self {
        Self {
            fixed: range.magnitude(),
            ..Self::unit(range)
        }
    }

    /// A unit's own output.
    pub(super) fn unit(range: Interval) -> Self {
        Self {
            range,
            roundings: 0.0,
            size: range.magnitude(),
            fixed: 0.0,
            absolute: 0.0,
        }
    }

    pub(super) fn after(mut self, roundings: f64, absolute: f64) -> Self {
        self.roundings += roundings;
        self.absolute = inflate(self.absolute + absolute);
        let fits = self.size + self.noise().most < f64::from(f32::MAX);
        if !fits {
            self.absolute = f64::INFINITY;
        }
        self
    }

    /// Both operands' roundings count for every term, since a runtime may make one sum of the two.
    pub(super) fn plus(self, other: Self) -> Self {
        let sum = Self {
            range: self.range + other.range,
            roundings: self.roundings + other.roundings,
            size: inflate(self.size + other.size),
            fixed: inflate(self.fixed + other.fixed),
            absolute: self.absolute + other.absolute,
        };
        sum.after(1.0, UNDERFLOW)
    }

    /// A runtime may divide by multiplying with the rounded reciprocal.
    pub(super) fn over(self, divisor: f64) -> Self {
        Self::dot(&[divisor.recip()], &[self]).after(2.0, 0.0)
    }

    /// A term is rounded in its weight, in its product, and in at most every addition.
    pub(super) fn dot(weights: &[f64], values: &[Self]) -> Self {
        let (mut sum, mut terms) = (Self::unit(Interval::ZERO), 0.0);
        for (&weight, value) in weights.iter().zip(values) {
            let magnitude = weight.abs();
            // Zero times an overflow is no number.
            sum.absolute += magnitude * value.absolute;
            if weight != 0.0 {
                let (a, b) = (weight * value.range.low, weight * value.range.high);
                sum.range = Interval::new(sum.range.low + a.min(b), sum.range.high + a.max(b));
                sum.roundings = sum.roundings.max(value.roundings);
                sum.size += magnitude * value.size;
                sum.fixed += magnitude * value.fixed;
                // A subnormal weight may be flushed to zero.
                sum.absolute += if magnitude < UNDERFLOW {
                    magnitude * value.size
                } else {
                    0.0
                };
                terms += 1.0;
            }
        }
        // What float64 has lost just now.
        let lost = 2.0 * (terms + 2.0) * ROUNDOFF;
        sum.range = sum.range.widened(lost * sum.size);
        for bound in [&mut sum.size, &mut sum.fixed, &mut sum.absolute] {
            *bound *= 1.0 + lost;
        }
        let is_stored = weights.iter().all(|&weight| float32::is_exact(weight));
        let own = if is_stored { 1.0 } else { CONSTANT_ROUNDINGS };
        sum.after(terms + own, 2.0 * terms * UNDERFLOW)
    }

    /// The activation's computed output, against its true output for the computed input.
    pub(super) fn activated(self, activation: Activation) -> Self {
        let z = self.computed();
        let curve = match activation {
            _ if !z.magnitude().is_finite() => return Self::unit(Interval::ALL).after(0.0, 0.0),
            Activation::Relu => return Self::unit(Interval::new(z.low.max(0.0), z.high.max(0.0))),
            Activation::Curved(curve) => curve,
        };
        let level = curve.band(z, true);
        let output = Self::unit(Interval::point(level.offset).widened(level.reach));
        match curve {
            Curve::Clip { low, high } => {
                let shift = |end: f64| match end.is_finite() {
                    true => float32::enclose(Interval::point(end)).width(),
                    false => 0.0,
                };
                output.after(0.0, shift(low).max(shift(high)))
            }
            Curve::LeakyRelu { .. } => output.after(2.0, UNDERFLOW),
            Curve::Tanh | Curve::Sigmoid | Curve::Softsign | Curve::Erf => {
                output.after(0.0, ACTIVATION_ERROR)
            }
            Curve::Elu { .. } => output.after(2.0, curve.steepest() * ACTIVATION_ERROR),
            Curve::Silu | Curve::Gelu | Curve::GeluTanh | Curve::Mish | Curve::Softplus => {
                output.after(2.0, z.magnitude().max(1.0) * ACTIVATION_ERROR)
            }
            Curve::Square | Curve::InverseRoot { .. } => output.after(POWER_ROUNDINGS, UNDERFLOW),
        }
    }

    /// The same output as a constant: the activation of this value's own form.
    pub(super) fn activated_constant(self, activation: Activation) -> Self {
        let steepest = match activation {
            Activation::Relu => 1.0,
            Activation::Curved(curve) => curve.steepest_within(self.computed()),
        };
        let output = self.activated(activation);
        let constant = Self {
            fixed: output.size,
            ..output
        };
        constant.after(0.0, steepest * self.noise().most)
    }

    /// Holds the computed value.
    pub(super) fn computed(self) -> Interval {
        match self.noise().most {
            error if error.is_finite() => self.range.widened(error),
            _ => Interval::ALL,
        }
    }

    pub(super) fn noise(self) -> Noise {
        let relative = float32::gamma(self.roundings);
        let error = |size: f64| inflate(relative * size + (1.0 + relative) * self.absolute);
        Noise {
            relative,
            absolute: error(self.fixed),
            most: error(self.size),
        }
    }
}
