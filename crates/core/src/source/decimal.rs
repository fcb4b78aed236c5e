//! Decimal numbers, read without rounding.

use dashu_int::{IBig, UBig};

use crate::error::{Error, Result};
use crate::number::{Rational, float32, rational};

/// Bounds the digits and the exponent. Any double written out in full stays within it.
const MAX_DIGITS: usize = 1100;

/// The exact value of a number such as `-12`, `0.5`, `.5` or `5E-1`.
pub fn parse(text: &str) -> Result<Rational> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (negative, mantissa) = split_sign(mantissa);
    let (shrinks, exponent) = split_sign(exponent);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let malformed = || Error::invalid(format!("`{text}` is not a number"));
    if !is_digits(&digits) || !is_digits(exponent) {
        return Err(malformed());
    }
    if digits.len() > MAX_DIGITS {
        let cause = format!("a number has more than {MAX_DIGITS} digits");
        return Err(Error::unsupported(cause));
    }
    let Some(exponent) = exponent.parse().ok().filter(|&size| size <= MAX_DIGITS) else {
        let cause = format!("the exponent of `{text}` is beyond {MAX_DIGITS}");
        return Err(Error::unsupported(cause));
    };
    let (up, down) = match shrinks {
        true => (0, fraction.len() + exponent),
        false => (exponent, fraction.len()),
    };
    let ten = UBig::from(10u8);
    let size = IBig::from(digits.parse::<UBig>().map_err(|_| malformed())? * ten.pow(up));
    let numerator = if negative { -size } else { size };
    Ok(Rational::from_parts(numerator, ten.pow(down)))
}

/// The shortest decimal that reads as `value`: the one written, if it had at most 15 digits.
/// With more, a float32 stands for itself, as it does for whoever copied it from a checkpoint.
pub fn shortest(value: f64) -> Result<Rational> {
    if !value.is_finite() {
        return Err(Error::invalid(format!("{value} is not a finite number")));
    }
    let is_long = format!("{value:.14e}").parse() != Ok(value);
    match is_long && float32::is_exact(value) {
        true => Ok(rational::from_float(value)),
        false => parse(&format!("{value:e}")),
    }
}

/// `value` for a message.
pub fn show(value: &Rational) -> String {
    show_float(rational::nearest(value))
}

pub fn show_float(value: f64) -> String {
    if value == 0.0 || (1e-5..1e15).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

pub fn fits_float32(value: &Rational) -> bool {
    let largest = f64::from(f32::MAX);
    -largest <= rational::floor(value) && rational::ceil(value) <= largest
}

fn split_sign(text: &str) -> (bool, &str) {
    let rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    (text.starts_with('-'), rest)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_means_the_decimal_written() {
        let tenth = Rational::ONE / Rational::from(10);
        for text in ["0.1", ".1", "+0.10", "1e-1", "1.E-01", "0.001e+2", "00.1"] {
            assert_eq!(parse(text).unwrap(), tenth, "{text}");
        }
        assert_eq!(parse("-1e-1").unwrap(), -&tenth);
        assert_eq!(shortest(0.1).unwrap(), tenth);
        let in_full = parse("0.300000011920928955078125").unwrap();
        assert_eq!(shortest(0.3f32.into()).unwrap(), in_full);
    }

    #[test]
    fn other_words_are_refused() {
        for text in [
            "", ".", "-", "e1", "1e", "1.2.3", "1,5", "1_0", "--1", "1e--1", "0x1", "inf", "١",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(shortest(f64::NAN).is_err());
    }

    #[test]
    fn huge_numbers_are_refused_before_they_are_computed() {
        for text in ["1e999999999", "1e-999999999", "1e99999999999999999999999"] {
            assert!(parse(text).unwrap_err().to_string().contains("exponent"));
        }
        assert!(parse(&"1".repeat(5000)).is_err());
        assert!(parse(&format!("{:.1074}", f64::from_bits(1))).is_ok());
    }
}
