//! Runs a batch of samples in float32, and calls those that the [`Screen`]'s bound decides.
//!
//! A sample has a row of lines, in which the coordinates and each layer start on a line of their own.

use std::ops::Range;

use fearless_simd::{Level, Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Curve, with_simd};
use safecount_core::query::Formula;

use super::curves::bend;
use super::tiles::Tiles;
use crate::backend::cpu::line::{LANES, Line};
use crate::backend::program::Layer;
use crate::backend::screen::Screen;
use crate::backend::{Program, Strata};

/// The screen allows for coordinates that are this far off before they are rounded.
const SHARP: f64 = 1e-8;

/// A program in float32.
pub(super) struct Single {
    hidden: Vec<Tiles>,
    /// For each comparison, its weights for the lines in `compared`, and its bias.
    comparisons: Vec<(Vec<Line>, f32)>,
    compared: Range<usize>,
    /// The lines of each hidden layer, and its curve.
    writes: Vec<(Range<usize>, Option<Curve>)>,
    /// Rows of what each value starts from, the least that it can be, and its part in the error.
    biases: Vec<Line>,
    floors: Vec<Line>,
    gains: Vec<Line>,
    constant: f32,
}

/// Where the program's columns are in a row.
struct Layout {
    /// For each line, its columns.
    lines: Vec<Range<usize>>,
}

impl Layout {
    fn new(blocks: impl Iterator<Item = Range<usize>>) -> Self {
        let cut = |block: Range<usize>| {
            let end = block.end;
            block.step_by(LANES).map(move |at| at..end.min(at + LANES))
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

    fn line(&self, line: usize, value: impl Fn(usize) -> f32) -> Line {
        let mut values = Line::default();
        for (slot, column) in values.0.iter_mut().zip(self.lines[line].clone()) {
            *slot = value(column);
        }
        values
    }

    fn tiles(&self, layer: &Layer, widest: usize) -> Tiles {
        let line = |input: usize, output: usize| {
            let mut columns = self.lines[input / LANES].clone();
            match columns.nth(input % LANES) {
                Some(column) if layer.reads.contains(&column) => {
                    let weights = layer.row(column);
                    self.line(output, |it| weights[it - layer.writes.start] as f32)
                }
                _ => Line::default(),
            }
        };
        let (reads, writes) = (self.holding(&layer.reads), self.holding(&layer.writes));
        Tiles::new(reads, writes, widest, line)
    }
}

/// The lines that fill eight vector registers.
fn widest<S: Simd>(_: S) -> usize {
    8 * S::f32s::LEN / LANES
}

impl Single {
    pub(super) fn new(program: &Program, level: Level) -> Self {
        let (hidden, last) = program
            .layers
            .split_at(program.layers.len().saturating_sub(1));
        let blocks = hidden.iter().map(|layer| layer.writes.clone());
        let layout = Layout::new(std::iter::once(0..program.dimension).chain(blocks));
        let screen = Screen::for_shallow_sums(program, |layer| {
            let lines = layout.holding(&layer.reads).len();
            if last.iter().any(|last| last.writes == layer.writes) {
                lines + LANES
            } else {
                Tiles::additions(lines)
            }
        });
        let row = |value: &dyn Fn(usize) -> f32| {
            let lines = 0..layout.lines.len();
            lines.map(|line| layout.line(line, value)).collect()
        };
        let (mut biases, mut floors) = (
            vec![0.0; program.columns()],
            vec![f32::NEG_INFINITY; program.columns()],
        );
        for layer in hidden {
            for (output, column) in layer.writes.clone().enumerate() {
                biases[column] = layer.bias[output] as f32;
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
                    true => layer.row(column)[output] as f32,
                    false => 0.0,
                };
                let weights = compared.clone().map(|line| layout.line(line, weight));
                comparisons.push((weights.collect(), layer.bias[output] as f32));
            }
        }
        let widest = with_simd!(level, simd => widest(simd));
        Self {
            hidden: hidden.iter().map(|it| layout.tiles(it, widest)).collect(),
            comparisons,
            compared,
            writes: hidden
                .iter()
                .map(|it| (layout.holding(&it.writes), it.curve))
                .collect(),
            biases: row(&|column| biases[column]),
            floors: row(&|column| floors[column]),
            gains: row(&|column| screen.gains[column]),
            constant: screen.constant,
        }
    }

    /// Says for each sample from the index `first` on whether it violates, if that is certain.
    #[simd]
    #[expect(clippy::too_many_arguments)]
    pub(super) fn classify<S: Simd>(
        &self,
        simd: S,
        program: &Program,
        strata: &Strata,
        seed: u64,
        first: u64,
        rows: &mut Vec<Line>,
        calls: &mut [Option<bool>],
    ) {
        let point = |sample: usize, point: &mut [f64]| match &program.caster {
            Some(caster) => sharp(
                &caster.point(&strata.cell(seed, first + sample as u64), None),
                point,
            ),
            None => strata.point(seed, first + sample as u64, point),
        };
        self.run(simd, program.dimension, calls.len(), point, rows);
        let mut values = vec![0.0; self.comparisons.len()];
        for (call, row) in calls.iter_mut().zip(self.each(rows)) {
            let error = self.compare(simd, row, &mut values);
            *call = truth(&program.formula, &values, error);
        }
    }

    #[inline(always)]
    pub(super) fn each<'a>(&self, rows: &'a [Line]) -> impl Iterator<Item = &'a [Line]> + use<'a> {
        rows.chunks_exact(self.biases.len())
    }

