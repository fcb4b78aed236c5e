//! A network as its trainer would list it: layers and their activations.

use serde::Serialize;

use crate::network::{Activation, Domain, Head, Network};

pub(super) const LINEAR: &str = "linear";

#[derive(Debug, Serialize)]
pub(super) struct Layer {
    pub kind: &'static str,
    pub inputs: usize,
    pub outputs: usize,
    pub activation: String,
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
        self.0[(*value)?].activation = activation.to_string();
        None
    }

    fn dense(&mut self, weights: &[f64], input: &[Self::Value]) -> Vec<Self::Value> {
        self.layer("dense", input.len(), weights.len() / input.len())
    }

    fn convolve(
        &mut self,
        weights: &[f64],
        input: &[Self::Value],
        windows: &[Option<usize>],
        taps: usize,
    ) -> Vec<Self::Value> {
        let outputs = windows.len() / taps * (weights.len() / taps);
        self.layer("convolution", input.len(), outputs)
    }
}

impl Trace {
    fn layer(&mut self, kind: &'static str, inputs: usize, outputs: usize) -> Vec<Option<usize>> {
        self.0.push(Layer {
            kind,
            inputs,
            outputs,
            activation: LINEAR.into(),
        });
        vec![Some(self.0.len() - 1); outputs]
    }
}
