//! Hands out counts, one at a time, and enters what they find.

use std::mem;
use std::time::{Duration, Instant};

use safecount::Cancel;

use super::queue::Need;
use super::{Figures, Pair, Row, State, Table};

/// A count to run. Its outcome must reach [`Table::finish`], even if it is cancelled.
pub struct Job<P, Q> {
    pub policy: P,
    pub property: Q,
    pub cancel: Cancel,
}

impl<P: Clone, Q: Clone, R: Figures> Table<P, Q, R> {
    /// Offers each new pair to `stored`. Those that it has a result for are not counted.
    pub fn restore(&mut self, stored: impl Fn(&P, &Q) -> Option<R>) {
        let mut restored = mem::take(&mut self.new_pairs);
        restored.retain(|pair| {
            let Some(row) = self.rows.get_mut(pair) else {
                return false;
            };
            if let Some(result) = stored(&row.policy, &row.property) {
                row.finish(Ok(result));
                row.restored = true;
            }
            row.restored
        });
        if !restored.is_empty() {
            (self.queue.0).retain(|ticket| !restored.contains(&ticket.pair));
        }
    }

    /// Queues the finished pairs whose statistical bounds hold with less than `confidence`.
    pub fn require_confidence(&mut self, confidence: f64) {
        for (pair, row) in &mut self.rows {
            if row.confidence < confidence {
                row.confidence = 1.0;
                self.queue.push(pair.clone(), Need::Recount);
            }
        }
    }

    /// Whether a job is out.
    pub fn is_counting(&self) -> bool {
        self.running.is_some()
    }

    /// Whether a deployed policy still needs first figures, or a limit decided.
    pub fn has_urgent_work(&self) -> bool {
        let running = self.running.iter().map(|(ticket, _)| ticket);
        (running.chain(&self.queue.0)).any(|ticket| ticket.need == Need::Urgent)
    }

    /// Whether no pair is being counted or waits for it.
    pub fn is_settled(&self) -> bool {
        let is_cancelled = |(_, cancel): &(_, Cancel)| cancel.is_cancelled();
        self.queue.0.is_empty() && self.running.as_ref().is_none_or(is_cancelled)
    }

    /// The next count to run, unless one is still out.
    pub fn next_job(&mut self) -> Option<Job<P, Q>> {
        if self.running.is_some() {
            return None;
        }
        let ticket = self.queue.pop()?;
        let row = self.rows.get(&ticket.pair)?;
        let job = Job {
            policy: row.policy.clone(),
            property: row.property.clone(),
            cancel: Cancel::default(),
        };
        self.running = Some((ticket, job.cancel.clone()));
        Some(job)
    }

    /// When the running job is to [give way](Table::give_way) to a waiting one, if ever.
    pub fn turn_ends(&self, time_limit: Duration) -> Option<Instant> {
        let (ticket, cancel) = self.running.as_ref()?;
        (self.queue.turn_ends(ticket, time_limit)).filter(|_| !cancel.is_cancelled())
    }

    /// Cancels the running job, and queues its pair for a longer turn. Its figures stand.
    pub fn give_way(&mut self) {
        if let Some((ticket, cancel)) = &self.running
            && !cancel.is_cancelled()
        {
            cancel.cancel();
            self.queue.push_again(ticket);
        }
    }

    /// Enters the running job's figures so far, unless an earlier turn did better.
    pub fn narrow(&mut self, result: R) {
        if let Some((ticket, cancel)) = &mut self.running
            && !cancel.is_cancelled()
            && let Some(row) = self.rows.get_mut(&ticket.pair)
        {
            ticket.has_estimate |= result.is_estimate();
            match &row.state {
                State::Finished(_) => return,
                State::Narrowing(old) if !result.is_as_good_as(old) => return,
                _ => row.state = State::Narrowing(result),
            }
            let policy = self.policies.get(&ticket.pair.policy_id);
            ticket.need = row.need(matches!(policy, Some((_, true))));
        }
    }

    /// Ends the running job. Returns its pair and row, unless it was cancelled.
    pub fn finish(&mut self, outcome: Result<R, String>) -> Option<(Pair, &Row<P, Q, R>)> {
        let (ticket, cancel) = self.running.take()?;
        if cancel.is_cancelled() {
            return None;
        }
        let row = self.rows.get_mut(&ticket.pair)?;
        row.finish(outcome);
        Some((ticket.pair, row))
    }

    /// Cancels the running job for good.
    pub fn cancel(&self) {
        if let Some((_, cancel)) = &self.running {
            cancel.cancel();
        }
    }
}

impl<P, Q, R: Figures> Row<P, Q, R> {
    fn finish(&mut self, outcome: Result<R, String>) {
        let confidence = outcome.as_ref().ok().and_then(R::confidence);
        self.confidence = confidence.unwrap_or(1.0);
        self.restored = false;
        self.state = outcome.map_or_else(State::Failed, State::Finished);
    }
}
