//! Activations other than ReLU, evaluated and enclosed with known error. `kernels/curve.cuh` mirrors this.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::{Interval, ROUNDOFF, inflate};

/// Where SiLU changes between concave and convex: `z tanh(z / 2) = 2`.
const SILU_BEND: f64 = 2.399_357_280_515_467_7;

/// Where the second derivatives of Mish and of GELU's approximation change sign.
const MISH_BENDS: [f64; 2] = [-2.256_376_396_360_793, 1.490_571_179_485_428_4];
const GELU_TANH_BEND: f64 = 1.418_504_008_790_828_3;

/// Beyond this, a gate is 0 or 1, and `decay` too coarse to be multiplied by `z`.
const FAR: f64 = 700.0;

/// The greatest radius of a short band.
const SHORT: f64 = 0.125;

/// How often the search for a tangent halves its interval.
const HALVINGS: usize = 6;

/// A continuous function of one number. No parameter is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Curve {
    /// `slope * z` below 0.
    LeakyRelu {
        slope: f64,
    },
    /// Either end may be infinite.
    Clip {
        low: f64,
        high: f64,
    },
    Tanh,
    Sigmoid,
    /// `alpha * (e^z - 1)` below 0, with a finite `alpha` above 0.
    Elu {
        alpha: f64,
    },
    /// `z * sigmoid(z)`, also called swish.
    Silu,
    /// `z / (1 + |z|)`.
    Softsign,
    /// `z` times the normal distribution function.
    Gelu,
    /// `z * sigmoid(a z + b z^3)`, with [`Curve::GELU_TANH`]. It is GELU's approximation by tanh.
    GeluTanh,
    /// `z * tanh(softplus(z))`.
    Mish,
    /// `ln(1 + e^z)`.
    Softplus,
    Erf,
    /// Products are made of two of these.
    Square,
    /// `1 / sqrt(max(z, floor))`, with a floor from 1e-60 to 1e30.
    InverseRoot {
        floor: f64,
    },
}

impl Eq for Curve {}

impl std::hash::Hash for Curve {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
    }
}

/// A band around a line: the curve is within `reach` of `slope * z + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub slope: f64,
    pub offset: f64,
    pub reach: f64,
}

