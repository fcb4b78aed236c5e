//! Cuts off the part of a cell that linear bounds already decide.
//!
//! What is left is smaller, so fewer neurons change sign in it.

use fearless_simd::Simd;
use safecount_core::query::Formula;

use super::cell::CellBounds;
use super::split::{Along, Split};
use crate::bounds::{Crown, Residual};
use crate::circuit::{Model, Phase};
use crate::geometry::{HalfSpace, Points};

/// With fewer open neurons, cutting along them is as quick.
const FEWEST_NEURONS: usize = 4;

/// How much of a cell must go, judged by its vertices' distances from the bound cut.
const LEAST_GAIN: f64 = 0.3;

/// Bound cuts alone can close in on a point without end.
const MOST_IN_A_ROW: usize = 3;

/// Outside the half-space, the cell violates throughout or not at all.
pub(super) struct BoundCut {
    pub inside: HalfSpace,
    pub violates: bool,
}

pub(super) fn may_follow(last: Option<&Split>) -> bool {
    let is_bound_cut = |split: &&Split| matches!(split.along, Along::BoundCut { .. });
    Split::path(last).take_while(is_bound_cut).count() < MOST_IN_A_ROW
}

impl CellBounds {
    /// A bound cut that gains enough. `heights` become those of its normal.
    pub(super) fn bound_cut<S: Simd>(
        &self,
        (simd, crown, heights): (S, &mut Crown<S>, &mut Vec<f64>),
        model: &Model,
        residual: &Residual,
        points: &Points,
    ) -> Option<BoundCut> {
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
        let inside = crown.bound_cut(simd, residual, points, &self.ranges, row, violates)?;
        points.heights(simd, &inside.normal, heights);
        let (mut sum, mut distance) = (0.0, 0.0);
        for height in heights.iter().map(|height| height + inside.offset) {
            (sum, distance) = (sum + height, distance + height.abs());
        }
        (distance - sum > 2.0 * LEAST_GAIN * distance).then_some(BoundCut { inside, violates })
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
