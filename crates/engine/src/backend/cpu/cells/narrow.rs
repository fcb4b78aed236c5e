//! A wide layer's products in float32, which halves both their time and their weights' memory.

use fearless_simd::{Simd, f32x8, f32x16, f64x8, prelude::*};
use safecount_core::number::Affine;

use super::backward::Read;
use crate::backend::Layer;
use crate::backend::cpu::line::{Float, Line};
use crate::backend::single::{self, narrow};

const LANES: usize = f32::LANES;

/// A smaller layer gains too little.
const FEWEST_OUTPUTS: usize = 32;

/// So many columns' factors are added up together.
const TOGETHER: usize = 8;

pub(super) struct Narrow {
    /// `stride` for each column read.
    weights: Vec<Line>,
    stride: usize,
}

/// One column that a layer reads.
#[derive(Clone, Copy)]
pub(super) struct Term<const N: usize> {
    row: u32,
    centre: f32,
    slopes: [f32; N],
    remainder: f32,
    size: f32,
}

impl Narrow {
    pub(super) fn new(layer: &Layer) -> Option<Self> {
        (layer.stride >= FEWEST_OUTPUTS).then_some(())?;
        // Rows of an odd length spread over all the sets of a cache.
        let stride = layer.stride.div_ceil(LANES) | 1;
        let mut weights = vec![Line::<f32>::default(); stride * layer.reads.len()];
        for (lines, column) in weights.chunks_mut(stride).zip(layer.reads.clone()) {
            let slots = lines.iter_mut().flat_map(|line| &mut line.0);
            slots
                .zip(layer.row(column))
                .for_each(|(slot, &it)| *slot = narrow(it));
        }
        Some(Self { weights, stride })
    }

    /// False if a value is too large for float32.
    #[inline(always)]
    pub(super) fn gather<S: Simd, const N: usize>(
        &self,
        reads: &[Read],
        values: &[Affine<S, N>],
        terms: &mut Vec<Term<N>>,
    ) -> bool {
        terms.clear();
        for read in reads {
            let plane = values[read.column as usize / 8].lane(read.column as usize % 8);
            terms.push(Term {
                row: read.row * self.stride as u32,
                centre: narrow(plane.centre),
                slopes: plane.slopes.map(narrow),
                remainder: narrow(plane.remainder),
                size: narrow(read.size),
            });
        }
        reads.iter().all(|it| it.size < single::LARGEST)
    }

    /// The sums of two blocks, each with the magnitudes of its terms.
    #[inline(always)]
    pub(super) fn sums<S: Simd, const N: usize>(
        &self,
        simd: S,
        pair: usize,
        terms: &[Term<N>],
    ) -> [(Affine<S, N>, f64x8<S>); 2] {
        let zero = f32x16::splat(simd, 0.0);
        let (mut centre, mut slopes, mut remainder, mut size) = (zero, [zero; N], zero, zero);
        let weights = self.weights.get(pair..).unwrap_or_default();
        for term in terms {
            let weights = weights[term.row as usize].load(simd);
            centre = weights.mul_add(term.centre, centre);
            for (sum, &slope) in slopes.iter_mut().zip(&term.slopes) {
                *sum = weights.mul_add(slope, *sum);
            }
            remainder = weights.abs().mul_add(term.remainder, remainder);
            size = weights.abs().mul_add(term.size, size);
        }
        let mut halves = [(Affine::splat(simd, 0.0), f64x8::splat(simd, 0.0)); 2];
        for (half, (sum, magnitudes)) in halves.iter_mut().enumerate() {
            sum.centre = widen(simd, &centre.as_slice()[8 * half..]);
            for (sum, slopes) in sum.slopes.iter_mut().zip(&slopes) {
                *sum = widen(simd, &slopes.as_slice()[8 * half..]);
            }
            sum.remainder = widen(simd, &remainder.as_slice()[8 * half..]);
            *magnitudes = widen(simd, &size.as_slice()[8 * half..]);
        }
        halves
    }

    /// Adds the units' factors, times their weights, to those of the columns that they read.
    #[inline(always)]
    pub(super) fn pull<S: Simd>(
        &self,
        simd: S,
        units: &[(usize, f32x8<S>)],
        reads: &[Read],
        factors: &mut [f64x8<S>],
    ) {
        for batch in reads.chunks(TOGETHER) {
            let mut rows: [&[Line]; TOGETHER] = [&[]; TOGETHER];
            for (at, row) in rows.iter_mut().enumerate() {
                let read = batch[at.min(batch.len() - 1)];
                *row = &self.weights[read.row as usize * self.stride..][..self.stride];
            }
            let mut sums = [f32x8::splat(simd, 0.0); TOGETHER];
            for &(unit, own) in units {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = own.mul_add(row[unit / LANES].0[unit % LANES], *sum);
                }
            }
            for (sum, read) in sums.iter().zip(batch) {
                factors[read.column as usize] += widen(simd, sum.as_slice());
            }
        }
    }
}

/// The first eight.
#[inline(always)]
fn widen<S: Simd>(simd: S, values: &[f32]) -> f64x8<S> {
    let mut wide = [0.0; 8];
    for (wide, &value) in wide.iter_mut().zip(&values[..8]) {
        *wide = value.into();
    }
    f64x8::load_array(simd, wide)
}

#[inline(always)]
pub(super) fn narrowed<S: Simd>(values: f64x8<S>) -> f32x8<S> {
    let mut floats = [0.0; 8];
    for (float, value) in floats.iter_mut().zip(values.to_array()) {
        *float = narrow(value);
    }
    f32x8::load_array(values.simd, floats)
}
