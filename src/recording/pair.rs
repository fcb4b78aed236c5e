//! One policy and one property: how its time is shared among the scans.

use std::collections::BTreeMap;

use super::findings::{is_decided, is_limit_decided, risk};
use super::sums::Sums;
use super::words::Remarks;
use super::worker::Run;
use crate::count::EXACT_WIDTH;
use crate::count::live::Measured;
use crate::{Method, Problem, Stop, Work};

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
    pub rounds: Vec<Sums>,
    /// Whether it takes part in the round that is under way, and whether that narrows the bounds.
    pub is_active: bool,
    narrows: bool,
    /// That of the options, unless a limit is undecided.
    tolerance: Option<f64>,
    /// Whether more time would have bought more.
    pub is_short_of_time: bool,
    /// How many more scans of this round the property may apply to.
    expected: u64,
    /// About what one scan's samples take.
    sampling: f64,
    /// With what is promised to the scans that are being counted.
    pub spent: f64,
    pub was_cancelled: bool,
    /// Those with the lowest lots, which are spread evenly over the violating scans.
    pub examples: BTreeMap<u64, safecount_engine::Counterexample>,
    pub work: Work,
    pub remarks: Remarks,
}

/// What one scan is given.
pub struct Turn {
    pub narrowing: f64,
    pub tolerance: f64,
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
            self.tolerance = run.options.tolerance.filter(|_| is_limit_decided(&report));
            // Hoeffding's bound, which is never the closer, needs this many for the tolerance.
            let draws = |width: f64| 2.0 * (2.0 / risk(run)).ln() / width.powi(2);
            let enough = self.tolerance.map(draws);
            let enough = enough.map_or(f64::MAX, |it| (it / self.expected as f64).ceil());
            // The first round's time, with all its overhead, bought this many samples for each scan.
            let affordable = SAMPLES.0 as f64 * (1.0 - RESERVE) * left / self.spent;
            // Samples serve if the first round's did as well as that bound.
            let first_width = (draws(1.0) / (self.expected * SAMPLES.0) as f64).sqrt();
            let samples_serve = enough <= (SAMPLING * affordable).min(SAMPLES.1 as f64)
                && (report.statistical).is_some_and(|it| it.upper - it.lower <= first_width)
                && is_decided(&report);
            self.narrows = run.options.method != Method::Sample && !samples_serve;
            let affordable = affordable * if self.narrows { SAMPLING } else { 1.0 };
            samples = (affordable.min(enough) as u64).clamp(SAMPLES.0, SAMPLES.1);
            self.is_short_of_time = !self.narrows && affordable < enough.min(SAMPLES.1 as f64);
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
            tolerance: self.scan_tolerance(),
            samples: self.sums().samples,
            wants_counterexample: (has_room || is_better) && !self.examples.contains_key(&lot),
        }
    }

    fn scan_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(EXACT_WIDTH) / 2.0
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
        self.is_short_of_time |= self.narrows && scan.rate.width() > self.scan_tolerance();
        self.work.boxes += scan.work.boxes;
        self.work.samples += scan.work.samples;
        self.work.nodes += scan.work.nodes;
        self.examples
            .extend(scan.counterexample.map(|it| (lot, it)));
        if self.examples.len() > run.options.counterexamples {
            self.examples.pop_last();
        }
    }
}
