//! The depth-first search: bound a cell, and if that decides nothing, cut it in two.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fearless_simd::Simd;

use super::cell::{Knowledge, Move};
use super::cells::Sink;
use super::tally::{Outcome, Tally};
use crate::bounds::{Fate, Residual};
use crate::circuit::{Model, Phase};
use crate::count::budget::Budget;
use crate::geometry::{HalfSpace, Points, Polytope};
use crate::number::Interval;

/// How long one progress report may spend on measuring cells.
const REPORT_EFFORT: Duration = Duration::from_millis(4);

/// The stack that one level of the search may need, and how much to add when less is left.
const STACK_RESERVE: usize = 512 << 10;
const STACK_GROWTH: usize = 4 << 20;

/// Where a search sends what it finds on the way.
pub(super) trait Observer: Sync {
    /// Bounds on the violating share of the box.
    fn narrowed(&self, share: Interval);
    /// A cell that violates throughout, and its share of the box.
    fn violating_cell(&self, points: &Points, share: f64);
    /// Where the decided cells go, if they are wanted. Then no sliver is left in doubt.
    fn cells(&self) -> Option<Sink<'_>> {
        None
    }
}

pub(super) struct Search<'a, S> {
    simd: S,
    model: &'a Model<'a>,
    budget: &'a Budget<'a>,
    observer: &'a dyn Observer,
    cells: Option<Sink<'a>>,
    tally: Tally,
}

/// A cell that is being searched as two parts: first where `row` is on, then where it is off.
struct Fork<'a> {
    parent: Option<&'a Fork<'a>>,
    polytope: &'a Polytope,
    residual: &'a Residual,
    knowledge: &'a Knowledge,
    row: usize,
    on: HalfSpace,
    heights: [Vec<f64>; 2],
    /// Here the threads in one part can see that the other is finished, and report it.
    outcomes: [Mutex<Option<Outcome>>; 2],
}

