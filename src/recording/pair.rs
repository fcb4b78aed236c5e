//! One policy and one property: how its time is shared among the scans, and its report.

use std::collections::BTreeMap;

use safecount_core::number::Interval;

use super::sums::Sums;
use super::words::{self, Remarks};
use super::worker::Run;
use crate::count::live::Measured;
use crate::count::{EXACT_WIDTH, described};
use crate::{
    Bounds, LimitOutcome, Method, Problem, Report, ScanCounts, StatisticalBounds, Stop, Verdict,
    Work,
};

/// The first round only samples, so that every scan has an estimate early. The second narrows.
pub const ROUNDS: u32 = 2;

/// The fewest samples for a scan, which the first round takes, and the most.
const SAMPLES: (u64, u64) = (32, 1 << 16);

/// The share of the second round that goes to samples, if it also narrows the bounds.
const SAMPLING: f64 = 0.25;

/// Steps overrun their time, so this share of it is promised to no scan.
const RESERVE: f64 = 0.05;

/// The first round leaves out scans once it is behind by this share of its time.
const LAG: f64 = 0.02;

/// The most seconds for one scan. Some steps take a third of that, and do not hear a cancel.
pub const LONGEST: f64 = 10.0;

/// Times are in seconds of one thread.
#[derive(Default)]
pub struct Pair {
    rounds: Vec<Sums>,
    /// Whether it takes part in the round that is under way, and whether that narrows the bounds.
    pub is_active: bool,
    narrows: bool,
    /// How many more scans of this round the property may apply to.
    expected: u64,
    /// About what one scan's samples take.
    sampling: f64,
    /// With what is promised to the scans that are being counted.
    spent: f64,
    was_cancelled: bool,
    /// Those with the lowest lots, which are spread evenly over the violating scans.
    examples: BTreeMap<u64, safecount_engine::Counterexample>,
    work: Work,
    pub remarks: Remarks,
}

/// What one scan is given.
pub struct Turn {
    pub narrowing: f64,
    pub samples: u64,
    pub wants_counterexample: bool,
}

impl Pair {
    /// Plans a round, unless there is no time or no need for it.
    pub fn begin(&mut self, problem: &Problem, run: &Run) {
        let (left, mut samples) = (run.budget() - self.spent, SAMPLES.0);
        if let Some(first) = self.rounds.first() {
            let report = self.report(problem, run);
            self.expected = first.applied + run.survey.fresh() - first.reached();
            if self.expected == 0 || left <= 0.0 || report.stopped != Some(Stop::TimeLimit) {
                return;
            }
            // Hoeffding's bound, which is never the closer, needs this many for the tolerance.
            let draws = |width: f64| 2.0 * (2.0 / risk(run)).ln() / width.powi(2);
            let enough = run.options.tolerance.map(draws);
            let enough = enough.map_or(f64::MAX, |it| (it / self.expected as f64).ceil());
            // The first round's time, with all its overhead, bought this many samples for each scan.
            let affordable = SAMPLES.0 as f64 * (1.0 - RESERVE) * left / self.spent;
            let samples_serve = enough <= SAMPLING * affordable
                && enough <= SAMPLES.1 as f64
                && first.estimated == self.most_applied(run)
                && report.statistical.is_some_and(|it| {
                    let first_width = (draws(1.0) / (first.estimated * SAMPLES.0) as f64).sqrt();
                    it.upper - it.lower <= first_width
                })
                && is_decided(&report);
            self.narrows = run.options.method != Method::Sample && !samples_serve;
            let affordable = affordable * if self.narrows { SAMPLING } else { 1.0 };
            samples = (affordable.min(enough) as u64).clamp(SAMPLES.0, SAMPLES.1);
            self.sampling = self.spent * samples as f64 / (SAMPLES.0 * self.expected) as f64;
        }
        self.is_active = true;
        self.rounds.push(Sums::new(samples));
    }

    pub fn end(&mut self, run: &Run) {
        self.was_cancelled |= std::mem::take(&mut self.is_active) && run.cancel.is_cancelled();
    }

    /// Whether there is time for the scan at this position. Where there is none for all, the first
    /// round takes some from all over the recording.
    pub fn is_due(&self, position: u64, run: &Run) -> bool {
        let share = match self.rounds.len() {
            1 => (position + 1) as f64 / run.survey.scans as f64 + LAG,
            _ => 1.0,
        };
        self.is_active && self.spent < share.min(1.0) * run.budget()
    }

    /// The turn of a scan to which the property may apply. [`Pair::charge`] settles its time.
    pub fn turn(&mut self, lot: u64, run: &Run) -> Turn {
        let left = ((1.0 - RESERVE) * run.budget() - self.spent).max(0.0);
        // The last few scans run side by side, so each has at most one thread's share.
        let share = left / self.expected.max(run.threads as u64) as f64;
        let narrowing = match self.narrows {
            true => (share - self.sampling).clamp(0.0, LONGEST),
            false => 0.0,
        };
        self.expected = self.expected.saturating_sub(1);
        self.spent += narrowing;
        let has_room = self.examples.len() < run.options.counterexamples;
        let is_better = self.examples.keys().next_back().is_some_and(|it| lot < *it);
        Turn {
            narrowing,
            samples: self.sums().samples,
            wants_counterexample: (has_room || is_better) && !self.examples.contains_key(&lot),
        }
    }

    pub fn charge(&mut self, seconds: f64) {
        self.spent += seconds;
    }

    pub fn sums(&mut self) -> &mut Sums {
        let last = self.rounds.len() - 1;
        &mut self.rounds[last]
    }

    pub fn add(&mut self, scan: Measured, lot: u64, run: &Run) {
        self.sums().add(&scan);
        self.work.boxes += scan.work.boxes;
        self.work.samples += scan.work.samples;
        self.work.nodes += scan.work.nodes;
        self.examples
            .extend(scan.counterexample.map(|it| (lot, it)));
        if self.examples.len() > run.options.counterexamples {
            self.examples.pop_last();
        }
    }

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
        let is_sampled = run.options.method == Method::Sample
            && self.rounds.last().is_some_and(|it| it.samples == SAMPLES.1);
        if self.was_cancelled {
            Stop::Cancelled
        } else if self.rounds.iter().any(is_settled) {
            Stop::Finished
        } else if is_close && is_decided(report) {
            Stop::Tolerance
        } else if is_sampled && is_all_reached {
            Stop::Finished
        } else {
            Stop::TimeLimit
        }
    }
}

/// What each round's statistical bounds may spend.
fn risk(run: &Run) -> f64 {
    (1.0 - run.options.confidence) / f64::from(ROUNDS)
}

/// Whether any limit is decided, and the verdict too, unless samples alone are asked for.
fn is_decided(report: &Report) -> bool {
    (report.verdict != Verdict::Unknown || report.method == Method::Sample)
        && (report.limit).is_none_or(|it| it.outcome != LimitOutcome::Undecided)
}

fn bounds(Interval { low, high }: Interval) -> Bounds {
    Bounds {
        lower: low,
        upper: high,
    }
}
