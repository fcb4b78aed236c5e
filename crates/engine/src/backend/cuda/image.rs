//! A program in device memory, as `kernels/program.cuh` reads it.

use safecount_core::number::{Curve, ROUNDOFF};

use super::device::{Address, LayerEntry, Outcome, Plain};
use super::formula;
use super::memory::{ALIGNMENT, Buffer, Memory};
use crate::backend::Program;
use crate::backend::program::Layer;

/// The `Curve` of `kernels/curve.cuh`.
fn curve_entry(curve: Option<Curve>) -> [u64; 5] {
    let Some(curve) = curve else {
        return [0; 5];
    };
    let (shape, factor) = match curve {
        Curve::LeakyRelu { slope } => (1, slope),
        Curve::Clip { .. } => (2, 0.0),
        Curve::Tanh => (3, 0.0),
        Curve::Sigmoid => (4, 0.0),
        Curve::Elu { alpha } => (5, alpha),
        Curve::Silu => (6, 0.0),
        Curve::Softsign => (7, 0.0),
    };
    let [left, right] = curve.bends().map(f64::to_bits);
    [
        shape,
        factor.to_bits(),
        curve.steepest().to_bits(),
        left,
        right,
    ]
}

/// Arrays that go to the device in one copy.
#[derive(Default)]
pub(super) struct Parcel {
    bytes: Vec<u8>,
    offsets: Vec<usize>,
}

impl Parcel {
    pub(super) fn with<T: Plain>(mut self, values: &[T]) -> Self {
        self.bytes
            .resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
        self.offsets.push(self.bytes.len());
        self.bytes.extend_from_slice(T::bytes(values));
        self
    }

    /// The buffer, and the address of each array.
    pub(super) fn send(self, memory: &Memory) -> Outcome<(Buffer<'_>, Vec<Address>)> {
        let buffer = memory.upload(&self.bytes)?;
        let addresses = self
            .offsets
            .iter()
            .map(|&offset| buffer.address + offset as u64)
            .collect();
        Ok((buffer, addresses))
    }
}

pub(super) struct Image<'a> {
    _buffer: Buffer<'a>,
    /// The kernels' `Program`.
    pub fields: Vec<u64>,
    pub nodes: usize,
}

/// The columns of a program, without padding.
pub(super) fn columns(program: &Program) -> usize {
    program
        .layers
        .last()
        .map_or(program.dimension, |layer| layer.writes.end)
}

/// The most outputs of one layer.
pub(super) fn widest(program: &Program) -> usize {
    program
        .layers
        .iter()
        .map(|layer| layer.stride)
        .max()
        .unwrap_or(0)
}

/// The most outputs of one stage.
pub(super) fn widest_stage(program: &Program) -> usize {
    let width = |stage: &[Layer]| stage.iter().map(|layer| layer.stride).sum();
    program.stages().map(width).max().unwrap_or(0)
}

/// One value for each column, and the default for the coordinates.
pub(super) fn by_column<T: Clone + Default>(
    program: &Program,
    value: impl Fn(&Layer, usize) -> T,
) -> Vec<T> {
    let mut values = vec![T::default(); program.dimension];
    for layer in &program.layers {
        values.extend((0..layer.writes.len()).map(|output| value(layer, output)));
    }
    values
}

impl<'a> Image<'a> {
    pub(super) fn new(memory: &'a Memory, program: &Program) -> Outcome<Self> {
        let (mut layers, mut weights) = (Vec::new(), Vec::with_capacity(program.weights()));
        for layer in &program.layers {
            layers.push(LayerEntry {
                reads: [layer.reads.start as u32, layer.reads.end as u32],
                first: layer.writes.start as u32,
                outputs: layer.writes.len() as u32,
                weights: weights.len() as u64,
                stride: layer.stride as u64,
                rounding: layer.rounding(ROUNDOFF),
                curve: curve_entry(layer.curve),
            });
            weights.extend_from_slice(&layer.weights);
        }
        let strict: Vec<u8> = program.strict.iter().map(|&it| it.into()).collect();
        let (nodes, branches) = (
            formula::nodes(&program.formula),
            formula::branches(&program.formula),
        );
        let (buffer, addresses) = Parcel::default()
            .with(&layers)
            .with(&weights)
            .with(&by_column(program, |layer, at| layer.bias[at]))
            .with(&by_column(program, |layer, at| layer.error[at]))
            .with(&by_column(program, |layer, at| {
                u8::from(layer.rectified[at])
            }))
            .with(&strict)
            .with(&nodes)
            .with(&branches)
            .with(&program.influences())
            .send(memory)?;
        let counts = [
            program.dimension,
            columns(program),
            strict.len(),
            layers.len(),
            nodes.len(),
            branches.len(),
        ];
        Ok(Self {
            _buffer: buffer,
            fields: counts
                .map(|count| count as u64)
                .into_iter()
                .chain(addresses)
                .collect(),
            nodes: nodes.len(),
        })
    }
}
