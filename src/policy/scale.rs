//! The linear map between a quantity's own units and the network's.

use crate::error::{Error, Result};
use crate::number::{Rational, rational};
use crate::source::decimal;
use crate::source::yaml::{Pair, Span};

#[derive(Debug)]
pub(crate) struct Scale {
    /// More than one value.
    pub range: Span,
    /// What the network sees at the low and the high end of the range. They differ.
    pub encoded: Pair,
}

impl Scale {
    pub(super) fn new(range: Span, encoded: Option<Pair>) -> Result<Self> {
        if range.low == range.high {
            let cause = format!("the range must have two different ends, but is just {range}");
            return Err(Error::invalid(cause));
        }
        let encoded = encoded.unwrap_or_else(|| Pair(range.low.clone(), range.high.clone()));
        if encoded.0 == encoded.1 {
            return Err(Error::invalid("`encoded` must have two different ends"));
        }
        let ends = [&range.low, &range.high, &encoded.0, &encoded.1];
        if let Some(end) = ends.into_iter().find(|end| !decimal::fits_float32(end)) {
            let cause = format!("{} is beyond the range of float32", decimal::show(end));
            return Err(Error::invalid(cause));
        }
        Ok(Self { range, encoded })
    }

    /// Whether the network's value falls as the quantity rises.
    pub(crate) fn is_inverted(&self) -> bool {
        self.encoded.0 > self.encoded.1
    }

    pub(crate) fn encode(&self, value: &Rational) -> Rational {
        &self.encoded.0 + (value - &self.range.low) * self.slope()
    }

    pub(crate) fn decode(&self, encoded: &Rational) -> Rational {
        &self.range.low + (encoded - &self.encoded.0) / self.slope()
    }

    pub(crate) fn decode_float(&self, encoded: f32) -> f64 {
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
        (&self.encoded.1 - &self.encoded.0) / (&self.range.high - &self.range.low)
    }
}
