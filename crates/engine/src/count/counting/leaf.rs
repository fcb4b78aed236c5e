//! A box inside a piece, and certified bounds on its violating share.

use safecount_core::number::{Interval, Rational, rational::from_float};
use safecount_core::query::{Piece, Side};

use crate::backend::Strata;
use crate::count::exact;
use crate::count::run::Run;

/// The ends of each side, in the piece's cube `[-1, 1]^d`. Their sums and differences are exact.
pub(super) struct Leaf(pub Vec<[f64; 2]>);

impl Leaf {
    pub(super) fn strata(&self) -> Strata {
        let side = |&[low, high]: &[f64; 2]| [low.midpoint(high), (high - low) / 2.0];
        Strata::new(self.0.len(), self.0.iter().map(side).collect(), &[1.0])
    }

    /// Its share of the piece.
    pub(super) fn volume(&self) -> Rational {
        let lengths = self.0.iter().map(|[low, high]| (high - low) / 2.0);
        lengths.fold(Rational::ONE, |volume, length| volume * from_float(length))
    }

    fn sides(&self, piece: &Piece) -> Vec<Side> {
        let mut sides = piece.sides.clone();
        for (side, ends) in sides.iter_mut().filter(|it| it.is_free()).zip(&self.0) {
            let length = &side.high - &side.low;
            let [low, high] = ends.map(|x| &side.low + &length * from_float((x + 1.0) / 2.0));
            *side = Side::closed(low, high);
        }
        sides
    }

    /// `None`, here and below, if the budget ends first or the program is too large.
    pub(super) fn count_exactly(&self, run: &Run, piece: &Piece) -> Option<Interval> {
        let share = exact::share(run, run.budget, piece, &self.sides(piece))?;
        run.running().map(|()| share)
    }

    /// Bounds about `boxes` boxes, or fewer once the bounds are close enough.
    /// The upper bound is 0 only if no point violates.
    pub(super) fn bisect(
        &self,
        run: &Run,
        piece: &Piece,
        boxes: u64,
        is_close: impl Fn(Interval) -> bool,
    ) -> Option<Interval> {
        let program = run.compiled.compile(&self.sides(piece), &piece.forbidden)?;
        let mut dispatcher = run
            .compiled
            .dispatcher(program, run.budget.free_bytes() / 2);
        loop {
            let refinement = dispatcher.refine(&|| run.budget.is_spent());
            run.running()?;
            if is_close(refinement.share) || refinement.open == 0 || refinement.bounded >= boxes {
                return Some(refinement.share);
            }
        }
    }
}
