//! Bounds on how far, on average over a box, a value exceeds each of several levels.

use std::f64::consts::PI;

use fearless_simd::{Simd, f64x8, prelude::*};
use safecount_core::number::TINY;

/// The last level, which is never exceeded.
pub(super) const WORST: usize = 7;

/// The level that stands for a value's usual range, in choices that need no proof.
pub(super) const USUAL: usize = 2;

/// The levels of a standard normal number, at least its mean excess over each, and roughly the
/// share that exceeds each.
const NORMAL_LEVELS: [f64; 8] = [0.0, 0.6, 1.1, 1.6, 2.2, 3.0, 4.0, 0.0];
const NORMAL_EXCESS: [f64; 8] = [0.399, 0.1687, 0.0687, 0.0233, 4.89e-3, 3.83e-4, 7.2e-6, 0.0];
pub(super) const SHARES: [f64; 8] = [0.5, 0.274, 0.136, 0.0548, 0.0139, 1.35e-3, 3.2e-5, 0.0];

/// For each lane, the mean of `max(value - level, 0)` is at most `excess`. The tails of a sum are
/// the sums of the tails, however its terms depend on each other.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Tail {
    pub level: [f64; 8],
    pub excess: [f64; 8],
}

/// The tails of a value and of its negative.
pub(super) type Tails = [Tail; 2];

/// The sizes of the factors of a sum of uniform numbers from -1 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Norms {
    pub sum: f64,
    pub squares: f64,
    pub largest: f64,
}

impl Norms {
    #[inline(always)]
    pub(super) fn of<S: Simd>(simd: S, factors: &[f64]) -> Self {
        let [mut sum, mut squares, mut largest] = [f64x8::splat(simd, 0.0); 3];
        for block in factors.as_chunks::<8>().0 {
            let size = f64x8::from_slice(simd, block).abs();
            sum += size;
            squares = size.mul_add(size, squares);
            largest = largest.max(size);
        }
        Self {
            sum: sum.reduce_sum(),
            squares: squares.reduce_sum(),
            largest: largest.reduce_max(),
        }
    }

    /// Either tail of the sum, but for the norms' rounding. No convex function has a larger mean on
    /// the sum than on one uniform number as wide as all its terms, or on a normal number whose
    /// variance is `pi / 8` times the squares. Each lane takes the better of the two.
    #[inline(always)]
    pub(super) fn tail<S: Simd>(&self, simd: S) -> Tail {
        let share = f64x8::load_array(simd, SHARES);
        let uniform = (
            share.mul_add(-2.0, 1.0) * self.sum,
            share * share * self.sum,
        );
        let deviation = (PI / 8.0 * self.squares).sqrt() + TINY;
        let normal = (
            f64x8::load_array(simd, NORMAL_LEVELS) * deviation,
            f64x8::load_array(simd, NORMAL_EXCESS) * deviation,
        );
        // In the last lane both sides are 0, so it is always the uniform's.
        let is_normal =
            (share.mul_add(normal.0, normal.1)).simd_lt(share.mul_add(uniform.0, uniform.1));
        Tail::new(
            is_normal.select(normal.0, uniform.0),
            is_normal.select(normal.1, uniform.1),
        )
    }

    /// The sum's density is at most 1 over this, but for the norms' rounding. No term's own density
    /// is exceeded, and no section of a unit cube has an area above `sqrt(2)` (Ball's theorem).
    pub(super) fn flat_width(&self) -> f64 {
        (2.0 * self.largest).max((2.0 * self.squares).sqrt() - TINY)
    }
}

impl Tail {
    #[inline(always)]
    pub(super) fn new<S: Simd>(level: f64x8<S>, excess: f64x8<S>) -> Self {
        let mut tail = Self {
            level: level.to_array(),
            excess: excess.to_array(),
        };
        tail.excess[WORST] = 0.0;
        tail
    }

    #[inline(always)]
    pub(super) fn lanes<S: Simd>(&self, simd: S) -> (f64x8<S>, f64x8<S>) {
        (
            f64x8::from_slice(simd, &self.level),
            f64x8::from_slice(simd, &self.excess),
        )
    }

    /// The mean excess over other levels, to within a few roundoffs of it. It is convex in the level,
    /// so it lies below the chord between two lanes, and it falls no faster than the level rises.
    #[inline(always)]
    pub(super) fn excess_over<S: Simd>(&self, levels: f64x8<S>) -> f64x8<S> {
        let mut least =
            (f64x8::splat(levels.simd, self.level[0]) - levels).max(0.0) + self.excess[0];
        for lane in 1..=WORST {
            let (start, end) = (self.level[lane - 1], self.level[lane]);
            let fall = (self.excess[lane - 1] - self.excess[lane]).max(0.0);
            let slope = if end - start > fall {
                fall / (end - start)
            } else {
                1.0
            };
            let below = (f64x8::splat(levels.simd, end) - levels).max(0.0);
            let own = below.mul_add(slope, self.excess[lane]);
            least = levels.simd_ge(start).select(least.min(own), least);
        }
        least
    }

    /// A guide to how large the value often is. It is linear in the tail.
    #[inline(always)]
    pub(super) fn usual(&self) -> f64 {
        self.level[USUAL] + 4.0 * self.excess[USUAL]
    }
}
