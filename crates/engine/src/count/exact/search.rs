//! The depth-first search: bound a cell, and if that decides nothing, cut it in two.

use fearless_simd::Simd;
use safecount_core::number::Interval;

use super::cell::{Knowledge, Move};
use super::cells::Sink;
use super::fence::{self, Fence};
use super::fork::{Along, Fork};
use super::rooms::{Desk, Rooms};
use super::tally::{Outcome, Tally};
use crate::bounds::{Fate, Residual};
use crate::circuit::{Model, Phase};
use crate::count::budget::Budget;
use crate::geometry::{Points, Polytope};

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

pub(super) struct Search<'a, S: Simd> {
    pub simd: S,
    pub rooms: Rooms<S>,
    pub model: &'a Model<'a>,
    pub budget: &'a Budget<'a>,
    pub observer: &'a dyn Observer,
    pub cells: Option<Sink<'a>>,
    pub tally: Tally,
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
            rooms: Rooms::new(simd),
            model,
            budget,
            observer,
            cells: observer.cells(),
            tally: Tally::new(budget.elapsed()),
        }
    }

    /// Searches the whole box. Returns what it found, and bounds on the violating share.
    pub(super) fn run(&self) -> (Outcome, Interval) {
        let outcome = self.rooms.lend(|room| {
            room.bytes = usize::MAX;
            self.visit_cube(&mut room.desk)
        });
        let outcome = outcome.unwrap_or(Outcome::LEFT_OUT);
        (outcome, self.tally.last(&outcome))
    }

    fn visit_cube(&self, desk: &mut Desk<S>) -> Option<Outcome> {
        let dimension = self.model.dimension;
        let _cube = self
            .budget
            .lease(Polytope::bytes(dimension, 1 << dimension))?;
        let (sources, phases) = (self.model.rows(), self.model.first_phases());
        let fate = |unit: usize| match phases[unit] {
            Phase::On => Fate::Pass { leak: 0.0 },
            _ => Fate::Keep,
        };
        desk.reducer.fates = sources.iter().map(|source| fate(source.unit)).collect();
        let _rows = self
            .budget
            .lease(2 * Residual::bytes_for(dimension, &sources))?;
        let (ranges, mut residual) = (&mut desk.knowledge.ranges, Residual::default());
        *ranges = vec![Interval::ALL; sources.len()];
        desk.reducer.reduce(
            self.simd,
            &Residual::new(dimension, &sources),
            &mut residual,
            ranges,
        )?;
        desk.knowledge.phases = phases;
        drop(sources);

        let cube = Polytope::cube(dimension);
        let known = self.verdict(&desk.knowledge);
        let outcome = match known.or_else(|| self.decide(desk, &residual, cube.points())) {
            Some(outcome) => outcome,
            None => self.divide(None, &cube, &residual, desk)?,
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
    fn decide(&self, desk: &mut Desk<S>, residual: &Residual, points: &Points) -> Option<Outcome> {
        let (tools, abort) = ((self.simd, &mut desk.look_ahead), || self.budget.is_spent());
        desk.knowledge
            .look_ahead(tools, self.model, residual, points, &abort);
        self.verdict(&desk.knowledge)
    }

    fn verdict(&self, knowledge: &Knowledge) -> Option<Outcome> {
        knowledge.verdict(&self.model.formula).map(Outcome::decided)
    }

    /// Searches an undecided cell. `None` if time, memory or the range of float64 runs out first.
    fn divide(
        &self,
        parent: Option<&Fork>,
        polytope: &Polytope,
        inherited: &Residual,
        desk: &mut Desk<S>,
    ) -> Option<Outcome> {
        let _phases = self.budget.lease(self.model.units())?;
        let mut rows = None;
        let mut lease_rows = || {
            rows = rows
                .take()
                .or_else(|| self.budget.lease(2 * inherited.bytes()));
            rows.is_some().then_some(())
        };
        let Desk {
            knowledge,
            look_ahead,
            reducer,
            residuals: [own, spare],
            heights,
        } = desk;
        let (simd, model, points) = (self.simd, self.model, polytope.points());
        let is_pointwise = self.cells.is_some();
        let mut residual = inherited;
        if !knowledge.can_keep(model, inherited) {
            lease_rows()?;
            knowledge.reduce((simd, reducer), model, (inherited, own), None)?;
            residual = own;
        }
        let may_fence = !is_pointwise && fence::may_follow(parent);
        let fence = may_fence
            .then(|| knowledge.fence((simd, look_ahead, &mut heights[0]), model, residual, points));
        let (mut fence, mut keeps_proof) = (fence.flatten(), true);
        let (along, first) = loop {
            if !self.check_in(parent) {
                return None;
            }
            if let Some(Fence { inside, violates }) = fence.take() {
                break (Along::Fence { violates }, inside);
            }
            let row = knowledge.choose(model, residual)?;
            match knowledge.plan(
                (simd, &mut heights[0]),
                model,
                residual,
                row,
                points,
                is_pointwise,
            ) {
                Move::Cut(on) => break (Along::Row(row), on),
                Move::Settle(settled) => {
                    self.tally.doubt(settled.sliver);
                    keeps_proof &= settled.keeps_proof;
                    knowledge.phases[residual.unit(row)] = settled.phase;
                    if let Some(outcome) = self.verdict(knowledge) {
                        return Some(outcome.proved_only_if(keeps_proof));
                    }
                    lease_rows()?;
                    let leak = Some((row, settled.leak));
                    knowledge.reduce((simd, reducer), model, (residual, spare), leak)?;
                    std::mem::swap(own, spare);
                    residual = own;
                }
            }
        };
        let [first_heights, opposite] = heights;
        opposite.clear();
        opposite.extend(first_heights.iter().map(|height| -height));
        let outcome = self.fork(&Fork {
            parent,
            polytope,
            residual,
            knowledge,
            along,
            first: &first,
            heights,
            outcomes: Default::default(),
        });
        Some(outcome.proved_only_if(keeps_proof))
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
        if let (Along::Fence { violates }, 1) = (fork.along, side) {
            return Some(Outcome::decided(violates));
        }
        self.rooms.lend(|room| {
            room.desk.knowledge.copy_from(fork.knowledge);
            let mut known = None;
            if let Along::Row(row) = fork.along {
                room.desk
                    .knowledge
                    .assume(fork.residual, row, [Phase::On, Phase::Off][side]);
                if self.model.is_comparison(fork.residual.unit(row)) {
                    known = self.verdict(&room.desk.knowledge);
                }
            }
            if known.is_some_and(|outcome| outcome.is_safe) {
                return known;
            }
            if self.is_spent(Some(fork)) {
                return None;
            }
            let heights = &fork.heights[side];
            let vertices = room
                .section
                .start(fork.polytope, &fork.half_space(side), heights);
            let own = Polytope::bytes(self.model.dimension, vertices);
            room.bytes = (own + fork.residual.bytes() + self.model.units()).max(room.bytes);
            if vertices == 0 {
                return Some(Outcome::EMPTY);
            } else if known.is_some() {
                return known;
            }
            let _vertices = self.budget.lease(own)?;
            let points = room.section.place(self.simd, fork.polytope, heights);
            if let Some(outcome) = self.decide(&mut room.desk, fork.residual, points) {
                return Some(outcome);
            }
            let polytope = room.section.join(self.simd, fork.polytope)?;
            self.divide(Some(fork), polytope, fork.residual, &mut room.desk)
        })
    }
}
