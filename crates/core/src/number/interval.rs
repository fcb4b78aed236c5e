//! Closed intervals of floats.

/// The numbers from `low` to `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ZERO: Self = Self::new(0.0, 0.0);
    pub const UNIT: Self = Self::new(0.0, 1.0);
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    #[inline]
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    #[inline]
    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// With at least `by` more room at each end.
    #[inline]
    pub fn widened(self, by: f64) -> Self {
        self + Self::new(-by, by)
    }

    /// The largest magnitude of its numbers.
    #[inline]
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// The least interval that holds both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// At least `high - low`.
    #[inline]
    pub fn width(self) -> f64 {
        if self.low == self.high {
            0.0
        } else {
            (self.high - self.low).next_up()
        }
    }

    /// Two bounds on one value, combined. An end that is NaN says nothing.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }
}

impl std::ops::Add for Interval {
    type Output = Self;

    /// Rounds outward, but keeps a sum with zero exact.
    #[inline]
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

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + Self::new(-other.high, -other.low)
    }
}
