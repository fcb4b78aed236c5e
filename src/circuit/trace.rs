//! Runs a network on affine forms, and collects the units of its circuit.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Corners, Form, Unit};
use crate::network::{Activation, Domain};
use crate::number::{Curve, Rational, rational::from_float};

/// A longer chain of activations is not remembered, so that following one needs little stack.
const LONGEST_CHAIN: usize = 8;

/// One value of the network.
#[derive(Clone, Debug)]
pub(super) struct Signal {
    pub form: Arc<Form>,
    pub origin: Option<Arc<Origin>>,
}

/// Says that a signal is `scale * activation(input) + offset`, with a scale other than 0.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub activation: Activation,
    pub input: Signal,
    pub scale: Rational,
    pub offset: Rational,
    chain: usize,
}

impl From<Form> for Signal {
    fn from(form: Form) -> Self {
        Self {
            form: Arc::new(form),
            origin: None,
        }
    }
}

impl Signal {
    fn times(&self, factor: &Rational) -> Self {
        let scaled = |origin: &Origin| Origin {
            scale: &origin.scale * factor,
            offset: &origin.offset * factor,
            ..origin.clone()
        };
        let origin = self.origin.as_deref().filter(|_| !factor.is_zero());
        Self {
            form: Arc::new(self.form.times(factor)),
            origin: origin.map(scaled).map(Arc::new),
        }
    }

    fn shifted_origin(&self, by: &Form) -> Option<Arc<Origin>> {
        let origin = self.origin.as_deref().filter(|_| by.terms.is_empty())?;
        Some(Arc::new(Origin {
            offset: &origin.offset + &by.constant,
            ..origin.clone()
        }))
    }
}

pub(super) struct Tracer {
    inputs: usize,
    corners: Corners,
    pub units: Vec<Unit>,
    known: HashMap<Unit, usize>,
}

impl Tracer {
    pub(super) fn new(inputs: usize, corners: Corners) -> Self {
        Self {
            inputs,
            corners,
            units: Vec::new(),
            known: HashMap::new(),
        }
    }

    fn unit(&mut self, form: Arc<Form>, activation: Option<Activation>) -> usize {
        let entry = self.known.entry(Unit { form, activation });
        *entry.or_insert_with_key(|unit| {
            self.units.push(unit.clone());
            self.inputs + self.units.len() - 1
        })
    }

    fn variable(&mut self, form: &Arc<Form>) -> usize {
        form.as_variable()
            .unwrap_or_else(|| self.unit(form.clone(), None))
    }

    fn relu(&mut self, form: Form) -> Form {
        Form::variable(self.unit(Arc::new(form), Some(Activation::Relu)))
    }

    fn activated(&mut self, form: &Arc<Form>, activation: Activation) -> Form {
        let constant = form.terms.is_empty().then_some(&form.constant);
        if let Some(value) = constant.and_then(|it| activation.exactly(it)) {
            return Form::constant(value);
        }
        match (self.corners, activation) {
            (Corners::AsRelus, Activation::Curved(Curve::LeakyRelu { slope })) => {
                let (z, slope) = (Form::variable(self.variable(form)), from_float(slope));
                let rise = self.relu(z.clone()).times(&(Rational::ONE - &slope));
                z.times(&slope).plus(&rise)
            }
            // Nothing cancels in `z + relu(low - z) - relu(z - high)` while the ends are far away.
            (Corners::AsRelus, Activation::Curved(Curve::Clip { low, high })) => {
                let z = Form::variable(self.variable(form));
                let ends = [(low, Rational::ONE), (high, Rational::NEG_ONE)];
                let finite = ends.iter().filter(|(end, _)| end.is_finite());
                finite.fold(z.clone(), |sum, (end, sign)| {
                    let past = z.plus(&Form::constant(-from_float(*end))).times(&-sign);
                    sum.plus(&self.relu(past).times(sign))
                })
            }
            _ => Form::variable(self.unit(form.clone(), Some(activation))),
        }
    }
}

impl Domain for Tracer {
    type Value = Signal;

    fn constant(&mut self, value: f64) -> Signal {
        Form::constant(from_float(value)).into()
    }

    fn add(&mut self, left: &Signal, right: &Signal) -> Signal {
        let origin = left.shifted_origin(&right.form);
        Signal {
            form: Arc::new(left.form.plus(&right.form)),
            origin: origin.or_else(|| right.shifted_origin(&left.form)),
        }
    }

    fn scale(&mut self, value: &Signal, factor: f64) -> Signal {
        value.times(&from_float(factor))
    }

    fn divide(&mut self, value: &Signal, divisor: f64) -> Signal {
        value.times(&(Rational::ONE / from_float(divisor)))
    }

    fn activate(&mut self, value: &Signal, activation: Activation) -> Signal {
        let chain = value.origin.as_ref().map_or(0, |origin| origin.chain) + 1;
        let origin = || Origin {
            activation,
            input: value.clone(),
            scale: Rational::ONE,
            offset: Rational::ZERO,
            chain,
        };
        Signal {
            form: Arc::new(self.activated(&value.form, activation)),
            origin: (chain <= LONGEST_CHAIN).then(|| Arc::new(origin())),
        }
    }

    /// Gives each input a variable of its own: multiplying matrices exactly would be slow.
    fn dense(&mut self, weights: &[f64], input: &[Signal]) -> Vec<Signal> {
        let variable = |it: &Signal| (!it.form.terms.is_empty()).then(|| self.variable(&it.form));
        let variables: Vec<Option<usize>> = input.iter().map(variable).collect();
        let product = |row: &[f64]| {
            let (mut terms, mut constant) = (Vec::with_capacity(row.len()), Rational::ZERO);
            for ((&weight, variable), signal) in row.iter().zip(&variables).zip(input) {
                match variable {
                    Some(variable) => terms.push((*variable, from_float(weight))),
                    None => constant += from_float(weight) * &signal.form.constant,
                }
            }
            Form::new(terms, constant).into()
        };
        weights.chunks_exact(input.len()).map(product).collect()
    }
}
