//! The boxes that a region is made of.

use super::Condition;
use crate::number::{Interval, Rational, rational};

/// A closed box of the region.
#[derive(Clone, Debug)]
pub struct Piece {
    /// One for each input of the network, and then for each parameter of a scene.
    pub sides: Vec<Side>,
    /// This box's share of all the boxes' volume; 0 if it has fewer free inputs than another.
    pub weight: Rational,
    /// The part of the box that belongs to the region; it speaks of inputs only.
    /// [`Condition::TRUE`] unless the property has slanted constraints such as `X_0 + X_1 <= 1`.
    pub within: Condition,
    /// Where the property is violated. It implies `within`.
    pub forbidden: Condition,
}

/// The values of one input, with `low <= high`, both within the range of float32.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    pub low: Rational,
    pub high: Rational,
    /// An open end is counted as closed, which changes no rate, but holds no counterexample.
    pub low_open: bool,
    pub high_open: bool,
}

impl Piece {
    pub fn free_inputs(&self) -> usize {
        self.sides.iter().filter(|side| side.is_free()).count()
    }
}

impl Side {
    pub fn closed(low: Rational, high: Rational) -> Self {
        Self {
            low,
            high,
            low_open: false,
            high_open: false,
        }
    }

    /// The floats around it.
    pub fn floats(&self) -> Interval {
        Interval::new(rational::floor(&self.low), rational::ceil(&self.high))
    }

    /// The least closed side that holds both.
    pub fn hull(&self, other: &Self) -> Self {
        let (low, high) = ((&self.low).min(&other.low), (&self.high).max(&other.high));
        Self::closed(low.clone(), high.clone())
    }

    /// What two closed sides share, if anything.
    pub fn meet(&self, other: &Self) -> Option<Self> {
        let (low, high) = ((&self.low).max(&other.low), (&self.high).min(&other.high));
        (low <= high).then(|| Self::closed(low.clone(), high.clone()))
    }

    pub fn is_free(&self) -> bool {
        self.low < self.high
    }
}
