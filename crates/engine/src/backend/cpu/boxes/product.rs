//! Multiplies rows of coefficients by a layer's weights.

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

use crate::backend::program::Layer;

/// What all rows of one product share.
#[derive(Clone, Copy)]
struct Strip<'a> {
    /// The length of a row.
    columns: usize,
    layer: &'a Layer,
    /// The columns to read; the others count as 0.
    live: &'a [usize],
    /// The first output.
    start: usize,
}

/// Writes each row's product with a layer's weights into the layer's columns.
///
/// It goes a few outputs at a time, so that their weights stay in cache for all the rows.
#[simd]
pub(super) fn product<S: Simd>(
    simd: S,
    rows: &mut [f64],
    columns: usize,
    layer: &Layer,
    live: &[usize],
) {
    let mut strip = Strip {
        columns,
        layer,
        live,
        start: 0,
    };
    while strip.start < layer.stride {
        let vectors = ((layer.stride - strip.start) / S::f64s::LEN).min(4);
        match vectors {
            1 => strip.multiply::<S, 1>(simd, rows),
            2 => strip.multiply::<S, 2>(simd, rows),
            3 => strip.multiply::<S, 3>(simd, rows),
            _ => strip.multiply::<S, 4>(simd, rows),
        }
        strip.start += vectors * S::f64s::LEN;
    }
}

impl Strip<'_> {
    #[inline(always)]
    fn multiply<S: Simd, const VECTORS: usize>(self, simd: S, rows: &mut [f64]) {
        // Three rows of four vectors leave even AVX2 the registers for its operands.
        let mut triples = rows.chunks_exact_mut(3 * self.columns);
        for triple in &mut triples {
            self.tile::<S, 3, VECTORS>(simd, triple);
        }
        for row in triples.into_remainder().chunks_exact_mut(self.columns) {
            self.tile::<S, 1, VECTORS>(simd, row);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(self, simd: S, rows: &mut [f64]) {
        let lanes = S::f64s::LEN;
        let mut sums = [[S::f64s::splat(simd, 0.0); VECTORS]; ROWS];
        let inputs: [&[f64]; ROWS] =
            std::array::from_fn(|row| &rows[row * self.columns..][..self.columns]);
        for &column in self.live {
            let weights = &self.layer.row(column)[self.start..][..VECTORS * lanes];
            for (vector, weights) in weights.chunks_exact(lanes).enumerate() {
                let weights = S::f64s::from_slice(simd, weights);
                for (sums, input) in sums.iter_mut().zip(inputs) {
                    sums[vector] = weights.mul_add(input[column], sums[vector]);
                }
            }
        }
        for (sums, row) in sums.iter().zip(rows.chunks_exact_mut(self.columns)) {
            let outputs = &mut row[self.layer.writes.start + self.start..][..VECTORS * lanes];
            for (sum, outputs) in sums.iter().zip(outputs.chunks_exact_mut(lanes)) {
                sum.store_slice(outputs);
            }
        }
    }
}
