//! Closed intervals of floats.

/// The numbers from `low` to `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub(crate) const ZERO: Self = Self::new(0.0, 0.0);
    pub(crate) const UNIT: Self = Self::new(0.0, 1.0);
    pub(crate) const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    pub(crate) const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// At least `high - low`.
    pub(crate) fn width(self) -> f64 {
        if self.low == self.high {
            0.0
        } else {
            (self.high - self.low).next_up()
        }
    }

    /// Two bounds on one value, combined. An end that is NaN says nothing.
    pub(crate) fn intersect(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }
}

impl std::ops::Add for Interval {
    type Output = Self;

    /// Rounds outward, but keeps a sum with zero exact.
    fn add(self, other: Self) -> Self {
        let sum = |a: f64, b: f64, step: fn(f64) -> f64| {
            if a == 0.0 || b == 0.0 {
                a + b
            } else {
                step(a + b)
            }
        };
        Self::new(
            sum(self.low, other.low, f64::next_down),
            sum(self.high, other.high, f64::next_up),
        )
    }
}

impl std::ops::Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self::new(-other.high, -other.low)
    }
}
