//! The lists and sums that descriptions and properties share.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::decimal;
use super::yaml::{Name, Number, Parsed, first_repeat};
use crate::number::Rational;

/// One number, or a list of at least one.
#[derive(Debug)]
pub struct NumberList(pub Vec<Rational>);

/// One or more different ages of a scan, with 0 for the newest.
#[derive(Debug)]
pub struct Frames(pub Vec<usize>);

/// `{name: factor, ...}`, with at least one name and none twice.
#[derive(Clone, Debug)]
pub struct Terms(pub Vec<(String, Rational)>);

impl<'de> Deserialize<'de> for NumberList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor).map(Self)
    }
}

impl<'de> Deserialize<'de> for Frames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        let whole = |age: &Rational| {
            let frames = usize::try_from(age.numerator()).ok();
            frames.filter(|_| age.is_int()).ok_or_else(|| {
                de::Error::custom(format!(
                    "`frames_ago` counts 0 for the newest scan, 1 for the one before, and so on, \
                     not {}",
                    decimal::show(age)
                ))
            })
        };
        let NumberList(ages) = NumberList::deserialize(deserializer)?;
        let frames: Vec<_> = ages.iter().map(whole).collect::<Parsed<_, D::Error>>()?;
        let mut sorted = frames.clone();
        sorted.sort_unstable();
        if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(de::Error::custom("`frames_ago` lists a frame twice"));
        }
        Ok(Self(frames))
    }
}

struct ListVisitor;

impl<'de> Visitor<'de> for ListVisitor {
    type Value = Vec<Rational>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a list of numbers")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Parsed<Self::Value, E> {
        Ok(vec![value.into()])
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Parsed<Self::Value, E> {
        Ok(vec![value.into()])
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Parsed<Self::Value, E> {
        Ok(vec![decimal::shortest(value).map_err(E::custom)?])
    }

    fn visit_unit<E: de::Error>(self) -> Parsed<Self::Value, E> {
        Err(E::custom(
            "no value, expected a number or a list of numbers",
        ))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Parsed<Self::Value, A::Error> {
        let mut numbers = Vec::new();
        while let Some(Number(number)) = list.next_element()? {
            numbers.push(number);
        }
        match numbers.is_empty() {
            true => self.visit_unit(),
            false => Ok(numbers),
        }
    }
}

impl<'de> Deserialize<'de> for Terms {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_map(TermsVisitor)
    }
}

struct TermsVisitor;

impl<'de> Visitor<'de> for TermsVisitor {
    type Value = Terms;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("actions and their factors, such as {left: 0.5, right: 0.5}")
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
