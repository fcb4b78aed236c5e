//! A network as exact affine forms, each followed by an activation or by nothing.

mod form;
mod model;
mod product;
mod rounding;
mod signal;
mod threshold;
mod trace;

use std::ops::Range;
use std::sync::Arc;

use safecount_core::network::{Activation, Head, Network};
use safecount_core::number::{Interval, Rational};

use self::signal::Signal;
use self::trace::Tracer;
pub(crate) use form::Form;
pub(crate) use model::{Model, Phase, RowSource};
pub(crate) use rounding::Noise;

/// Variables `0..inputs` are the inputs. Unit `i` is variable `inputs + i`, and reads earlier ones.
#[derive(Debug)]
pub(crate) struct Circuit {
    inputs: usize,
    units: Vec<Unit>,
    /// The outputs before the network's head.
    outputs: Vec<Signal>,
    float32: Option<Float32>,
}

/// What comparisons need to know of a circuit in float32.
#[derive(Debug)]
struct Float32 {
    /// For each output, the variable that holds its rounded value.
    outputs: Vec<Signal>,
    /// The branches of the softmax that ends the network, if one does.
    softmax: Option<Vec<Range<usize>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Unit {
    form: Arc<Form>,
    activation: Option<Activation>,
    noise: Noise,
}

/// What becomes of leaky ReLUs and clips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Corners {
    /// Each is one unit, which is quicker to run and tighter to bound.
    Kept,
    /// Each corner is a ReLU, along which exact counting can cut.
    AsRelus,
}

impl Corners {
    /// The same for both choices if they give the same circuit.
    pub(crate) fn for_network(self, network: &Network) -> Self {
        let differs = |it| matches!(it, Activation::Curved(curve) if curve.is_piecewise_linear());
        match network.activations().any(differs) {
            true => self,
            false => Self::Kept,
        }
    }
}

impl Circuit {
    /// Roughly the memory that making and using a network's circuit takes.
    pub(crate) fn bytes(network: &Network) -> usize {
        const COPIES: usize = 3;
        network
            .weights()
            .saturating_mul(COPIES * size_of::<(usize, Rational)>())
    }

    /// In real arithmetic, where neurons with identical weights become one unit.
    #[cfg(test)]
    pub(crate) fn of(network: &Network, corners: Corners) -> Self {
        Self::new(network, network.inputs(), corners, None, &|| false).unwrap()
    }

    /// `inputs` counts the network's own, and after them those that only conditions read.
    /// With `float32_inputs`, a range for each input, every unit has the noise that covers all runs
    /// in float32 there. `None` after `abort`.
    pub(crate) fn new(
        network: &Network,
        inputs: usize,
        corners: Corners,
        float32_inputs: Option<&[Interval]>,
        abort: &dyn Fn() -> bool,
    ) -> Option<Self> {
        let mut tracer = Tracer::new(inputs, corners, float32_inputs.is_some(), abort);
        let mut signals = tracer.inputs(float32_inputs);
        signals.truncate(network.inputs());
        let outputs = network.run(&mut tracer, signals);
        let float32 = float32_inputs.map(|_| Float32 {
            outputs: outputs.iter().map(|it| tracer.held(it)).collect(),
            softmax: (network.head() != Head::None).then(|| network.branches().to_vec()),
        });
        (!tracer.is_aborted).then_some(Self {
            inputs,
            units: tracer.units,
            outputs,
            float32,
        })
    }
}
