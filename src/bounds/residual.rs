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

use crate::circuit::RowSource;
use crate::number::{Ball, ROUNDOFF, TINY, inflate};

/// Rows are padded with zeros to a multiple of this many columns.
pub(super) const BLOCK: usize = 8;

/// Larger values are not trusted: products of two could overflow.
const LARGEST: f64 = 1e150;

#[derive(Clone, Debug)]
pub(crate) struct Residual {
    pub(super) dimension: usize,
    pub(super) rows: Vec<Row>,
    /// The rows of each layer. None is empty.
    pub(super) layers: Vec<Range<usize>>,
    // The coefficients are balls, stored part by part for SIMD.
    pub(super) heads: Vec<f64>,
    pub(super) tails: Vec<f64>,
    pub(super) radii: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The caller's name for it.
    pub unit: usize,
    pub start: usize,
    /// How many columns it has, padding included.
    pub width: usize,
    /// How far the true value may be from the row's, because neurons that were decided are wrong
    /// in a sliver of the cell.
    pub leak: f64,
    /// The leak, plus all that is lost by computing with the `heads` alone in float64.
    pub slop: f64,
}

impl Residual {
    /// The rows must go through [`Residual::reduce`] before they can be bounded.
    pub(crate) fn new(dimension: usize, sources: &[RowSource]) -> Self {
        let mut residual = Self::laid_out(dimension, sources.iter().map(|it| (it.unit, it.layer)));
        residual.allocate();
        for (row, source) in sources.iter().enumerate() {
            for &(column, ball) in &source.coefficients {
                residual.set(row, column, ball);
            }
        }
        residual
    }

    /// The memory that [`Residual::new`] would take.
    pub(crate) fn bytes_for(dimension: usize, sources: &[RowSource]) -> usize {
        Self::laid_out(dimension, sources.iter().map(|it| (it.unit, it.layer))).bytes()
    }

    /// Places rows, given their units and layers, without storage for their coefficients.
    #[inline(always)]
    pub(super) fn laid_out(dimension: usize, units: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut rows = Vec::with_capacity(units.size_hint().1.unwrap_or(0));
        let mut layers: Vec<Range<usize>> = Vec::with_capacity(8);
        let (mut current, mut start, mut width) = (None, 0, 0);
        for (index, (unit, layer)) in units.enumerate() {
            match layers.last_mut() {
                Some(range) if current == Some(layer) => range.end += 1,
                _ => {
                    layers.push(index..index + 1);
                    (current, width) =
                        (Some(layer), (dimension + 1 + index).next_multiple_of(BLOCK));
                }
            }
            rows.push(Row {
                unit,
                start,
                width,
                leak: 0.0,
                slop: f64::INFINITY,
            });
            start += width;
        }
        Self {
            dimension,
            rows,
            layers,
            heads: Vec::new(),
            tails: Vec::new(),
            radii: Vec::new(),
        }
    }

    pub(super) fn allocate(&mut self) {
        let entries = self.entries();
        (self.heads, self.tails, self.radii) =
            (vec![0.0; entries], vec![0.0; entries], vec![0.0; entries]);
    }

    fn entries(&self) -> usize {
        self.rows.last().map_or(0, |row| row.start + row.width)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.entries() * size_of::<Ball>() + 2 * self.rows.len() * size_of::<Row>()
    }

    /// Each row's unit.
    pub(crate) fn units(&self) -> impl ExactSizeIterator<Item = usize> {
        self.rows.iter().map(|row| row.unit)
    }

    pub(crate) fn unit(&self, row: usize) -> usize {
        self.rows[row].unit
    }

    pub(crate) fn leak(&self, row: usize) -> f64 {
        self.rows[row].leak
    }

    /// The rows that read no other row.
    pub(crate) fn first_layer(&self) -> Range<usize> {
        self.layers.first().cloned().unwrap_or_default()
    }

    /// A row's factors for the coordinates, and then its constant.
    pub(crate) fn affine_part(&self, row: usize) -> impl Iterator<Item = Ball> {
        let start = self.rows[row].start;
        (start..=start + self.dimension).map(|at| Ball {
            head: self.heads[at],
            tail: self.tails[at],
            radius: self.radii[at],
        })
    }

    fn set(&mut self, row: usize, column: usize, ball: Ball) {
        debug_assert!(column < self.rows[row].width);
        let at = self.rows[row].start + column;
        (self.heads[at], self.tails[at], self.radii[at]) = (ball.head, ball.tail, ball.radius);
    }

    /// The relative error that covers any sum over the rows or the columns, with room to spare.
    pub(super) fn summation_error(&self) -> f64 {
        2.0 * (self.rows.len() + self.dimension + 16) as f64 * ROUNDOFF
    }

    /// Sets a row's slop, from the sums over its columns of the heads' magnitudes and of the radii,
    /// each times the largest value of that column. Returns a bound on the row's magnitude.
    #[inline(always)]
    pub(super) fn set_slop(
        &mut self,
        row: usize,
        size: f64,
        radius: f64,
        is_zero: bool,
    ) -> Option<f64> {
        let growth = self.summation_error();
        let row = &mut self.rows[row];
        let underflow = if is_zero { 0.0 } else { TINY };
        row.slop = inflate(growth * size + (1.0 + growth) * radius + row.leak + underflow);
        let magnitude = inflate(size + row.slop);
        (magnitude < LARGEST).then_some(magnitude)
    }
}
