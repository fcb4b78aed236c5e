//! A program as tiles of up to eight neurons, each with the weights that are not all zero.

use fearless_simd::{Simd, f64x8, prelude::*};
use safecount_core::network::Activation;

use crate::backend::{Layer, Program};

pub(crate) const LANES: usize = 8;
const TILE: usize = 8;

/// One number for each of the problems that are worked on together.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub(super) const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub(super) fn all(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::from_slice(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn set<S: Simd>(&mut self, value: f64x8<S>) {
        value.store_slice(&mut self.0);
    }
}

/// Columns are the program's. Those of neurons that were left out count as 0.
pub(crate) struct Net {
    pub(super) dimension: usize,
    pub(super) columns: usize,
    pub(super) first_comparison: usize,
    /// Each reads only inputs and earlier tiles.
    pub(super) tiles: Vec<Tile>,
}

pub(super) struct Tile {
    pub neurons: Vec<Neuron>,
    pub reads: Vec<u32>,
    /// For each column read, each neuron's weight.
    pub weights: Vec<[f64; TILE]>,
}

#[derive(Clone, Copy)]
pub(super) struct Neuron {
    pub column: usize,
    pub bias: f64,
    /// The program's bound on the error of its constants.
    pub error: f64,
    /// Times the magnitudes of its terms, this covers a run in float32.
    pub noise: f64,
    pub activation: Option<Activation>,
}

impl Net {
    pub(crate) fn new(program: &Program) -> Self {
        let mut net = Self::without_tiles(program);
        for layer in &program.layers {
            net.push(layer, &|_| true);
        }
        net
    }

    pub(super) fn without_tiles(program: &Program) -> Self {
        Self {
            dimension: program.dimension,
            columns: program.columns(),
            first_comparison: program.layers.last().map_or(0, |it| it.writes.start),
            tiles: Vec::new(),
        }
    }

    /// The multiplications of one run.
    pub(crate) fn weights(&self) -> usize {
        self.tiles.iter().map(|tile| TILE * tile.reads.len()).sum()
    }

    /// Appends a layer, without the columns that are not `is_live`.
    pub(super) fn push(&mut self, layer: &Layer, is_live: &dyn Fn(usize) -> bool) {
        let first = layer.writes.start;
        let outputs = (0..layer.writes.len()).filter(|output| is_live(first + output));
        let outputs: Vec<usize> = outputs.collect();
        let neuron = |&output: &usize| Neuron {
            column: first + output,
            bias: layer.bias[output],
            error: layer.error[output],
            noise: layer.noise,
            activation: match layer.rectified[output] {
                true => Some(Activation::Relu),
                false => layer.curve.map(Activation::Curved),
            },
        };
        let reads: Vec<usize> = layer.reads.clone().filter(|&it| is_live(it)).collect();
        for outputs in outputs.chunks(TILE) {
            let gather = |&column: &usize| {
                let (row, mut weights) = (layer.row(column), [0.0; TILE]);
                for (weight, &output) in weights.iter_mut().zip(outputs) {
                    *weight = row[output];
                }
                (weights != [0.0; TILE]).then_some((column as u32, weights))
            };
            let (reads, weights) = reads.iter().filter_map(gather).unzip();
            self.tiles.push(Tile {
                neurons: outputs.iter().map(neuron).collect(),
                reads,
                weights,
            });
        }
    }
}

impl Tile {
    /// Each neuron's value before its activation.
    #[inline(always)]
    pub(super) fn forward<S: Simd>(&self, simd: S, values: &[Lanes]) -> [f64x8<S>; TILE] {
        let mut sums = [f64x8::splat(simd, 0.0); TILE];
        for (&column, weights) in self.reads.iter().zip(&self.weights) {
            let value = values[column as usize].get(simd);
            for (sum, &weight) in sums.iter_mut().zip(weights) {
                *sum = value.mul_add(weight, *sum);
            }
        }
        for (sum, neuron) in sums.iter_mut().zip(&self.neurons) {
            *sum += neuron.bias;
        }
        sums
    }

    /// Adds the neurons' `factors`, times their weights, to those of the columns that they read.
    #[inline(always)]
    pub(super) fn backward<S: Simd>(&self, simd: S, factors: [f64x8<S>; TILE], sums: &mut [Lanes]) {
        for (&column, weights) in self.reads.iter().zip(&self.weights) {
            let own = &mut sums[column as usize];
            let mut halves = [own.get(simd), factors[0] * weights[0]];
            for index in 1..TILE {
                halves[index / 4] = factors[index].mul_add(weights[index], halves[index / 4]);
            }
            own.set(halves[0] + halves[1]);
        }
    }

    #[inline(always)]
    pub(super) fn zeros<S: Simd>(simd: S) -> [f64x8<S>; TILE] {
        [f64x8::splat(simd, 0.0); TILE]
    }
}
