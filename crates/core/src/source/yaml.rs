//! The values that descriptions and properties share.
//!
//! Each checks itself inside its visitor, because only errors raised there carry the value's own
//! line and column.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::de::{
    self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny, SeqAccess, Visitor,
};

use super::{decimal, yaml_guard};
use crate::error::{Error, Result};
use crate::limits::{YAML_DEPTH, YAML_REPEATS};
use crate::number::Rational;

pub use super::yaml_guard::check_end;
pub use super::yaml_lists::{Frames, NumberList, Terms};
pub use super::yaml_open::OpenSpan;

pub type Parsed<T, E> = std::result::Result<T, E>;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let checked = match yaml_guard::check_text(text)? {
        true => yaml_guard::check_aliases(text),
        false => Ok(()),
    };
    let parsed = checked.and_then(|()| serde_yaml::from_str(text));
    parsed.map_err(|error| {
        let mut message = error.to_string();
        for (words, limit) in [("recursion", YAML_DEPTH), ("repetition", YAML_REPEATS)] {
            let words = format!("{words} limit exceeded");
            message = message.replacen(&words, &limit.excess().to_string(), 1);
        }
        let Some(at) = error.location() else {
            return Error::invalid(message);
        };
        let (line, column) = (at.line(), at.column());
        let mut cause = message.replacen(&format!(" at line {line} column {column}"), "", 1);
        if cause.starts_with("found character that cannot start") {
            match text.get(at.index()..).and_then(|rest| rest.chars().next()) {
                Some('\t') => cause = "YAML is indented with spaces, not tabs".into(),
                Some(found) => cause = format!("{found:?} cannot start a key or a value in YAML"),
                None => {}
            }
        }
        if let Some(hint) = text
            .lines()
            .nth(line.saturating_sub(1))
            .and_then(look_alike)
        {
            cause = format!("{cause}; {hint}");
        }
        Error::invalid(cause).at(format!("line {line}, column {column}"))
    })
}

/// Word processors and web pages put these in the place of YAML's own characters.
fn look_alike(line: &str) -> Option<&'static str> {
    let code = line.split(" #").next().unwrap_or(line);
    code.chars().find_map(|character| match character {
        '\u{a0}' | '\u{202f}' => Some("this line has a no-break space; type a plain one"),
        '\u{200b}' | '\u{feff}' => Some("this line has an invisible character; type it again"),
        '\u{2013}' | '\u{2014}' | '\u{2212}' => Some("this line has a long dash; type `-`"),
        '\u{2018}'..='\u{201f}' => Some("this line has curly quotes; type straight ones"),
        _ => None,
    })
}

/// The keys of a document that is a mapping; none for any other text.
pub fn top_keys(text: &str) -> Vec<String> {
    let mapping: BTreeMap<String, IgnoredAny> = parse(text).unwrap_or_default();
    mapping.into_keys().collect()
}

/// For a key that may be left out, but that must have a value if it is there.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Parsed<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A finite number.
#[derive(Clone, Debug)]
pub struct Number(pub Rational);

/// `[first, second]` in either order, or one number for both.
#[derive(Clone, Debug)]
pub struct Pair(pub Rational, pub Rational);

/// `[low, high]` with `low <= high`, or one number for both.
#[derive(Clone, Debug)]
pub struct Span {
    pub low: Rational,
    pub high: Rational,
}

/// A name that is not blank and has no control characters.
#[derive(Clone, Debug)]
pub struct Name(pub String);

impl Span {
    /// The nearest value within it.
    pub fn clamp(&self, value: &Rational) -> Rational {
        value.clamp(&self.low, &self.high).clone()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, high) = (decimal::show(&self.low), decimal::show(&self.high));
        match self.low == self.high {
            true => f.write_str(&low),
            false => write!(f, "[{low}, {high}]"),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        let pair = deserializer.deserialize_any(Numbers::One)?;
        Ok(Self(pair.0))
    }
}

impl<'de> Deserialize<'de> for Pair {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_any(Numbers::Pair)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        let Pair(low, high) = deserializer.deserialize_any(Numbers::Span)?;
        Ok(Self { low, high })
    }
}

#[derive(PartialEq)]
enum Numbers {
    One,
    Pair,
    Span,
}

fn twice(value: Rational) -> Pair {
    Pair(value.clone(), value)
}

impl<'de> Visitor<'de> for Numbers {
    type Value = Pair;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::One => "a number",
            Self::Pair => "[first, last]",
            Self::Span => "[low, high] or one number",
        })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Parsed<Pair, E> {
        Ok(twice(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Parsed<Pair, E> {
        Ok(twice(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Parsed<Pair, E> {
        decimal::shortest(value).map(twice).map_err(E::custom)
    }

    fn visit_unit<E: de::Error>(self) -> Parsed<Pair, E> {
        let expected: &dyn de::Expected = &self;
        Err(E::custom(format!("no value, expected {expected}")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Parsed<Pair, A::Error> {
        if self == Self::One {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let mut numbers = Vec::new();
        while let Some(Number(number)) = list.next_element()? {
            numbers.push(number);
        }
        let [first, second] = <[Rational; 2]>::try_from(numbers)
            .map_err(|numbers| de::Error::invalid_length(numbers.len(), &self))?;
        if self == Self::Span && first > second {
            let (first, second) = (decimal::show(&first), decimal::show(&second));
            return Err(de::Error::custom(format!(
                "the bounds [{first}, {second}] are reversed; write the lower first"
            )));
        }
        Ok(Pair(first, second))
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_str(NameVisitor)
    }
}

struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = Name;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Parsed<Name, E> {
        if name.trim().is_empty() {
            return Err(E::custom("the name is empty"));
        }
        if name.contains(char::is_control) {
            return Err(E::custom(format!("{name:?} has a control character")));
        }
        Ok(Name(name.into()))
    }
}

/// The first name that repeats an earlier one, and its position.
pub fn first_repeat<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<(usize, &'a str)> {
    let mut seen = HashSet::new();
    let mut names = names.into_iter().enumerate();
    names.find(|(_, name)| !seen.insert(*name))
}
