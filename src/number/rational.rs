//! Exact rational numbers, and their conversions to and from floats.

use dashu_base::{Approximation, Sign};

/// A number without rounding: what weights and the numbers in a property mean.
pub(crate) type Rational = dashu_ratio::RBig;

/// The exact value of a finite float.
pub(crate) fn from_float(value: f64) -> Rational {
    debug_assert!(value.is_finite());
    Rational::try_from(value).unwrap_or_default()
}

pub(crate) fn nearest(value: &Rational) -> f64 {
    value.to_f64().value()
}

/// The largest float that is at most `value`.
pub(crate) fn floor(value: &Rational) -> f64 {
    match value.to_f64() {
        Approximation::Inexact(rounded, Sign::Positive) => rounded.next_down(),
        rounded => rounded.value(),
    }
}

/// The smallest float that is at least `value`.
pub(crate) fn ceil(value: &Rational) -> f64 {
    0.0 - floor(&-value)
}