/// `e^z` for `z <= 0`, within 8 ROUNDOFF of it relatively or 1e-300 absolutely. The standard
/// library's has no stated error.
#[inline(always)]
fn decay(z: f64) -> f64 {
    // The first part has 32 bits, so its product with `twos` is exact.
    const LN_2: (f64, f64) = (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10);
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    let z = if z < -700.0 { -700.0 } else { z };
    let shifted = z * std::f64::consts::LOG2_E + ROUNDER;
    let twos = shifted - ROUNDER;
    let rest = (z - twos * LN_2.0) - twos * LN_2.1;
    let mut sum = 1.0;
    for degree in [13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1] {
        sum = 1.0 + sum * (rest * (1.0 / f64::from(degree)));
    }
    sum * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

impl Curve {
    /// [`Curve::at`] misses the value by at most this times `1 + |value|`, and the slope by at most
    /// this times `1 + |slope|`, each times a finite [`Curve::steepest`] where that is above 1. The
    /// exponential is within 8 ROUNDOFF, relatively, and under twenty operations on it follow. `libm`
    /// has the error function and the logarithm within an ulp.
    pub const ERROR: f64 = 512.0 * ROUNDOFF;

    pub const GELU_TANH: [f64; 2] = [1.595_769_121_605_730_8, 1.595_769_121_605_730_8 * 0.044_715];

    /// No slope is larger in magnitude. It is infinite for those that need [`Curve::steepest_within`].
    #[inline]
    pub fn steepest(self) -> f64 {
        match self {
            Curve::LeakyRelu { slope } => slope.abs().max(1.0),
            Curve::Clip { .. } | Curve::Tanh | Curve::Softsign | Curve::Softplus => 1.0,
            Curve::Sigmoid => 0.25,
            Curve::Elu { alpha } => alpha.max(1.0),
            Curve::Silu | Curve::Mish => 1.1,
            Curve::Gelu | Curve::GeluTanh | Curve::Erf => 1.13,
            Curve::Square | Curve::InverseRoot { .. } => f64::INFINITY,
        }
    }

    /// No slope in `range` is larger in magnitude.
    #[inline]
    pub fn steepest_within(self, range: Interval) -> f64 {
        match self {
            Curve::Square => 2.0 * range.magnitude(),
            Curve::InverseRoot { floor } => inflate(-self.at(range.low.max(floor)).1),
            _ => self.steepest(),
        }
    }

    #[inline]
    pub fn is_piecewise_linear(self) -> bool {
        matches!(self, Curve::LeakyRelu { .. } | Curve::Clip { .. })
    }

    /// Whether it is one straight line from `low` to `high`.
    #[inline]
    pub fn is_straight(self, low: f64, high: f64) -> bool {
        match self {
            Curve::Elu { .. } => low >= 0.0,
            _ => {
                self.is_piecewise_linear() && self.bends().iter().all(|&at| at <= low || at >= high)
            }
        }
    }

    /// The value and the slope. At a corner it is the slope from the left, or from the curved side.
    #[inline(always)]
    pub fn at(self, z: f64) -> (f64, f64) {
        let logistic = |z: f64| {
            let small = decay(-z.abs());
            let large = 1.0 / (1.0 + small);
            let value = if z < 0.0 { small * large } else { large };
            (value, small * large * large)
        };
        let near = z.clamp(-FAR, FAR);
        // `z` times a function with this value and slope.
        let gated = |(value, slope): (f64, f64)| (value * z.max(near), value + near * slope);
        match self {
            Curve::LeakyRelu { .. } | Curve::Elu { .. } if z > 0.0 => (z, 1.0),
            Curve::LeakyRelu { slope } => (slope * z, slope),
            Curve::Clip { low, .. } if z <= low => (low, 0.0),
            Curve::Clip { high, .. } if z > high => (high, 0.0),
            Curve::Clip { .. } => (z, 1.0),
            Curve::Tanh => {
                let small = decay(-2.0 * z.abs());
                let value = (1.0 - small) / (1.0 + small);
                (value.copysign(z), 1.0 - value * value)
            }
            Curve::Sigmoid => logistic(z),
            Curve::Elu { alpha } => {
                let small = decay(z);
                (alpha * (small - 1.0), alpha * small)
            }
            Curve::Silu => gated(logistic(z)),
            Curve::Softsign => {
                let shrink = 1.0 / (1.0 + z.abs());
                (z * shrink, shrink * shrink)
            }
            Curve::Gelu => gated((
                libm::erfc(-z * FRAC_1_SQRT_2) / 2.0,
                decay(-z * z / 2.0) * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0),
            )),
            Curve::GeluTanh => {
                let [linear, cubic] = Self::GELU_TANH;
                let (value, slope) = logistic(near * (linear + cubic * near * near));
                gated((value, slope * (linear + 3.0 * cubic * near * near)))
            }
            Curve::Mish => {
                // The gate is `open / (open + shut)`.
                let small = decay(-z.abs());
                let (open, shut) = match z < 0.0 {
                    true => (small * (small + 2.0), 2.0),
                    false => (1.0 + 2.0 * small, 2.0 * small * small),
                };
                let (gate, rest) = (open / (open + shut), shut / (open + shut));
                gated((gate, rest * (1.0 + gate) * logistic(z).0))
            }
            Curve::Softplus => (z.max(0.0) + libm::log1p(decay(-z.abs())), logistic(z).0),
            Curve::Erf => (libm::erf(z), FRAC_2_SQRT_PI * decay(-z * z)),
            Curve::Square => (z * z, 2.0 * z),
            Curve::InverseRoot { floor } if z < floor => (floor.sqrt().recip(), 0.0),
            Curve::InverseRoot { .. } => {
                let value = z.sqrt().recip();
                (value, -0.5 * value / z)
            }
        }
    }

    /// How far a `value` from [`Curve::at`] can be from the real one.
    #[inline(always)]
    pub fn error(self, value: f64) -> f64 {
        let gain = match self {
            Curve::Square | Curve::InverseRoot { .. } => 1.0,
            _ => self.steepest().max(1.0),
        };
        Self::ERROR * gain * (1.0 + value.abs())
    }

    /// Between these points, and beyond them, the curve is convex or concave.
    pub fn bends(self) -> [f64; 2] {
        match self {
            Curve::Clip { low, high } => [low, high],
            Curve::Silu => [-SILU_BEND, SILU_BEND],
            Curve::Gelu => [-SQRT_2, SQRT_2],
            Curve::GeluTanh => [-GELU_TANH_BEND, GELU_TANH_BEND],
            Curve::Mish => MISH_BENDS,
            Curve::InverseRoot { floor } => [floor; 2],
            _ => [0.0, 0.0],
        }
    }

    /// Whether [`Curve::short_band`] serves within `radius` of any point.
    #[inline(always)]
    pub fn has_short_band(self, radius: f64) -> bool {
        matches!(self, Curve::Tanh | Curve::Sigmoid) && radius <= SHORT
    }

    /// Nearly [`Curve::band`] at a tenth of its cost, by Taylor's series to the second order.
    ///
    /// The third derivative is at most 2 for tanh, and 4 times its slope. That grows by under a third
    /// within [`SHORT`]. The sigmoid's is at most its slope.
    #[inline(always)]
    pub fn short_band(self, centre: f64, radius: f64) -> Band {
        let (value, slope) = self.at(centre);
        let (second, third) = match self {
            Curve::Tanh => (-2.0 * value * slope, (5.4 * slope).min(2.0)),
            _ => ((1.0 - 2.0 * value) * slope, 1.2 * slope),
        };
        let half_rise = second * radius * radius / 4.0;
        let rest = third * radius * radius * radius / 6.0;
        Band {
            slope,
            offset: value - slope * centre + half_rise,
            reach: half_rise.abs() + rest + 8.0 * self.error(centre.abs() + 1.0),
        }
    }

    /// The band over `range` that is parallel to the chord, or level if `is_level`.
    #[inline]
    pub fn band(self, range @ Interval { low, high }: Interval, is_level: bool) -> Band {
        if self == Curve::Square && !is_level {
            let (centre, half_rise) = (low.midpoint(high), (high - low).powi(2) / 8.0);
            return Band {
                slope: 2.0 * centre,
                offset: half_rise - centre * centre,
                reach: half_rise + 8.0 * self.error(range.magnitude().powi(2)),
            };
        }
        let (first, last) = (self.at(low), self.at(high));
        let slope = match () {
            () if is_level => 0.0,
            () if high - low > 1e-6 * (1.0 + high.abs()) => (last.0 - first.0) / (high - low),
            () => first.1,
        };
        // Each stop is a point, the curve's height above the line there, and that height's slope.
        let stop = |z: f64, (value, own): (f64, f64)| [z, value - slope * z, own - slope];
        let [left, right] = self.bends().map(|bend| bend.max(low).min(high));
        let mut start = stop(low, first);
        let (mut least, mut most) = (start[1], start[1]);
        for z in [left, right, high] {
            if z > start[0] {
                let end = stop(z, if z == high { last } else { self.at(z) });
                let peak = match self.is_piecewise_linear() {
                    true => end[1],
                    false => peak(start, end, |z| stop(z, self.at(z))),
                };
                least = least.min(end[1]).min(peak);
                most = most.max(end[1]).max(peak);
                start = end;
            }
        }
        // No value, product or slope times a distance above is larger than a few times this.
        let size = range.magnitude() * self.steepest_within(range).max(1.0) + first.0.abs();
        Band {
            slope,
            offset: (least + most) / 2.0,
            reach: (most - least) / 2.0 + 8.0 * self.error(size),
        }
    }
}

/// A height beyond any that a convex or concave function has between two stops but not at them.
///
/// ELU and the inverse root are straight beside their corner, where the slope given is the other side's. That can only
/// start a needless search, whose result is still a tangent's height.
fn peak(mut start: [f64; 3], mut end: [f64; 3], stop: impl Fn(f64) -> [f64; 3]) -> f64 {
    if start[2] * end[2] >= 0.0 {
        return start[1];
    }
    let rises = start[2] > 0.0;
    for _ in 0..HALVINGS {
        let middle = stop((start[0] + end[0]) / 2.0);
        *if (middle[2] > 0.0) == rises {
            &mut start
        } else {
            &mut end
        } = middle;
    }
    let width = end[0] - start[0];
    let (forward, backward) = (start[1] + start[2] * width, end[1] - end[2] * width);
    if rises {
        forward.min(backward)
    } else {
        forward.max(backward)
    }
}

mod reference;
#[cfg(test)]
mod tests;
