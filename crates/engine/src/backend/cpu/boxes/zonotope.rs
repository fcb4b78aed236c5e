//! Pushes a box through a program, as rows of coefficients over the program's columns.
//!
//! With `t` in `[-1, 1]^d` for the place in the box, each column's value is within its `remainder` of
//! `middle[0] + sum(middle[1 + i] t[i]) + sum(middle[k] e[k])`, for some `e` in `[-1, 1]` that all
//! columns share. Intervals keep only the constant row. The symbolic propagations add the axes: their
//! lower and upper functions always get the same slope, so they stay parallel. Affine arithmetic also
//! keeps an error `e` for each open ReLU, and for each curve that is not nearly straight there.
//!
//! A layer multiplies `middle` by its weights and `remainder` by their magnitudes. Rounding goes into
//! the remainder, as a multiple of each column's `size`: the sum of the magnitudes in its rows.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Curve, Interval, LARGEST, ROUNDOFF, TINY, inflate};

use super::product::{narrow_product, product};
use crate::backend::frontier::{Code, side};
use crate::backend::program::{Layer, PADDING};
use crate::backend::{Program, Propagation, single};
use crate::relax::ReluLines;

/// The most error rows. The errors of further open ReLUs go into the remainder, and cannot cancel.
pub(in crate::backend) const MAX_ERRORS: usize = 256;

/// Float32 repays its conversions from this many columns read and written on.
const WIDE: usize = 64;

/// A curve's error below this share of its size is not worth a row.
const STRAIGHT: f64 = 1e-9;

/// Float32's noise gets a row once it is this share of how much its neuron varies.
const NOISY: f64 = 0.01;

pub(super) struct Zonotope {
    propagation: Propagation,
    /// The length of a row.
    columns: usize,
    /// How many rows stand for the box's axes: all of them, or none.
    pub axes: usize,
    middle: Vec<f64>,
    /// The rows of `middle` in use.
    pub rows: usize,
    remainder: Vec<f64>,
    /// For each error row, the column of the neuron that it comes from.
    pub origins: Vec<usize>,
    /// For each column, its size; 0 if it is exactly 0 throughout the box.
    size: Vec<f64>,
    /// For each column of the last layer done, the magnitudes of its varying rows added up.
    variation: Vec<f64>,
    /// For each column, its bounds before its activation. Empty unless they are wanted.
    pub ranges: Vec<Interval>,
    /// Whether wide layers may be run in float32, and whether any was in the latest box.
    pub may_narrow: bool,
    pub is_narrow: bool,
    singles: Vec<f32>,
    live: Vec<usize>,
    /// What the activations of a layer multiply their columns by.
    slopes: Vec<f64>,
}

impl Zonotope {
    /// How many rows stand for axes, and the most that stand for errors.
    fn shape(program: &Program, propagation: Propagation) -> (usize, usize) {
        match propagation {
            Propagation::Interval => (0, 0),
            Propagation::Symbolic | Propagation::Slr => (program.dimension, 0),
            Propagation::Affine => (program.dimension, MAX_ERRORS.min(program.columns())),
        }
    }

    /// The memory that one takes, with a few rows more for all else that a thread needs.
    pub(super) fn bytes(program: &Program, propagation: Propagation) -> usize {
        let (axes, errors) = Self::shape(program, propagation);
        let narrow = usize::from(program.layers.iter().any(|it| it.stride >= WIDE));
        let each = size_of::<f64>() + narrow * size_of::<f32>();
        (axes + errors + 32).saturating_mul(program.columns() * each)
    }

    pub(super) fn new(program: &Program, propagation: Propagation) -> Self {
        let (columns, (axes, errors)) = (program.columns(), Self::shape(program, propagation));
        Self {
            propagation,
            columns,
            axes,
            middle: vec![0.0; (1 + axes + errors) * columns],
            rows: 0,
            remainder: vec![0.0; columns],
            origins: Vec::new(),
            size: vec![0.0; columns],
            variation: vec![0.0; columns],
            ranges: Vec::new(),
            may_narrow: false,
            is_narrow: false,
            singles: Vec::new(),
            live: Vec::new(),
            slopes: vec![0.0; columns],
        }
    }

    #[inline(always)]
    pub(super) fn middle(&self, row: usize, column: usize) -> f64 {
        self.middle[row * self.columns + column]
    }

    /// The remainder, with the rounding of any sum over the column's rows.
    #[inline(always)]
    pub(super) fn slack(&self, column: usize) -> f64 {
        self.remainder[column] + self.allowance(column)
    }

    /// Covers the rounding of any sum over one column's rows, or of scaling them all.
    #[inline(always)]
    fn allowance(&self, column: usize) -> f64 {
        4.0 * (self.rows + self.axes + 8) as f64 * ROUNDOFF * self.size[column]
    }

    /// Bounds on a column of the last layer done, before any activation.
    #[inline(always)]
    pub(super) fn range(&self, column: usize) -> (f64, f64) {
        let (centre, reach) = (
            self.middle(0, column),
            self.slack(column) + self.variation[column],
        );
        (centre - reach, centre + reach)
    }

