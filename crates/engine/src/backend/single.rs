//! The terms on which bounds may be computed in float32. `kernels/single.cuh` repeats them.
//!
//! Subnormal numbers may be flushed to zero. An operation then loses at most 2^-126 times its other
//! operand, which is below [`LARGEST`]. Through all sums over [`MOST_COLUMNS`], forward and back, that
//! comes to less than [`TINY`].

use safecount_core::number::float32::{ROUNDOFF, UNDERFLOW};

use super::Program;

/// No weight or value may be larger.
pub(super) const LARGEST: f64 = 1e8;

/// Each sum's error includes this.
pub(super) const TINY: f64 = 1e-11;

const MOST_COLUMNS: usize = 1 << 17;
const STEEPEST: f64 = 100.0;

/// Whether a program may be bounded in float32. One that covers a robot's rounding is not, since
/// that would double its margin.
pub(super) fn fits(program: &Program) -> bool {
    let is_tame = |layer: &super::Layer| {
        layer.weights.iter().all(|it| it.abs() < LARGEST)
            && layer.curve.is_none_or(|it| it.steepest() < STEEPEST)
    };
    !program.is_float32 && program.columns() <= MOST_COLUMNS && program.layers.iter().all(is_tame)
}

/// The nearest float32, but 0 for a subnormal one, which is slow.
#[inline(always)]
pub(super) fn narrow(value: f64) -> f32 {
    if value.abs() < UNDERFLOW {
        0.0
    } else {
        value as f32
    }
}

/// Times its terms' magnitudes, this covers a sum of so many products in any order, with the
/// rounding of both their factors.
#[inline(always)]
pub(super) fn rounding(terms: usize) -> f64 {
    (terms + 4) as f64 * (1.02 * ROUNDOFF)
}
