//! Exact counting: cut the region along the network's own hyperplanes, and measure what violates.

mod bound_cut;
mod brief;
mod cell;
mod cells;
mod measure;
mod pool;
mod search;
mod split;
mod totals;

use fearless_simd::Level;
use safecount_core::number::{Interval, with_simd};
use safecount_core::query::{Piece, Side};

pub(super) use self::brief::share_within;
pub(super) use self::cells::decide_cells;
use self::search::{Enumeration, Observer};
use super::budget::Budget;
use super::ending::Ending;
use super::run::Run;
use super::{Arithmetic, Stop};
use crate::circuit::{Corners, Model};
use crate::geometry::{MAX_DIMENSION, Points};

/// Passes what the search of one piece finds on to the run.
struct PieceObserver<'a> {
    run: &'a Run<'a>,
    budget: &'a Budget<'a>,
    piece: usize,
    on_progress: &'a (dyn Fn() + Sync),
}

struct Unobserved;

/// Counts every piece within `budget`, and calls `on_progress` about ten times a second.
pub(super) fn count(run: &Run, budget: &Budget, on_progress: &(dyn Fn() + Sync)) -> Ending {
    count_with(Level::new(), run, budget, on_progress)
}

pub(super) fn count_with(
    level: Level,
    run: &Run,
    budget: &Budget,
    on_progress: &(dyn Fn() + Sync),
) -> Ending {
    let free_inputs = run.query.free_inputs();
    if let Some(ending) = too_many_inputs(free_inputs) {
        return ending;
    }
    let mut is_complete = true;
    for (index, piece) in run.query.pieces.iter().enumerate() {
        if budget.is_spent() {
            return budget.reason().into();
        }
        let Some(circuit) = run.compiled.circuit(Corners::AsRelus) else {
            return run.compiled.why_not();
        };
        let model = Model::new(circuit, &piece.sides, &piece.forbidden);
        if let Some(ending) = not_linear(&model) {
            return ending;
        }
        let observer = PieceObserver {
            run,
            budget,
            piece: index,
            on_progress,
        };
        let (outcome, share) = search(level, &model, budget, &observer);
        is_complete &= outcome.is_complete;
        observer.certify(share, outcome.is_safe);
    }
    match budget.reason() {
        _ if is_complete => Stop::Finished.into(),
        Stop::TooLarge => Ending::too_large(left_out(run, free_inputs)),
        reason => reason.into(),
    }
}

/// Bounds on the violating share of a box inside a piece. `None` if too many inputs are free, or
/// the network is not piecewise linear. A share of 0 is no proof of safety: the violations may be flat.
pub(super) fn share(run: &Run, budget: &Budget, piece: &Piece, sides: &[Side]) -> Option<Interval> {
    let circuit = run
        .compiled
        .circuit(Corners::AsRelus)
        .filter(|_| piece.free_inputs() <= MAX_DIMENSION)?;
    let model = Model::new(circuit, sides, &piece.forbidden);
    let is_linear = model.first_curve().is_none();
    is_linear.then(|| search(Level::new(), &model, budget, &Unobserved).1)
}

fn search(
    level: Level,
    model: &Model,
    budget: &Budget,
    observer: &dyn Observer,
) -> (totals::Outcome, Interval) {
    with_simd!(level, simd => Enumeration::new(simd, model, budget, observer).run())
}

fn too_many_inputs(free_inputs: usize) -> Option<Ending> {
    (free_inputs > MAX_DIMENSION).then(|| {
        Ending::too_large(format!(
            "{free_inputs} inputs are free, and exact counting handles at most {MAX_DIMENSION}: \
             fix some of them to single values, or use another method"
        ))
    })
}

fn not_linear(model: &Model) -> Option<Ending> {
    model.first_curve().map(|curve| {
        Ending::too_large(format!(
            "the property depends on {curve}, which is not piecewise linear, \
             so it cannot be counted exactly: use another method"
        ))
    })
}

fn left_out(run: &Run, free_inputs: usize) -> String {
    if run.budget.was_short_of_memory() {
        let limit = run.options.memory_limit >> 20;
        format!(
            "with {free_inputs} free inputs, parts of the region need more than the memory limit \
             of {limit} MiB: raise it, or fix some inputs to single values"
        )
    } else {
        "parts of the region were left out: their values overflow, or they have too many facets"
            .into()
    }
}

impl PieceObserver<'_> {
    /// Volumes leave out the noise, so in float32 only a proof is of use.
    fn only_proves(&self) -> bool {
        self.run.compiled.arithmetic == Arithmetic::Float32
    }

    fn certify(&self, share: Interval, is_safe: bool) {
        if is_safe || !self.only_proves() {
            self.run.certify(self.piece, share, is_safe);
        }
    }
}

impl Observer for PieceObserver<'_> {
    fn narrowed(&self, share: Interval) {
        self.certify(share, false);
        (self.on_progress)();
    }

    fn violating_cell(&self, points: &Points, share: f64) {
        self.run.candidates.offer(self.piece, points, share);
        if self.only_proves() {
            self.budget.stop(Stop::Finished);
        }
    }
}

impl Observer for Unobserved {
    fn narrowed(&self, _: Interval) {}
    fn violating_cell(&self, _: &Points, _: f64) {}
}
