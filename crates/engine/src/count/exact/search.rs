//! The depth-first search: bound a cell, and if that decides nothing, cut it in two.

use fearless_simd::Simd;
use safecount_core::number::Interval;

use super::bound_cut::{self, BoundCut};
use super::cell::{CellBounds, Move};
use super::pool::{CellScratch, Pool};
use super::split::{Along, Split};
use super::totals::{Outcome, Totals};
use crate::bounds::{Reduction, Residual};
use crate::circuit::{Model, Phase};
use crate::count::budget::Budget;
use crate::geometry::{Points, Polytope};

/// The stack that one level of the search may need, and how much to add when less is left.
const STACK_RESERVE: usize = 512 << 10;
const STACK_GROWTH: usize = 4 << 20;

/// Takes a cell, at most its share of the box, and the condition's truth on it.
pub(super) type Sink<'a> = &'a (dyn Fn(&Polytope, f64, bool) + Sync);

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

pub(super) struct Enumeration<'a, S: Simd> {
    pub simd: S,
    pub pool: Pool<S>,
    pub model: &'a Model<'a>,
    pub budget: &'a Budget<'a>,
    pub observer: &'a dyn Observer,
    pub cells: Option<Sink<'a>>,
    pub totals: Totals,
}

impl<'a, S: Simd> Enumeration<'a, S> {
    pub(super) fn new(
        simd: S,
        model: &'a Model<'a>,
        budget: &'a Budget<'a>,
        observer: &'a dyn Observer,
    ) -> Self {
        Self {
            simd,
            pool: Pool::new(simd),
            model,
            budget,
            observer,
            cells: observer.cells(),
            totals: Totals::new(budget.elapsed()),
        }
    }

    /// Searches the whole box. Returns what it found, and bounds on the violating share.
    pub(super) fn run(&self) -> (Outcome, Interval) {
        let outcome = self.pool.with(|workspace| {
            workspace.bytes = usize::MAX;
            self.visit_cube(&mut workspace.scratch)
        });
        let outcome = outcome.unwrap_or(Outcome::LEFT_OUT);
        (outcome, self.totals.last(&outcome))
    }

