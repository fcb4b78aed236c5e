//! Measures the parts that the search has finished, and reports progress from them.

use std::time::Duration;

use fearless_simd::Simd;
use safecount_core::number::Interval;

use super::search::Enumeration;
use super::split::Split;
use super::totals::Outcome;
use crate::geometry::Polytope;

/// How long one progress report may spend on measuring cells.
const REPORT_EFFORT: Duration = Duration::from_millis(4);

impl<S: Simd> Enumeration<'_, S> {
    /// Bounds on the share of one part of a split, which is cut out again. `None` if cut short.
    pub(super) fn measure(
        &self,
        split: &Split,
        side: usize,
        on_measured: impl FnOnce(&Polytope, Interval),
    ) -> Option<Interval> {
        let abort = || self.budget.is_past_grace();
        if abort() {
            return None;
        }
        self.pool.with(|workspace| {
            let heights = &split.heights[side];
            let vertices =
                workspace
                    .section
                    .start(split.polytope, &split.half_space(side), heights);
            if vertices == 0 {
                return Some(Interval::ZERO);
            }
            let own = 2 * Polytope::bytes(self.model.dimension, vertices);
            workspace.bytes = own.max(workspace.bytes);
            let _vertices = self.budget.lease(own)?;
            workspace.section.place(self.simd, split.polytope, heights);
            let polytope = workspace.section.join(self.simd, split.polytope)?;
            let share = polytope.share(&mut workspace.lawrence, &abort);
            on_measured(polytope, share);
            (!abort()).then_some(share)
        })
    }

    pub(super) fn measure_if_full(&self, split: &Split, side: usize, outcome: &mut Outcome) {
        if outcome.violating.is_none() {
            let offer = |cell: &Polytope, share: Interval| {
                self.observer.violating_cell(cell.points(), share.low)
            };
            *outcome = match self.measure(split, side, offer) {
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
    pub(super) fn show(&self, split: &Split, side: usize, outcome: &mut Outcome) {
        if std::mem::replace(&mut outcome.is_shown, true) {
            return;
        }
        let whole = self
            .measure(split, side, |_, _| {})
            .unwrap_or(Interval::UNIT);
        let violating = outcome.violating.unwrap_or(whole);
        self.totals
            .show(&mut outcome.shown, violating.low, (whole - violating).low);
    }

    /// Shows the finished parts beside the path to a cell, the largest first, while `has_time`.
    fn show_path(&self, last: Option<&Split>, has_time: impl Fn() -> bool) {
        if self.cells.is_some() {
            return;
        }
        let path: Vec<&Split> = Split::path(last).collect();
        for split in path.into_iter().rev().take_while(|_| has_time()) {
            for side in 0..2 {
                if let Some(outcome) = split.outcome(side).as_mut() {
                    self.show(split, side, outcome);
                }
            }
        }
    }

    /// Reports progress if that is due, and returns whether to go on.
    pub(super) fn check_in(&self, last: Option<&Split>) -> bool {
        let now = self.budget.elapsed();
        self.totals.when_due(now, || {
            self.show_path(last, || self.budget.elapsed() < now + REPORT_EFFORT);
            self.observer.narrowed(self.totals.running());
            self.budget.elapsed()
        });
        !self.is_spent(last)
    }

    pub(super) fn is_spent(&self, last: Option<&Split>) -> bool {
        let is_spent = self.budget.is_spent();
        if is_spent {
            self.show_path(last, || !self.budget.is_past_grace());
        }
        is_spent
    }
}
