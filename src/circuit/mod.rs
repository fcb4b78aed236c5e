//! A piecewise-linear network as exact affine forms, each followed by a ReLU or by nothing.

mod form;
mod model;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use form::Form;
pub(crate) use model::{Model, Phase, RowSource};

use crate::network::{Activation, Domain, Network};
use crate::number::{Rational, rational::from_float};

/// Variables `0..inputs` are the inputs. Unit `i` is variable `inputs + i`, and reads earlier ones.
#[derive(Debug)]
pub(crate) struct Circuit {
    pub inputs: usize,
    pub units: Vec<Unit>,
    /// The outputs before the network's head.
    pub outputs: Vec<Arc<Form>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unit {
    pub form: Arc<Form>,
    pub rectified: bool,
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
    pub(crate) fn of(network: &Network) -> Self {
        let inputs = network.inputs();
        let mut tracer = Tracer {
            inputs,
            units: Vec::new(),
            known: HashMap::new(),
        };
        let variables = (0..inputs)
            .map(|input| Arc::new(Form::variable(input)))
            .collect();
        let outputs = network.run(&mut tracer, variables);
        Self {
            inputs,
            units: tracer.units,
            outputs,
        }
    }
}

struct Tracer {
    inputs: usize,
    units: Vec<Unit>,
    known: HashMap<Unit, usize>,
}

impl Tracer {
    fn unit(&mut self, form: &Arc<Form>, rectified: bool) -> usize {
        *self
            .known
            .entry(Unit {
                form: form.clone(),
                rectified,
            })
            .or_insert_with_key(|unit| {
                self.units.push(unit.clone());
                self.inputs + self.units.len() - 1
            })
    }
}

impl Domain for Tracer {
    type Value = Arc<Form>;

    fn constant(&mut self, value: f64) -> Arc<Form> {
        Arc::new(Form::constant(from_float(value)))
    }

    fn add(&mut self, left: &Arc<Form>, right: &Arc<Form>) -> Arc<Form> {
        Arc::new(left.plus(right))
    }

    fn scale(&mut self, value: &Arc<Form>, factor: f64) -> Arc<Form> {
        Arc::new(value.times(&from_float(factor)))
    }

    fn divide(&mut self, value: &Arc<Form>, divisor: f64) -> Arc<Form> {
        Arc::new(value.times(&(Rational::ONE / from_float(divisor))))
    }

    fn activate(&mut self, value: &Arc<Form>, activation: Activation) -> Arc<Form> {
        Arc::new(match activation {
            Activation::Relu if value.terms.is_empty() => {
                Form::constant(value.constant.clone().max(Rational::ZERO))
            }
            Activation::Relu => Form::variable(self.unit(value, true)),
        })
    }

    /// Gives each input a variable of its own: multiplying matrices exactly would be slow.
    fn dense(&mut self, weights: &[f64], input: &[Arc<Form>]) -> Vec<Arc<Form>> {
        let variable = |form: &Arc<Form>| {
            (!form.terms.is_empty())
                .then(|| form.as_variable().unwrap_or_else(|| self.unit(form, false)))
        };
        let variables: Vec<Option<usize>> = input.iter().map(variable).collect();
        let product = |row: &[f64]| {
            let (mut terms, mut constant) = (Vec::with_capacity(row.len()), Rational::ZERO);
            for ((&weight, variable), form) in row.iter().zip(&variables).zip(input) {
                match variable {
                    Some(variable) => terms.push((*variable, from_float(weight))),
                    None => constant += from_float(weight) * &form.constant,
                }
            }
            Arc::new(Form::new(terms, constant))
        };
        weights.chunks_exact(input.len()).map(product).collect()
    }
}
