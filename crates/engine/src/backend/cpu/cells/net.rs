//! A program in groups of eight columns, whose layers may read any earlier ones.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use safecount_core::number::{Curve, ROUNDOFF};

use super::narrow::Narrow;
use crate::backend::{self, Program, single};

/// Values that share a cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(in crate::backend::cpu) struct Eight(pub [f64; 8]);

/// The inputs take the first groups, and each block the next one.
pub(in crate::backend::cpu) struct Net {
    pub inputs: usize,
    pub layers: Vec<Layer>,
    /// Runs of layers that do not read each other. The last one's units are the outputs.
    pub stages: Vec<Range<usize>>,
    pub outputs: usize,
}

/// Its units are as close to their sums as those of a [`backend::Layer`].
pub(in crate::backend::cpu) struct Layer {
    pub reads: Vec<usize>,
    /// The group of its first block.
    pub first: usize,
    pub blocks: Vec<Block>,
    /// `stride` for each column read.
    pub weights: Vec<Eight>,
    pub stride: usize,
    pub(super) narrow: Option<Narrow>,
    pub noise: f64,
    pub curve: Option<Curve>,
}

#[derive(Default)]
pub(in crate::backend::cpu) struct Block {
    pub bias: Eight,
    pub error: Eight,
    /// 1 for a ReLU, and otherwise 0.
    pub rectified: Eight,
    pub units: usize,
}

impl Eight {
    #[inline(always)]
    pub(super) fn of<S: Simd>(values: f64x8<S>) -> Self {
        Self(values.to_array())
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::from_slice(simd, &self.0)
    }

    fn copy(values: &[f64]) -> Self {
        Self(std::array::from_fn(|lane| values[lane]))
    }
}

impl Net {
    /// `slots` has a column within the first `inputs` groups for each of the program's coordinates.
    pub(super) fn new(program: &Program, slots: &[usize], inputs: usize) -> Self {
        let mut net = Self {
            inputs,
            layers: Vec::new(),
            stages: Vec::new(),
            outputs: program.strict.len(),
        };
        let (mut columns, may_narrow) = (slots.to_vec(), single::fits(program));
        for stage in program.stages() {
            let start = net.layers.len();
            for layer in stage {
                let first = net.groups();
                match layer.sparse_reads() {
                    Some(all) => net.layers.extend(all.iter().enumerate().map(|(at, reads)| {
                        Layer::new(layer, (reads, at..at + 1), &columns, first + at)
                    })),
                    None => {
                        let reads: Vec<_> = layer.reads.clone().collect();
                        net.layers.push(Layer {
                            narrow: may_narrow.then(|| Narrow::new(layer)).flatten(),
                            ..Layer::new(layer, (&reads, 0..layer.stride / 8), &columns, first)
                        });
                    }
                }
                columns.extend((8 * first..).take(layer.writes.len()));
            }
            net.stages.push(start..net.layers.len());
        }
        net
    }

    #[inline(always)]
    pub(super) fn groups(&self) -> usize {
        self.layers.last().map_or(self.inputs, |it| it.groups().end)
    }

    #[inline(always)]
    pub(super) fn first_output(&self) -> usize {
        8 * self.groups() - self.outputs.next_multiple_of(8)
    }

    #[inline(always)]
    pub(super) fn stage(&self, stage: usize) -> &[Layer] {
        &self.layers[self.stages[stage].clone()]
    }

    pub(super) fn has_narrow_layers(&self) -> bool {
        self.layers.iter().any(|layer| layer.narrow.is_some())
    }

    pub(super) fn weights(&self) -> usize {
        let own = |layer: &Layer| 8 * layer.reads.len() * layer.blocks.len();
        self.layers.iter().map(own).sum()
    }

    /// Times the magnitudes of its terms, this is the most that rounding changes a sum over columns.
    #[inline(always)]
    pub(super) fn rounding(&self) -> f64 {
        (8 * self.groups() + 32) as f64 * (1.01 * ROUNDOFF)
    }
}

impl Layer {
    /// These groups of a layer's outputs, which read only these of its columns.
    fn new(
        layer: &backend::Layer,
        (reads, groups): (&[usize], Range<usize>),
        columns: &[usize],
        first: usize,
    ) -> Self {
        let block = |start: usize| Block {
            bias: Eight::copy(&layer.bias[start..]),
            error: Eight::copy(&layer.error[start..]),
            rectified: Eight(std::array::from_fn(|at| layer.rectified[start + at].into())),
            units: (layer.writes.len() - start).min(8),
        };
        let blocks: Vec<_> = groups.clone().map(|it| block(8 * it)).collect();
        // Rows of an odd length spread over all the sets of a cache.
        let stride = blocks.len() | usize::from(blocks.len() > 8);
        let mut weights = Vec::with_capacity(stride * reads.len());
        for &column in reads {
            weights.extend(
                groups
                    .clone()
                    .map(|it| Eight::copy(&layer.row(column)[8 * it..])),
            );
            weights.resize(weights.len().next_multiple_of(stride), Eight::default());
        }
        Self {
            reads: reads.iter().map(|&it| columns[it]).collect(),
            first,
            blocks,
            weights,
            stride,
            narrow: None,
            noise: layer.noise,
            curve: layer.curve,
        }
    }

    #[inline(always)]
    pub(super) fn groups(&self) -> Range<usize> {
        self.first..self.first + self.blocks.len()
    }
}
