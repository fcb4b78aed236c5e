//! Bounds every open row over a cell by back-substitution (DeepPoly, CROWN).
//!
//! To bound a row from above, each ReLU that it reads is replaced by a line through its graph's
//! convex hull, last layer first. What remains is affine, and greatest at one of the cell's points.

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

use super::residual::{BLOCK, Residual};
use crate::geometry::Points;
use crate::number::{Interval, ROUNDOFF, inflate};

/// An allowance this large is a sign of overflow; below it, every other sum is finite too.
const OVERFLOW: f64 = 1e250;

/// Lines around a ReLU: `below * z <= relu(z) <= above * z + gap` on the row's range.
#[derive(Clone, Copy)]
struct Relaxation {
    row: usize,
    below: f64,
    above: f64,
    gap: f64,
}

/// A row to bound from above if `sign` is 1, or from below if it is -1.
#[derive(Clone, Copy)]
struct Target {
    row: usize,
    sign: f64,
}

struct Pass<'a, S: Simd> {
    simd: S,
    residual: &'a Residual,
    points: &'a Points,
    /// The rows of the layers done so far that may be positive, and where each layer's end.
    relaxations: Vec<Relaxation>,
    ends: Vec<usize>,
    /// One factor for each column, with one target in each lane.
    factors: Vec<S::f64s>,
}

impl Relaxation {
    #[inline(always)]
    fn new(row: usize, Interval { low, high }: Interval) -> Self {
        if low >= 0.0 {
            return Self {
                row,
                below: 1.0,
                above: 1.0,
                gap: 0.0,
            };
        }
        let above = high / (high - low);
        // Any slope from 0 to 1 is sound with the gap that it leaves at the worse end. The last
        // term covers the rounding of the slope when it is multiplied by a factor.
        let gap = inflate((-above * low).max((1.0 - above) * high) + 2.0 * ROUNDOFF * (high - low));
        Self {
            row,
            below: if high > -low { 1.0 } else { 0.0 },
            above,
            gap,
        }
    }
}

impl Residual {
    /// Narrows the ranges, which hold on a cell that includes the one that `points` cover.
    ///
    /// `is_open` says which units are worth bounding. `abort` leaves the later ones as they were.
    #[simd]
    pub(crate) fn look_ahead<S: Simd>(
        &self,
        simd: S,
        points: &Points,
        ranges: &mut [Interval],
        is_open: impl Fn(usize) -> bool,
        abort: &dyn Fn() -> bool,
    ) {
        let columns = (self.dimension + 1 + self.rows.len()).next_multiple_of(BLOCK);
        let mut pass = Pass {
            simd,
            residual: self,
            points,
            relaxations: Vec::with_capacity(self.rows.len()),
            ends: Vec::with_capacity(self.layers.len()),
            factors: vec![S::f64s::splat(simd, 0.0); columns],
        };
        let is_slow = self.rows.len() > 256 || points.len() > 4096;
        let mut targets = Vec::with_capacity(2 * self.rows.len());
        for (index, layer) in self.layers.iter().enumerate() {
            let is_last = index + 1 == self.layers.len();
            targets.clear();
            for row in layer.clone() {
                if is_open(self.rows[row].unit) {
                    targets.extend([1.0, -1.0].map(|sign| Target { row, sign }));
                }
            }
            for targets in targets.chunks(S::f64s::LEN) {
                if is_slow && abort() {
                    return;
                }
                pass.bound(targets, ranges);
            }
            for row in layer
                .clone()
                .filter(|&row| !is_last && ranges[row].high > 0.0)
            {
                pass.relaxations.push(Relaxation::new(row, ranges[row]));
            }
            pass.ends.push(pass.relaxations.len());
        }
    }
}

