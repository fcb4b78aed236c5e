//! Arithmetic that accounts for its own rounding. `docs/soundness.md` gives the whole argument.

mod affine;
pub mod angle;
mod ball;
mod curve;
mod dot;
pub mod float32;
mod interval;
pub mod logarithm;
pub mod rational;
mod simd;

pub use crate::with_simd;
pub use affine::{Affine, Bands, Plane};
pub use ball::{Ball, Lanes};
pub use curve::{Band, Curve};
pub use dot::Dot;
pub use interval::Interval;
pub use rational::Rational;

/// The largest relative error of one rounded float64 operation, 2^-53.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// Exceeds anything lost to underflow, yet its square is a normal float: subnormals are slow.
pub const TINY: f64 = 1e-120;

/// At least the true value of a non-negative result computed in under 500 rounded operations,
/// none of which cancels or underflows.
#[inline(always)]
pub fn inflate(value: f64) -> f64 {
    value * (1.0 + 512.0 * ROUNDOFF)
}

/// A larger magnitude is not trusted: a product of two could overflow.
pub const LARGEST: f64 = 1e150;
