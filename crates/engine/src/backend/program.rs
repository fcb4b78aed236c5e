//! One box and one condition, compiled to dense float64 layers that every backend runs.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use safecount_core::network::Activation;
use safecount_core::number::{Ball, Curve, ROUNDOFF, inflate};
use safecount_core::query::Formula;
use safecount_core::scene::Caster;

use super::single::narrow;
use crate::circuit::{Model, Phase, RowSource};

/// A layer's outputs are padded with zeros to a multiple of this.
pub(crate) const PADDING: usize = 8;

/// A layer whose weights lie in a band, as a convolution's do, is cut into layers of at least this
/// many outputs, so that each holds at most this many times the weights that it needs.
const BLOCK: usize = 16;
const BLOCK_WASTE: f64 = 1.2;

/// A layer is sparse if its outputs, [`PADDING`] at a time, need under one in this many columns.
const SPARSE: usize = 4;

/// Smaller weights are refused, so that no product with one underflows to an exact zero.
const SMALLEST_WEIGHT: f64 = 1e-150;

/// All values of a run sit in one row of columns: the coordinates of the cube `[-1, 1]^dimension`,
/// which stands for the box, and then each layer's outputs.
#[derive(Debug)]
pub(crate) struct Program {
    pub dimension: usize,
    /// The last layer's outputs are comparisons. There is no layer if the formula is constant.
    pub layers: Vec<Layer>,
    /// For each comparison: it holds where its value is above 0, rather than at least 0.
    pub strict: Vec<bool>,
    /// Over the comparisons. It holds where the property is violated.
    pub formula: Formula<usize>,
    /// Whether its layers' errors cover every run in float32. Only worst cases on the CPU heed those.
    pub is_float32: bool,
    /// What decides the coordinates of a scene, which takes up next to nothing of the cube.
    pub caster: Option<Arc<Caster>>,
    /// A drive has these in place of the formula: where each move may be taken, and how many of the
    /// last comparisons are just the network's outputs.
    pub moves: Vec<Formula<usize>>,
    pub outputs: usize,
}

/// Before its activation, output `j` is truly within `error[j] + (2 ROUNDOFF + noise) sum(|weight * input|)`
/// of `bias[j] + sum(weight * input)`.
#[derive(Debug)]
pub(crate) struct Layer {
    /// The columns that it reads: the previous layer's, unless a connection skips layers.
    pub reads: Range<usize>,
    pub writes: Range<usize>,
    /// `writes.len()` with its padding: the length of `bias`, `error` and `rectified`.
    pub stride: usize,
    /// `stride` weights for each column read.
    pub weights: Vec<f64>,
    pub bias: Vec<f64>,
    pub error: Vec<f64>,
    /// The most that any output's `error` has from its weights for the cube's coordinates.
    pub coordinate_error: f64,
    /// 0 in real arithmetic.
    pub noise: f64,
    pub rectified: Vec<bool>,
    /// The activation of all outputs but the padding. None of them is rectified then.
    pub curve: Option<Curve>,
    pub(super) narrow: OnceLock<Vec<f32>>,
    pub(super) sparse: OnceLock<Option<Vec<Vec<usize>>>>,
}

impl Program {
    /// `None` if the layers would take more than `bytes`, or a weight is beyond float64.
    pub(crate) fn new(model: &Model, bytes: usize) -> Option<Self> {
        let dimension = model.dimension;
        let rows = model.rows();
        let (mut layers, mut strict, mut next) = (Vec::new(), Vec::new(), dimension);
        let mut bytes_left = bytes;
        let mut atoms = vec![Formula::TRUE; model.units()];
        for sources in rows.chunk_by(|a, b| a.layer == b.layer) {
            let mut open = Vec::new();
            for source in sources {
                if model.is_comparison(source.unit) {
                    // Deciding constants here is what makes a tie between equal outputs cheap.
                    let range = |it: Ball| it.interval().widened(source.noise.most);
                    let value = constant(source, dimension)
                        .filter(|_| !model.outputs.contains(&source.unit));
                    match value.map(|it| model.phase(source.unit, range(it))) {
                        Some(Phase::On) => continue,
                        Some(Phase::Off) => {
                            atoms[source.unit] = Formula::Any(Vec::new());
                            continue;
                        }
                        _ => atoms[source.unit] = Formula::Atom(strict.len()),
                    }
                    strict.push(model.is_strict(source.unit));
                }
                open.push(source);
            }
            let mut rest = &open[..];
            while let Some(first) = rest.first() {
                let length = match model.is_comparison(first.unit) {
                    true => rest.len(),
                    false => block_length(model, rest),
                };
                let (block, later) = rest.split_at(length);
                layers.push(Layer::new(model, block, next, &mut bytes_left)?);
                (next, rest) = (next + length, later);
            }
        }
        let formula = model.formula.substitute(&|&unit| atoms[unit].clone());
        if model.moves.is_empty() && formula.truth(&mut |_| None).is_some() {
            (layers, strict) = (Vec::new(), Vec::new());
        }
        Some(Self {
            dimension,
            layers,
            strict,
            formula,
            is_float32: model.is_float32(),
            caster: None,
            moves: (model
                .moves
                .iter()
                .map(|it| it.substitute(&|&unit| atoms[unit].clone())))
            .collect(),
            outputs: model.outputs.len(),
        })
    }

