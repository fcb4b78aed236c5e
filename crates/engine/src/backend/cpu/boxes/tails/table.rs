//! A program over one box, without the neurons that are straight there.

use std::ops::Range;

use safecount_core::network::Activation;

use crate::backend::Program;
use crate::backend::program::{Layer, PADDING};

/// A neuron's *gap* is its output less its `slope` times its input. Throughout the box, each input
/// is within its `slack` of its `constant` plus its row times the coordinates and the earlier gaps.
#[derive(Default)]
pub(in crate::backend::cpu::boxes) struct Table {
    /// The coordinates with their padding. They run from -1 to 1 over the box.
    pub(super) axes: usize,
    /// The last holds the comparisons.
    pub(super) stages: Vec<Stage>,
    pub(super) neurons: Vec<Neuron>,
    pub(super) terms: Vec<f64>,
}

/// Neurons whose rows have a term for each axis and for each neuron before them, and padding.
#[derive(Clone)]
pub(super) struct Stage {
    pub neurons: Range<usize>,
    /// Where its rows begin.
    pub start: usize,
    pub stride: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Neuron {
    pub activation: Option<Activation>,
    pub slope: f64,
    pub constant: f64,
    pub slack: f64,
    /// At least the magnitudes of the constant and the coordinates' terms together.
    pub size: f64,
}

impl Stage {
    pub(super) fn new(neurons: Range<usize>, start: usize, axes: usize) -> Self {
        Self {
            stride: axes + neurons.start.next_multiple_of(PADDING),
            neurons,
            start,
        }
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.neurons.len() * self.stride
    }

    #[inline(always)]
    pub(super) fn row(&self, neuron: usize) -> Range<usize> {
        let start = self.start + (neuron - self.neurons.start) * self.stride;
        start..start + self.stride
    }
}

impl Table {
    /// Every neuron, with a slope of 0, so that its gap is its output. The slacks leave out the
    /// weights' own rounding, which narrowing covers.
    pub(super) fn new(program: &Program) -> Self {
        let (dimension, stages) = (program.dimension, Self::stages(program));
        let mut table = Self {
            axes: dimension.next_multiple_of(PADDING),
            terms: vec![0.0; stages.last().map_or(0, Stage::end)],
            neurons: Vec::new(),
            stages,
        };
        for layer in &program.layers {
            table.add(layer, dimension);
        }
        table
    }

    /// The stages of [`Table::new`]. No narrower table has more neurons or terms.
    pub(super) fn stages(program: &Program) -> Vec<Stage> {
        let (dimension, mut stages) = (program.dimension, Vec::<Stage>::new());
        for (index, layer) in program.layers.iter().enumerate() {
            let neurons = layer.writes.start - dimension..layer.writes.end - dimension;
            let is_hidden = index + 1 < program.layers.len();
            match stages.last_mut() {
                Some(last) if is_hidden && layer.reads.end <= dimension + last.neurons.start => {
                    last.neurons.end = neurons.end;
                }
                last => {
                    let start = last.map_or(0, |last| last.end());
                    let axes = dimension.next_multiple_of(PADDING);
                    stages.push(Stage::new(neurons, start, axes));
                }
            }
        }
        stages
    }

    fn add(&mut self, layer: &Layer, dimension: usize) {
        let first = self.neurons.len();
        let stage = &self.stages[self.stages.partition_point(|it| it.neurons.end <= first)];
        for output in 0..layer.writes.len() {
            let row = &mut self.terms[stage.row(first + output)];
            for column in layer.reads.clone() {
                let padding = usize::from(column >= dimension) * (self.axes - dimension);
                row[column + padding] = layer.row(column)[output];
            }
            let swing: f64 = row[..dimension].iter().map(|it| it.abs()).sum();
            self.neurons.push(Neuron {
                activation: match layer.rectified[output] {
                    true => Some(Activation::Relu),
                    false => layer.curve.map(Activation::Curved),
                },
                slope: 0.0,
                constant: layer.bias[output],
                slack: layer.error[output],
                size: layer.bias[output].abs() + swing,
            });
        }
    }

    /// Empties it, and makes room for all that `wider` can be narrowed to.
    pub(super) fn reset(&mut self, wider: &Self) {
        self.axes = wider.axes;
        self.stages.clear();
        self.neurons.clear();
        self.terms.clear();
        self.terms.reserve_exact(wider.terms.len());
    }
}
