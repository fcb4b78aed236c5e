//! The monotone map between a quantity's own units and the network's.

use safecount_core::error::{Error, Result};
use safecount_core::number::{Rational, rational};
use safecount_core::source::decimal;
use safecount_core::source::yaml::{Pair, Span};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Scale {
    /// More than one value.
    pub range: Span,
    /// What the network sees at the low and the high end of the range. They differ.
    pub encoded: Pair,
    pub encoding: Encoding,
}

/// What the network's value is linear in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    Linear,
    Reciprocal,
}

impl Encoding {
    /// Its own inverse. A reciprocal stops at 2^127 rather than pass its pole, which keeps it monotone.
    fn apply(self, value: &Rational) -> Rational {
        match self {
            Self::Linear => value.clone(),
            Self::Reciprocal => Rational::ONE / value.clone().max(Rational::ONE / largest()),
        }
    }
}

fn largest() -> Rational {
    Rational::from(1_u128 << 127)
}

impl Scale {
    pub(super) fn new(range: Span, encoded: Option<Pair>, encoding: Encoding) -> Result<Self> {
        if range.low == range.high {
            let cause = format!("the range must have two different ends, but is just {range}");
            return Err(Error::invalid(cause));
        }
        if encoding == Encoding::Reciprocal
            && (range.low < Rational::ONE / largest() || range.high > largest())
        {
            return Err(Error::invalid(format!(
                "a reciprocal encoding needs a finite range above 0, not {range}; \
                 start it where the policy clips"
            )));
        }
        let plain = || Pair(encoding.apply(&range.low), encoding.apply(&range.high));
        let encoded = encoded.unwrap_or_else(plain);
        if encoded.0 == encoded.1 {
            return Err(Error::invalid("`encoded` must have two different ends"));
        }
        let ends = [&range.low, &range.high, &encoded.0, &encoded.1];
        if let Some(end) = ends.into_iter().find(|end| !decimal::fits_float32(end)) {
            let cause = format!("{} is beyond the range of float32", decimal::show(end));
            return Err(Error::invalid(cause));
        }
        Ok(Self {
            range,
            encoded,
            encoding,
        })
    }

    /// Whether the network's value falls as the quantity rises.
    pub fn is_inverted(&self) -> bool {
        self.encoded.0 > self.encoded.1
    }

    pub fn encode(&self, value: &Rational) -> Rational {
        let [value, low] = [value, &self.range.low].map(|it| self.encoding.apply(it));
        &self.encoded.0 + (value - low) * self.slope()
    }

    pub fn decode(&self, encoded: &Rational) -> Rational {
        let low = self.encoding.apply(&self.range.low);
        self.encoding
            .apply(&(low + (encoded - &self.encoded.0) / self.slope()))
    }

    pub fn decode_float(&self, encoded: f32) -> f64 {
        let encoded = f64::from(encoded);
        if !encoded.is_finite() {
            return if self.is_inverted() {
                -encoded
            } else {
                encoded
            };
        }
        rational::nearest(&self.decode(&rational::from_float(encoded)))
    }

    fn slope(&self) -> Rational {
        let [low, high] = [&self.range.low, &self.range.high].map(|it| self.encoding.apply(it));
        (&self.encoded.1 - &self.encoded.0) / (high - low)
    }
}

impl safecount_core::query::Encoding for Scale {
    fn encode(&self, value: &Rational) -> Rational {
        self.encode(value)
    }

    fn decode(&self, encoded: &Rational) -> Rational {
        self.decode(encoded)
    }
}
