//! Exact rational numbers, and their conversions to and from floats.

use dashu_base::{Approximation, Sign};

/// A number without rounding: what weights and the numbers in a property mean.
pub type Rational = dashu_ratio::RBig;

/// The exact value of a finite float.
pub fn from_float(value: f64) -> Rational {
    debug_assert!(value.is_finite());
    Rational::try_from(value).unwrap_or_default()
}

pub fn nearest(value: &Rational) -> f64 {
    value.to_f64().value()
}

/// The largest float that is at most `value`.
pub fn floor(value: &Rational) -> f64 {
    match value.to_f64() {
        Approximation::Inexact(rounded, Sign::Positive) => rounded.next_down(),
        rounded => rounded.value(),
    }
}

/// The smallest float that is at least `value`.
pub fn ceil(value: &Rational) -> f64 {
    0.0 - floor(&-value)
}

/// A quick conversion for the usual weight: a short integer over a power of two.
pub fn as_float(value: &Rational) -> Option<f64> {
    let numerator = i64::try_from(value.numerator()).ok()?;
    let denominator = u128::try_from(value.denominator()).ok()?;
    let fits =
        numerator.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS && denominator.is_power_of_two();
    fits.then(|| numerator as f64 / denominator as f64)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn floor_and_ceil_are_the_neighbouring_floats() {
        let mut random = Pcg64::seed_from_u64(2);
        for _ in 0..5000 {
            let scale = from_float(2f64.powi(random.random_range(-1000..900)));
            let ratio = Rational::from(random.random::<i64>() >> random.random_range(0..63))
                / Rational::from(random.random_range(1..1000));
            let value = ratio * scale;
            let (low, high) = (floor(&value), ceil(&value));
            assert!(
                from_float(low) <= value && value <= from_float(high),
                "{value}"
            );
            assert!(high <= low.next_up() && [low, high].contains(&nearest(&value)));
            assert!(as_float(&value).is_none_or(|float| from_float(float) == value));
        }
    }
}
