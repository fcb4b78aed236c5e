//! JSON as Python writes it, which has words for the numbers that are not finite.

use safecount_core::error::{Error, Result};
use safecount_core::limits::Limit;
use serde::de::DeserializeOwned;

pub(super) const NOT_FINITE: [&str; 3] = ["-Infinity", "Infinity", "NaN"];
/// A mapping takes the memory of sixteen values, and counts as that many.
const VALUES: Limit = Limit::new("the JSON holds", 1 << 21, "values");

/// `stand_ins` holds the JSON that takes the place of each word in [`NOT_FINITE`].
pub(super) fn parse<T: DeserializeOwned>(text: &[u8], stand_ins: [&str; 3]) -> Result<T> {
    let (mut json, mut copied, mut at, mut values) = (Vec::new(), 0, 0, 0);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        let mut length = 1;
        match byte {
            b'"' => length = string_length(rest),
            b',' | b'[' => values += 1,
            b'{' => values += 16,
            b'-' | b'I' | b'N' => {
                let mut words = NOT_FINITE.iter().zip(stand_ins);
                if let Some((word, stand_in)) = words.find(|it| rest.starts_with(it.0.as_bytes())) {
                    json.extend_from_slice(&text[copied..at]);
                    json.extend_from_slice(stand_in.as_bytes());
                    (length, copied) = (word.len(), at + word.len());
                }
            }
            _ => {}
        }
        VALUES.check(values)?;
        at += length;
    }
    json.extend_from_slice(&text[copied..]);
    let parsed = serde_json::from_slice(&json);
    parsed.map_err(|cause| Error::invalid(format!("it is not JSON ({cause})")))
}

/// With both quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'"') {
        at += 1 + usize::from(byte == b'\\');
    }
    at + 1
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn words_are_replaced_only_outside_strings() {
        let text = br#"[NaN, "\" NaN \\", -Infinity, -1, {"Infinity": Infinity}]"#;
        let value: Value = super::parse(text, ["1", "2", "3"]).unwrap();
        assert_eq!(value, json!([3, "\" NaN \\", 1, -1, {"Infinity": 2}]));
    }
}
