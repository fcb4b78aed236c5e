//! From a quantity to the float32 values that the network may be given for it.

use safecount_core::number::rational::{ceil, floor, nearest};
use safecount_core::number::{Interval, ROUNDOFF, Rational, TINY};
use safecount_spec::policy::{Encoding, Scale};

/// Encodes readings in floats, which a scan of a thousand beams needs to be quick.
pub(super) struct Encoder {
    range: Interval,
    /// What the two ends of the range encode to.
    ends: [Interval; 2],
    is_reciprocal: bool,
    slope: f64,
    offset: f64,
}

impl Encoder {
    pub(super) fn new(scale: &Scale) -> Self {
        let is_reciprocal = scale.encoding == Encoding::Reciprocal;
        let ends = [&scale.range.low, &scale.range.high];
        let [low, high] = ends.map(|end| match is_reciprocal {
            true => Rational::ONE / end,
            false => end.clone(),
        });
        let slope = (&scale.encoded.1 - &scale.encoded.0) / (high - &low);
        Self {
            range: Interval::new(floor(ends[0]), ceil(ends[1])),
            ends: ends.map(|end| unclipped(scale, end, end)),
            is_reciprocal,
            offset: nearest(&(&scale.encoded.0 - low * &slope)),
            slope: nearest(&slope),
        }
    }

    pub(super) fn whole(&self) -> Interval {
        self.ends[0].hull(self.ends[1])
    }

    /// What the network may see of these values, once they are clipped to the range.
    pub(super) fn encode(&self, values: Interval) -> Interval {
        self.at(values.low).hull(self.at(values.high))
    }

    fn at(&self, value: f64) -> Interval {
        if value <= self.range.low {
            return self.ends[0];
        } else if value >= self.range.high {
            return self.ends[1];
        }
        let term = self.slope
            * if self.is_reciprocal {
                value.recip()
            } else {
                value
            };
        // Twice the five roundings, and the one by which the value may be outside the range.
        let error = 16.0 * ROUNDOFF * (term.abs() + self.offset.abs()) + TINY;
        outward(Interval::point(self.offset + term).widened(error)).intersect(self.whole())
    }
}

/// What the network may see of the values from `low` to `high`, once they are clipped to the range.
pub(super) fn clipped(scale: &Scale, low: &Rational, high: &Rational) -> Interval {
    let [low, high] = [low, high].map(|end| end.clamp(&scale.range.low, &scale.range.high));
    unclipped(scale, low, high)
}

/// The values from `low` to `high`, encoded and rounded outward to float32.
pub(super) fn unclipped(scale: &Scale, low: &Rational, high: &Rational) -> Interval {
    let [a, b] = [low, high].map(|end| scale.encode(end));
    outward(Interval::new(floor((&a).min(&b)), ceil((&a).max(&b))))
}

/// The least interval between finite float32s that holds another.
pub(super) fn outward(Interval { low, high }: Interval) -> Interval {
    let (below, above) = (low as f32, high as f32);
    let below = if f64::from(below) > low {
        below.next_down()
    } else {
        below
    };
    let above = if f64::from(above) < high {
        above.next_up()
    } else {
        above
    };
    Interval::new(below.max(f32::MIN).into(), above.min(f32::MAX).into())
}
