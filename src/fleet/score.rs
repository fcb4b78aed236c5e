//! One figure for a policy, from its rates on all the properties.

use safecount_core::number::Rational;
use safecount_core::number::rational::{ceil, floor, from_float, nearest};
use serde::{Deserialize, Serialize};

use crate::count::{Bounds, Report, Stop, Verdict};

const ANY_RATE: Bounds = Bounds {
    lower: 0.0,
    upper: 1.0,
};

/// How a policy's rates make its score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Their weighted mean.
    #[default]
    Mean,
    /// The highest, whatever its weight.
    Worst,
}

/// What a ranking needs of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// The best guess.
    pub estimate: f64,
    /// The statistical bounds if there are any, or else the certified ones.
    pub bounds: Bounds,
    /// Bounds that always hold.
    pub certified: Bounds,
    /// Whether any input violates the property.
    pub verdict: Verdict,
    /// Whether the count came to its end or its tolerance, rather than being cut short or still running.
    pub finished: bool,
}

/// One property's part in a policy's score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The property's weight: finite, and not negative.
    pub weight: f64,
    /// `None` if the count failed or has not begun.
    pub rate: Option<Rate>,
}

/// A policy's weighted mean or worst rate. Bounds are rounded outward.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The best guess.
    pub estimate: f64,
    /// From the closest bounds of each rate, so they hold with the table's confidence.
    #[serde(flatten)]
    pub bounds: Bounds,
    /// From the certified bounds alone.
    pub certified: Bounds,
}

impl From<&Report> for Rate {
    fn from(report: &Report) -> Self {
        Self {
            estimate: report.estimate,
            bounds: report.closest(),
            certified: report.certified,
            verdict: report.verdict,
            finished: matches!(report.stopped, Some(Stop::Finished | Stop::Tolerance)),
        }
    }
}

impl Rate {
    /// The distance between the closest bounds.
    pub fn width(&self) -> f64 {
        self.bounds.upper - self.bounds.lower
    }
}

impl Term {
    /// `report` is `None` if the count failed or has not begun.
    pub fn new(weight: f64, report: Option<&Report>) -> Self {
        Self {
            weight,
            rate: report.map(Rate::from),
        }
    }
}

impl Score {
    /// Without a rate for every term, the upper bounds are 1, however little the term weighs.
    pub fn new(terms: &[Term], order: Order) -> Self {
        let combine = |pick: fn(&Rate) -> f64, missing: f64| {
            let values = terms
                .iter()
                .map(|term| term.rate.as_ref().map_or(missing, pick));
            match order {
                Order::Mean => weighted_mean(terms, values),
                Order::Worst => from_float(values.fold(0.0, f64::max)),
            }
        };
        let mut score = Self {
            estimate: nearest(&combine(|rate| rate.estimate, 1.0)),
            bounds: Bounds {
                lower: floor(&combine(|rate| rate.bounds.lower, 0.0)),
                upper: ceil(&combine(|rate| rate.bounds.upper, 1.0)),
            },
            certified: Bounds {
                lower: floor(&combine(|rate| rate.certified.lower, 0.0)),
                upper: ceil(&combine(|rate| rate.certified.upper, 1.0)),
            },
        };
        if !is_complete(terms) {
            score.estimate = ANY_RATE.upper;
            score.bounds.upper = ANY_RATE.upper;
            score.certified.upper = ANY_RATE.upper;
        }
        score
    }
}

pub(super) fn is_complete(terms: &[Term]) -> bool {
    !terms.is_empty() && terms.iter().all(|term| term.rate.is_some())
}

/// Weights that are all 0 count as equal.
fn weighted_mean(terms: &[Term], values: impl Iterator<Item = f64>) -> Rational {
    let is_weighted = terms.iter().any(|term| term.weight > 0.0);
    let (mut sum, mut total) = (Rational::ZERO, Rational::ZERO);
    for (term, value) in terms.iter().zip(values) {
        let weight = if is_weighted { term.weight } else { 1.0 };
        let weight = from_float(if weight > 0.0 {
            weight.min(f64::MAX)
        } else {
            0.0
        });
        sum += &weight * from_float(value);
        total += weight;
    }
    if total.is_zero() { sum } else { sum / total }
}

/// The confidence that each of `pairs` counts needs for all their bounds to hold together with `confidence`.
///
/// The risk is shared among the next power of two, so that stored results outlast a few more policies.
pub fn pair_confidence(confidence: f64, pairs: usize) -> f64 {
    let shares = pairs.checked_next_power_of_two().unwrap_or(usize::MAX);
    let risk = (Rational::ONE - from_float(confidence)) / Rational::from(shares);
    ceil(&(Rational::ONE - risk))
}
