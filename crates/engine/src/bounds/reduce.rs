//! Substitutes decided neurons away.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Ball, Dot, Interval, TINY, inflate};

use super::residual::{BLOCK, Block, Residual, Row};

/// What becomes of a row. `deviation` bounds the error of that where the row has the other sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reduction {
    Keep,
    /// Its ReLU passes it on.
    Pass {
        deviation: f64,
    },
    /// Its ReLU gives 0, or nothing reads it.
    Drop {
        deviation: f64,
    },
}

/// Storage that is kept from one reduction to the next.
#[derive(Default)]
pub(crate) struct Reducer {
    pub reductions: Vec<Reduction>,
    /// For each new column, the old one.
    columns: Vec<usize>,
    /// The largest value of each new column.
    largest: Vec<f64>,
    /// By old column: the passed rows over the new columns, and the dropped rows that deviate.
    passed: Vec<(usize, Row)>,
    passed_blocks: Vec<Block>,
    /// The passed rows that the row in hand reads, and its factors for them.
    terms: Vec<(Ball, Range<usize>)>,
    ranges: Vec<Interval>,
}

impl Reducer {
    /// Writes the rows of `old` that are to be kept into `new`, in terms of each other, and
    /// leaves only their `ranges`. `None` after an overflow.
    #[simd]
    pub(crate) fn reduce<S: Simd>(
        &mut self,
        simd: S,
        old: &Residual,
        new: &mut Residual,
        ranges: &mut Vec<Interval>,
    ) -> Option<()> {
        let base = old.dimension + 1;
        self.prepare(old, new);
        let mut spare = 0;
        for layer in &old.layers {
            let (readable, earlier) = (self.columns.len(), self.passed.len());
            let width = readable.div_ceil(BLOCK);
            for index in layer.clone() {
                let (row, column) = (old.rows[index], base + index);
                let source = &old.blocks[row.blocks()];
                match self.reductions[index] {
                    Reduction::Keep => {
                        let kept = self.ranges.len();
                        new.rows[kept].deviation = self.read_terms(source, row.deviation, earlier);
                        let target = &mut new.blocks[new.rows[kept].blocks()];
                        let columns = &self.columns[..readable];
                        rewrite(
                            simd,
                            source,
                            columns,
                            &self.terms,
                            &self.passed_blocks,
                            target,
                        );
                        let magnitude = new.measure(simd, kept, &self.largest)?;
                        let range = ranges[index].intersect(Interval::new(-magnitude, magnitude));
                        self.largest[base + kept] = range.high.max(0.0);
                        self.ranges.push(range);
                        self.columns.push(column);
                    }
                    Reduction::Pass { deviation } => {
                        let deviation =
                            inflate(deviation + self.read_terms(source, row.deviation, earlier));
                        let start = spare;
                        spare += width;
                        grow(&mut self.passed_blocks, spare);
                        let (known, target) = self.passed_blocks[..spare].split_at_mut(start);
                        rewrite(
                            simd,
                            source,
                            &self.columns[..readable],
                            &self.terms,
                            known,
                            target,
                        );
                        self.passed.push((
                            column,
                            Row {
                                start,
                                width,
                                deviation,
                                ..row
                            },
                        ));
                    }
                    Reduction::Drop { deviation: 0.0 } => {}
                    Reduction::Drop { deviation } => {
                        self.passed.push((
                            column,
                            Row {
                                start: 0,
                                width: 0,
                                deviation,
                                ..row
                            },
                        ));
                    }
                }
            }
        }
        std::mem::swap(ranges, &mut self.ranges);
        Some(())
    }

    #[inline(always)]
    fn prepare(&mut self, old: &Residual, new: &mut Residual) {
        new.clear(old.dimension);
        for layer in &old.layers {
            let kept = layer
                .clone()
                .filter(|&row| matches!(self.reductions[row], Reduction::Keep));
            new.add_layer(kept.map(|row| old.rows[row].unit));
        }
        let (base, blocks) = (old.dimension + 1, new.used_blocks());
        grow(&mut new.blocks, blocks);
        self.columns.clear();
        self.columns.extend(0..base);
        self.largest.clear();
        self.largest
            .resize((base + new.rows.len()).next_multiple_of(BLOCK), 1.0);
        self.passed.clear();
        self.ranges.clear();
    }

    /// Notes which of the first `count` passed rows a row reads. Returns its deviation with theirs.
    #[inline(always)]
    fn read_terms(&mut self, source: &[Block], mut deviation: f64, count: usize) -> f64 {
        self.terms.clear();
        for (column, row) in &self.passed[..count] {
            let factor = Block::get(source, *column);
            if factor.is_zero() {
                continue;
            }
            if row.deviation != 0.0 {
                deviation = inflate(
                    deviation + (factor.head.abs() + factor.error()) * row.deviation + TINY,
                );
            }
            if row.width > 0 {
                self.terms.push((factor, row.blocks()));
            }
        }
        deviation
    }
}

/// Writes the `columns` of `source` to `target`, and adds the `terms`, which are rows of `known`.
#[inline(always)]
fn rewrite<S: Simd>(
    simd: S,
    source: &[Block],
    columns: &[usize],
    terms: &[(Ball, Range<usize>)],
    known: &[Block],
    target: &mut [Block],
) {
    for (index, (target, columns)) in target.iter_mut().zip(columns.chunks(BLOCK)).enumerate() {
        *target = Block::default();
        for (at, &column) in columns.iter().enumerate() {
            Block::set(std::slice::from_mut(target), at, Block::get(source, column));
        }
        // Rows come in order of their width. A block that gains nothing stays exact.
        let terms = &terms[terms
            .iter()
            .take_while(|term| term.1.len() <= index)
            .count()..];
        if !terms.is_empty() {
            let mut sum = Dot::from(target.load(simd));
            for (factor, blocks) in terms {
                sum.add(
                    Ball::splat(simd, *factor),
                    known[blocks.start + index].load(simd),
                );
            }
            *target = Block::of(sum.ball());
        }
    }
}

#[inline(always)]
fn grow(blocks: &mut Vec<Block>, length: usize) {
    if blocks.len() < length {
        blocks.resize(length, Block::default());
    }
}

impl Residual {
    /// Sets a row's error bound and bounds its magnitude, given the largest value of each column.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, row: usize, largest: &[f64]) -> Option<f64> {
        let [mut size, mut radius, mut any] = [f64x8::splat(simd, 0.0); 3];
        for (block, largest) in self.blocks[self.rows[row].blocks()]
            .iter()
            .zip(largest.as_chunks().0)
        {
            let (ball, largest) = (block.load(simd), f64x8::load_array(simd, *largest));
            size = ball.head.abs().mul_add(largest, size);
            radius = ball.radius.mul_add(largest, radius);
            any += ball.head.abs() + ball.radius;
        }
        self.set_error_bound(
            row,
            size.reduce_sum(),
            radius.reduce_sum(),
            any.reduce_sum() == 0.0,
        )
    }
}
