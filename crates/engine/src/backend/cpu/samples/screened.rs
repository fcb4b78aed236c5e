//! Runs a batch of samples in float32 or float64, and calls those that the [`Screen`]'s bound decides.
//!
//! A sample has a row of lines, in which the coordinates and each layer start on a line of their own.

use std::ops::Range;

use fearless_simd::{Level, Simd, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Curve, with_simd};
use safecount_core::query::Formula;

use super::curves::Bend;
use super::tiles::{self, Tile, Weights};
use crate::backend::cpu::line::{Float, Line};
use crate::backend::program::Layer;
use crate::backend::screen::Screen;
use crate::backend::strata::BLUR;
use crate::backend::{Program, Strata};

/// A batch shares each tile of weights. Its rows take up to this much, so that they stay in a cache.
const BATCH_BYTES: usize = 2 << 20;

/// A program in one precision.
pub(super) struct Screened<F: Float> {
    weights: Weights<F>,
    hidden: Vec<Hidden>,
    /// For each comparison, its weights for the lines in `compared`, and its bias.
    comparisons: Vec<(Vec<Line<F>>, F)>,
    compared: Range<usize>,
    /// Rows of what each value starts from, the least that it can be, and its part in the error.
    biases: Vec<Line<F>>,
    floors: Vec<Line<F>>,
    gains: Vec<Line<F>>,
    constant: f64,
    /// What the coordinates' radius adds to the error, for each unit.
    reach: f64,
}

struct Hidden {
    tiles: Vec<Tile>,
    writes: Range<usize>,
    curve: Option<Curve>,
}

/// What a run leaves for each sample: its row, and its coordinates' greatest radius.
#[derive(Default)]
pub(super) struct Rows<F: Float> {
    lines: Vec<Line<F>>,
    radii: Vec<f64>,
}

/// Where the program's columns are in a row.
struct Layout {
    /// For each line, its columns.
    lines: Vec<Range<usize>>,
}

impl Layout {
    fn new(blocks: impl Iterator<Item = Range<usize>>, lanes: usize) -> Self {
        let cut = |block: Range<usize>| {
            let end = block.end;
            block.step_by(lanes).map(move |at| at..end.min(at + lanes))
        };
        let mut lines: Vec<_> = blocks.flat_map(cut).collect();
        // Rows of an odd length spread over all the sets of a cache.
        if lines.len() % 2 == 0 {
            lines.push(usize::MAX..usize::MAX);
        }
        Self { lines }
    }

    fn holding(&self, columns: &Range<usize>) -> Range<usize> {
        let start = self.lines.partition_point(|it| it.end <= columns.start);
        let end = self.lines.partition_point(|it| it.start < columns.end);
        start..end.max(start)
    }

    fn line<F: Float>(&self, line: usize, value: impl Fn(usize) -> f64) -> Line<F> {
        let mut values = Line::<F>::default();
        for (slot, column) in values.0.as_mut().iter_mut().zip(self.lines[line].clone()) {
            *slot = F::nearest(value(column));
        }
        values
    }

    fn hidden<F: Float>(&self, layer: &Layer, widest: usize, weights: &mut Weights<F>) -> Hidden {
        let line = |input: usize, output: usize| match self.lines[input / F::LANES]
            .clone()
            .nth(input % F::LANES)
        {
            Some(column) if layer.reads.contains(&column) => {
                let weights = layer.row(column);
                self.line(output, |it| weights[it - layer.writes.start])
            }
            _ => Line::default(),
        };
        let writes = self.holding(&layer.writes);
        Hidden {
            tiles: weights.add((self.holding(&layer.reads), writes.clone()), widest, line),
            writes,
            curve: layer.curve,
        }
    }
}

fn widest<S: Simd>(_: S) -> usize {
    tiles::widest::<S>()
}

impl<F: Bend> Screened<F> {
    pub(super) fn new(program: &Program, level: Level) -> Self {
        let (hidden, last) = program
            .layers
            .split_at(program.layers.len().saturating_sub(1));
        let blocks = hidden.iter().map(|layer| layer.writes.clone());
        let layout = Layout::new(
            std::iter::once(0..program.dimension).chain(blocks),
            F::LANES,
        );
        let screen = Screen::for_shallow_sums(program, F::PRECISION, |layer| {
            let lines = layout.holding(&layer.reads).len();
            if last.iter().any(|last| last.writes == layer.writes) {
                lines + F::LANES
            } else {
                tiles::additions(lines * F::LANES)
            }
        });
        let row = |values: &[f64]| {
            let lines = 0..layout.lines.len();
            lines
                .map(|line| layout.line(line, |it| values[it]))
                .collect()
        };
        let mut biases = vec![0.0; program.columns()];
        let mut floors = vec![f64::NEG_INFINITY; program.columns()];
        for layer in hidden {
            for (output, column) in layer.writes.clone().enumerate() {
                biases[column] = layer.bias[output];
                if layer.rectified[output] {
                    floors[column] = 0.0;
                }
            }
        }
        let (mut compared, mut comparisons) = (0..0, Vec::new());
        for layer in last {
            compared = layout.holding(&layer.reads);
            for output in 0..layer.writes.len() {
                let weight = |column: usize| match layer.reads.contains(&column) {
                    true => layer.row(column)[output],
                    false => 0.0,
                };
                let weights = compared.clone().map(|line| layout.line(line, weight));
                comparisons.push((weights.collect(), F::nearest(layer.bias[output])));
            }
        }
        let (widest, mut weights) = (with_simd!(level, simd => widest(simd)), Weights::default());
        Self {
            hidden: hidden
                .iter()
                .map(|it| layout.hidden(it, widest, &mut weights))
                .collect(),
            weights,
            comparisons,
            compared,
            biases: row(&biases),
            floors: row(&floors),
            gains: row(&screen.gains),
            constant: screen.constant,
            reach: screen.reaches.iter().sum(),
        }
    }

