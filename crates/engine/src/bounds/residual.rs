//! The part of a network that is still undecided on a cell.
//!
//! Each row is a neuron whose sign is open or, in the last layer, a comparison whose truth is. Its
//! columns are the cell's coordinates, the constant 1, and the ReLU of each row in earlier layers:
//!
//! ```text
//!          x0 x1  1 | r0 r1 r2
//! r0        .  .  . |              The first layer is affine on the cell, so it can be cut along.
//! r1        .  .  . |
//! r2        .  .  . |  .  .
//! r3        .  .  . |  .  .  .     Decided neurons are substituted away, so deep cells are cheap.
//! ```

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use safecount_core::number::{Ball, LARGEST, ROUNDOFF, TINY, inflate};

use crate::circuit::RowSource;

/// Rows are padded with zeros to a multiple of this many columns.
pub(super) const BLOCK: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Residual {
    pub(super) dimension: usize,
    pub(super) rows: Vec<Row>,
    /// The rows of each layer. None is empty.
    pub(super) layers: Vec<Range<usize>>,
    /// The coefficients, a block of columns at a time. Past the rows' end it holds leftovers.
    pub(super) blocks: Vec<Block>,
}

/// Balls, stored part by part for SIMD.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Block {
    pub heads: [f64; BLOCK],
    tails: [f64; BLOCK],
    radii: [f64; BLOCK],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The caller's name for it.
    pub unit: usize,
    /// Its first block, and how many it has.
    pub start: usize,
    pub width: usize,
    /// How far the true value may be from the row's, because of float32's noise, or because
    /// neurons that were decided are wrong in a sliver of the cell.
    pub deviation: f64,
    /// The deviation, plus all that is lost by computing with the `heads` alone in float64.
    pub error_bound: f64,
}

impl Block {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> Ball<f64x8<S>> {
        Ball {
            head: f64x8::load_array(simd, self.heads),
            tail: f64x8::load_array(simd, self.tails),
            radius: f64x8::load_array(simd, self.radii),
        }
    }

    #[inline(always)]
    pub(super) fn of<S: Simd>(balls: Ball<f64x8<S>>) -> Self {
        Self {
            heads: balls.head.to_array(),
            tails: balls.tail.to_array(),
            radii: balls.radius.to_array(),
        }
    }

    #[inline(always)]
    pub(super) fn get(row: &[Self], column: usize) -> Ball {
        let (block, at) = (&row[column / BLOCK], column % BLOCK);
        Ball {
            head: block.heads[at],
            tail: block.tails[at],
            radius: block.radii[at],
        }
    }

    #[inline(always)]
    pub(super) fn set(row: &mut [Self], column: usize, ball: Ball) {
        let (block, at) = (&mut row[column / BLOCK], column % BLOCK);
        (block.heads[at], block.tails[at], block.radii[at]) = (ball.head, ball.tail, ball.radius);
    }
}

impl Row {
    #[inline(always)]
    pub(super) fn blocks(&self) -> Range<usize> {
        self.start..self.start + self.width
    }
}

impl Residual {
    /// The rows must go through [`Residual::reduce`] before they can be bounded.
    pub(crate) fn new(dimension: usize, sources: &[RowSource]) -> Self {
        let mut residual = Self::laid_out(dimension, sources);
        residual.blocks = vec![Block::default(); residual.used_blocks()];
        for (row, source) in residual.rows.iter_mut().zip(sources) {
            row.deviation = source.noise.most;
            for &(column, ball) in &source.coefficients {
                Block::set(&mut residual.blocks[row.blocks()], column, ball);
            }
        }
        residual
    }

    /// The memory that [`Residual::new`] would take.
    pub(crate) fn bytes_for(dimension: usize, sources: &[RowSource]) -> usize {
        Self::laid_out(dimension, sources).bytes()
    }

    /// Places rows, without storage for their coefficients.
    fn laid_out(dimension: usize, sources: &[RowSource]) -> Self {
        let mut residual = Self::default();
        residual.clear(dimension);
        for layer in sources.chunk_by(|a, b| a.layer == b.layer) {
            residual.add_layer(layer.iter().map(|source| source.unit));
        }
        residual
    }

    #[inline(always)]
    pub(super) fn clear(&mut self, dimension: usize) {
        self.dimension = dimension;
        self.rows.clear();
        self.layers.clear();
    }

    /// Places the rows of these units, if there are any.
    #[inline(always)]
    pub(super) fn add_layer(&mut self, units: impl Iterator<Item = usize>) {
        let (first, start) = (self.rows.len(), self.used_blocks());
        let width = (self.dimension + 1 + first).div_ceil(BLOCK);
        self.rows.extend(units.enumerate().map(|(index, unit)| Row {
            unit,
            start: start + index * width,
            width,
            deviation: 0.0,
            error_bound: f64::INFINITY,
        }));
        if self.rows.len() > first {
            self.layers.push(first..self.rows.len());
        }
    }

    #[inline(always)]
    pub(super) fn used_blocks(&self) -> usize {
        self.rows.last().map_or(0, |row| row.blocks().end)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.used_blocks() * size_of::<Block>() + 2 * self.rows.len() * size_of::<Row>()
    }

    /// Each row's unit.
    pub(crate) fn units(&self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator {
        self.rows.iter().map(|row| row.unit)
    }

    pub(crate) fn unit(&self, row: usize) -> usize {
        self.rows[row].unit
    }

    pub(crate) fn deviation(&self, row: usize) -> f64 {
        self.rows[row].deviation
    }

    /// The rows that read no other row.
    pub(crate) fn first_layer(&self) -> Range<usize> {
        self.layers.first().cloned().unwrap_or_default()
    }

    /// A row's factors for the coordinates, and then its constant.
    pub(crate) fn affine_part(&self, row: usize) -> impl Iterator<Item = Ball> {
        let blocks = &self.blocks[self.rows[row].blocks()];
        (0..=self.dimension).map(|column| Block::get(blocks, column))
    }

    /// The relative error that covers any sum over the rows or the columns, with room to spare.
    pub(super) fn summation_error(&self) -> f64 {
        2.0 * (self.rows.len() + self.dimension + 16) as f64 * ROUNDOFF
    }

    /// Sets a row's error bound, from the sums over its columns of the heads' magnitudes and of the radii,
    /// each times the largest value of that column. Returns a bound on the row's magnitude.
    #[inline(always)]
    pub(super) fn set_error_bound(
        &mut self,
        row: usize,
        size: f64,
        radius: f64,
        is_zero: bool,
    ) -> Option<f64> {
        let growth = self.summation_error();
        let row = &mut self.rows[row];
        let underflow = if is_zero { 0.0 } else { TINY };
        row.error_bound =
            inflate(growth * size + (1.0 + growth) * radius + row.deviation + underflow);
        let magnitude = inflate(size + row.error_bound);
        (magnitude < LARGEST).then_some(magnitude)
    }
}
