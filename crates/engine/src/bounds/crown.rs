//! Bounds every open row over a cell by back-substitution (DeepPoly, CROWN).
//!
//! To bound a row from above, each ReLU that it reads is replaced by a line through its graph's
//! convex hull, last layer first. What remains is affine, and greatest at one of the cell's points.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Ball, Interval, ROUNDOFF, inflate};

use super::residual::{BLOCK, Block, Residual, Row};
use crate::geometry::{HalfSpace, MAX_DIMENSION, Points};
use crate::relax::ReluLines;

/// An allowance this large is a sign of overflow; below it, every other sum is finite too.
const OVERFLOW: f64 = 1e250;

/// Read from `BLOCK - 2 * i`, this has 1 and -1 in the lanes of the `i`th row.
const SIGNS: [f64; 2 * BLOCK] = {
    let mut signs = [0.0; 2 * BLOCK];
    (signs[BLOCK], signs[BLOCK + 1]) = (1.0, -1.0);
    signs
};

/// Lines around a ReLU: `below * z <= relu(z) <= above * z + gap` on the row's range.
#[derive(Clone, Copy)]
struct Relaxation {
    /// The row's own column, its first block and its error bound.
    column: usize,
    start: usize,
    error_bound: f64,
    below: f64,
    above: f64,
    gap: f64,
}

/// Storage that is kept from one cell to the next.
pub(crate) struct Crown<S: Simd> {
    /// The rows of the layers done so far that may be positive, and each layer's part of them and width.
    relaxations: Vec<Relaxation>,
    layers: Vec<(Range<usize>, usize)>,
    /// The rows to bound. Each has two lanes: for itself and for its negative.
    targets: Vec<usize>,
    /// One factor for each column.
    factors: Vec<S::f64s>,
    /// The rows that are being substituted: their factors and first blocks.
    terms: Vec<(S::f64s, usize)>,
}

impl Relaxation {
    #[inline(always)]
    fn new(column: usize, row: &Row, Interval { low, high }: Interval) -> Self {
        let (below, above, gap) = if low >= 0.0 {
            (1.0, 1.0, 0.0)
        } else {
            let ReluLines { slope, gap } = ReluLines::chord(low, high);
            // This covers the rounding of the slope when it is multiplied by a factor.
            let gap = inflate(gap + 2.0 * ROUNDOFF * (high - low));
            (ReluLines::lower_slope(low, high), slope, gap)
        };
        Self {
            column,
            start: row.start,
            error_bound: row.error_bound,
            below,
            above,
            gap,
        }
    }
}

impl<S: Simd> Crown<S> {
    pub(crate) fn new() -> Self {
        Self {
            relaxations: Vec::new(),
            layers: Vec::new(),
            targets: Vec::new(),
            factors: Vec::new(),
            terms: Vec::new(),
        }
    }

    /// Narrows the ranges, which hold on a cell that includes the one that `points` cover.
    ///
    /// `is_open` says which units are worth bounding. `abort` leaves the later ones as they were.
    #[simd]
    pub(crate) fn narrow(
        &mut self,
        simd: S,
        residual: &Residual,
        points: &Points,
        ranges: &mut [Interval],
        is_open: impl Fn(usize) -> bool,
        abort: &dyn Fn() -> bool,
    ) {
        self.prepare(simd, residual);
        let is_slow = residual.rows.len() > 256 || points.len() > 4096;
        let mut targets = std::mem::take(&mut self.targets);
        for layer in &residual.layers {
            targets.clear();
            targets.extend(
                layer
                    .clone()
                    .filter(|&row| is_open(residual.rows[row].unit)),
            );
            for targets in targets.chunks(S::f64s::LEN / 2) {
                if is_slow && abort() {
                    return;
                }
                let allowance = self.back_substitute(simd, residual, points, targets);
                let bounds = self.maximum(simd, points) + allowance;
                // Overflow makes an allowance infinite or NaN.
                let unbounded = S::f64s::splat(simd, f64::INFINITY);
                let bounds = allowance.simd_lt(OVERFLOW).select(bounds, unbounded);
                for (&row, bounds) in targets.iter().zip(bounds.as_slice().chunks_exact(2)) {
                    ranges[row] = ranges[row].intersect(Interval::new(-bounds[1], bounds[0]));
                }
            }
            if layer.end < residual.rows.len() {
                self.relax(residual, layer.clone(), ranges);
            }
        }
        self.targets = targets;
    }

    /// A half-space that holds every point of the cell where a row of the last layer is at least 0,
    /// or its negative if `negated`. On its boundary and beyond, that is strictly below 0.
    #[simd]
    pub(crate) fn bound_cut(
        &mut self,
        simd: S,
        residual: &Residual,
        points: &Points,
        ranges: &[Interval],
        row: usize,
        negated: bool,
    ) -> Option<HalfSpace> {
        self.prepare(simd, residual);
        for layer in residual.layers.iter().filter(|layer| layer.end <= row) {
            self.relax(residual, layer.clone(), ranges);
        }
        let allowance = self.back_substitute(simd, residual, points, &[row]);
        let (lane, mut line) = (usize::from(negated), [Ball::ZERO; MAX_DIMENSION + 1]);
        let line = &mut line[..=residual.dimension];
        for (ball, factors) in line.iter_mut().zip(&self.factors) {
            *ball = Ball::exact(factors[lane]);
        }
        (allowance[lane] < OVERFLOW).then(|| HalfSpace::enclosing(line).widened(allowance[lane]))
    }

