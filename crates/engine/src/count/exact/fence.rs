//! Cuts off the part of a cell that linear bounds already decide.
//!
//! What is left is smaller, so fewer neurons change sign in it.

use fearless_simd::Simd;
use safecount_core::query::Formula;

use super::cell::Knowledge;
use super::fork::{Along, Fork};
use crate::bounds::{LookAhead, Residual};
use crate::circuit::{Model, Phase};
use crate::geometry::{HalfSpace, Points};

/// With fewer open neurons, cutting along them is as quick.
const FEWEST_NEURONS: usize = 4;

/// How much of a cell must go, judged by its vertices' distances from the fence.
const LEAST_GAIN: f64 = 0.3;

/// Fences alone can close in on a point without end.
const MOST_IN_A_ROW: usize = 3;

/// Outside the half-space, the cell violates throughout or not at all.
pub(super) struct Fence {
    pub inside: HalfSpace,
    pub violates: bool,
}

pub(super) fn may_follow(last: Option<&Fork>) -> bool {
    let is_fence = |fork: &&Fork| matches!(fork.along, Along::Fence { .. });
    Fork::path(last).take_while(is_fence).count() < MOST_IN_A_ROW
}

impl Knowledge {
    /// A fence that is worth a cut. `heights` become those of its normal.
    pub(super) fn fence<S: Simd>(
        &self,
        (simd, look_ahead, heights): (S, &mut LookAhead<S>, &mut Vec<f64>),
        model: &Model,
        residual: &Residual,
        points: &Points,
    ) -> Option<Fence> {
        let neurons = residual
            .units()
            .filter(|&unit| self.phases[unit] == Phase::Open && !model.is_comparison(unit))
            .count();
        if neurons < FEWEST_NEURONS {
            return None;
        }
        // The comparison that settles the formula on the most of its range, and on over half.
        let mut best = (0.5, None);
        for violates in [false, true] {
            self.each_decisive(&model.formula, violates, &mut |unit| {
                let Some(row) = residual.units().rposition(|other| other == unit) else {
                    return;
                };
                let range = self.ranges[row];
                let share =
                    if violates { range.high } else { -range.low } / (range.high - range.low);
                if share > best.0 {
                    best = (share, Some((row, violates)));
                }
            });
        }
        let (row, violates) = best.1?;
        let inside = look_ahead.fence(simd, residual, points, &self.ranges, row, violates)?;
        points.heights(simd, &inside.normal, heights);
        let (mut sum, mut distance) = (0.0, 0.0);
        for height in heights.iter().map(|height| height + inside.offset) {
            (sum, distance) = (sum + height, distance + height.abs());
        }
        (distance - sum > 2.0 * LEAST_GAIN * distance).then_some(Fence { inside, violates })
    }

    /// Visits the comparisons that give an undecided formula this truth by having it themselves.
    fn each_decisive(&self, formula: &Formula<usize>, truth: bool, visit: &mut impl FnMut(usize)) {
        let (parts, decisive) = match formula {
            Formula::Atom(unit) => return visit(*unit),
            Formula::All(parts) => (parts, false),
            Formula::Any(parts) => (parts, true),
        };
        let mut open = parts.iter().filter(|part| self.verdict(part).is_none());
        if truth == decisive {
            open.for_each(|part| self.each_decisive(part, truth, visit));
        } else if let (Some(only), None) = (open.next(), open.next()) {
            self.each_decisive(only, truth, visit);
        }
    }
}
