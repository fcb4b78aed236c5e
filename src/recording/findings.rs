//! The report that follows from a pair's rounds.

use safecount_core::number::Interval;

use super::pair::{Pair, ROUNDS};
use super::sums::Sums;
use super::words;
use super::worker::Run;
use crate::count::{EXACT_WIDTH, described};
use crate::{
    Bounds, LimitOutcome, Method, Problem, Report, ScanCounts, StatisticalBounds, Stop, Verdict,
};

impl Pair {
    /// The property applies to no more scans than this, of those that the recording is known to have.
    fn most_applied(&self, run: &Run) -> u64 {
        let elsewhere = self.rounds.iter().map(|it| it.elsewhere).max();
        run.survey.total() - elsewhere.unwrap_or(0)
    }

    fn counts(&self, run: &Run) -> ScanCounts {
        let (mut counts, survey) = (ScanCounts::default(), run.survey);
        (counts.total, counts.complete) = (survey.total(), survey.is_complete);
        (counts.stale, counts.damaged) = (survey.stale, survey.damaged);
        (counts.blind, counts.unreached) = (survey.malformed, survey.fresh());
        if let Some(fullest) = self.rounds.iter().max_by_key(|it| it.reached()) {
            counts.applied = fullest.applied;
            counts.blind += fullest.blind;
            counts.unreached -= fullest.reached();
        }
        counts
    }

    /// That of the last round which left out next to none of the scans.
    fn estimate(&self) -> Option<f64> {
        let most = self.rounds.iter().map(|it| it.estimated).max()?;
        let mut rounds = self.rounds.iter();
        (rounds.rfind(|it| it.estimated >= most - most / 1000)?).estimate()
    }

    pub fn report(&self, problem: &Problem, run: &Run) -> Report {
        let (counts, scans) = (self.counts(run), self.most_applied(run));
        let each = || self.rounds.iter();
        let is_proved = each().any(|it| it.safe > 0 && it.safe + it.elsewhere == counts.total);
        let read = match is_proved {
            true => Interval::ZERO,
            false => each().fold(Interval::UNIT, |all, it| all.intersect(it.certified(scans))),
        };
        let has_rate = counts.complete && counts.applied > 0;
        let certified = if has_rate { read } else { Interval::UNIT };
        let statistical = each().map(|it| it.statistical(scans, risk(run)));
        let statistical = statistical.fold(certified, Interval::intersect);

        let mut report = Report::unknown(problem.name(), run.options.method);
        if each().any(|it| it.is_violated) {
            report.verdict = Verdict::Unsafe;
        } else if is_proved && has_rate {
            report.verdict = Verdict::Safe;
        }
        report.exact = certified.width() <= EXACT_WIDTH;
        report.certified = bounds(certified);
        // Samples that miss the certified bounds were unlucky, and add nothing.
        if has_rate && statistical.low <= statistical.high && statistical != certified {
            let confidence = run.options.confidence;
            report.statistical = Some(StatisticalBounds::new(bounds(statistical), confidence));
        }
        let (Bounds { lower, upper }, estimate) = (report.closest(), self.estimate());
        report.estimate = estimate.map_or(lower.midpoint(upper), |it| it.max(lower).min(upper));
        let mut examples = Vec::from_iter(self.examples.values());
        examples.sort_by(|a, b| a.time_s.unwrap_or(0.0).total_cmp(&b.time_s.unwrap_or(0.0)));
        report.counterexamples = examples.iter().map(|it| described(problem, it)).collect();
        (report.scans, report.work) = (Some(counts), self.work);
        report.seconds = self.spent / run.threads as f64;
        let limits = problem.max_rate().into_iter().chain(run.options.max_rate);
        report.apply_limit(limits.reduce(f64::min));
        report.stopped = Some(self.stop(&report, run));
        let read = estimate.map(|it| (it.max(read.low).min(read.high), bounds(read)));
        report.note = Some(words::note(
            &report,
            &counts,
            read,
            &self.remarks,
            run.survey,
        ));
        report
    }

    /// The time limit, unless more time would not have helped.
    fn stop(&self, report: &Report, run: &Run) -> Stop {
        let Bounds { lower, upper } = report.closest();
        let is_close = run.options.tolerance.is_some_and(|it| upper - lower <= it);
        let is_all_reached = report.scans.is_some_and(|it| it.unreached == 0);
        let is_settled = |it: &Sums| {
            let is_close = it.certified(it.applied).width() <= EXACT_WIDTH;
            let is_decided = it.is_violated || it.safe == it.applied;
            it.reached() == run.survey.fresh() && (it.applied == 0 || (is_close && is_decided))
        };
        let is_spent = self.rounds.len() == ROUNDS as usize && !self.is_short_of_time;
        if self.was_cancelled {
            Stop::Cancelled
        } else if self.rounds.iter().any(is_settled) {
            Stop::Finished
        } else if is_close && is_decided(report) {
            Stop::Tolerance
        } else if is_spent && is_all_reached {
            Stop::Finished
        } else {
            Stop::TimeLimit
        }
    }
}

/// What each round's statistical bounds may spend.
pub fn risk(run: &Run) -> f64 {
    (1.0 - run.options.confidence) / f64::from(ROUNDS)
}

/// Whether any limit is decided, and the verdict too, unless samples alone are asked for.
pub fn is_decided(report: &Report) -> bool {
    (report.verdict != Verdict::Unknown || report.method == Method::Sample)
        && is_limit_decided(report)
}

pub fn is_limit_decided(report: &Report) -> bool {
    (report.limit).is_none_or(|it| it.outcome != LimitOutcome::Undecided)
}

fn bounds(Interval { low, high }: Interval) -> Bounds {
    Bounds {
        lower: low,
        upper: high,
    }
}
