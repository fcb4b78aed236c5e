//! The forward pass in float32, as a robot runs it.

use super::{Activation, Domain, Head, Network};
use crate::number::Curve;

/// Inputs are run this many at a time, each in a lane of its own.
const LANES: usize = 16;

/// Runtimes differ in where an activation saturates, but by less than this factor.
const SATURATION_SPREAD: f32 = 0.85;

/// What the network gave for one input.
#[derive(Clone, Debug)]
pub struct Outputs {
    pub before_head: Vec<f32>,
    pub after_head: Vec<f32>,
}

struct Float32<const N: usize> {
    /// Multiplies the input of each activation that saturates.
    stretch: f32,
}

impl<const N: usize> Domain for Float32<N> {
    type Value = [f32; N];

    fn constant(&mut self, value: f64) -> [f32; N] {
        [value as f32; N]
    }

    fn add(&mut self, left: &[f32; N], right: &[f32; N]) -> [f32; N] {
        std::array::from_fn(|lane| left[lane] + right[lane])
    }

    fn scale(&mut self, value: &[f32; N], factor: f64) -> [f32; N] {
        std::array::from_fn(|lane| value[lane] * factor as f32)
    }

    fn divide(&mut self, value: &[f32; N], divisor: f64) -> [f32; N] {
        std::array::from_fn(|lane| value[lane] / divisor as f32)
    }

    fn multiply(&mut self, left: &[f32; N], right: &[f32; N]) -> [f32; N] {
        std::array::from_fn(|lane| left[lane] * right[lane])
    }

    fn softmax(&mut self, scores: &[[f32; N]]) -> Vec<[f32; N]> {
        let lanes: [Vec<f32>; N] = std::array::from_fn(|lane| {
            let mut own: Vec<_> = scores.iter().map(|it| it[lane] * self.stretch).collect();
            Head::Softmax.apply(&mut own);
            own
        });
        (0..scores.len())
            .map(|at| lanes.each_ref().map(|it| it[at]))
            .collect()
    }

    fn activate(&mut self, value: &[f32; N], activation: Activation) -> [f32; N] {
        let at = |curve: Curve, z: f32| curve.at(z.into()).0 as f32;
        match activation {
            // Unlike `max`, this lets a NaN through.
            Activation::Relu => value.map(|z| if z < 0.0 { 0.0 } else { z }),
            Activation::Curved(curve)
                if curve.is_piecewise_linear() || curve.steepest().is_infinite() =>
            {
                value.map(|z| at(curve, z))
            }
            Activation::Curved(curve) => value.map(|z| at(curve, z * self.stretch)),
        }
    }
}

impl Network {
    /// The network's outputs for an input of the right size.
    pub fn forward(&self, input: &[f32]) -> Vec<f32> {
        self.forward_each(&[input]).swap_remove(0).after_head
    }

    /// [`Network::forward`] for each input, with the same results but several times as fast.
    pub fn forward_each(&self, inputs: &[impl AsRef<[f32]>]) -> Vec<Outputs> {
        self.in_batches(inputs, 1.0)
    }

    /// The same for a runtime whose activations saturate later than any in use.
    pub fn forward_saturating_late(&self, inputs: &[impl AsRef<[f32]>]) -> Vec<Outputs> {
        self.in_batches(inputs, SATURATION_SPREAD)
    }

    fn in_batches(&self, inputs: &[impl AsRef<[f32]>], stretch: f32) -> Vec<Outputs> {
        let run = |batch: &[_]| match batch.len() {
            1 => self.in_lanes::<1>(batch, stretch),
            _ => self.in_lanes::<LANES>(batch, stretch),
        };
        inputs.chunks(LANES).flat_map(run).collect()
    }

    fn in_lanes<const N: usize>(&self, batch: &[impl AsRef<[f32]>], stretch: f32) -> Vec<Outputs> {
        let lanes = |at: usize| std::array::from_fn(|lane| batch[lane % batch.len()].as_ref()[at]);
        let inputs = (0..self.inputs).map(lanes).collect();
        let values = self.run(&mut Float32::<N> { stretch }, inputs);
        let outputs = |lane: usize| {
            let before_head: Vec<f32> = values.iter().map(|value| value[lane]).collect();
            let mut after_head = before_head.clone();
            for branch in &self.branches {
                self.head.apply(&mut after_head[branch.clone()]);
            }
            Outputs {
                before_head,
                after_head,
            }
        };
        (0..batch.len()).map(outputs).collect()
    }
}

impl Head {
    fn apply(self, values: &mut [f32]) {
        if self == Head::None {
            return;
        }
        let largest = values.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let total: f32 = values.iter().map(|value| (value - largest).exp()).sum();
        for value in values {
            *value = match self {
                Head::Softmax => (*value - largest).exp() / total,
                _ => *value - largest - total.ln(),
            };
        }
    }
}
