//! Back-substitution for eight units at a time: the factor by which each earlier value moves them.

use fearless_simd::{Simd, f32x8, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::narrow::narrowed;
use super::net::{Eight, Layer, Net};

/// So many columns' factors are added up together, which fits in sixteen registers.
const TOGETHER: usize = 6;

/// What a group of columns does throughout a cell.
///
/// A value is within `penalty` of `shift + slope * sum(weight * input)`. For an input the slope is 0,
/// and its plane stands in for the shift.
#[derive(Clone, Copy, Default)]
pub(super) struct Lines {
    pub slope: Eight,
    pub shift: Eight,
    pub penalty: Eight,
    /// The error of the sum before its activation, with the rounding of any pass through it.
    pub error: Eight,
    /// At least the value's magnitude, and 0 only if it is exactly 0.
    pub size: Eight,
    /// A bit for each input that varies, and each activation that bends.
    pub open: u8,
}

/// For each layer, the columns that it reads and that are not exactly 0.
#[derive(Default)]
pub(super) struct Live {
    reads: Vec<Read>,
    ends: Vec<usize>,
    /// Whether wide layers are run in float32.
    pub is_narrow: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Read {
    /// Its place among the columns that the layer reads.
    pub row: u32,
    pub column: u32,
    pub size: f64,
}

pub(super) struct Backward<S: Simd> {
    /// The earlier columns that move any of the units, each with its factors.
    pub reached: Vec<(usize, f64x8<S>)>,
    /// Roughly the multiplications so far.
    pub work: usize,
    /// For each column. All are 0 between passes, and so are those of an untouched group.
    factors: Vec<f64x8<S>>,
    is_touched: Vec<bool>,
    /// One layer's units, with the factors of their sums.
    units: Vec<(usize, f64x8<S>)>,
    narrow_units: Vec<(usize, f32x8<S>)>,
}

impl Live {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.ends.clear();
    }

    /// Adds the next layer.
    #[inline(always)]
    pub(super) fn push(&mut self, layer: &Layer, lines: &[Lines]) -> &[Read] {
        let start = self.ends.last().copied().unwrap_or(0);
        if self.reads.len() < start + layer.reads.len() {
            (self.reads).resize(start + layer.reads.len(), Read::default());
        }
        let mut end = start;
        for (row, &column) in layer.reads.iter().enumerate() {
            let size = lines[column / 8].size.0[column % 8];
            self.reads[end] = Read {
                row: row as u32,
                column: column as u32,
                size,
            };
            end += usize::from(size != 0.0);
        }
        self.ends.push(end);
        &self.reads[start..end]
    }

    #[inline(always)]
    fn of(&self, layer: usize) -> &[Read] {
        let start = layer.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.reads[start..self.ends[layer]]
    }
}

impl<S: Simd> Backward<S> {
    /// It serves nets of up to this many groups.
    pub(super) fn new(simd: S, groups: usize) -> Self {
        Self {
            reached: Vec::new(),
            work: 0,
            factors: vec![f64x8::splat(simd, 0.0); 8 * groups],
            is_touched: vec![false; groups],
            units: Vec::new(),
            narrow_units: Vec::new(),
        }
    }

    /// Finds what reaches the sums of up to eight `columns` of one stage.
    #[simd]
    pub(super) fn run(
        &mut self,
        simd: S,
        (net, stage): (&Net, usize),
        columns: &[usize],
        (lines, live): (&[Lines], &Live),
    ) {
        self.reached.clear();
        for (lane, &column) in columns.iter().enumerate() {
            self.factors[column][lane] = 1.0;
            self.is_touched[column / 8] = true;
        }
        let own = net.stages[stage].clone();
        for (index, layer) in net.layers[..own.end].iter().enumerate().rev() {
            let known = self.reached.len();
            for group in layer.groups() {
                self.collect(simd, group);
            }
            if self.reached.len() == known {
                continue;
            }
            self.units.clear();
            for &(column, factors) in &self.reached[known..] {
                let slope = match index < own.start {
                    true => lines[column / 8].slope.0[column % 8],
                    false => 1.0,
                };
                if slope != 0.0 {
                    self.units.push((column - 8 * layer.first, factors * slope));
                }
            }
            if index >= own.start {
                self.reached.clear();
            }
            if !self.units.is_empty() {
                self.pull(simd, layer, live.of(index), live.is_narrow);
            }
        }
        for group in 0..net.inputs {
            self.collect(simd, group);
        }
        self.work += 32 * (self.reached.len() + own.end);
    }

    #[inline(always)]
    fn collect(&mut self, simd: S, group: usize) {
        if std::mem::take(&mut self.is_touched[group]) {
            for (factors, column) in self.factors[8 * group..][..8].iter_mut().zip(8 * group..) {
                if !factors.simd_eq(0.0).all_true() {
                    self.reached.push((column, *factors));
                    *factors = f64x8::splat(simd, 0.0);
                }
            }
        }
    }

    #[inline(always)]
    fn pull(&mut self, simd: S, layer: &Layer, reads: &[Read], is_narrow: bool) {
        if let Some(narrow) = layer.narrow.as_ref().filter(|_| is_narrow) {
            self.narrow_units.clear();
            for &(unit, factors) in &self.units {
                self.narrow_units.push((unit, narrowed(factors)));
            }
            narrow.pull(simd, &self.narrow_units, reads, &mut self.factors);
            reads
                .iter()
                .for_each(|it| self.is_touched[it.column as usize / 8] = true);
            self.work += 4 * reads.len() * (self.units.len() + 8);
            return;
        }
        let (batches, rest) = reads.as_chunks::<TOGETHER>();
        for batch in batches {
            self.pull_some(simd, layer, batch);
        }
        for read in rest {
            self.pull_some(simd, layer, &[*read]);
        }
        self.work += 8 * reads.len() * (self.units.len() + 4);
    }

    #[inline(always)]
    fn pull_some<const COUNT: usize>(&mut self, simd: S, layer: &Layer, reads: &[Read; COUNT]) {
        let mut rows: [&[Eight]; COUNT] = [&[]; COUNT];
        for (row, read) in rows.iter_mut().zip(reads) {
            *row = &layer.weights[read.row as usize * layer.stride..][..layer.stride];
        }
        let mut sums = [f64x8::splat(simd, 0.0); COUNT];
        for &(unit, factors) in &self.units {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = factors.mul_add(row[unit / 8].0[unit % 8], *sum);
            }
        }
        for (sum, read) in sums.iter().zip(reads) {
            self.factors[read.column as usize] += *sum;
            self.is_touched[read.column as usize / 8] = true;
        }
    }
}
