//! Ranges of angles, which may run through the seam where the angles start again.

use std::fmt;

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::source::decimal::show;
use safecount_core::source::yaml::{Pair, Span, Sweep};

use crate::policy::{Quantity, Source};

/// One range, or the two parts of one that wraps: up to the seam, and on from it.
#[derive(Clone, Debug)]
pub(super) struct Extent(pub Vec<Span>);

impl Extent {
    /// A shape's `bearing_deg`.
    pub(super) fn of_bearings(Pair(first, last): Pair) -> Result<Self> {
        let within = |low: i16, high: i16| {
            let range = span(low.into(), high.into());
            (range.clamp(&first) == first && range.clamp(&last) == last).then_some(range)
        };
        if within(-360, 360).is_none() || &last - &first > Rational::from(360) {
            let cause = "bearings lie from -360 to 360, and span at most a full turn";
            return Err(Error::invalid(cause));
        } else if first <= last {
            return Ok(Self(vec![span(first, last)]));
        }
        let Some(turn) = within(-180, 180).or_else(|| within(0, 360)) else {
            let cause = "a range that wraps lies from -180 to 180, or from 0 to 360";
            return Err(Error::invalid(cause));
        };
        let mut parts = Self::through_seam(first, last, &turn)?;
        // A part that is one angle points the same way as an end of the other.
        parts.0.retain(|part| part.low < part.high);
        Ok(parts)
    }

    /// What `written` means for an input that is a full turn, unless it is a plain range.
    pub(super) fn of_heading(written: &Sweep, input: &Quantity) -> Result<Option<Self>> {
        let (range, turn) = (&input.scale.range, Rational::from(360));
        let is_bearing = input.source == Some(Source::GoalBearing);
        let is_turn = &range.high - &range.low == turn && (is_bearing || input.source.is_none());
        let fits = written.span.fits(range);
        // Only `from` makes sure that 190 is -170.
        let is_periodic = is_bearing && !input.is_clipped;
        match written.ends() {
            Some([first, last]) if is_turn && fits && written.is_reversed => {
                Self::through_seam(first, last, range).map(Some)
            }
            Some([first, last])
                if is_turn && !fits && is_periodic && (&last - &first).sqr() <= turn.sqr() =>
            {
                let width = &last - &first + Rational::from(360 * u16::from(written.is_reversed));
                let start =
                    &first - Rational::from(((&first - &range.low) / &turn).floor()) * &turn;
                let end = &start + width;
                Ok(Some(match end <= range.high {
                    true => Self(vec![span(start, end)]),
                    false => Self::through_seam(start, end - turn, range)?,
                }))
            }
            _ if written.is_reversed => Err(Error::invalid(format!(
                "the bounds {written} are reversed; write the lower first. Only an angle wraps, \
                 within a range of 360 degrees, and that of `{}` is {range}",
                input.name
            ))),
            _ => Ok(None),
        }
    }

    fn through_seam(first: Rational, last: Rational, turn: &Span) -> Result<Self> {
        if first == turn.high && last == turn.low {
            let cause = format!("this is one direction; the whole circle is {turn}");
            return Err(Error::invalid(cause));
        }
        let parts = vec![span(first, turn.high.clone()), span(turn.low.clone(), last)];
        Ok(Self(parts))
    }

    /// Where it starts, and where it ends.
    pub(super) fn ends(&self) -> [&Rational; 2] {
        [&self.0[0].low, &self.0[self.0.len() - 1].high]
    }
}

fn span(low: Rational, high: Rational) -> Span {
    Span { low, high }
}

/// `0.2`, `0.2 to 0.5`, or `150 through 180 to -150`.
impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, last] = self.ends().map(show);
        match &self.0[..] {
            [to_seam, _] => write!(f, "{first} through {} to {last}", show(&to_seam.high)),
            _ if first == last => f.write_str(&first),
            _ => write!(f, "{first} to {last}"),
        }
    }
}
