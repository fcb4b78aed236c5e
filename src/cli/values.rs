//! Reads and checks the values of options.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

type Checked<T> = Result<T, String>;

/// One of some named values.
pub fn choice<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(move |word| {
        let found = choices.iter().find(|choice| choice.0 == word);
        found
            .map(|choice| choice.1)
            .ok_or("it is none of the choices")
    })
}

pub fn seconds(text: &str) -> Checked<Duration> {
    number(text, 0.0..=1e9, "seconds from 0 to 1e9").map(Duration::from_secs_f64)
}

pub fn fraction(text: &str) -> Checked<f64> {
    number(
        text,
        0.0..=1.0,
        "a fraction from 0 to 1, such as 0.01 for 1%",
    )
}

pub fn confidence(text: &str) -> Checked<f64> {
    let between = f64::MIN_POSITIVE..=1.0_f64.next_down();
    number(
        text,
        between,
        "a fraction above 0 and below 1, such as 0.99",
    )
}

/// Bytes, from a number of MiB or GiB.
pub fn size(text: &str) -> Checked<usize> {
    let expected = "a size from 1M to 65536G with its unit, such as 512M or 4G";
    let digits = text.trim_end_matches(char::is_alphabetic);
    let mebibytes = match text[digits.len()..].to_lowercase().as_str() {
        "m" | "mb" | "mib" => 1.0,
        "g" | "gb" | "gib" => 1024.0,
        _ => return Err(format!("expected {expected}")),
    };
    let allowed = 1.0 / mebibytes..=65536.0 * 1024.0 / mebibytes;
    Ok((number(digits, allowed, expected)? * mebibytes * f64::from(1 << 20)) as usize)
}

fn number(text: &str, allowed: RangeInclusive<f64>, expected: &str) -> Checked<f64> {
    match text.trim().parse::<f64>() {
        // Every range starts at 0 or above, and -0 must not reach the results.
        Ok(value) if allowed.contains(&value) => Ok(value.abs()),
        _ => Err(format!("expected {expected}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_and_need_a_unit() {
        assert_eq!(size("512M"), Ok(512 << 20));
        assert_eq!(size("1.5 GiB"), Ok(1536 << 20));
        for text in ["512", "0M", "-1G", "NaNG", "1e30G", "G", "4é"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
