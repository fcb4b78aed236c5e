//! Numbers for people to read.

use crate::count::Bounds;

/// The bounds to `digits` significant digits, rounded outward so that they still hold.
pub fn bounds(bounds: Bounds, digits: usize) -> String {
    let lower = directed(bounds.lower, digits, false);
    format!("[{lower}, {}]", directed(bounds.upper, digits, true))
}

/// A rate, which is not negative, rounded up or down to at most 15 significant digits.
pub fn directed(rate: f64, digits: usize, up: bool) -> String {
    // No double has more significant digits than this, so nothing is rounded yet.
    let exact = format!("{:.767e}", rate.abs());
    let Some((mantissa, exponent)) = exact.split_once('e') else {
        return exact;
    };
    let all = mantissa.replace('.', "");
    let (kept, dropped) = all.split_at(digits);
    let carry = u64::from(up && dropped.contains(|digit| digit != '0'));
    let mut kept = kept.parse::<u64>().unwrap_or(0) + carry;
    let mut scale = exponent.parse::<i32>().unwrap_or(0) + 1 - digits as i32;
    if kept == 0 {
        return "0".into();
    }
    while kept.is_multiple_of(10) {
        (kept, scale) = (kept / 10, scale + 1);
    }
    place_point(&kept.to_string(), scale)
}

/// `digits` times ten to the `scale`.
fn place_point(digits: &str, scale: i32) -> String {
    let exponent = scale + digits.len() as i32 - 1;
    if (-4..0).contains(&exponent) {
        return format!("0.{}{digits}", "0".repeat((-1 - exponent) as usize));
    }
    let (first, rest) = digits.split_at(1);
    let point = if rest.is_empty() { "" } else { "." };
    match exponent {
        0 => format!("{first}{point}{rest}"),
        _ => format!("{first}{point}{rest}e{exponent}"),
    }
}

/// `value` to the nearest of `digits` significant digits. Only 0 shows as 0.
pub fn rounded(value: f64, digits: usize) -> String {
    let places = digits - 1;
    plain(format!("{value:.places$e}").parse().unwrap_or(value))
}

/// The shortest text that reads as `value`.
pub fn plain(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        (value + 0.0).to_string()
    } else {
        format!("{value:e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_round_outward() {
        for (lower, upper, shown) in [
            (0.0, 1.0, "[0, 1]"),
            (0.25, 0.25, "[0.25, 0.25]"),
            (0.12349, 0.12341, "[0.1234, 0.1235]"),
            (0.99999, 0.99999, "[0.9999, 1]"),
            // The doubles nearest to 0.3 and 0.1 lie below and above those decimals.
            (0.3, 0.1, "[0.2999, 0.1001]"),
            (0.000_123_45, 0.000_012_345, "[0.0001234, 1.235e-5]"),
            (5e-324, 5e-324, "[4.94e-324, 4.941e-324]"),
        ] {
            assert_eq!(bounds(Bounds { lower, upper }, 4), shown);
        }
    }

    #[test]
    fn a_tiny_value_does_not_round_to_zero() {
        assert_eq!(rounded(1.234_56e-30, 3), "1.23e-30");
        assert_eq!(rounded(0.280_183_981, 4), "0.2802");
        assert_eq!(rounded(-0.0, 4), "0");
    }
}
