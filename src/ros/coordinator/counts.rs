//! Gives the counting threads their work, and keeps the store of results.

use std::time::Instant;

use safecount::fleet::Key;
use safecount::{Bounds, LimitOutcome, Policy, Property, Report, count_with_progress};
use safecount_programs::output::word;

use super::{Coordinator, Event};
use crate::table::{Figures, Job, State};
use crate::{panics, stored};

/// Certified bounds this close serve as a first estimate.
const ROUGH_WIDTH: f64 = 0.1;

impl Coordinator {
    /// Follows a change of the policies or the properties.
    pub(super) fn take_stock(&mut self) {
        self.table.restore(|policy, property| {
            let store = self.store.as_ref()?;
            let problem = panics::catch(|| property.resolve(policy)).ok()?.ok()?;
            stored::find(store, &problem, &self.settings.options)
        });
        self.require_confidence();
        self.unpublished = true;
    }

    fn require_confidence(&mut self) {
        let options = stored::for_table(&self.settings.options, self.table.pairs());
        self.table.require_confidence(options.confidence);
    }

    /// Starts or interrupts work. Returns when to check again, if no event comes before.
    pub(super) fn schedule(&mut self) -> Option<Instant> {
        if self.table.has_urgent_work() {
            self.searches.cancel();
        } else if self.searches.is_wanted() {
            self.table.give_way();
            if !self.table.is_counting() {
                (self.searches).start(&self.counter, &self.settings.regions, &self.events);
            }
            return None;
        }
        if !self.searches.is_running()
            && let Some(job) = self.table.next_job()
        {
            self.start(job);
        }
        let end = self.table.turn_ends(self.settings.options.time_limit)?;
        if end > Instant::now() {
            return Some(end);
        }
        self.table.give_way();
        None
    }

    fn start(&self, job: Job<Policy, Property>) {
        let options = stored::for_table(&self.settings.options, self.table.pairs());
        let (narrowed, finished) = (self.events.clone(), self.events.clone());
        let (store, health) = (self.store.clone(), self.health.clone());
        // Sending fails only while the node shuts down, when the figures are of no use.
        let count = move || {
            let progress = |report: &Report| drop(narrowed.send(Event::Narrowed(report.clone())));
            let problem = job.property.resolve(&job.policy)?;
            let report = count_with_progress(&problem, &options, &job.cancel, &progress)?;
            // Before it is published, so that a result which anyone has seen outlasts a crash.
            if let Some(store) = store {
                health.stored(store.put(&Key::new(&problem, &options), &report));
            }
            Ok(report)
        };
        let count = move || count().map_err(|error: safecount::Error| error.to_string());
        let done = move |outcome| drop(finished.send(Event::Finished(outcome)));
        self.counter.start(count, done);
    }

    pub(super) fn finish(&mut self, outcome: Result<Report, String>) {
        let Some((pair, row)) = self.table.finish(outcome) else {
            return;
        };
        let (policy, source, property) = (&pair.policy_id, &pair.source_id, row.property.name());
        let pair = format!("policy {policy:?}, property {property:?} of source {source:?}");
        match &row.state {
            State::Finished(report) => log::info!(
                "{pair}: {}, rate from {} to {}",
                word(report.verdict),
                report.certified.lower,
                report.certified.upper
            ),
            State::Failed(error) => log::error!("{pair}: {error}"),
            State::Waiting | State::Narrowing(_) => {}
        }
        self.require_confidence();
        self.unpublished = true;
    }
}

impl Figures for Report {
    fn is_as_good_as(&self, other: &Self) -> bool {
        let width = |report: &Self| {
            let Bounds { lower, upper } = report.certified;
            let likely = report.statistical.map_or(1.0, |it| it.upper - it.lower);
            (upper - lower).min(likely)
        };
        // Bad news is never held back.
        (self.limit).is_some_and(|limit| limit.outcome == LimitOutcome::Exceeded)
            || (width(self) <= width(other)
                && self.has_undecided_limit() <= other.has_undecided_limit()
                && (self.verdict == other.verdict || other.verdict == safecount::Verdict::Unknown))
    }

    fn is_estimate(&self) -> bool {
        self.statistical.is_some() || self.certified.upper - self.certified.lower <= ROUGH_WIDTH
    }

    fn has_undecided_limit(&self) -> bool {
        (self.limit).is_some_and(|limit| limit.outcome == LimitOutcome::Undecided)
    }

    fn confidence(&self) -> Option<f64> {
        self.statistical.map(|bounds| bounds.confidence)
    }
}
