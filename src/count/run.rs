//! One count from start to end: the best bounds so far, and the reports made from them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::budget::Budget;
use super::witness::{self, Candidates, Glance};
use super::{
    Backend, Bounds, Cancel, Counterexample, Evidence, Limit, LimitOutcome, Method, Options,
    Report, Stop, Verdict,
};
use crate::number::Interval;
use crate::property::Problem;

/// Certified bounds this close are called exact.
const EXACT_WIDTH: f64 = 1e-9;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A count that takes longer than this pauses to sample a first estimate.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Run<'a> {
    pub problem: &'a Problem,
    pub options: &'a Options,
    pub budget: Budget<'a>,
    pub candidates: Candidates,
    progress: &'a (dyn Fn(&Report) + Sync),
    state: Mutex<State>,
}

struct State {
    rate: Interval,
    counterexamples: Vec<Counterexample>,
    glance: Option<Glance>,
    last_progress: Duration,
    /// When to look for counterexamples again, if there are none yet.
    next_look: Duration,
}

/// How a method's work ended.
pub(super) struct Ending {
    pub stop: Stop,
    /// It is proved that no point of the region violates.
    pub is_safe: bool,
    pub note: Option<String>,
}

impl Ending {
    pub(super) fn too_large(note: String) -> Self {
        Self {
            stop: Stop::TooLarge,
            is_safe: false,
            note: Some(note),
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(
        problem: &'a Problem,
        options: &'a Options,
        cancel: &'a Cancel,
        progress: &'a (dyn Fn(&Report) + Sync),
    ) -> Self {
        let state = State {
            rate: Interval::UNIT,
            counterexamples: Vec::new(),
            glance: None,
            last_progress: Duration::ZERO,
            next_look: Duration::ZERO,
        };
        let (budget, candidates) = (Budget::new(options, cancel), Candidates::new(options));
        Self {
            problem,
            options,
            budget,
            candidates,
            progress,
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes new certified bounds on the rate, tells the caller, and stops if they are good enough.
    pub(super) fn narrow(&self, rate: Interval) {
        let mut state = self.state();
        state.rate = state.rate.intersect(rate);
        let now = self.budget.elapsed();
        if now < state.last_progress + PROGRESS_INTERVAL || self.budget.is_spent() {
            return;
        }
        state.last_progress = now;
        if state.counterexamples.is_empty() && now >= state.next_look {
            state.counterexamples =
                witness::from_cells(self.problem, self.options, &self.candidates);
            state.next_look = now + 20 * (self.budget.elapsed() - now);
        }
        if now > PATIENCE && rate.high - rate.low > EXACT_WIDTH {
            self.glance(&mut state);
        }
        let report = self.report(&state, false);
        let is_narrow = self
            .options
            .tolerance
            .is_some_and(|width| state.rate.high - state.rate.low <= width);
        let is_limit_open = report
            .limit
            .is_some_and(|limit| limit.outcome == LimitOutcome::Undecided);
        if is_narrow && report.verdict != Verdict::Unknown && !is_limit_open {
            self.budget.stop(Stop::Tolerance);
        }
        (self.progress)(&report);
    }

    pub(super) fn finish(&self, ending: Ending) -> Report {
        let mut state = self.state();
        if !ending.is_safe {
            let found = witness::from_cells(self.problem, self.options, &self.candidates);
            let is_open = found.is_empty() || ending.stop != Stop::Finished;
            if !found.is_empty() {
                state.counterexamples = found;
            }
            if is_open && ending.stop != Stop::Cancelled {
                self.glance(&mut state);
            }
        }
        let report = self.report(&state, ending.is_safe);
        let note = ending
            .note
            .or_else(|| explain(&report, ending.stop).map(String::from));
        Report {
            stopped: Some(ending.stop),
            note,
            ..report
        }
    }

    /// Samples the region, once. Its counterexamples serve until the search has its own.
    fn glance(&self, state: &mut State) {
        let glance = state
            .glance
            .get_or_insert_with(|| witness::glance(self.problem, self.options));
        if state.counterexamples.is_empty() {
            state.counterexamples.clone_from(&glance.counterexamples);
        }
    }

    fn report(&self, state: &State, is_safe: bool) -> Report {
        let Interval { low, high } = state.rate;
        let verdict = match (low > 0.0 || !state.counterexamples.is_empty(), is_safe) {
            (true, _) => Verdict::Unsafe,
            (false, true) => Verdict::Safe,
            (false, false) => Verdict::Unknown,
        };
        let max_rate = [self.problem.max_rate, self.options.max_rate]
            .into_iter()
            .flatten()
            .reduce(f64::min);
        let exact = (high - low).next_up() <= EXACT_WIDTH;
        let sampled = state
            .glance
            .as_ref()
            .and_then(|glance| glance.estimate)
            .filter(|_| !exact);
        Report {
            property: self.problem.name().into(),
            verdict,
            exact,
            estimate: sampled.map_or(low.midpoint(high), |estimate| estimate.max(low).min(high)),
            certified: Bounds {
                lower: low,
                upper: high,
            },
            statistical: None,
            counterexamples: state.counterexamples.clone(),
            method: Method::Exact,
            backend: Backend::Cpu,
            seconds: self.budget.elapsed().as_secs_f64(),
            limit: max_rate.map(|max_rate| judge(max_rate, state.rate, verdict)),
            stopped: None,
            note: None,
        }
    }
}

fn judge(max_rate: f64, rate: Interval, verdict: Verdict) -> Limit {
    let outcome = match verdict {
        Verdict::Safe => LimitOutcome::Met,
        Verdict::Unsafe if max_rate == 0.0 => LimitOutcome::Exceeded,
        Verdict::Unknown if max_rate == 0.0 => LimitOutcome::Undecided,
        _ if rate.high <= max_rate => LimitOutcome::Met,
        _ if rate.low > max_rate => LimitOutcome::Exceeded,
        _ => LimitOutcome::Undecided,
    };
    let decided_by = (outcome != LimitOutcome::Undecided).then_some(Evidence::Certified);
    Limit {
        max_rate,
        outcome,
        decided_by,
    }
}

fn explain(report: &Report, stop: Stop) -> Option<&'static str> {
    match (stop, report.verdict) {
        (Stop::TimeLimit, _) => {
            Some("the time ran out; the bounds hold, and more time would narrow them")
        }
        (Stop::Cancelled, _) => Some("the count was interrupted; the bounds hold"),
        (Stop::Tolerance, _) => Some("the bounds are within the tolerance"),
        _ if !report.exact => Some("rounding error keeps the bounds apart"),
        (_, Verdict::Unknown) => Some(
            "the policy comes within rounding error of a violation, but no float32 input was found that violates",
        ),
        (_, Verdict::Unsafe) if report.counterexamples.is_empty() => {
            Some("no input was found that also violates when rounded and run in float32")
        }
        _ => None,
    }
}
