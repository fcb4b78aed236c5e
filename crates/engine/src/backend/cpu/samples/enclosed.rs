//! Runs samples in float64, with a radius around each value that holds the real one.
//!
//! A ReLU that is certainly off is exactly 0, and so is a sum of nothing, which decides ties.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Interval, ROUNDOFF, TINY, inflate};
use safecount_core::query::Formula;

use crate::backend::program::{Layer, PADDING};
use crate::backend::strata::BLUR;
use crate::backend::{Program, Strata};

/// A layer with more weights than this is read along a few rows at a time, which can be prefetched.
const CACHED_WEIGHTS: usize = 1 << 14;
const STREAMS: usize = 8;

pub(super) struct Enclosed {
    middle: Vec<f64>,
    /// At least [`TINY`], unless the value is exactly 0.
    radius: Vec<f64>,
    /// Room for the columns that a layer reads and that are not exactly 0.
    live: Vec<usize>,
    has_overflowed: bool,
}

impl Enclosed {
    pub(super) fn new(program: &Program) -> Self {
        Self {
            middle: vec![0.0; program.columns()],
            radius: vec![0.0; program.columns()],
            live: vec![0; program.columns()],
            has_overflowed: false,
        }
    }

    pub(super) fn start(&mut self, program: &Program, strata: &Strata, seed: u64, index: u64) {
        if let Some(caster) = &program.caster {
            return self.start_at(&caster.point(&strata.cell(seed, index), None));
        }
        strata.point(seed, index, &mut self.middle[..strata.dimension]);
        self.radius[..strata.dimension].fill(BLUR);
        self.has_overflowed = false;
    }

    /// Each coordinate has a middle and a radius.
    pub(super) fn start_at(&mut self, coordinates: &[[f64; 2]]) {
        for (column, &[middle, radius]) in coordinates.iter().enumerate() {
            (self.middle[column], self.radius[column]) = (middle, radius.max(TINY));
        }
        self.has_overflowed = false;
    }

    /// Runs samples together, so that a layer's weights are fetched from memory once for all.
    #[simd]
    pub(super) fn run<S: Simd>(simd: S, program: &Program, samples: &mut [Self]) {
        for layer in &program.layers {
            for sample in samples.iter_mut() {
                sample.multiply(simd, layer);
                sample.has_overflowed |= !sample.activate(layer);
            }
        }
    }

    /// Whether a formula holds at every point that the sample stands for, or at none.
    pub(super) fn truth(&self, program: &Program, formula: &Formula<usize>) -> Option<bool> {
        if self.has_overflowed {
            return None;
        }
        let first = program.layers.last()?.writes.start;
        formula.truth(&mut |&atom| {
            let (middle, radius) = (self.middle[first + atom], self.radius[first + atom]);
            if radius == 0.0 {
                Some(!program.strict[atom])
            } else {
                (middle.abs() > radius).then_some(middle > 0.0)
            }
        })
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, layer: &Layer) {
        let columns = layer.writes.start..layer.writes.start + layer.stride;
        self.middle[columns.clone()].copy_from_slice(&layer.bias);
        self.radius[columns.clone()].fill(0.0);

        // Twice what a sum needs: the rest covers the rounding of the radius itself.
        let rounding = 2.0 * layer.rounding(ROUNDOFF) + layer.noise;
        match layer.sparse_reads() {
            Some(all) => {
                for (reads, start) in all.iter().zip((0..).step_by(PADDING)) {
                    let live = self.list_live(reads.iter().copied());
                    self.tile::<S, 1>(simd, layer, &(0..live), start, rounding);
                }
            }
            None => self.multiply_dense(simd, layer, rounding),
        }
        for ((radius, bias), own) in self.radius[columns]
            .iter_mut()
            .zip(&layer.bias)
            .zip(&layer.error)
        {
            // Neither a weight nor a radius is small enough for their product to vanish.
            let is_nothing = *radius + own + bias.abs() == 0.0;
            let error = *radius + rounding * bias.abs() + (1.0 + rounding) * own + TINY;
            *radius = if is_nothing { 0.0 } else { error };
        }
    }

