//! A network as exact affine forms, each followed by an activation or by nothing.

mod form;
mod model;
mod threshold;
mod trace;

use std::sync::Arc;

pub(crate) use form::Form;
pub(crate) use model::{Model, Phase, RowSource};

use self::trace::{Signal, Tracer};
use crate::network::{Activation, Network};
use crate::number::Rational;

/// Variables `0..inputs` are the inputs. Unit `i` is variable `inputs + i`, and reads earlier ones.
#[derive(Debug)]
pub(crate) struct Circuit {
    inputs: usize,
    units: Vec<Unit>,
    /// The outputs before the network's head.
    outputs: Vec<Signal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Unit {
    form: Arc<Form>,
    activation: Option<Activation>,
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

    /// Neurons with identical weights become one unit, and constant neurons become numbers.
    pub(crate) fn of(network: &Network, corners: Corners) -> Self {
        let inputs = network.inputs();
        let mut tracer = Tracer::new(inputs, corners);
        let variables = (0..inputs).map(|input| Form::variable(input).into());
        let outputs = network.run(&mut tracer, variables.collect());
        Self {
            inputs,
            units: tracer.units,
            outputs,
        }
    }
}
