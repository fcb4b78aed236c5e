//! Ranges that may be open-ended, as in `[1, .inf]`.

use std::fmt;

use serde::de::value::{F64Deserializer, I64Deserializer, U64Deserializer};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use super::decimal;
use super::yaml::{Number, Parsed, Span};
use crate::number::{Rational, rational};

/// `[low, high]` with `low <= high`, or one number for both.
#[derive(Clone, Debug)]
pub struct OpenSpan([End; 2]);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Lowest,
    At(Rational),
    Highest,
}

impl OpenSpan {
    /// Whether the ends that are numbers lie within `range`.
    pub fn fits(&self, range: &Span) -> bool {
        self.0.iter().all(|end| match end {
            End::At(value) => range.clamp(value) == *value,
            End::Lowest | End::Highest => true,
        })
    }

    /// With each end moved to the nearest value of `range`.
    pub fn clipped_to(&self, range: &Span) -> Span {
        let [low, high] = self.0.each_ref().map(|end| match end {
            End::Lowest => range.low.clone(),
            End::At(value) => range.clamp(value),
            End::Highest => range.high.clone(),
        });
        Span { low, high }
    }

    pub fn floats(&self) -> [f64; 2] {
        self.0.each_ref().map(|end| match end {
            End::Lowest => f64::NEG_INFINITY,
            End::At(value) => rational::nearest(value),
            End::Highest => f64::INFINITY,
        })
    }
}

impl fmt::Display for OpenSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.floats().map(decimal::show_float);
        match self.0[0] == self.0[1] {
            true => f.write_str(&low),
            false => write!(f, "[{low}, {high}]"),
        }
    }
}

impl<'de> Deserialize<'de> for OpenSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_any(Ends { is_inner: false })
    }
}

impl<'de> Deserialize<'de> for End {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        let OpenSpan([end, _]) = deserializer.deserialize_any(Ends { is_inner: true })?;
        Ok(end)
    }
}

struct Ends {
    is_inner: bool,
}

fn only<'de, D: Deserializer<'de>>(number: D) -> Parsed<OpenSpan, D::Error> {
    let Number(value) = Number::deserialize(number)?;
    Ok(OpenSpan([End::At(value.clone()), End::At(value)]))
}

impl<'de> Visitor<'de> for Ends {
    type Value = OpenSpan;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.is_inner {
            true => "a number or .inf",
            false => "[low, high] or one number",
        })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Parsed<OpenSpan, E> {
        only(I64Deserializer::new(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Parsed<OpenSpan, E> {
        only(U64Deserializer::new(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Parsed<OpenSpan, E> {
        match value {
            f64::INFINITY => Ok(OpenSpan([End::Highest, End::Highest])),
            f64::NEG_INFINITY => Ok(OpenSpan([End::Lowest, End::Lowest])),
            _ => only(F64Deserializer::new(value)),
        }
    }

    fn visit_unit<E: de::Error>(self) -> Parsed<OpenSpan, E> {
        let expected: &dyn de::Expected = &self;
        Err(E::custom(format!("no value, expected {expected}")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Parsed<OpenSpan, A::Error> {
        if self.is_inner {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let mut ends = Vec::new();
        while let Some(end) = list.next_element()? {
            ends.push(end);
        }
        let ends = <[End; 2]>::try_from(ends);
        let span = OpenSpan(ends.map_err(|ends| de::Error::invalid_length(ends.len(), &self))?);
        if span.0[0] > span.0[1] {
            let cause = format!("the bounds {span} are reversed; write the lower first");
            return Err(de::Error::custom(cause));
        }
        Ok(span)
    }
}
