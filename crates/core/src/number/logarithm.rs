//! Natural logarithms of rational numbers, far more precise than any float.

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::Rational;

/// [`ln`] is within this of the real logarithm.
pub const ERROR: f64 = 1e-50;

/// The fixed-point sums have this many bits. Each of their 100 terms loses under 3 units, and what
/// follows them is under one. That leaves room to multiply `ln 2` by up to 2^64.
const BITS: usize = 256;
const TERMS: usize = 100;

/// The logarithm of a number above 0. That of 1 is exact.
pub fn ln(value: &Rational) -> Rational {
    let (mut top, mut bottom) = (
        value.numerator().unsigned_abs(),
        value.denominator().clone(),
    );
    let (top_bits, bottom_bits) = (top.bit_len(), bottom.bit_len());
    top <<= bottom_bits.saturating_sub(top_bits);
    bottom <<= top_bits.saturating_sub(bottom_bits);
    let twos = IBig::from(top_bits) - IBig::from(bottom_bits);
    let sum = near_one(top.into(), bottom.into()) + twos * near_one(2.into(), IBig::ONE);
    Rational::from_parts(sum, UBig::ONE << BITS)
}

/// For a ratio from 1/2 to 2: `2 (x + x^3 / 3 + ...)`, where `x = (ratio - 1) / (ratio + 1)`.
fn near_one(top: IBig, bottom: IBig) -> IBig {
    let mut power = ((&top - &bottom) << BITS) / (top + bottom);
    let square = (&power * &power) >> BITS;
    let mut sum = IBig::ZERO;
    for term in 0..TERMS {
        sum += &power / IBig::from(2 * term + 1);
        power = (power * &square) >> BITS;
    }
    sum << 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::rational::nearest;

    #[test]
    fn matches_sixty_known_digits() {
        let digits =
            |text: &str| Rational::from_parts(text.parse().unwrap(), UBig::from(10u8).pow(60));
        let two = digits("693147180559945309417232121458176568075500134360255254120680");
        let ten = digits("2302585092994045684017991454684364207601101488628772976033327");
        for (value, expected) in [
            (Rational::from(2), two.clone()),
            (Rational::from(10), ten.clone()),
            (
                Rational::from(4) / Rational::from(5),
                Rational::from(3) * two - &ten,
            ),
            (
                Rational::ONE / Rational::from(10).pow(300),
                ten * Rational::from(-300),
            ),
        ] {
            assert!(nearest(&(ln(&value) - expected)).abs() < 1e-56, "{value}");
        }
        assert!(ln(&Rational::ONE).is_zero());
    }
}