    /// Says for each sample that has no call yet whether it violates, if that is certain. The first
    /// call is for the index `first`.
    #[simd]
    pub(super) fn classify<S: Simd>(
        &self,
        simd: S,
        program: &Program,
        (strata, seed, first): (&Strata, u64, u64),
        rows: &mut Rows<F>,
        calls: &mut [Option<bool>],
    ) {
        let open: Vec<usize> = (0..calls.len()).filter(|&it| calls[it].is_none()).collect();
        let mut values = vec![0.0; self.comparisons.len()];
        for batch in open.chunks((BATCH_BYTES / size_of_val(&self.biases[..])).max(8) & !1) {
            let point = |sample: usize, point: &mut [f64]| {
                let index = first + batch[sample] as u64;
                match &program.caster {
                    Some(caster) => middles(&caster.point(&strata.cell(seed, index), None), point),
                    None => {
                        strata.point(seed, index, point);
                        BLUR
                    }
                }
            };
            self.run(simd, program.dimension, batch.len(), point, rows);
            for (sample, &at) in batch.iter().enumerate() {
                let error = self.compare(simd, rows, sample, &mut values);
                calls[at] = truth(&program.formula, &values, error);
            }
        }
    }

    /// `write` gives a sample's coordinates, and returns their radius. A value that has overflowed is
    /// left as no number.
    #[inline(always)]
    pub(super) fn run<S: Simd>(
        &self,
        simd: S,
        dimension: usize,
        samples: usize,
        write: impl Fn(usize, &mut [f64]) -> f64,
        Rows { lines: rows, radii }: &mut Rows<F>,
    ) {
        let (length, mut point) = (self.biases.len(), vec![0.0; dimension]);
        rows.resize(samples * length, Line::default());
        radii.clear();
        for (sample, row) in rows.chunks_exact_mut(length).enumerate() {
            radii.push(write(sample, &mut point));
            for (line, coordinates) in row.iter_mut().zip(point.chunks(F::LANES)) {
                for (slot, &x) in line.0.as_mut().iter_mut().zip(coordinates) {
                    *slot = F::nearest(x);
                }
            }
        }
        let zero = F::Vector::<S>::splat(simd, F::default());
        for Hidden {
            tiles,
            writes,
            curve,
        } in &self.hidden
        {
            let (biases, floors) = (&self.biases[writes.clone()], &self.floors[writes.clone()]);
            for row in rows.chunks_exact_mut(length) {
                for (line, bias) in row[writes.clone()].iter_mut().zip(biases) {
                    line.store(bias.load(simd));
                }
            }
            self.weights.multiply(simd, tiles, rows, length);
            for row in rows.chunks_exact_mut(length) {
                for (line, floor) in row[writes.clone()].iter_mut().zip(floors) {
                    let sum = line.load(simd);
                    match *curve {
                        Some(curve) => F::bend(simd, curve, line),
                        // Zero times infinity is no number, so a ReLU cannot hide an overflow.
                        None => line.store(sum.mul_add(zero, sum.max(floor.load(simd)))),
                    }
                }
            }
        }
    }

    /// Writes one sample's comparisons, and returns their error bound, which an overflow spoils.
    #[inline(always)]
    pub(super) fn compare<S: Simd>(
        &self,
        simd: S,
        rows: &Rows<F>,
        sample: usize,
        values: &mut [f64],
    ) -> f64 {
        let row = &rows.lines[sample * self.biases.len()..][..self.biases.len()];
        let zero = F::Vector::<S>::splat(simd, F::default());
        for (value, (weights, bias)) in values.iter_mut().zip(&self.comparisons) {
            let mut sum = zero;
            for (line, weights) in row[self.compared.clone()].iter().zip(weights) {
                sum = line.load(simd).mul_add(weights.load(simd), sum);
            }
            *value = sum.reduce_sum().into() + (*bias).into();
        }
        let mut error = zero;
        for (line, gains) in row.iter().zip(&self.gains) {
            error = line.load(simd).abs().mul_add(gains.load(simd), error);
        }
        error.reduce_sum().into() + self.constant + self.reach * rows.radii[sample]
    }
}

/// A formula's truth, where the comparisons' values are further from 0 than their error.
#[inline(always)]
pub(super) fn truth(formula: &Formula<usize>, values: &[f64], error: f64) -> Option<bool> {
    formula.truth(&mut |&atom| {
        let value = values[atom];
        (value.abs() > error && value.is_finite()).then_some(value > 0.0)
    })
}

/// Writes each coordinate's middle, and returns the greatest radius.
pub(super) fn middles(coordinates: &[[f64; 2]], point: &mut [f64]) -> f64 {
    (point.iter_mut().zip(coordinates)).for_each(|(x, it)| *x = it[0]);
    coordinates.iter().map(|it| it[1]).fold(0.0, f64::max)
}
