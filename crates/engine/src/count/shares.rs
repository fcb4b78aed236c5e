//! Certified bounds for each piece of a region, and for all of them together.

use safecount_core::number::{Interval, Rational, rational};
use safecount_core::query::Piece;

pub(super) struct Shares {
    /// For each piece, the violating share of its box, and whether it is proved to hold no violation.
    pieces: Vec<(Interval, bool)>,
    /// The weighted sums of the lower and of the upper bounds.
    sums: [Rational; 2],
}

/// The part of the boxes that belongs to the region. All of it, unless constraints are slanted.
#[derive(Clone, Copy)]
pub(super) struct RegionShare {
    pub certified: Interval,
    /// Within the certified bounds, and the same as they are if nothing was sampled.
    pub likely: Interval,
    pub estimate: f64,
}

impl Shares {
    pub(super) fn new(pieces: usize) -> Self {
        Self {
            pieces: vec![(Interval::UNIT, false); pieces],
            sums: [Rational::ZERO, Rational::ONE],
        }
    }

    pub(super) fn narrow(&mut self, index: usize, piece: &Piece, share: Interval, is_safe: bool) {
        let (old, was_safe) = self.pieces[index];
        let new = old.intersect(share);
        for (sum, (old, new)) in self
            .sums
            .iter_mut()
            .zip([(old.low, new.low), (old.high, new.high)])
        {
            *sum += &piece.weight * (rational::from_float(new) - rational::from_float(old));
        }
        self.pieces[index] = (new, was_safe || is_safe);
    }

    pub(super) fn is_safe(&self) -> bool {
        self.pieces.iter().all(|piece| piece.1)
    }

    pub(super) fn is_piece_safe(&self, index: usize) -> bool {
        self.pieces[index].1
    }

    pub(super) fn total(&self) -> Interval {
        Interval::new(
            rational::floor(&self.sums[0]),
            rational::ceil(&self.sums[1]),
        )
    }
}

impl RegionShare {
    pub(super) const WHOLE: Self = Self {
        certified: Interval::new(1.0, 1.0),
        likely: Interval::new(1.0, 1.0),
        estimate: 1.0,
    };
}

/// Bounds on `part / whole`, for a part of that whole.
pub(super) fn ratio(part: Interval, whole: Interval) -> Interval {
    let divide = |part: f64, whole: f64, step: fn(f64) -> f64| {
        if part == 0.0 || whole == 1.0 {
            part
        } else {
            step(part / whole)
        }
    };
    let ratio = Interval::new(
        divide(part.low, whole.high, f64::next_down),
        divide(part.high, whole.low, f64::next_up),
    );
    Interval::new(ratio.low.clamp(0.0, 1.0), ratio.high.clamp(0.0, 1.0))
}