    /// Leaves a row of values for each sample. One that has overflowed is not a number.
    #[inline(always)]
    pub(super) fn run<S: Simd>(
        &self,
        simd: S,
        dimension: usize,
        samples: usize,
        write: impl Fn(usize, &mut [f64]),
        rows: &mut Vec<Line>,
    ) {
        let length = self.biases.len();
        let mut point = vec![0.0; dimension];
        rows.clear();
        for sample in 0..samples {
            let start = rows.len();
            rows.extend_from_slice(&self.biases);
            write(sample, &mut point);
            for (line, coordinates) in rows[start..].iter_mut().zip(point.chunks(LANES)) {
                for (slot, &x) in line.0.iter_mut().zip(coordinates) {
                    *slot = x as f32;
                }
            }
        }
        for (tiles, (writes, curve)) in self.hidden.iter().zip(&self.writes) {
            tiles.multiply(simd, rows, length);
            if let Some(curve) = *curve {
                bend(simd, curve, rows, length, writes.clone());
                continue;
            }
            let floors = &self.floors[writes.clone()];
            for row in rows.chunks_exact_mut(length) {
                for (line, floor) in row[writes.clone()].iter_mut().zip(floors) {
                    // Zero times infinity is no number, so a ReLU cannot hide an overflow.
                    let sum = line.load(simd);
                    sum.mul_add(0.0, sum.max(floor.load(simd)))
                        .store_slice(&mut line.0);
                }
            }
        }
    }

    /// Writes the comparisons' values, and returns their error bound, which an overflow spoils.
    #[inline(always)]
    pub(super) fn compare<S: Simd>(&self, simd: S, row: &[Line], values: &mut [f32]) -> f32 {
        for (value, (weights, bias)) in values.iter_mut().zip(&self.comparisons) {
            let mut sum = f32x16::splat(simd, 0.0);
            for (line, weights) in row[self.compared.clone()].iter().zip(weights) {
                sum = line.load(simd).mul_add(weights.load(simd), sum);
            }
            *value = sum.reduce_sum() + bias;
        }
        let mut error = f32x16::splat(simd, 0.0);
        for (line, gains) in row.iter().zip(&self.gains) {
            error = line.load(simd).abs().mul_add(gains.load(simd), error);
        }
        error.reduce_sum() + self.constant
    }
}

/// A formula's truth, where the comparisons' values are further from 0 than their error.
#[inline(always)]
pub(super) fn truth(formula: &Formula<usize>, values: &[f32], error: f32) -> Option<bool> {
    formula.truth(&mut |&atom| {
        let value = values[atom];
        (value.abs() > error && value.is_finite()).then_some(value > 0.0)
    })
}

/// Writes each coordinate's middle, or no number where its radius is too large for the screen.
pub(super) fn sharp(coordinates: &[[f64; 2]], point: &mut [f64]) {
    for (x, &[middle, radius]) in point.iter_mut().zip(coordinates) {
        *x = if radius < SHARP { middle } else { f64::NAN };
    }
}
