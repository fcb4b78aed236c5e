//! A float32 matrix product that skips zero inputs, which about half of all ReLUs give.
//!
//! The weights are cut into tiles that fit in the first-level cache. A batch of samples passes over
//! one tile at a time, each with its sums in registers, and visits only the rows that it needs.

use std::ops::Range;

use fearless_simd::{Simd, f32x16, prelude::*};

use crate::backend::cpu::line::{LANES, Line};

/// The lines of inputs that a tile reads. With 8 lines of outputs, it takes 24 KiB.
const DEPTH: usize = 3;

pub(super) struct Tiles {
    tiles: Vec<Tile>,
    weights: Vec<Line>,
}

/// The ranges are of lines in a sample's row.
struct Tile {
    reads: Range<usize>,
    writes: Range<usize>,
    /// Where its weights start: `writes.len()` lines for each value read.
    start: usize,
}

impl Tiles {
    /// `line(input, output)` gives one value's weights for a line of outputs. A tile has at most
    /// `widest` such lines.
    pub(super) fn new(
        reads: Range<usize>,
        writes: Range<usize>,
        widest: usize,
        line: impl Fn(usize, usize) -> Line,
    ) -> Self {
        let mut tiles = Vec::new();
        let mut weights = Vec::with_capacity(reads.len() * LANES * writes.len());
        let mut next = writes.start;
        while next < writes.end {
            let width = match (writes.end - next).min(widest) {
                5..8 => 4,
                width => width,
            };
            for first in reads.clone().step_by(DEPTH) {
                let tile = Tile {
                    reads: first..reads.end.min(first + DEPTH),
                    writes: next..next + width,
                    start: weights.len(),
                };
                for input in tile.reads.start * LANES..tile.reads.end * LANES {
                    weights.extend(tile.writes.clone().map(|output| line(input, output)));
                }
                tiles.push(tile);
            }
            next += width;
        }
        Self { tiles, weights }
    }

    /// The most additions that a term goes through: within its tile, and then one for each tile.
    pub(super) fn additions(lines_read: usize) -> usize {
        DEPTH * LANES + lines_read.div_ceil(DEPTH)
    }

    /// Adds the product to the outputs in each row of `length` lines.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(&self, simd: S, rows: &mut [Line], length: usize) {
        for tile in &self.tiles {
            let weights = &self.weights[tile.start..];
            match tile.writes.len() {
                1 => tile.multiply::<S, 1>(simd, weights, rows, length),
                2 => tile.multiply::<S, 2>(simd, weights, rows, length),
                3 => tile.multiply::<S, 3>(simd, weights, rows, length),
                4 => tile.multiply::<S, 4>(simd, weights, rows, length),
                _ => tile.multiply::<S, 8>(simd, weights, rows, length),
            }
        }
    }
}

impl Tile {
    #[inline(always)]
    fn multiply<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        weights: &[Line],
        rows: &mut [Line],
        length: usize,
    ) {
        let weights = &weights.as_chunks::<WIDTH>().0[..self.reads.len() * LANES];
        for row in rows.chunks_exact_mut(length) {
            let (earlier, outputs) = row.split_at_mut(self.writes.start);
            let (inputs, outputs) = (&earlier[self.reads.clone()], &mut outputs[..WIDTH]);
            let (mut values, mut live) = ([[0.0; LANES]; 4], 0);
            for (index, line) in inputs.iter().enumerate().take(DEPTH) {
                values[index] = line.0;
                let zeros = line.load(simd).simd_eq(0.0).to_bitmask();
                live |= (!zeros & 0xffff) << (index * LANES);
            }
            let values = values.as_flattened();
            let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
            while live != 0 {
                let input = live.trailing_zeros() as usize;
                live &= live - 1;
                let value = f32x16::splat(simd, values[input]);
                for (sum, weights) in sums.iter_mut().zip(&weights[input]) {
                    *sum = weights.load(simd).mul_add(value, *sum);
                }
            }
            for (sum, output) in sums.iter().zip(outputs) {
                (*sum + output.load(simd)).store_slice(&mut output.0);
            }
        }
    }
}
