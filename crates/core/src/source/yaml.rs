//! The values that descriptions and properties share.
//!
//! Each checks itself inside its visitor, because only errors raised there carry the value's own
//! line and column.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::de::{
    self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor,
};

use super::yaml_guard;
use crate::error::{Error, Result};
use crate::limits::{YAML_DEPTH, YAML_REPEATS};
use crate::number::Rational;

pub use super::yaml_guard::check_end;
pub use super::yaml_numbers::{Frames, Number, NumberList, OpenSpan, Pair, Span, Sweep};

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

/// A name that is not blank and has no control characters.
#[derive(Clone, Debug)]
pub struct Name(pub String);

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

/// `{name: factor, ...}`, with at least one name and none twice.
#[derive(Clone, Debug)]
pub struct Terms(pub Vec<(String, Rational)>);

impl<'de> Deserialize<'de> for Terms {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_map(TermsVisitor)
    }
}

struct TermsVisitor;

impl<'de> Visitor<'de> for TermsVisitor {
    type Value = Terms;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("names and their factors, such as {left: 0.5, right: 0.5}")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<Terms, A::Error> {
        let mut terms = Vec::new();
        while let Some((Name(name), Number(factor))) = map.next_entry()? {
            terms.push((name, factor));
        }
        if let Some((_, name)) = first_repeat(terms.iter().map(|term| &*term.0)) {
            return Err(de::Error::custom(format!("duplicate field `{name}`")));
        }
        match terms.is_empty() {
            true => Err(de::Error::custom("the sum has no terms")),
            false => Ok(Terms(terms)),
        }
    }
}
