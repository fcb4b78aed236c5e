//! What is assumed of a robot's float32 arithmetic. `docs/soundness.md` derives the margin from it.

use super::Interval;

/// The largest relative error of one rounded operation, 2^-24.
pub const ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;

/// What one operation can lose to underflow, even if its result is flushed to zero.
pub const UNDERFLOW: f64 = f32::MIN_POSITIVE as f64;

/// A constant that is no float32 may have been computed, with an error of this many roundings.
pub const CONSTANT_ROUNDINGS: f64 = 16.0;

/// A runtime's tanh, sigmoid and softsign are this close to the real ones: eight ulps of 1.
pub const ACTIVATION_ERROR: f64 = 16.0 * ROUNDOFF;

/// A softmax keeps the order of two inputs that are further apart than this, unless it underflows.
pub const SOFTMAX_ERROR: f64 = 256.0 * ROUNDOFF;

/// Each output of a runtime's softmax over so many scores is this close to the real one.
pub fn probability_error(scores: usize) -> f64 {
    gamma(scores as f64 + 32.0)
}

/// The largest relative error of this many roundings in a row.
#[inline]
pub fn gamma(roundings: f64) -> f64 {
    match roundings * ROUNDOFF {
        sum if sum < 0.5 => super::inflate(sum / (1.0 - sum)),
        _ => f64::INFINITY,
    }
}

#[inline]
pub fn is_exact(value: f64) -> bool {
    let rounded = value as f32;
    value == 0.0 || (rounded.is_normal() && f64::from(rounded) == value)
}

/// Holds every number of `range`, also once it is rounded to float32 or flushed to zero.
#[inline]
pub fn enclose(range: Interval) -> Interval {
    let down = |value: f64| match value as f32 {
        _ if is_exact(value) => value,
        _ if (0.0..UNDERFLOW).contains(&value) => 0.0,
        _ if (-UNDERFLOW..0.0).contains(&value) => -UNDERFLOW,
        rounded if f64::from(rounded) > value => rounded.next_down().into(),
        rounded => rounded.into(),
    };
    Interval::new(down(range.low), -down(-range.high))
}