    /// Whether a curve has no steepest slope, so that no one bound on rounding serves all samples.
    pub(crate) fn is_steep(&self) -> bool {
        let mut curves = self.layers.iter().filter_map(|it| it.curve);
        curves.any(|it| it.steepest().is_infinite())
    }

    /// The dimension of the cube in which the region is uniform.
    pub(crate) fn axes(&self) -> usize {
        (self.caster.as_ref()).map_or(self.dimension, |caster| caster.axes.len())
    }

    /// Roughly the multiplications that deciding one sample is worth.
    pub(crate) fn sample_work(&self) -> usize {
        let Some(caster) = &self.caster else {
            return self.weights() + 2000;
        };
        let run = self.weights() / 4 + 200 * self.dimension + 4000;
        let run = if caster.is_noisy() { 50 * run } else { run };
        let drive = caster.driver.as_ref().map(|it| &it.drive);
        drive.map_or(run, |drive| drive.steps * (run + drive.step_work()))
    }

    /// Whether everything violates, or nothing, if that does not depend on the network.
    pub(crate) fn constant(&self) -> Option<bool> {
        self.formula
            .truth(&mut |_| None)
            .filter(|_| self.moves.is_empty())
    }

    /// The formula with each comparison taken as true that only its error leaves open.
    pub(crate) fn formula_at_worst(&self) -> Formula<usize> {
        let is_constant = |index: usize| {
            let layer = self.layers.last();
            layer.is_some_and(|it| it.reads.clone().all(|at| it.row(at)[index] == 0.0))
        };
        self.formula
            .substitute(&|&index| match self.is_float32 && is_constant(index) {
                true => Formula::TRUE,
                false => Formula::Atom(index),
            })
    }

    /// The length of a row of values, with room for the last layer's padding.
    pub(crate) fn columns(&self) -> usize {
        self.layers
            .last()
            .map_or(self.dimension, |layer| layer.writes.end)
            + PADDING
    }

    /// Runs of layers that do not read each other.
    pub(crate) fn stages(&self) -> impl Iterator<Item = &[Layer]> {
        let mut rest = &self.layers[..];
        std::iter::from_fn(move || {
            let start = rest.first()?.writes.start;
            let apart = rest.iter().take_while(|layer| layer.reads.end <= start);
            rest.split_off(..apart.count())
        })
    }

    /// Roughly the multiplications that bounding one box is worth.
    pub(crate) fn box_work(&self) -> usize {
        (self.weights() + 2000) * (self.axes() + 16)
    }

    /// For each axis, the magnitudes of the weights that read it, added up. A guide for halving.
    pub(crate) fn influences(&self) -> Vec<f64> {
        let influence = |axis: usize| {
            let readers = self
                .layers
                .iter()
                .filter(|layer| layer.reads.contains(&axis));
            readers
                .flat_map(|layer| layer.row(axis))
                .map(|weight| weight.abs())
                .sum()
        };
        (0..self.dimension).map(influence).collect()
    }

    /// The multiplications of one run.
    pub(crate) fn weights(&self) -> usize {
        self.layers.iter().map(|layer| layer.weights.len()).sum()
    }
}

fn constant(source: &RowSource, dimension: usize) -> Option<Ball> {
    match source.coefficients[..] {
        [(column, ball)] if column == dimension => Some(ball),
        _ => None,
    }
}

/// A row source has a column for the constant, and a program has none.
fn column(source: usize, dimension: usize) -> Option<usize> {
    (source != dimension).then(|| source - usize::from(source > dimension))
}

/// From the first column that any of the sources reads to the last.
fn columns_read(sources: &[&RowSource], dimension: usize) -> Range<usize> {
    let terms = sources.iter().flat_map(|it| &it.coefficients);
    let columns = terms.filter_map(|it| column(it.0, dimension));
    columns.fold(0..0, |span, column| hull(span, column..column + 1))
}