    #[inline(always)]
    fn prepare(&mut self, simd: S, residual: &Residual) {
        let columns = (residual.dimension + 1 + residual.rows.len()).next_multiple_of(BLOCK);
        if self.factors.len() < columns {
            let zero = S::f64s::splat(simd, 0.0);
            self.factors.resize(columns, zero);
            self.terms.resize(columns, (zero, 0));
        }
        self.relaxations.clear();
        self.layers.clear();
    }

    #[inline(always)]
    fn relax(&mut self, residual: &Residual, layer: Range<usize>, ranges: &[Interval]) {
        let (first, width) = (self.relaxations.len(), residual.rows[layer.start].width);
        for row in layer.filter(|&row| ranges[row].high > 0.0) {
            let column = residual.dimension + 1 + row;
            self.relaxations
                .push(Relaxation::new(column, &residual.rows[row], ranges[row]));
        }
        self.layers.push((first..self.relaxations.len(), width));
    }

    /// Leaves in each lane of the first factors an affine function that, with the allowance that is
    /// returned, is above that lane's row or its negative. The rows are in one layer.
    #[inline(always)]
    fn back_substitute(
        &mut self,
        simd: S,
        residual: &Residual,
        points: &Points,
        targets: &[usize],
    ) -> S::f64s {
        let zero = S::f64s::splat(simd, 0.0);
        let (factors, terms) = (&mut self.factors[..], &mut self.terms[..]);
        let mut allowance = zero;
        for (index, (term, &row)) in terms.iter_mut().zip(targets).enumerate() {
            let signs = S::f64s::from_slice(simd, &SIGNS[BLOCK - 2 * index..][..S::f64s::LEN]);
            allowance = signs
                .abs()
                .mul_add(residual.rows[row].error_bound, allowance);
            *term = (signs, residual.rows[row].start);
        }
        let columns = &mut factors[..BLOCK * residual.rows[targets[0]].width];
        add_terms::<S>(
            &residual.blocks,
            &terms[..targets.len()],
            columns,
            Some(zero),
        );

        // Each layer's ReLUs are replaced by their rows.
        for (layer, width) in self.layers.iter().rev() {
            let (terms, mut added) = (&mut terms[..layer.len()], zero);
            for (term, it) in terms.iter_mut().zip(&self.relaxations[layer.clone()]) {
                let factor = factors[it.column];
                let rising = factor.max(zero);
                let factor = rising.mul_add(it.above, (factor - rising) * it.below);
                added += rising.mul_add(it.gap, factor.abs() * it.error_bound);
                *term = (factor, it.start);
            }
            allowance += added;
            add_terms::<S>(&residual.blocks, terms, &mut factors[..BLOCK * width], None);
        }
        let mut slope = zero;
        for factor in &factors[..residual.dimension] {
            slope += factor.abs();
        }
        slope.mul_add(points.drift(), allowance) * (1.0 + residual.summation_error())
    }

    /// The greatest value over the points of the affine function in each lane.
    #[inline(always)]
    fn maximum(&self, simd: S, points: &Points) -> S::f64s {
        macro_rules! unrolled {
            ($($dimension:literal)*) => {
                match points.dimension() {
                    $($dimension => self.maximum_in::<$dimension>(simd, points),)*
                    _ => S::f64s::splat(simd, f64::INFINITY),
                }
            };
        }
        unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    }

    #[inline(always)]
    fn maximum_in<const DIMENSION: usize>(&self, simd: S, points: &Points) -> S::f64s {
        let constant = self.factors[DIMENSION];
        let mut factors = [constant; DIMENSION];
        factors.copy_from_slice(&self.factors[..DIMENSION]);
        let mut best = S::f64s::splat(simd, f64::NEG_INFINITY);
        for point in points.each::<DIMENSION>() {
            let mut value = constant;
            for (factor, x) in factors.iter().zip(point) {
                value = factor.mul_add(x, value);
            }
            best = best.max(value);
        }
        best
    }
}

/// Adds rows, given their factors and first blocks, to the `columns` or else to `afresh`.
///
/// A block may reach into the rows' own columns, but they hold only zeros there.
#[inline(always)]
fn add_terms<S: Simd>(
    blocks: &[Block],
    terms: &[(S::f64s, usize)],
    columns: &mut [S::f64s],
    afresh: Option<S::f64s>,
) {
    for (index, columns) in columns.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut sums = match afresh {
            Some(start) => [start; BLOCK],
            None => *columns,
        };
        for &(factor, start) in terms {
            let heads = &blocks[start + index].heads;
            for column in 0..BLOCK {
                sums[column] = factor.mul_add(heads[column], sums[column]);
            }
        }
        *columns = sums;
    }
}
