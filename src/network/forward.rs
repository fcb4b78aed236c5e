//! The forward pass in float32, as a robot runs it.

use super::{Activation, Domain, Head, Network};

struct Float32;

impl Domain for Float32 {
    type Value = f32;

    fn constant(&mut self, value: f64) -> f32 {
        value as f32
    }

    fn add(&mut self, left: &f32, right: &f32) -> f32 {
        left + right
    }

    fn scale(&mut self, value: &f32, factor: f64) -> f32 {
        value * factor as f32
    }

    fn divide(&mut self, value: &f32, divisor: f64) -> f32 {
        value / divisor as f32
    }

    fn activate(&mut self, value: &f32, activation: Activation) -> f32 {
        match activation {
            // Unlike `max`, this lets a NaN through.
            Activation::Relu if *value < 0.0 => 0.0,
            Activation::Relu => *value,
            Activation::Curved(curve) => curve.at(f64::from(*value)).0 as f32,
        }
    }
}

impl Network {
    /// The network's outputs for an input of the right size.
    pub(crate) fn forward(&self, input: &[f32]) -> Vec<f32> {
        let mut outputs = self.before_head(input);
        for branch in &self.branches {
            self.head.apply(&mut outputs[branch.clone()]);
        }
        outputs
    }

    pub(crate) fn before_head(&self, input: &[f32]) -> Vec<f32> {
        self.run(&mut Float32, input.to_vec())
    }
}

impl Head {
    fn apply(self, values: &mut [f32]) {
        let largest = values.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let total: f32 = values.iter().map(|value| (value - largest).exp()).sum();
        for value in values {
            *value = match self {
                Head::None => *value,
                Head::Softmax => (*value - largest).exp() / total,
                Head::LogSoftmax => *value - largest - total.ln(),
            };
        }
    }
}
