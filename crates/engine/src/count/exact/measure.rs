//! Measures the parts that the search has finished, and reports progress from them.

use std::time::Duration;

use fearless_simd::Simd;
use safecount_core::number::Interval;

use super::fork::Fork;
use super::search::Search;
use super::tally::Outcome;
use crate::geometry::Polytope;

/// How long one progress report may spend on measuring cells.
const REPORT_EFFORT: Duration = Duration::from_millis(4);

impl<S: Simd> Search<'_, S> {
    /// Bounds on the share of one part of a fork, which is cut out again. `None` if cut short.
    pub(super) fn measure(
        &self,
        fork: &Fork,
        side: usize,
        on_measured: impl FnOnce(&Polytope, Interval),
    ) -> Option<Interval> {
        let abort = || self.budget.is_past_grace();
        if abort() {
            return None;
        }
        self.rooms.lend(|room| {
            let heights = &fork.heights[side];
            let vertices = room
                .section
                .start(fork.polytope, &fork.half_space(side), heights);
            if vertices == 0 {
                return Some(Interval::ZERO);
            }
            let own = 2 * Polytope::bytes(self.model.dimension, vertices);
            room.bytes = own.max(room.bytes);
            let _vertices = self.budget.lease(own)?;
            room.section.place(self.simd, fork.polytope, heights);
            let polytope = room.section.join(self.simd, fork.polytope)?;
            let share = polytope.share(&mut room.lawrence, &abort);
            on_measured(polytope, share);
            (!abort()).then_some(share)
        })
    }

    pub(super) fn measure_if_full(&self, fork: &Fork, side: usize, outcome: &mut Outcome) {
        if outcome.violating.is_none() {
            let offer = |cell: &Polytope, share: Interval| {
                self.observer.violating_cell(cell.points(), share.low)
            };
            *outcome = match self.measure(fork, side, offer) {
                Some(share) => Outcome {
                    violating: Some(share),
                    ..*outcome
                },
                None => Outcome {
                    shown: outcome.shown,
                    ..Outcome::LEFT_OUT
                },
            };
        }
    }

    /// Adds a finished part to the running totals.
    pub(super) fn show(&self, fork: &Fork, side: usize, outcome: &mut Outcome) {
        if std::mem::replace(&mut outcome.is_shown, true) {
            return;
        }
        let whole = self
            .measure(fork, side, |_, _| {})
            .unwrap_or(Interval::UNIT);
        let violating = outcome.violating.unwrap_or(whole);
        self.tally
            .show(&mut outcome.shown, violating.low, (whole - violating).low);
    }

    /// Shows the finished parts beside the path to a cell, the largest first, while `has_time`.
    fn show_path(&self, last: Option<&Fork>, has_time: impl Fn() -> bool) {
        if self.cells.is_some() {
            return;
        }
        let path: Vec<&Fork> = Fork::path(last).collect();
        for fork in path.into_iter().rev().take_while(|_| has_time()) {
            for side in 0..2 {
                if let Some(outcome) = fork.outcome(side).as_mut() {
                    self.show(fork, side, outcome);
                }
            }
        }
    }

    /// Reports progress if that is due, and returns whether to go on.
    pub(super) fn check_in(&self, last: Option<&Fork>) -> bool {
        let now = self.budget.elapsed();
        self.tally.when_due(now, || {
            self.show_path(last, || self.budget.elapsed() < now + REPORT_EFFORT);
            self.observer.narrowed(self.tally.running());
            self.budget.elapsed()
        });
        !self.is_spent(last)
    }

    pub(super) fn is_spent(&self, last: Option<&Fork>) -> bool {
        let is_spent = self.budget.is_spent();
        if is_spent {
            self.show_path(last, || !self.budget.is_past_grace());
        }
        is_spent
    }
}
