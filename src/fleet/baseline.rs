//! Whether a policy is no worse than the one that it would replace.

use safecount_core::number::Interval;
use serde::Serialize;

use super::Rate;
use crate::count::{Bounds, EXACT_WIDTH, Evidence, LimitOutcome, Verdict};

/// How a rate stands to the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Comparison {
    /// Met if it is no worse.
    pub outcome: LimitOutcome,
    /// What decided the outcome; `None` while it is undecided.
    pub decided_by: Option<Evidence>,
}

impl Comparison {
    /// No worse, for certain.
    pub const MET: Self = Self::new(LimitOutcome::Met, Evidence::Certified);
    /// The bounds do not tell.
    pub const UNDECIDED: Self = Self {
        outcome: LimitOutcome::Undecided,
        decided_by: None,
    };

    const fn new(outcome: LimitOutcome, evidence: Evidence) -> Self {
        Self {
            outcome,
            decided_by: Some(evidence),
        }
    }
}

/// Whether `rate` is at most the baseline's plus `margin`.
///
/// Exact rates whose bounds overlap count as equal. Without a margin, a safe baseline is a limit of
/// 0, which the verdict decides.
pub fn against_baseline(rate: &Rate, baseline: &Rate, margin: f64) -> Comparison {
    if baseline.verdict == Verdict::Safe && margin == 0.0 {
        return match rate.verdict {
            Verdict::Safe => Comparison::MET,
            Verdict::Unsafe => Comparison::new(LimitOutcome::Exceeded, Evidence::Certified),
            Verdict::Unknown => Comparison::UNDECIDED,
        };
    }
    let judge = |own: Bounds, other: Bounds, evidence| {
        let allowed = Interval::new(other.lower, other.upper) + Interval::new(margin, margin);
        if own.upper <= allowed.low {
            Some(Comparison::new(LimitOutcome::Met, evidence))
        } else {
            (own.lower > allowed.high).then_some(Comparison::new(LimitOutcome::Exceeded, evidence))
        }
    };
    let is_exact = |rate: &Rate| rate.certified.upper - rate.certified.lower <= EXACT_WIDTH;
    judge(rate.certified, baseline.certified, Evidence::Certified)
        .or((is_exact(rate) && is_exact(baseline)).then_some(Comparison::MET))
        .or_else(|| judge(rate.bounds, baseline.bounds, Evidence::Statistical))
        .unwrap_or(Comparison::UNDECIDED)
}