impl<S: Simd> Pass<'_, S> {
    /// Narrows the ranges of up to one vector of targets, all in one layer.
    #[inline(always)]
    fn bound(&mut self, targets: &[Target], ranges: &mut [Interval]) {
        let mut allowance = self.load(targets);
        for layer in (0..self.ends.len()).rev() {
            let start = if layer == 0 { 0 } else { self.ends[layer - 1] };
            allowance += self.substitute(start..self.ends[layer]);
        }
        let dimension = self.residual.dimension;
        let mut slope = S::f64s::splat(self.simd, 0.0);
        for factor in &self.factors[..dimension] {
            slope += factor.abs();
        }
        let allowance =
            slope.mul_add(self.points.drift(), allowance) * (1.0 + self.residual.summation_error());
        let bounds = self.maximum() + allowance;
        for (lane, target) in targets.iter().enumerate() {
            if allowance[lane] < OVERFLOW {
                let range = &mut ranges[target.row];
                if target.sign > 0.0 {
                    range.high = range.high.min(bounds[lane]);
                } else {
                    range.low = range.low.max(-bounds[lane]);
                }
            }
        }
    }

    /// Puts each target's row in its lane of the factors, and returns their slops.
    #[inline(always)]
    fn load(&mut self, targets: &[Target]) -> S::f64s {
        let mut slops = S::f64s::splat(self.simd, 0.0);
        let width = self.residual.rows[targets[0].row].width;
        let factors = &mut self.factors[..width];
        factors.fill(slops);
        for (lane, target) in targets.iter().enumerate() {
            let row = &self.residual.rows[target.row];
            slops[lane] = row.slop;
            for (factor, head) in factors.iter_mut().zip(&self.residual.heads[row.start..]) {
                factor[lane] = target.sign * head;
            }
        }
        slops
    }

    /// Replaces one layer's ReLUs by their rows. Returns what that adds to the bounds.
    #[inline(always)]
    fn substitute(&mut self, layer: std::ops::Range<usize>) -> S::f64s {
        let Residual {
            rows,
            heads,
            dimension,
            ..
        } = self.residual;
        let zero = S::f64s::splat(self.simd, 0.0);
        let relaxations = &self.relaxations[layer];
        let mut allowance = zero;
        for it in relaxations {
            let factor = &mut self.factors[dimension + 1 + it.row];
            let rising = factor.max(zero);
            *factor = rising.mul_add(it.above, (*factor - rising) * it.below);
            allowance += rising.mul_add(it.gap, factor.abs() * rows[it.row].slop);
        }
        // A block may reach into this layer's own columns, but the rows hold only zeros there.
        let width = relaxations.first().map_or(0, |it| rows[it.row].width);
        for block in (0..width).step_by(BLOCK) {
            let mut sums = [zero; BLOCK];
            sums.copy_from_slice(&self.factors[block..block + BLOCK]);
            for it in relaxations {
                let factor = self.factors[dimension + 1 + it.row];
                let heads = &heads[rows[it.row].start + block..][..BLOCK];
                for column in 0..BLOCK {
                    sums[column] = factor.mul_add(heads[column], sums[column]);
                }
            }
            self.factors[block..block + BLOCK].copy_from_slice(&sums);
        }
        allowance
    }

    /// The greatest value over the points of the affine function in each lane.
    #[inline(always)]
    fn maximum(&self) -> S::f64s {
        macro_rules! unrolled {
            ($($dimension:literal)*) => {
                match self.residual.dimension {
                    $($dimension => self.maximum_in::<$dimension>(),)*
                    _ => S::f64s::splat(self.simd, f64::INFINITY),
                }
            };
        }
        unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    }

    #[inline(always)]
    fn maximum_in<const DIMENSION: usize>(&self) -> S::f64s {
        let constant = self.factors[DIMENSION];
        let mut factors = [constant; DIMENSION];
        factors.copy_from_slice(&self.factors[..DIMENSION]);
        let mut best = S::f64s::splat(self.simd, f64::NEG_INFINITY);
        for point in self.points.iter() {
            let mut value = constant;
            for (factor, &x) in factors.iter().zip(&point[..DIMENSION]) {
                value = factor.mul_add(x, value);
            }
            best = best.max(value);
        }
        best
    }
}
