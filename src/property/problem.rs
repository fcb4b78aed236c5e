//! A property resolved for one policy: the question that every method answers.

use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;

use super::reading::Reading;
use super::summary::Summary;
use super::{Condition, Situation};
use crate::number::{Interval, Rational, rational};
use crate::policy::Policy;

/// A policy, a region of its inputs, and what it must not do there.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) name: String,
    pub(crate) policy: Policy,
    /// At least one. Their parts `within` cover the region, and share no volume.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) max_rate: Option<f64>,
    pub(crate) weight: f64,
    pub(crate) notices: Vec<String>,
    pub(crate) reading: Option<Arc<Reading>>,
}

/// A closed box of the region.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// One for each input of the network.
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
pub(crate) struct Side {
    pub low: Rational,
    pub high: Rational,
    /// An open end is counted as closed, which changes no rate, but holds no counterexample.
    pub low_open: bool,
    pub high_open: bool,
}

impl Piece {
    pub(crate) fn free_inputs(&self) -> usize {
        self.sides.iter().filter(|side| side.is_free()).count()
    }
}

impl Side {
    pub(crate) fn closed(low: Rational, high: Rational) -> Self {
        Self {
            low,
            high,
            low_open: false,
            high_open: false,
        }
    }

    /// The floats around it.
    pub(crate) fn floats(&self) -> Interval {
        Interval::new(rational::floor(&self.low), rational::ceil(&self.high))
    }

    /// The least closed side that holds both.
    pub(super) fn hull(&self, other: &Self) -> Self {
        let (low, high) = ((&self.low).min(&other.low), (&self.high).max(&other.high));
        Self::closed(low.clone(), high.clone())
    }

    /// What two closed sides share, if anything.
    pub(super) fn meet(&self, other: &Self) -> Option<Self> {
        let (low, high) = ((&self.low).max(&other.low), (&self.high).min(&other.high));
        (low <= high).then(|| Self::closed(low.clone(), high.clone()))
    }

    pub(crate) fn is_free(&self) -> bool {
        self.low < self.high
    }
}

impl Problem {
    pub(crate) fn new(name: &str, policy: Policy, pieces: Vec<Piece>) -> Self {
        Self {
            name: name.into(),
            policy,
            pieces,
            max_rate: None,
            weight: 1.0,
            notices: Vec::new(),
            reading: None,
        }
    }

    /// The property's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The property's limit on the rate, if it states one.
    pub fn max_rate(&self) -> Option<f64> {
        self.max_rate
    }

    /// Where the property had to be adapted to the policy, such as a range clipped to the sensor's.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A SHA-256 of the region and of what is forbidden, in the network's units, in hexadecimal.
    ///
    /// It leaves out the network, the name, `max_rate`, `weight` and how the file is written.
    pub(crate) fn fingerprint(&self) -> String {
        super::fingerprint::of(&self.pieces)
    }

    /// The bounds on each input and what is forbidden there, as lines of text or as data.
    pub(crate) fn summary(&self) -> impl Display + Serialize + use<> {
        Summary::new(self)
    }

    /// The most inputs that are free in any piece.
    pub(crate) fn free_inputs(&self) -> usize {
        self.pieces
            .iter()
            .map(Piece::free_inputs)
            .max()
            .unwrap_or(0)
    }

    /// For each input, the floats around all its values in the region.
    pub(crate) fn input_ranges(&self) -> Vec<Interval> {
        let range = |input: usize| {
            let sides = self.pieces.iter().map(|piece| piece.sides[input].floats());
            sides.reduce(Interval::hull).unwrap_or_default()
        };
        (0..self.policy.network().inputs()).map(range).collect()
    }

    /// The weighted share of the pieces' boxes that is within the region, where a formula gives it.
    pub(crate) fn region_share(&self) -> Option<Rational> {
        super::volume::region_share(&self.pieces)
    }

    /// An input and its output in the units of the policy's description, if it has one.
    pub(crate) fn situation(&self, input: &[f32], output: &[f32]) -> Situation {
        Situation::new(&self.policy, input, output)
    }
}
