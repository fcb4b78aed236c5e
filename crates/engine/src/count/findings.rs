//! All that a count has found so far, and the report that follows from it.

use safecount_core::number::Interval;
use safecount_core::query::Query;

use super::shares::{RegionShare, Shares, ratio};
use super::witness::FirstEstimate;
use super::{
    Bounds, Counterexample, Evidence, Limit, LimitOutcome, Method, Options, Report, Search,
    StatisticalBounds, Stop, Verdict,
};
use crate::backend::Devices;

/// Certified bounds this close are called exact.
pub const EXACT_WIDTH: f64 = 1e-9;

pub(super) struct Findings {
    pub shares: Shares,
    pub region: RegionShare,
    pub inference: Option<Inference>,
    pub first_estimate: Option<FirstEstimate>,
    pub counterexamples: Vec<Counterexample>,
    pub method: Method,
    pub search: Option<Search>,
}

/// What random draws say about the violating share of all the boxes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inference {
    pub share: Interval,
    pub estimate: f64,
}

impl Findings {
    pub(super) fn certified(&self) -> Interval {
        ratio(self.shares.total(), self.region.certified)
    }

    /// Cut to the certified bounds. If they miss those, the draws were unlucky, and add nothing.
    pub(super) fn statistical(&self) -> Option<Interval> {
        let certified = self.certified();
        let both = ratio(self.inference?.share, self.region.likely).intersect(certified);
        Some(if both.low <= both.high {
            both
        } else {
            certified
        })
    }

    pub(super) fn verdict(&self) -> Verdict {
        match (
            self.shares.total().low > 0.0 || !self.counterexamples.is_empty(),
            self.shares.is_safe(),
        ) {
            (true, _) => Verdict::Unsafe,
            (false, true) => Verdict::Safe,
            (false, false) => Verdict::Unknown,
        }
    }

    /// The distance between the closest bounds of either kind.
    pub(super) fn width(&self) -> f64 {
        self.statistical()
            .unwrap_or_else(|| self.certified())
            .width()
    }

    pub(super) fn limit(&self, query: &Query, options: &Options) -> Option<Limit> {
        let max_rate = [query.max_rate, options.max_rate]
            .into_iter()
            .flatten()
            .reduce(f64::min)?;
        let (certified, statistical) = (self.certified(), self.statistical());
        Some(Limit::judge(
            max_rate,
            self.verdict(),
            certified,
            statistical,
        ))
    }

    pub(super) fn report(
        &self,
        query: &Query,
        options: &Options,
        devices: &Devices,
        seconds: f64,
    ) -> Report {
        let (certified, statistical) = (self.certified(), self.statistical());
        let exact = certified.width() <= EXACT_WIDTH;
        let Interval { low, high } = statistical.unwrap_or(certified);
        let inferred = self
            .inference
            .map(|inference| inference.estimate / self.region.estimate);
        // A first estimate takes few samples, so close bounds are a better guide.
        let sampled = self
            .first_estimate
            .as_ref()
            .and_then(|first_estimate| first_estimate.estimate)
            .filter(|_| high - low > 0.02);
        let guess = inferred
            .or(sampled)
            .filter(|_| !exact)
            .unwrap_or(low.midpoint(high));
        Report {
            property: query.name.clone(),
            verdict: self.verdict(),
            exact,
            estimate: guess.max(low).min(high),
            certified: Bounds {
                lower: certified.low,
                upper: certified.high,
            },
            statistical: statistical.map(|_| StatisticalBounds {
                lower: low,
                upper: high,
                confidence: options.confidence,
            }),
            counterexamples: self.counterexamples.clone(),
            scans: None,
            arithmetic: options.arithmetic,
            method: self.method,
            search: self.search,
            backend: devices.used(),
            work: devices.work(),
            seconds,
            limit: self.limit(query, options),
            stopped: None,
            note: None,
        }
    }

    /// Why a report is less than a full answer.
    pub(super) fn explain(&self, report: &Report, stop: Stop) -> Option<&'static str> {
        let is_search = self.method == Method::Verify;
        let is_flat = self.region.certified.low == 0.0 && self.region.certified.high <= EXACT_WIDTH;
        Some(match (stop, report.verdict) {
            (_, Verdict::Safe) => return None,
            _ if is_search && !report.counterexamples.is_empty() => return None,
            (Stop::TimeLimit, Verdict::Unknown) if is_search => {
                "the time ran out before a proof or a counterexample was found"
            }
            _ if is_flat => {
                "the constraints on the inputs leave a region without volume, so it has no rate"
            }
            (Stop::TimeLimit, _) => {
                "the time ran out; the bounds hold, and more time would narrow them"
            }
            (Stop::Cancelled, _) => "the count was interrupted; the bounds hold",
            (Stop::Tolerance, _) => "the bounds are within the tolerance",
            (_, Verdict::Unknown) if !report.exact && report.statistical.is_some() => {
                "no violation was found, but only a proof makes a policy safe"
            }
            _ if !report.exact && report.statistical.is_some() => {
                "the statistical bounds carry the answer"
            }
            _ if !report.exact && !is_search => {
                "rounding error, or the method's finest boxes, keep the bounds apart"
            }
            (_, Verdict::Unknown) => {
                "the policy comes within rounding error of a violation, but no float32 input was found that violates"
            }
            _ if report.counterexamples.is_empty() => {
                "no input was found that also violates when rounded and run in float32"
            }
            _ => return None,
        })
    }
}

impl Limit {
    pub(super) fn judge(
        max_rate: f64,
        verdict: Verdict,
        certified: Interval,
        statistical: Option<Interval>,
    ) -> Self {
        let judge = |rate: Interval, evidence| match (rate.high <= max_rate, rate.low > max_rate) {
            (true, _) => Some((LimitOutcome::Met, evidence)),
            (_, true) => Some((LimitOutcome::Exceeded, evidence)),
            _ => None,
        };
        let decision = match verdict {
            Verdict::Safe => Some((LimitOutcome::Met, Evidence::Certified)),
            Verdict::Unsafe if max_rate == 0.0 => {
                Some((LimitOutcome::Exceeded, Evidence::Certified))
            }
            Verdict::Unknown if max_rate == 0.0 => None,
            _ => judge(certified, Evidence::Certified)
                .or_else(|| judge(statistical?, Evidence::Statistical)),
        };
        let outcome = decision.map_or(LimitOutcome::Undecided, |decision| decision.0);
        Self {
            max_rate,
            outcome,
            decided_by: decision.map(|decision| decision.1),
        }
    }
}
