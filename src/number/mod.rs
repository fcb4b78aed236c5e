//! Arithmetic that accounts for its own rounding. `docs/soundness.md` gives the whole argument.

mod ball;
mod curve;
mod dot;
pub(crate) mod float32;
mod interval;
pub(crate) mod logarithm;
pub(crate) mod rational;
mod simd;

pub(crate) use ball::{Ball, Lanes};
pub(crate) use curve::Curve;
pub(crate) use dot::Dot;
pub(crate) use interval::Interval;
pub(crate) use rational::Rational;
pub(crate) use simd::with_simd;

/// The largest relative error of one rounded float64 operation, 2^-53.
pub(crate) const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// Exceeds anything lost to underflow, yet its square is a normal float: subnormals are slow.
pub(crate) const TINY: f64 = 1e-120;

/// At least the true value of a non-negative result computed in under 500 rounded operations,
/// none of which cancels or underflows.
#[inline(always)]
pub(crate) fn inflate(value: f64) -> f64 {
    value * (1.0 + 512.0 * ROUNDOFF)
}