    #[inline(always)]
    fn list_live(&mut self, columns: impl Iterator<Item = usize>) -> usize {
        let mut live = 0;
        for column in columns {
            self.live[live] = column;
            live += usize::from(self.radius[column] != 0.0);
        }
        live
    }

    #[inline(always)]
    fn multiply_dense<S: Simd>(&mut self, simd: S, layer: &Layer, rounding: f64) {
        let live = self.list_live(layer.reads.clone());
        let group = if layer.weights.len() > CACHED_WEIGHTS {
            STREAMS
        } else {
            live.max(1)
        };
        for first in (0..live).step_by(group) {
            let (rows, mut start) = (first..live.min(first + group), 0);
            while start < layer.stride {
                // As many sums as fit in registers.
                start += match ((layer.stride - start) / PADDING).min(S::f64s::LEN / 2) {
                    0 | 1 => self.tile::<S, 1>(simd, layer, &rows, start, rounding),
                    2 => self.tile::<S, 2>(simd, layer, &rows, start, rounding),
                    3 => self.tile::<S, 3>(simd, layer, &rows, start, rounding),
                    _ => self.tile::<S, 4>(simd, layer, &rows, start, rounding),
                };
            }
        }
    }

    /// Adds some of the live columns to some outputs from `start` on, and returns to how many.
    #[inline(always)]
    fn tile<S: Simd, const BLOCKS: usize>(
        &mut self,
        simd: S,
        layer: &Layer,
        rows: &Range<usize>,
        start: usize,
        rounding: f64,
    ) -> usize {
        let mut sums = [[f64x8::splat(simd, 0.0); 2]; BLOCKS];
        for &column in &self.live[rows.clone()] {
            let (middle, radius) = (self.middle[column], self.radius[column]);
            let reach = radius + rounding * (middle.abs() + radius);
            let weights = &layer.row(column)[start..][..BLOCKS * PADDING];
            for ([sum, error], weights) in sums.iter_mut().zip(weights.chunks_exact(PADDING)) {
                let weights = f64x8::from_slice(simd, weights);
                *sum = weights.mul_add(middle, *sum);
                *error = weights.abs().mul_add(reach, *error);
            }
        }
        for (block, &[sum, error]) in sums.iter().enumerate() {
            let at = layer.writes.start + start + block * PADDING;
            let (middle, radius) = (
                &mut self.middle[at..at + PADDING],
                &mut self.radius[at..at + PADDING],
            );
            (sum + f64x8::from_slice(simd, middle)).store_slice(middle);
            (error + f64x8::from_slice(simd, radius)).store_slice(radius);
        }
        BLOCKS * PADDING
    }

    /// Applies the activations. ReLUs bring no two values further apart. False after an overflow.
    #[inline(always)]
    fn activate(&mut self, layer: &Layer) -> bool {
        let columns = layer.writes.start..layer.writes.start + layer.stride;
        let middles = self.middle[columns.clone()].iter_mut();
        let mut is_finite = true;
        for ((middle, radius), &is_rectified) in
            middles.zip(&mut self.radius[columns]).zip(&layer.rectified)
        {
            is_finite &= middle.abs() + *radius < f64::INFINITY;
            let is_off = is_rectified & (*middle + *radius <= 0.0);
            let is_clipped = is_rectified & (*middle < 0.0);
            *radius = if is_off { 0.0 } else { *radius };
            *middle = if is_clipped { 0.0 } else { *middle };
        }
        if let Some(curve) = layer.curve {
            for column in layer.writes.clone() {
                let (middle, _) = curve.at(self.middle[column]);
                let range = Interval::point(self.middle[column]).widened(self.radius[column]);
                let radius =
                    curve.steepest_within(range) * self.radius[column] + curve.error(middle);
                (self.middle[column], self.radius[column]) = (middle, inflate(radius));
            }
        }
        is_finite
    }
}