    /// Whether rounding makes up much of a column's errors. Once their rows are full, it cannot say.
    pub(super) fn is_rounded(&self, column: usize) -> bool {
        let errors = (1 + self.axes..self.rows).map(|row| self.middle(row, column).abs());
        self.origins.len() < MAX_ERRORS && 4.0 * self.slack(column) > errors.sum()
    }

    /// Runs every layer. False if a value grew too large to trust.
    #[simd]
    pub(super) fn propagate<S: Simd>(
        &mut self,
        simd: S,
        program: &Program,
        codes: &[Code],
    ) -> bool {
        self.start(codes);
        // The columns that the current stage may read, and the first rows made in it and before it.
        let (mut visible, mut current, mut fresh) = (0, 1, 1);
        for (index, layer) in program.layers.iter().enumerate() {
            if layer.reads.end > visible {
                (visible, current, fresh) = (layer.writes.start, self.rows, current);
            }
            self.multiply(simd, layer, fresh);
            if !self.measure(simd, layer) {
                return false;
            }
            for column in layer.writes.start..layer.writes.end.min(self.ranges.len()) {
                let (low, high) = self.range(column);
                self.ranges[column] = Interval::new(low, high);
            }
            if index + 1 < program.layers.len() {
                self.activate(simd, layer);
                if program.is_float32 {
                    self.move_noise_to_rows(layer);
                }
            }
        }
        true
    }

    /// The coordinates' own columns hold zeros off the diagonal, and nothing ever overwrites them.
    #[inline(always)]
    fn start(&mut self, codes: &[Code]) {
        (self.rows, self.is_narrow) = (1 + self.axes, false);
        self.origins.clear();
        for (axis, &code) in codes.iter().enumerate() {
            let [centre, reach] = side(code);
            self.middle[axis] = centre;
            if self.axes == 0 {
                self.remainder[axis] = reach;
            } else {
                self.middle[(1 + axis) * self.columns + axis] = reach;
            }
            self.size[axis] = centre.abs() + reach;
        }
    }

