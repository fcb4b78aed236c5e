//! The search as a source of cells on which a condition is decided at every single point.

use fearless_simd::Level;
use safecount_core::number::Interval;
use safecount_core::query::{Condition, Piece};

use super::search::{Observer, Sink};
use super::{left_out, not_linear, search, too_many_inputs};
use crate::circuit::{Corners, Model};
use crate::count::Stop;
use crate::count::budget::Budget;
use crate::count::ending::Ending;
use crate::count::run::Run;
use crate::geometry::Points;

struct Lister<'a>(Sink<'a>);

/// Offers the largest decided cells of a piece's box. They overlap only in their faces.
pub(in crate::count) fn decide_cells(
    run: &Run,
    budget: &Budget,
    piece: &Piece,
    condition: &Condition,
    offer: Sink,
) -> Ending {
    if let Some(ending) = too_many_inputs(piece.free_inputs()) {
        return ending;
    }
    let Some(circuit) = run.compiled.circuit(Corners::AsRelus) else {
        return run.compiled.why_not();
    };
    let model = Model::new(circuit, &piece.sides, condition);
    if let Some(ending) = not_linear(&model) {
        return ending;
    }
    let (outcome, _) = search(Level::new(), &model, budget, &Lister(offer));
    match budget.reason() {
        _ if outcome.is_complete => Stop::Finished.into(),
        Stop::TooLarge => Ending::too_large(left_out(run, piece.free_inputs())),
        reason => reason.into(),
    }
}

impl Observer for Lister<'_> {
    fn narrowed(&self, _: Interval) {}
    fn violating_cell(&self, _: &Points, _: f64) {}

    fn cells(&self) -> Option<Sink<'_>> {
        Some(self.0)
    }
}
