//! One count from start to end: what every method reads its task from and hands its findings to.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use safecount_core::number::Interval;
use safecount_core::query::Query;

use super::budget::Budget;
use super::compiled::Compiled;
use super::ending::Ending;
use super::findings::{EXACT_WIDTH, Findings, Inference};
use super::shares::{RegionShare, Shares};
use super::witness::{self, Candidate, Candidates, Replay};
use super::{Arithmetic, LimitOutcome, Method, Options, Report, Search, Stop, Verdict};
use crate::backend::Devices;

/// A certified method that takes longer than this pauses to sample a first estimate.
pub(super) const PATIENCE: Duration = Duration::from_millis(500);

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Shares here are of the pieces' boxes. The run turns them into rates.
pub(super) struct Run<'a> {
    pub query: &'a Query,
    /// What a counterexample must violate. `query` may forbid more.
    pub asked: &'a Query,
    pub options: &'a Options,
    pub budget: &'a Budget<'a>,
    /// The probability with which the method's statistical bounds may fail, all of them together.
    pub risk: f64,
    pub candidates: Candidates,
    pub compiled: Compiled<'a>,
    devices: &'a Devices,
    progress: &'a (dyn Fn(&Report) + Sync),
    state: Mutex<State>,
}

struct State {
    findings: Findings,
    /// Meeting the tolerance does not end the run while the verdict is unknown.
    seeks_verdict: bool,
    next_progress: Duration,
    /// When to look among the candidates again, while there is no counterexample.
    next_look: Duration,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        query: &'a Query,
        options: &'a Options,
        budget: &'a Budget<'a>,
        devices: &'a Devices,
        progress: &'a (dyn Fn(&Report) + Sync),
    ) -> Self {
        let findings = Findings {
            shares: Shares::new(query.pieces.len()),
            region: RegionShare::WHOLE,
            inference: None,
            first_estimate: None,
            counterexamples: Vec::new(),
            method: options.method,
            search: None,
        };
        Self {
            query,
            asked: query,
            options,
            budget,
            risk: 1.0 - options.confidence,
            candidates: Candidates::new(options),
            compiled: Compiled::new(query, options, budget, devices),
            devices,
            progress,
            state: Mutex::new(State {
                findings,
                seeks_verdict: !matches!(options.method, Method::Sample | Method::Counting),
                next_progress: PROGRESS_INTERVAL,
                next_look: Duration::ZERO,
            }),
        }
    }

    /// Makes rates shares of a slanted region, whose own bounds have used up half of the risk.
    pub(super) fn within(self, region: RegionShare) -> Self {
        self.state().findings.region = region;
        Self {
            risk: self.risk / 2.0,
            ..self
        }
    }

    /// Bounds in this arithmetic, and takes counterexamples to `asked`, which has the same boxes.
    pub(super) fn answering(mut self, asked: &'a Query, arithmetic: Arithmetic) -> Self {
        (self.asked, self.compiled.arithmetic) = (asked, arithmetic);
        self
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn findings<T>(&self, read: impl FnOnce(&Findings) -> T) -> T {
        read(&self.state().findings)
    }

    /// `None` once the budget is spent.
    pub(super) fn running(&self) -> Option<()> {
        (!self.budget.is_spent()).then_some(())
    }

    pub(super) fn name_method(&self, method: Method) {
        self.state().findings.method = method;
    }

    pub(super) fn name_search(&self, search: Search) {
        self.state().findings.search = Some(search);
    }

    pub(super) fn add_nodes(&self, nodes: u64) {
        self.devices.add_nodes(nodes);
        self.take_stock(&mut self.state());
    }

    /// From here on the run only samples, so it no longer waits for a verdict.
    pub(super) fn give_up_on_verdict(&self) {
        let mut state = self.state();
        state.seeks_verdict = false;
        self.take_stock(&mut state);
    }

    /// Takes certified bounds for one piece. `is_safe` is a proof that no point of it violates.
    pub(super) fn certify(&self, piece: usize, share: Interval, is_safe: bool) {
        let mut state = self.state();
        state
            .findings
            .shares
            .narrow(piece, &self.query.pieces[piece], share, is_safe);
        self.take_stock(&mut state);
    }

    /// Takes statistical bounds for all pieces together. They must hold jointly with the earlier ones.
    pub(super) fn infer(&self, mut inference: Inference) {
        let mut state = self.state();
        let earlier = state
            .findings
            .inference
            .map_or(Interval::UNIT, |earlier| earlier.share);
        let both = inference.share.intersect(earlier);
        if both.low <= both.high {
            inference.share = both;
        }
        state.findings.inference = Some(inference);
        self.take_stock(&mut state);
    }

    fn replay(&self) -> Replay<'a> {
        Replay {
            query: self.asked,
            options: self.options,
            budget: self.budget,
        }
    }

    /// An unsafe verdict is not enough without a counterexample to show.
    pub(super) fn is_decided(&self) -> bool {
        self.findings(|it| it.verdict() == Verdict::Safe || !it.counterexamples.is_empty())
    }

    /// Tries points as counterexamples, and keeps them unless more are known already.
    pub(super) fn try_points(&self, points: Vec<Candidate>) {
        let found = witness::from_points(&self.replay(), points);
        let known = &mut self.state().findings.counterexamples;
        if found.len() >= known.len() {
            *known = found;
        }
    }

    /// Runs a few samples for a first estimate, once, and reports it.
    pub(super) fn first_estimate(&self) {
        if self.state().findings.first_estimate.is_none() {
            let first_estimate = witness::first_estimate(&self.replay());
            let mut state = self.state();
            if state.findings.counterexamples.is_empty() {
                state
                    .findings
                    .counterexamples
                    .clone_from(&first_estimate.counterexamples);
            }
            state.findings.first_estimate = Some(first_estimate);
            state.next_progress = Duration::ZERO;
            self.take_stock(&mut state);
        }
    }

    /// Whether the bounds are this close, and any limit on the rate is decided.
    pub(super) fn is_within(&self, width: f64) -> bool {
        self.findings(|findings| self.reaches(findings, width))
    }

    /// Whether the rate is exact and the verdict known.
    pub(super) fn is_answered(&self) -> bool {
        self.findings(|it| {
            it.certified().width() <= EXACT_WIDTH && it.verdict() != Verdict::Unknown
        })
    }

    fn reaches(&self, findings: &Findings, width: f64) -> bool {
        let limit = findings.limit(self.query, self.options);
        findings.width() <= width
            && limit.is_none_or(|limit| limit.outcome != LimitOutcome::Undecided)
    }

    /// Stops the run if its tolerance is met, and reports progress if that is due.
    fn take_stock(&self, state: &mut State) {
        let now = self.budget.elapsed();
        let is_due = now >= state.next_progress && !self.budget.is_spent();
        if is_due && state.findings.counterexamples.is_empty() && now >= state.next_look {
            state.findings.counterexamples =
                witness::from_points(&self.replay(), self.candidates.points());
            state.next_look = now + 20 * (self.budget.elapsed() - now);
        }
        let findings = &state.findings;
        if self.options.method == Method::Verify && !findings.counterexamples.is_empty() {
            self.budget.stop(Stop::Finished);
        }
        let has_verdict = findings.verdict() != Verdict::Unknown || !state.seeks_verdict;
        if has_verdict
            && self
                .options
                .tolerance
                .is_some_and(|width| self.reaches(findings, width))
        {
            self.budget.stop(Stop::Tolerance);
        }
        if is_due {
            state.next_progress = now + PROGRESS_INTERVAL;
            (self.progress)(&self.report(&state.findings));
        }
    }

    fn report(&self, findings: &Findings) -> Report {
        let seconds = self.budget.elapsed().as_secs_f64();
        findings.report(self.query, self.options, self.devices, seconds)
    }

    pub(super) fn finish(&self, ending: Ending) -> Report {
        if !self.findings(|findings| findings.shares.is_safe()) {
            self.try_points(self.candidates.points());
            let lacks_estimate =
                |it: &Findings| it.inference.is_none() && it.certified().width() > EXACT_WIDTH;
            let is_lacking =
                self.findings(|it| it.counterexamples.is_empty() || lacks_estimate(it));
            if is_lacking && ending.stop != Stop::Cancelled {
                self.budget.stop(ending.stop);
                self.first_estimate();
            }
        }
        self.findings(|findings| {
            let report = self.report(findings);
            let note = ending
                .note
                .or_else(|| findings.explain(&report, ending.stop).map(String::from));
            Report {
                stopped: Some(ending.stop),
                note,
                ..report
            }
        })
    }
}
