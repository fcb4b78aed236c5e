//! Refuses YAML that the parser would take too long over, or would misread.

use std::collections::HashMap;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, VariantAccess, Visitor};

use crate::error::{Error, Result};
use crate::limits::{YAML, YAML_DEPTH, YAML_VALUES};

/// Checks what shows without parsing. Returns whether the text may hold aliases.
pub(super) fn check_text(text: &str) -> Result<bool> {
    YAML.check(text.len())?;
    let (mut scan, mut number) = (Scanner::default(), 1);
    for line in text.split_inclusive(is_break) {
        (scan.line(line, number)).map_err(|error| error.at(format!("line {number}")))?;
        number += usize::from(line.ends_with('\n'));
    }
    Ok(scan.has_aliases)
}

/// Follows every alias, without keeping what it stands for.
pub(super) fn check_aliases(text: &str) -> std::result::Result<(), serde_yaml::Error> {
    (&mut ValueCounter::default()).deserialize(serde_yaml::Deserializer::from_str(text))
}

/// A key without a value is allowed, but not as the file's last words.
pub fn check_end(text: &str) -> Result<()> {
    let text = text.trim_end();
    let last = text.rsplit(is_break).next().unwrap_or(text);
    if !last.ends_with(':') || last.contains('#') {
        return Ok(());
    }
    let cause = format!("the file ends after `{}`; is it cut short?", last.trim());
    Err(Error::invalid(cause).at(format!("line {}", text.lines().count())))
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

#[derive(Default)]
struct Scanner<'a> {
    depth: usize,
    /// The brackets and separators, of which each starts a value.
    marks: usize,
    /// The line of each anchor, and whether it was set again.
    anchors: HashMap<&'a str, (usize, bool)>,
    has_aliases: bool,
}

impl<'a> Scanner<'a> {
    fn line(&mut self, line: &'a str, number: usize) -> Result<()> {
        let (bytes, mut at) = (line.as_bytes(), 0);
        while let Some(&byte) = bytes.get(at) {
            let before = at.checked_sub(1).map_or(b' ', |index| bytes[index]);
            let starts_word = b" \t[{,:".contains(&before);
            at += 1;
            match byte {
                b'#' if before.is_ascii_whitespace() => break,
                b'"' | b'\'' if starts_word => at += quoted(&bytes[at..], byte),
                b'[' | b'{' => (self.depth, self.marks) = (self.depth + 1, self.marks + 1),
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b',' | b':' | b'?' => self.marks += 1,
                b'-' if bytes.get(at).is_none_or(u8::is_ascii_whitespace) => self.marks += 1,
                b'&' if starts_word => self.anchor(name(&line[at..]), number),
                b'*' if starts_word => self.alias(name(&line[at..]))?,
                _ => {}
            }
            YAML_DEPTH.check(self.depth)?;
            YAML_VALUES.check(self.marks)?;
        }
        // A quote within a plain word may have hidden one.
        self.has_aliases |= line.contains('*');
        Ok(())
    }

    fn anchor(&mut self, name: &'a str, number: usize) {
        if !name.is_empty() {
            let anchor = self.anchors.entry(name);
            anchor
                .and_modify(|it| it.1 = true)
                .or_insert((number, false));
        }
    }

    /// The parser gives an anchor that is set again the value of the next anchor in the file.
    fn alias(&self, name: &str) -> Result<()> {
        match self.anchors.get(name) {
            Some((first, true)) => Err(Error::unsupported(format!(
                "the anchor `&{name}` of line {first} is set again; give each a name of its own"
            ))),
            _ => Ok(()),
        }
    }
}

/// The length of quoted text and its closing quote, or the rest of the line.
fn quoted(rest: &[u8], quote: u8) -> usize {
    let mut at = 0;
    while at < rest.len() && rest[at] != quote {
        at += if quote == b'"' && rest[at] == b'\\' {
            2
        } else {
            1
        };
    }
    at + 1
}

fn name(rest: &str) -> &str {
    let is_part = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
    rest.split(|it| !is_part(it)).next().unwrap_or("")
}

#[derive(Default)]
struct ValueCounter {
    values: usize,
    bytes: usize,
}

impl<'de> DeserializeSeed<'de> for &mut ValueCounter {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> std::result::Result<(), D::Error> {
        self.values += 1;
        let checked = YAML_VALUES.check(self.values).and(YAML.check(self.bytes));
        checked.map_err(|it| de::Error::custom(format!("with its aliases written out, {it}")))?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($kind:ty)),*) => {$(
        fn $visit<E>(self, _: $kind) -> std::result::Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut ValueCounter {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    accept!(visit_bool(bool), visit_i64(i64), visit_u64(u64));
    accept!(visit_i128(i128), visit_u128(u128), visit_f64(f64));

    fn visit_unit<E>(self) -> std::result::Result<(), E> {
        Ok(())
    }

    fn visit_none<E>(self) -> std::result::Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> std::result::Result<(), E> {
        self.bytes += text.len();
        Ok(())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> std::result::Result<(), A::Error> {
        while list.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        while map.next_key_seed(&mut *self)?.is_some() {
            map.next_value_seed(&mut *self)?;
        }
        Ok(())
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> std::result::Result<(), A::Error> {
        let (_, value) = tagged.variant::<de::IgnoredAny>()?;
        value.newtype_variant_seed(self)
    }
}