fn hull(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b,
        (_, true) => a,
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// How many of the first sources make up one layer.
fn block_length(model: &Model, sources: &[&RowSource]) -> usize {
    let (mut span, mut needed) = (0..0, 0);
    let ends_block = |(count, source): (usize, &&RowSource)| {
        let own = columns_read(&[source], model.dimension);
        let before = span.len();
        needed += own.len();
        span = hull(span.clone(), own);
        let is_wasteful = (span.len() * (count + 1)) as f64 > BLOCK_WASTE * needed as f64;
        model.curve(source.unit) != model.curve(sources[0].unit)
            || (count >= BLOCK && span.len() > before && is_wasteful)
    };
    let end = sources.iter().enumerate().position(ends_block);
    end.unwrap_or(sources.len())
}

impl Layer {
    fn new(
        model: &Model,
        sources: &[&RowSource],
        first: usize,
        bytes_left: &mut usize,
    ) -> Option<Self> {
        let dimension = model.dimension;
        let reads = columns_read(sources, dimension);
        let stride = sources.len().next_multiple_of(PADDING);
        *bytes_left = bytes_left.checked_sub(reads.len() * stride * size_of::<f64>())?;
        let mut layer = Self {
            weights: vec![0.0; reads.len() * stride],
            reads,
            writes: first..first + sources.len(),
            stride,
            bias: vec![0.0; stride],
            error: vec![0.0; stride],
            coordinate_error: 0.0,
            noise: 0.0,
            rectified: vec![false; stride],
            curve: model.curve(sources[0].unit),
            narrow: OnceLock::new(),
            sparse: OnceLock::new(),
        };
        for (output, source) in sources.iter().enumerate() {
            layer.rectified[output] = model.activation(source.unit) == Some(Activation::Relu);
            layer.noise = layer.noise.max(source.noise.relative);
            let noise = source.noise.absolute;
            (noise + layer.noise).is_finite().then_some(())?;
            let mut coordinate_error = 0.0;
            for &(source, ball) in &source.coefficients {
                match column(source, dimension) {
                    Some(column) => {
                        layer.weights[(column - layer.reads.start) * stride + output] = ball.head
                    }
                    None => layer.bias[output] = ball.head,
                }
                if source == dimension {
                    layer.error[output] = ball.error();
                } else if source < dimension && ball.error() > ROUNDOFF * ball.head.abs() {
                    coordinate_error = inflate(coordinate_error + ball.error());
                }
                let is_close =
                    source <= dimension || ball.error() <= 2.0 * ROUNDOFF * ball.head.abs();
                let is_minute =
                    source != dimension && ball.head != 0.0 && ball.head.abs() < SMALLEST_WEIGHT;
                if !is_close || is_minute || !(ball.head + ball.error()).is_finite() {
                    return None;
                }
            }
            layer.error[output] = inflate(layer.error[output] + coordinate_error + noise);
            layer.coordinate_error = layer.coordinate_error.max(coordinate_error);
        }
        Some(layer)
    }

    /// The weights of one column read.
    #[inline(always)]
    pub(crate) fn row(&self, column: usize) -> &[f64] {
        &self.weights[(column - self.reads.start) * self.stride..][..self.stride]
    }

    /// For each [`PADDING`] outputs, the columns that they need, if those are few. So it is where each
    /// value meets one that all share, as in a layer normalisation.
    pub(super) fn sparse_reads(&self) -> Option<&[Vec<usize>]> {
        let find = || {
            let needed = |start: usize| {
                let is_needed = |&it: &usize| self.row(it)[start..][..PADDING] != [0.0; PADDING];
                self.reads.clone().filter(is_needed).collect()
            };
            let all: Vec<Vec<usize>> = (0..self.stride).step_by(PADDING).map(needed).collect();
            let count: usize = all.iter().map(Vec::len).sum();
            (SPARSE * count < all.len() * self.reads.len()).then_some(all)
        };
        self.sparse.get_or_init(find).as_deref()
    }

    /// The weights in float32, and how many each column has: a multiple of 16.
    pub(super) fn narrow_weights(&self) -> (&[f32], usize) {
        let stride = self.stride.next_multiple_of(16);
        let padded = |column| {
            (self.row(column).iter().copied().map(narrow))
                .chain([0.0; PADDING])
                .take(stride)
        };
        (
            self.narrow
                .get_or_init(|| self.reads.clone().flat_map(padded).collect()),
            stride,
        )
    }

    /// Times `|bias| + sum(|weight * input|)`, this covers the weights' own error and the rounding
    /// of that sum in any order, in arithmetic with the given roundoff, with room to spare.
    pub(crate) fn rounding(&self, roundoff: f64) -> f64 {
        let operations = (self.reads.len() + 8) as f64 * roundoff;
        if operations < 0.5 {
            operations / (1.0 - operations)
        } else {
            f64::INFINITY
        }
    }
}