impl Fork<'_> {
    fn half_space(&self, side: usize) -> HalfSpace {
        if side == 0 {
            self.on
        } else {
            self.on.opposite()
        }
    }

    fn outcome(&self, side: usize) -> MutexGuard<'_, Option<Outcome>> {
        self.outcomes[side]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a, S: Simd> Search<'a, S> {
    pub(super) fn new(
        simd: S,
        model: &'a Model<'a>,
        budget: &'a Budget<'a>,
        observer: &'a dyn Observer,
    ) -> Self {
        Self {
            simd,
            model,
            budget,
            observer,
            cells: observer.cells(),
            tally: Tally::new(budget.elapsed()),
        }
    }

    /// Searches the whole box. Returns what it found, and bounds on the violating share.
    pub(super) fn run(&self) -> (Outcome, Interval) {
        let outcome = self.visit_cube().unwrap_or(Outcome::LEFT_OUT);
        (outcome, self.tally.last(&outcome))
    }

    fn visit_cube(&self) -> Option<Outcome> {
        let dimension = self.model.dimension;
        let _cube = self
            .budget
            .lease(Polytope::bytes(dimension, 1 << dimension))?;
        let (sources, phases) = (self.model.rows(), self.model.first_phases());
        let fate = |unit: usize| match phases[unit] {
            Phase::On => Fate::Pass { leak: 0.0 },
            _ => Fate::Keep,
        };
        let fates: Vec<Fate> = sources.iter().map(|source| fate(source.unit)).collect();
        let _rows = self
            .budget
            .lease(2 * Residual::bytes_for(dimension, &sources))?;
        let unknown = vec![Interval::ALL; sources.len()];
        let (residual, ranges) =
            Residual::new(dimension, &sources).reduce(self.simd, &fates, &unknown)?;
        drop(sources);

        let cube = Polytope::cube(dimension);
        let mut knowledge = Knowledge { phases, ranges };
        let outcome = match self.decide(&mut knowledge, &residual, cube.points()) {
            Some(outcome) => outcome,
            None => self.divide(None, &cube, &residual, knowledge)?,
        };
        if outcome.violating.is_none() {
            self.observer.violating_cell(cube.points(), 1.0);
        }
        if let Some(offer) = self.cells.filter(|_| outcome.is_full != outcome.is_safe) {
            offer(&cube, 1.0, outcome.is_full);
        }
        Some(outcome)
    }

    /// The cell's outcome, if bounds over its points settle it.
    fn decide(
        &self,
        knowledge: &mut Knowledge,
        residual: &Residual,
        points: &Points,
    ) -> Option<Outcome> {
        self.verdict(knowledge).or_else(|| {
            knowledge.look_ahead(self.simd, self.model, residual, points, &|| {
                self.budget.is_spent()
            });
            self.verdict(knowledge)
        })
    }

    fn verdict(&self, knowledge: &Knowledge) -> Option<Outcome> {
        let violates = knowledge.verdict(&self.model.formula)?;
        Some(if violates {
            Outcome::FULL
        } else {
            Outcome::SAFE
        })
    }

    /// Searches an undecided cell. `None` if time, memory or the range of float64 runs out first.
    fn divide(
        &self,
        parent: Option<&Fork>,
        polytope: &Polytope,
        inherited: &Residual,
        mut knowledge: Knowledge,
    ) -> Option<Outcome> {
        let _rows = self
            .budget
            .lease(2 * inherited.bytes() + self.model.units())?;
        let mut residual = knowledge.reduce(self.simd, self.model, inherited, None)?;
        let mut keeps_proof = true;
        let mut outcome = loop {
            if !self.check_in(parent) {
                return None;
            }
            let row = knowledge.choose(self.model, &residual)?;
            let (points, is_pointwise) = (polytope.points(), self.cells.is_some());
            match knowledge.plan(self.simd, self.model, &residual, row, points, is_pointwise) {
                Move::Cut { on, heights } => {
                    let opposite = heights.iter().map(|height| -height).collect();
                    let (residual, knowledge) = (&residual, &knowledge);
                    let (heights, outcomes) = ([heights, opposite], Default::default());
                    break self.fork(&Fork {
                        parent,
                        polytope,
                        residual,
                        knowledge,
                        row,
                        on,
                        heights,
                        outcomes,
                    });
                }
                Move::Settle(settled) => {
                    self.tally.doubt(settled.sliver);
                    keeps_proof &= settled.keeps_proof;
                    knowledge.phases[residual.unit(row)] = settled.phase;
                    if let Some(outcome) = self.verdict(&knowledge) {
                        break outcome;
                    }
                    residual = knowledge.reduce(
                        self.simd,
                        self.model,
                        &residual,
                        Some((row, settled.leak)),
                    )?;
                }
            }
        };
        outcome.is_safe &= keeps_proof;
        Some(outcome)
    }

    fn fork(&self, fork: &Fork) -> Outcome {
        let visit = |side| {
            let outcome =
                stacker::maybe_grow(STACK_RESERVE, STACK_GROWTH, || self.visit(fork, side));
            *fork.outcome(side) = Some(outcome.unwrap_or(Outcome::LEFT_OUT));
        };
        rayon::join(|| visit(0), || visit(1));

        let mut outcomes = [0, 1].map(|side| fork.outcome(side).unwrap_or(Outcome::LEFT_OUT));
        if let Some(offer) = self.cells {
            return self.list(fork, outcomes, offer);
        }
        if !outcomes.iter().all(|outcome| outcome.is_full) {
            (0..2).for_each(|side| self.measure_if_full(fork, side, &mut outcomes[side]));
        }
        if !outcomes.iter().all(|outcome| outcome.is_complete) {
            (0..2).for_each(|side| self.show(fork, side, &mut outcomes[side]));
        }
        outcomes[0].join(outcomes[1])
    }

    /// Offers the parts that are decided, unless they are alike: then only their whole is offered.
    fn list(&self, fork: &Fork, outcomes: [Outcome; 2], offer: Sink) -> Outcome {
        let mut whole = outcomes[0].join(outcomes[1]);
        for (side, part) in outcomes.into_iter().enumerate() {
            if !whole.is_full && !whole.is_safe && part.is_full != part.is_safe {
                let share = self.measure(fork, side, |cell, it| offer(cell, it.low, part.is_full));
                whole.is_complete &= share.is_some();
            }
        }
        whole
    }

    fn visit(&self, fork: &Fork, side: usize) -> Option<Outcome> {
        let mut knowledge = fork.knowledge.clone();
        knowledge.assume(fork.residual, fork.row, [Phase::On, Phase::Off][side]);
        if knowledge.verdict(&self.model.formula) == Some(false) {
            return Some(Outcome::SAFE);
        }
        if self.is_spent(Some(fork)) {
            return None;
        }
        let Some(section) = fork
            .polytope
            .section(&fork.half_space(side), &fork.heights[side])
        else {
            return Some(Outcome::EMPTY);
        };
        let _vertices = self
            .budget
            .lease(Polytope::bytes(self.model.dimension, section.vertices()))?;
        let points = section.points(self.simd, &fork.heights[side]);
        if let Some(outcome) = self.decide(&mut knowledge, fork.residual, &points) {
            return Some(outcome);
        }
        self.divide(
            Some(fork),
            &section.finish(self.simd, points)?,
            fork.residual,
            knowledge,
        )
    }

    /// Bounds on the share of one part of a fork, which is cut out again. `None` if cut short.
    fn measure(
        &self,
        fork: &Fork,
        side: usize,
        on_measured: impl FnOnce(&Polytope, Interval),
    ) -> Option<Interval> {
        let abort = || self.budget.is_past_grace();
        if abort() {
            return None;
        }
        let Some(section) = fork
            .polytope
            .section(&fork.half_space(side), &fork.heights[side])
        else {
            return Some(Interval::ZERO);
        };
        let _vertices = self
            .budget
            .lease(2 * Polytope::bytes(self.model.dimension, section.vertices()))?;
        let points = section.points(self.simd, &fork.heights[side]);
        let polytope = section.finish(self.simd, points)?;
        let share = polytope.share(self.simd, &abort);
        on_measured(&polytope, share);
        (!abort()).then_some(share)
    }

    fn measure_if_full(&self, fork: &Fork, side: usize, outcome: &mut Outcome) {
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
    fn show(&self, fork: &Fork, side: usize, outcome: &mut Outcome) {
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
        let path: Vec<&Fork> = std::iter::successors(last, |fork| fork.parent).collect();
        for fork in path.into_iter().rev().take_while(|_| has_time()) {
            for side in 0..2 {
                if let Some(outcome) = fork.outcome(side).as_mut() {
                    self.show(fork, side, outcome);
                }
            }
        }
    }

    /// Reports progress if that is due, and returns whether to go on.
    fn check_in(&self, last: Option<&Fork>) -> bool {
        let now = self.budget.elapsed();
        self.tally.when_due(now, || {
            self.show_path(last, || self.budget.elapsed() < now + REPORT_EFFORT);
            self.observer.narrowed(self.tally.running());
            self.budget.elapsed()
        });
        !self.is_spent(last)
    }

    fn is_spent(&self, last: Option<&Fork>) -> bool {
        let is_spent = self.budget.is_spent();
        if is_spent {
            self.show_path(last, || !self.budget.is_past_grace());
        }
        is_spent
    }
}