    fn visit_cube(&self, scratch: &mut CellScratch<S>) -> Option<Outcome> {
        let dimension = self.model.dimension;
        let _cube = self
            .budget
            .lease(Polytope::bytes(dimension, 1 << dimension))?;
        let (sources, phases) = (self.model.rows(), self.model.first_phases());
        let reduction = |unit: usize| match phases[unit] {
            Phase::On => Reduction::Pass { deviation: 0.0 },
            _ => Reduction::Keep,
        };
        scratch.reducer.reductions = sources
            .iter()
            .map(|source| reduction(source.unit))
            .collect();
        let _rows = self
            .budget
            .lease(2 * Residual::bytes_for(dimension, &sources))?;
        let (ranges, mut residual) = (&mut scratch.bounds.ranges, Residual::default());
        *ranges = vec![Interval::ALL; sources.len()];
        scratch.reducer.reduce(
            self.simd,
            &Residual::new(dimension, &sources),
            &mut residual,
            ranges,
        )?;
        scratch.bounds.phases = phases;
        drop(sources);

        let cube = Polytope::cube(dimension);
        let known = self.verdict(&scratch.bounds);
        let outcome = match known.or_else(|| self.decide(scratch, &residual, cube.points())) {
            Some(outcome) => outcome,
            None => self.divide(None, &cube, &residual, scratch)?,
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
        scratch: &mut CellScratch<S>,
        residual: &Residual,
        points: &Points,
    ) -> Option<Outcome> {
        let (tools, abort) = ((self.simd, &mut scratch.crown), || self.budget.is_spent());
        scratch
            .bounds
            .crown(tools, self.model, residual, points, &abort);
        self.verdict(&scratch.bounds)
    }

    fn verdict(&self, bounds: &CellBounds) -> Option<Outcome> {
        bounds.verdict(&self.model.formula).map(Outcome::decided)
    }

    /// Searches an undecided cell. `None` if time, memory or the range of float64 runs out first.
    fn divide(
        &self,
        parent: Option<&Split>,
        polytope: &Polytope,
        inherited: &Residual,
        scratch: &mut CellScratch<S>,
    ) -> Option<Outcome> {
        let _phases = self.budget.lease(self.model.units())?;
        let mut rows = None;
        let mut lease_rows = || {
            rows = rows
                .take()
                .or_else(|| self.budget.lease(2 * inherited.bytes()));
            rows.is_some().then_some(())
        };
        let CellScratch {
            bounds,
            crown,
            reducer,
            residuals: [own, spare],
            heights,
        } = scratch;
        let (simd, model, points) = (self.simd, self.model, polytope.points());
        let is_pointwise = self.cells.is_some();
        let mut residual = inherited;
        if !bounds.can_keep(model, inherited) {
            lease_rows()?;
            bounds.reduce((simd, reducer), model, (inherited, own), None)?;
            residual = own;
        }
        let may_bound_cut = !is_pointwise && bound_cut::may_follow(parent);
        let bound_cut = may_bound_cut
            .then(|| bounds.bound_cut((simd, crown, &mut heights[0]), model, residual, points));
        let (mut bound_cut, mut keeps_proof) = (bound_cut.flatten(), true);
        let (along, first) = loop {
            if !self.check_in(parent) {
                return None;
            }
            if let Some(BoundCut { inside, violates }) = bound_cut.take() {
                break (Along::BoundCut { violates }, inside);
            }
            let row = bounds.choose(model, residual)?;
            match bounds.plan(
                (simd, &mut heights[0]),
                model,
                residual,
                row,
                points,
                is_pointwise,
            ) {
                Move::Cut(on) => break (Along::Row(row), on),
                Move::Settle(settled) => {
                    self.totals.doubt(settled.sliver);
                    keeps_proof &= settled.keeps_proof;
                    bounds.phases[residual.unit(row)] = settled.phase;
                    if let Some(outcome) = self.verdict(bounds) {
                        return Some(outcome.proved_only_if(keeps_proof));
                    }
                    lease_rows()?;
                    let deviation = Some((row, settled.deviation));
                    bounds.reduce((simd, reducer), model, (residual, spare), deviation)?;
                    std::mem::swap(own, spare);
                    residual = own;
                }
            }
        };
        let [first_heights, opposite] = heights;
        opposite.clear();
        opposite.extend(first_heights.iter().map(|height| -height));
        let outcome = self.split(&Split {
            parent,
            polytope,
            residual,
            bounds,
            along,
            first: &first,
            heights,
            outcomes: Default::default(),
        });
        Some(outcome.proved_only_if(keeps_proof))
    }

    fn split(&self, split: &Split) -> Outcome {
        let visit = |side| {
            let outcome =
                stacker::maybe_grow(STACK_RESERVE, STACK_GROWTH, || self.visit(split, side));
            *split.outcome(side) = Some(outcome.unwrap_or(Outcome::LEFT_OUT));
        };
        rayon::join(|| visit(0), || visit(1));

        let mut outcomes = [0, 1].map(|side| split.outcome(side).unwrap_or(Outcome::LEFT_OUT));
        if let Some(offer) = self.cells {
            return self.list(split, outcomes, offer);
        }
        if !outcomes.iter().all(|outcome| outcome.is_full) {
            (0..2).for_each(|side| self.measure_if_full(split, side, &mut outcomes[side]));
        }
        if !outcomes.iter().all(|outcome| outcome.is_complete) {
            (0..2).for_each(|side| self.show(split, side, &mut outcomes[side]));
        }
        outcomes[0].join(outcomes[1])
    }

    /// Offers the parts that are decided, unless they are alike: then only their whole is offered.
    fn list(&self, split: &Split, outcomes: [Outcome; 2], offer: Sink) -> Outcome {
        let mut whole = outcomes[0].join(outcomes[1]);
        for (side, part) in outcomes.into_iter().enumerate() {
            if !whole.is_full && !whole.is_safe && part.is_full != part.is_safe {
                let share = self.measure(split, side, |cell, it| offer(cell, it.low, part.is_full));
                whole.is_complete &= share.is_some();
            }
        }
        whole
    }

    fn visit(&self, split: &Split, side: usize) -> Option<Outcome> {
        if let (Along::BoundCut { violates }, 1) = (split.along, side) {
            return Some(Outcome::decided(violates));
        }
        self.pool.with(|workspace| {
            workspace.scratch.bounds.copy_from(split.bounds);
            let mut known = None;
            if let Along::Row(row) = split.along {
                workspace
                    .scratch
                    .bounds
                    .assume(split.residual, row, [Phase::On, Phase::Off][side]);
                if self.model.is_comparison(split.residual.unit(row)) {
                    known = self.verdict(&workspace.scratch.bounds);
                }
            }
            if known.is_some_and(|outcome| outcome.is_safe) {
                return known;
            }
            if self.is_spent(Some(split)) {
                return None;
            }
            let heights = &split.heights[side];
            let vertices =
                workspace
                    .section
                    .start(split.polytope, &split.half_space(side), heights);
            let own = Polytope::bytes(self.model.dimension, vertices);
            workspace.bytes =
                (own + split.residual.bytes() + self.model.units()).max(workspace.bytes);
            if vertices == 0 {
                return Some(Outcome::EMPTY);
            } else if known.is_some() {
                return known;
            }
            let _vertices = self.budget.lease(own)?;
            let points = workspace.section.place(self.simd, split.polytope, heights);
            if let Some(outcome) = self.decide(&mut workspace.scratch, split.residual, points) {
                return Some(outcome);
            }
            let polytope = workspace.section.join(self.simd, split.polytope)?;
            self.divide(
                Some(split),
                polytope,
                split.residual,
                &mut workspace.scratch,
            )
        })
    }
}
