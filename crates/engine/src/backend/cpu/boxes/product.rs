//! Multiplies rows of coefficients by a layer's weights, in float64 or in float32.

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;

use crate::backend::program::Layer;
use crate::backend::single::narrow;

/// What all rows of one product share.
struct Strip<'a, Number> {
    /// The length of a row.
    columns: usize,
    /// `stride` for each column of the layer's reads.
    weights: &'a [Number],
    stride: usize,
    layer: &'a Layer,
    /// The columns to read; the others count as 0.
    live: &'a [usize],
}

/// Writes each row's product with a layer's weights into the layer's columns.
#[simd]
pub(super) fn product<S: Simd>(
    simd: S,
    rows: &mut [f64],
    columns: usize,
    layer: &Layer,
    live: &[usize],
) {
    let strip = Strip {
        columns,
        weights: &layer.weights,
        stride: layer.stride,
        layer,
        live,
    };
    strip.multiply::<S, S::f64s>(simd, rows);
}

/// The same in float32, which `singles` gives the room for.
#[simd]
pub(super) fn narrow_product<S: Simd>(
    simd: S,
    (rows, singles): (&mut [f64], &mut Vec<f32>),
    columns: usize,
    layer: &Layer,
    live: &[usize],
) {
    let (weights, stride) = layer.narrow_weights();
    let strip = Strip {
        columns: layer.writes.start + stride,
        weights,
        stride,
        layer,
        live,
    };
    let length = rows.len() / columns * strip.columns;
    singles.resize(singles.len().max(length), 0.0);
    for (row, own) in rows
        .chunks_exact(columns)
        .zip(singles.chunks_exact_mut(strip.columns))
    {
        let pairs = own[layer.reads.clone()]
            .iter_mut()
            .zip(&row[layer.reads.clone()]);
        pairs.for_each(|(own, &value)| *own = narrow(value));
    }
    strip.multiply::<S, S::f32s>(simd, &mut singles[..length]);
    for (row, own) in rows
        .chunks_exact_mut(columns)
        .zip(singles.chunks_exact(strip.columns))
    {
        let pairs = row[layer.writes.start..][..layer.stride]
            .iter_mut()
            .zip(&own[layer.writes.start..]);
        pairs.for_each(|(value, &own)| *value = own.into());
    }
}

impl<Number: Copy + Default> Strip<'_, Number> {
    /// It goes a few outputs at a time, so that their weights stay in cache for all the rows.
    #[inline(always)]
    fn multiply<S: Simd, V: SimdFloat<S, Element = Number>>(&self, simd: S, rows: &mut [Number]) {
        let mut start = 0;
        while start < self.stride {
            let vectors = ((self.stride - start) / V::LEN).min(4);
            match vectors {
                1 => self.tiles::<S, V, 1>(simd, rows, start),
                2 => self.tiles::<S, V, 2>(simd, rows, start),
                3 => self.tiles::<S, V, 3>(simd, rows, start),
                _ => self.tiles::<S, V, 4>(simd, rows, start),
            }
            start += vectors * V::LEN;
        }
    }

    #[inline(always)]
    fn tiles<S: Simd, V: SimdFloat<S, Element = Number>, const VECTORS: usize>(
        &self,
        simd: S,
        rows: &mut [Number],
        start: usize,
    ) {
        // Three rows of four vectors leave even AVX2 the registers for its operands.
        let mut triples = rows.chunks_exact_mut(3 * self.columns);
        for triple in &mut triples {
            self.tile::<S, V, 3, VECTORS>(simd, triple, start);
        }
        for row in triples.into_remainder().chunks_exact_mut(self.columns) {
            self.tile::<S, V, 1, VECTORS>(simd, row, start);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, V: SimdFloat<S, Element = Number>, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        rows: &mut [Number],
        start: usize,
    ) {
        let mut sums = [[V::splat(simd, Number::default()); VECTORS]; ROWS];
        let inputs: [&[Number]; ROWS] =
            std::array::from_fn(|row| &rows[row * self.columns..][..self.columns]);
        for &column in self.live {
            let first = (column - self.layer.reads.start) * self.stride + start;
            let weights = &self.weights[first..][..VECTORS * V::LEN];
            for (vector, weights) in weights.chunks_exact(V::LEN).enumerate() {
                let weights = V::from_slice(simd, weights);
                for (sums, input) in sums.iter_mut().zip(inputs) {
                    sums[vector] = weights.mul_add(V::splat(simd, input[column]), sums[vector]);
                }
            }
        }
        for (sums, row) in sums.iter().zip(rows.chunks_exact_mut(self.columns)) {
            let outputs = &mut row[self.layer.writes.start + start..][..VECTORS * V::LEN];
            for (sum, outputs) in sums.iter().zip(outputs.chunks_exact_mut(V::LEN)) {
                sum.store_slice(outputs);
            }
        }
    }
}
