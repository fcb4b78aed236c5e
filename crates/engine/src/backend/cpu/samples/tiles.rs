//! A matrix product that skips zero inputs, which about half of all ReLUs give.
//!
//! The weights are cut into tiles that fit in the first-level cache. A batch of samples passes over
//! one tile at a time, each with its sums in registers, and visits only the rows that it needs.

use std::collections::HashMap;
use std::ops::Range;

use fearless_simd::{Simd, prelude::*};

use crate::backend::cpu::line::{Float, Line};

/// The inputs that a tile reads. With 8 lines of outputs, it takes 24 KiB.
const DEPTH: usize = 48;

/// The weights of all tiles. Equal ones are kept once, so that a convolution's stay in the cache.
#[derive(Default)]
pub(super) struct Weights<F: Float> {
    lines: Vec<Line<F>>,
    /// Where a tile starts, by a digest of its weights.
    known: HashMap<u64, usize>,
}

/// The ranges are of lines in a sample's row.
pub(super) struct Tile {
    reads: Range<usize>,
    writes: Range<usize>,
    /// Where its weights start: `writes.len()` lines for each value read.
    start: usize,
}

/// The most additions that a term goes through: within its tile, and then one for each tile.
pub(super) fn additions(inputs: usize) -> usize {
    DEPTH + inputs.div_ceil(DEPTH)
}

impl<F: Float> Weights<F> {
    /// `line(input, output)` gives one value's weights for a line of outputs. A tile has at most
    /// `widest` such lines.
    pub(super) fn add(
        &mut self,
        (reads, writes): (Range<usize>, Range<usize>),
        widest: usize,
        line: impl Fn(usize, usize) -> Line<F>,
    ) -> Vec<Tile> {
        let (mut tiles, mut next) = (Vec::new(), writes.start);
        while next < writes.end {
            let width = match (writes.end - next).min(widest) {
                7 => 4,
                width => width,
            };
            for first in reads.clone().step_by(DEPTH / F::LANES) {
                let (reads, start) = (
                    first..reads.end.min(first + DEPTH / F::LANES),
                    self.lines.len(),
                );
                for input in reads.start * F::LANES..reads.end * F::LANES {
                    self.lines
                        .extend((next..next + width).map(|output| line(input, output)));
                }
                tiles.push(Tile {
                    reads,
                    writes: next..next + width,
                    start: self.share(start),
                });
            }
            next += width;
        }
        tiles
    }

    /// Drops the last lines, from `start` on, if earlier ones are the same. Returns where they are.
    fn share(&mut self, start: usize) -> usize {
        let bits = |start: usize| {
            let weights = self.lines[start..].iter().flat_map(|line| line.0.as_ref());
            weights.map(|&it| it.into().to_bits())
        };
        let digest = bits(start).fold(0, |sum: u64, it| sum.rotate_left(7).wrapping_mul(31) ^ it);
        let earlier = *self.known.entry(digest).or_insert(start);
        if earlier + self.lines.len() - start > start
            || bits(start).zip(bits(earlier)).any(|(a, b)| a != b)
        {
            return start;
        }
        self.lines.truncate(start);
        earlier
    }

    /// Adds the product to the outputs in each row of `length` lines.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        tiles: &[Tile],
        rows: &mut [Line<F>],
        length: usize,
    ) {
        for tile in tiles {
            let weights = &self.lines[tile.start..];
            match tile.writes.len() {
                1 => tile.multiply::<S, F, 1>(simd, weights, rows, length),
                2 => tile.multiply::<S, F, 2>(simd, weights, rows, length),
                3 => tile.multiply::<S, F, 3>(simd, weights, rows, length),
                4 => tile.multiply::<S, F, 4>(simd, weights, rows, length),
                5 if widest::<S>() > 4 => tile.multiply::<S, F, 5>(simd, weights, rows, length),
                6 if widest::<S>() > 4 => tile.multiply::<S, F, 6>(simd, weights, rows, length),
                _ => tile.multiply::<S, F, 8>(simd, weights, rows, length),
            }
        }
    }
}

/// The lines that fill eight vector registers.
pub(super) const fn widest<S: Simd>() -> usize {
    S::f64s::LEN
}

impl Tile {
    #[inline(always)]
    fn multiply<S: Simd, F: Float, const WIDTH: usize>(
        &self,
        simd: S,
        weights: &[Line<F>],
        mut rows: &mut [Line<F>],
        length: usize,
    ) {
        let weights = &weights.as_chunks::<WIDTH>().0[..self.reads.len() * F::LANES];
        let zeros = [F::Vector::<S>::splat(simd, F::default()); WIDTH];
        let [mut first, mut second] = [[F::default(); 64]; 2];
        // Loads are the limit. With registers for two samples, one serves both where both need it.
        while widest::<S>() == 8 && rows.len() >= 2 * length {
            let pair;
            (pair, rows) = rows.split_at_mut(2 * length);
            let (left, right) = pair.split_at_mut(length);
            let live = [
                self.read(simd, left, &mut first),
                self.read(simd, right, &mut second),
            ];
            let [a, b] = add(
                simd,
                weights,
                live[0] & live[1],
                [&first, &second],
                [zeros; 2],
            );
            let [a] = add(simd, weights, live[0] & !live[1], [&first], [a]);
            let [b] = add(simd, weights, live[1] & !live[0], [&second], [b]);
            self.write(simd, left, a);
            self.write(simd, right, b);
        }
        for row in rows.chunks_exact_mut(length) {
            let live = self.read(simd, row, &mut first);
            let [sums] = add(simd, weights, live, [&first], [zeros]);
            self.write(simd, row, sums);
        }
    }

    /// Copies a sample's inputs, and returns a bit for each that is not 0.
    #[inline(always)]
    fn read<S: Simd, F: Float>(&self, simd: S, row: &[Line<F>], values: &mut [F; 64]) -> u64 {
        let (zero, mut live) = (F::Vector::<S>::splat(simd, F::default()), 0);
        for (index, line) in row[self.reads.clone()]
            .iter()
            .enumerate()
            .take(DEPTH / F::LANES)
        {
            values[index * F::LANES..][..F::LANES].copy_from_slice(line.0.as_ref());
            let zeros = line.load(simd).simd_eq(zero).to_bitmask();
            live |= (!zeros & ((1 << F::LANES) - 1)) << (index * F::LANES);
        }
        live
    }

    #[inline(always)]
    fn write<S: Simd, F: Float, const WIDTH: usize>(
        &self,
        simd: S,
        row: &mut [Line<F>],
        sums: [F::Vector<S>; WIDTH],
    ) {
        for (&sum, output) in sums.iter().zip(&mut row[self.writes.start..][..WIDTH]) {
            output.store(sum + output.load(simd));
        }
    }
}

/// Adds to each sample's sums the terms of the inputs that have a bit in `live`.
#[inline(always)]
fn add<S: Simd, F: Float, const WIDTH: usize, const SAMPLES: usize>(
    simd: S,
    weights: &[[Line<F>; WIDTH]],
    mut live: u64,
    values: [&[F; 64]; SAMPLES],
    mut sums: [[F::Vector<S>; WIDTH]; SAMPLES],
) -> [[F::Vector<S>; WIDTH]; SAMPLES] {
    while live != 0 {
        let input = live.trailing_zeros() as usize;
        live &= live - 1;
        for (sums, values) in sums.iter_mut().zip(values) {
            let value = F::Vector::<S>::splat(simd, values[input]);
            for (sum, weights) in sums.iter_mut().zip(&weights[input]) {
                *sum = weights.load(simd).mul_add(value, *sum);
            }
        }
    }
    sums
}
