//! A network as its trainer would list it: dense layers and their activations.

use serde::Serialize;

use crate::network::{Activation, Domain, Head, Network};

pub(super) const LINEAR: &str = "linear";

#[derive(Debug, Serialize)]
pub(super) struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: &'static str,
}

pub(super) fn layers(network: &Network) -> Vec<Layer> {
    let mut trace = Trace(Vec::new());
    network.run(&mut trace, vec![None; network.inputs()]);
    trace.0
}

pub(super) fn head(network: &Network) -> Option<&'static str> {
    match network.head() {
        Head::None => None,
        Head::Softmax => Some("softmax"),
        Head::LogSoftmax => Some("log_softmax"),
    }
}

struct Trace(Vec<Layer>);

impl Domain for Trace {
    /// The latest layer that feeds this value with no activation in between.
    type Value = Option<usize>;

    fn constant(&mut self, _: f64) -> Self::Value {
        None
    }

    fn add(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value {
        *left.max(right)
    }

    fn scale(&mut self, value: &Self::Value, _: f64) -> Self::Value {
        *value
    }

    fn divide(&mut self, value: &Self::Value, _: f64) -> Self::Value {
        *value
    }

    fn activate(&mut self, value: &Self::Value, activation: Activation) -> Self::Value {
        self.0[(*value)?].activation = match activation {
            Activation::Relu => "relu",
        };
        None
    }

    fn dense(&mut self, weights: &[f64], input: &[Self::Value]) -> Vec<Self::Value> {
        let outputs = weights.len() / input.len();
        self.0.push(Layer {
            inputs: input.len(),
            outputs,
            activation: LINEAR,
        });
        vec![Some(self.0.len() - 1); outputs]
    }
}
