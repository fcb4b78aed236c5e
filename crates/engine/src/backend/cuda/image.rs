//! A program in device memory, as `kernels/program.cuh` reads it.

use safecount_core::number::Curve;

use super::device::{Address, LayerEntry, Outcome, Plain};
use super::formula;
use super::memory::{ALIGNMENT, Buffer, Memory};
use crate::backend::Program;
use crate::backend::program::Layer;
use crate::backend::single::narrow;

/// The shape and the numbers of a `Curve` in `kernels/curve.cuh`.
fn curve_entry(curve: Option<Curve>) -> (u32, [f64; 4]) {
    let Some(curve) = curve else {
        return Default::default();
    };
    let (shape, factor) = match curve {
        Curve::LeakyRelu { slope } => (1, slope),
        Curve::Clip { .. } => (2, 0.0),
        Curve::Tanh => (3, 0.0),
        Curve::Sigmoid => (4, 0.0),
        Curve::Elu { alpha } => (5, alpha),
        Curve::Silu => (6, 0.0),
        Curve::Softsign => (7, 0.0),
        Curve::Gelu => (8, 0.0),
        Curve::GeluTanh => (9, 0.0),
        Curve::Mish => (10, 0.0),
        Curve::Softplus => (11, 0.0),
        Curve::Erf => (12, 0.0),
        // No program with these is given to a GPU.
        Curve::Square | Curve::InverseRoot { .. } => return Default::default(),
    };
    let [left, right] = curve.bends();
    (shape, [factor, curve.steepest(), left, right])
}

/// A field of a job that holds two floats.
pub(super) fn pair(floats: [f32; 2]) -> u64 {
    u64::from(floats[0].to_bits()) | u64::from(floats[1].to_bits()) << 32
}

/// Consecutive fields of a kernel's job, and the memory that they point to.
pub(super) struct Fields<'a> {
    _buffer: Buffer<'a>,
    pub values: Vec<u64>,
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

    /// Its fields are the arrays' addresses.
    pub(super) fn send(self, memory: &Memory) -> Outcome<Fields<'_>> {
        let buffer = memory.upload(&self.bytes)?;
        let addresses = self
            .offsets
            .iter()
            .map(|&it| buffer.address + it as Address);
        Ok(Fields {
            values: addresses.collect(),
            _buffer: buffer,
        })
    }
}

impl Fields<'_> {
    pub(super) fn after(mut self, counts: &[usize]) -> Self {
        self.values.splice(..0, counts.iter().map(|&it| it as u64));
        self
    }
}

/// The columns of a program, without padding.
pub(super) fn columns(program: &Program) -> usize {
    program
        .layers
        .last()
        .map_or(program.dimension, |layer| layer.writes.end)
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

/// The kernels' `Program`.
pub(super) fn upload<'a>(memory: &'a Memory, program: &Program) -> Outcome<Fields<'a>> {
    let (mut layers, mut weights) = (Vec::new(), Vec::with_capacity(program.weights()));
    for layer in &program.layers {
        let (shape, numbers) = curve_entry(layer.curve);
        let [a, b, c, d] = numbers.map(|it| (it as f32).to_bits());
        let [e, f, g, h] = numbers.map(f64::to_bits);
        layers.push(LayerEntry {
            reads: [layer.reads.start as u32, layer.reads.end as u32],
            first: layer.writes.start as u32,
            outputs: layer.writes.len() as u32,
            weights: weights.len() as u64,
            stride: layer.stride as u64,
            curve: [shape, 0, a, b, c, d],
            precise_curve: [shape.into(), e, f, g, h],
        });
        weights.extend(layer.weights.iter().copied().map(narrow));
    }
    // It is 0 only if the bias is exactly 0.
    let error = |layer: &Layer, at: usize| match layer.error[at] + layer.bias[at].abs() {
        0.0 => 0.0,
        _ => (layer.error[at] as f32).next_up().max(f32::MIN_POSITIVE),
    };
    let strict: Vec<u8> = program.strict.iter().map(|&it| it.into()).collect();
    let nodes = formula::nodes(&program.formula);
    let (branches, starts) =
        formula::branches([&program.formula].into_iter().chain(&program.moves));
    let fields = Parcel::default()
        .with(&layers)
        .with(&weights)
        .with(&by_column(program, |layer, at| narrow(layer.bias[at])))
        .with(&by_column(program, error))
        .with(&by_column(program, |layer, at| {
            u8::from(layer.rectified[at])
        }))
        .with(&strict)
        .with(&nodes)
        .with(&branches)
        .with(&starts)
        .send(memory)?;
    Ok(fields.after(&[
        program.dimension,
        columns(program),
        strict.len(),
        layers.len(),
        nodes.len(),
    ]))
}