    /// Among the columns that the layer reads, the rows from `fresh` on are 0 but at their origins.
    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, layer: &Layer, fresh: usize) {
        for row in fresh..self.rows {
            let error = row.checked_sub(1 + self.axes);
            let origin = error.map_or(row - 1, |error| self.origins[error]);
            let value = self.middle(row, origin);
            let outputs =
                &mut self.middle[row * self.columns + layer.writes.start..][..layer.stride];
            if layer.reads.contains(&origin) {
                let pairs = outputs.iter_mut().zip(layer.row(origin));
                pairs.for_each(|(output, weight)| *output = value * weight);
            } else {
                outputs.fill(0.0);
            }
        }
        self.live.clear();
        self.live.extend(
            layer
                .reads
                .clone()
                .filter(|&column| self.size[column] != 0.0),
        );
        let Self {
            middle,
            remainder,
            size,
            live,
            columns,
            singles,
            ..
        } = self;
        let rows = &mut middle[..fresh * *columns];
        let (mut rounding, mut tiny) = (2.0 * layer.rounding(ROUNDOFF) + layer.noise, TINY);
        if self.may_narrow
            && fresh > 2
            && layer.stride.min(live.len()) >= WIDE
            && live.iter().all(|&it| size[it] < single::LARGEST)
        {
            narrow_product(simd, (rows, singles), *columns, layer, live);
            (rounding, tiny) = (rounding + single::rounding(live.len()), single::TINY);
            self.is_narrow = true;
        } else {
            product(simd, rows, *columns, layer, live);
        }
        for block in (0..layer.stride).step_by(PADDING) {
            let outputs = block..block + PADDING;
            let bias = f64x8::from_slice(simd, &layer.bias[outputs.clone()]);
            let mut sum = f64x8::from_slice(simd, &layer.error[outputs.clone()]);
            for &column in live.iter() {
                let weights = f64x8::from_slice(simd, &layer.row(column)[outputs.clone()]);
                sum = weights
                    .abs()
                    .mul_add(remainder[column] + rounding * size[column], sum);
            }
            // A sum of nothing stays exactly 0. Other sizes are at least TINY, so no product vanishes.
            let underflow = (sum + bias.abs())
                .simd_gt(0.0)
                .select(f64x8::splat(simd, tiny), sum);
            let sum = bias
                .abs()
                .mul_add(rounding, sum.mul_add(1.0 + rounding, underflow));
            let outputs = layer.writes.start + block..layer.writes.start + block + PADDING;
            sum.store_slice(&mut remainder[outputs.clone()]);
            (f64x8::from_slice(simd, &middle[outputs.clone()]) + bias)
                .store_slice(&mut middle[outputs]);
        }
    }

    /// Sets the variation and the size of a layer's columns, and says whether they can be trusted.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, layer: &Layer) -> bool {
        let mut largest = f64x8::splat(simd, 0.0);
        for at in (layer.writes.start..layer.writes.start + layer.stride).step_by(PADDING) {
            let mut variation = f64x8::splat(simd, 0.0);
            for row in self.middle[..self.rows * self.columns]
                .chunks_exact(self.columns)
                .skip(1)
            {
                variation += f64x8::from_slice(simd, &row[at..at + PADDING]).abs();
            }
            let centre = f64x8::from_slice(simd, &self.middle[at..at + PADDING]);
            let size = variation
                + centre.abs()
                + f64x8::from_slice(simd, &self.remainder[at..at + PADDING]);
            variation.store_slice(&mut self.variation[at..at + PADDING]);
            size.store_slice(&mut self.size[at..at + PADDING]);
            largest += size;
        }
        largest.reduce_sum() < LARGEST
    }

    #[inline(always)]
    fn activate<S: Simd>(&mut self, simd: S, layer: &Layer) {
        let old_rows = self.rows;
        self.slopes[layer.writes.start..][..layer.stride].fill(1.0);
        for (column, _) in layer
            .writes
            .clone()
            .zip(&layer.rectified)
            .filter(|it| *it.1)
        {
            let (low, high) = self.range(column);
            if high <= 0.0 {
                self.size[column] = 0.0;
            } else if low < 0.0 {
                self.relax(layer, column, low, high);
            }
        }
        if let Some(curve) = layer.curve {
            for column in layer.writes.clone() {
                self.bend(layer, column, curve);
            }
        }
        // That has set the constants, and left the other rows to be scaled here all at once.
        let varying = self.middle[..old_rows * self.columns]
            .chunks_exact_mut(self.columns)
            .skip(1);
        for row in varying {
            for at in (layer.writes.start..layer.writes.start + layer.stride).step_by(PADDING) {
                let slopes = f64x8::from_slice(simd, &self.slopes[at..at + PADDING]);
                (f64x8::from_slice(simd, &row[at..at + PADDING]) * slopes)
                    .store_slice(&mut row[at..at + PADDING]);
            }
        }
    }

    /// Puts a ReLU whose sign is open between two parallel lines.
    #[inline(always)]
    fn relax(&mut self, layer: &Layer, column: usize, low: f64, high: f64) {
        let ReluLines { slope, gap } = match self.propagation {
            Propagation::Interval | Propagation::Symbolic => ReluLines::with_slope(0.0, low, high),
            Propagation::Slr | Propagation::Affine => ReluLines::chord(low, high),
        };
        let half_gap = gap / 2.0;
        let allowance = self.allowance(column) + TINY;
        self.slopes[column] = slope;
        self.middle[column] = slope * self.middle[column] + half_gap;
        self.remainder[column] = slope * self.remainder[column] + allowance;
        self.size[column] = slope * self.size[column] + 2.0 * half_gap + allowance;
        self.add_error(layer, column, half_gap);
    }

    /// Puts a curve within a band around a line.
    fn bend(&mut self, layer: &Layer, column: usize, curve: Curve) {
        let (low, high) = self.range(column);
        let keeps_slope = match self.propagation {
            Propagation::Interval => false,
            Propagation::Symbolic => curve.is_straight(low, high),
            Propagation::Slr | Propagation::Affine => true,
        };
        let band = curve.band(Interval::new(low, high), !keeps_slope);
        let steepness = band.slope.abs();
        let allowance = steepness * self.allowance(column) + 4.0 * ROUNDOFF * band.offset.abs();
        self.slopes[column] = band.slope;
        self.middle[column] = band.slope * self.middle[column] + band.offset;
        self.remainder[column] = inflate(steepness * self.remainder[column] + allowance);
        self.size[column] =
            inflate(steepness * self.size[column] + band.offset.abs() + band.reach + allowance);
        if band.reach > STRAIGHT * self.size[column] {
            self.add_error(layer, column, band.reach);
        } else {
            self.remainder[column] = inflate(self.remainder[column] + band.reach);
        }
    }

    /// A remainder grows by the weights' magnitudes, which over many layers is hundreds of times too much.
    fn move_noise_to_rows(&mut self, layer: &Layer) {
        for column in layer.writes.clone() {
            if self.size[column] != 0.0 && self.remainder[column] > NOISY * self.variation[column] {
                let remainder = std::mem::take(&mut self.remainder[column]);
                self.add_error(layer, column, remainder);
            }
        }
    }

    /// Gives a column a new error of its own: in a row if one is left, and otherwise in its remainder.
    #[inline(always)]
    fn add_error(&mut self, layer: &Layer, column: usize, half_gap: f64) {
        if (self.rows + 1) * self.columns <= self.middle.len() {
            let row = &mut self.middle[self.rows * self.columns..][..layer.writes.end];
            row.fill(0.0);
            row[column] = half_gap;
            self.rows += 1;
            self.origins.push(column);
        } else {
            self.remainder[column] += half_gap;
        }
    }
}
