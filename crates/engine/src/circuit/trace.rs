//! Runs a network on affine forms, and collects the units of its circuit.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use safecount_core::network::{Activation, Domain, Norm, softmax_by_curves};
use safecount_core::number::{Curve, Interval, Rational, float32, rational::from_float};

use super::rounding::{Noise, Rounding};
use super::signal::Signal;
use super::{Corners, Form, Unit};

pub(super) struct Tracer<'a> {
    inputs: usize,
    corners: Corners,
    /// In float32 no units merge, since equal sums may be rounded differently.
    pub is_float32: bool,
    abort: &'a dyn Fn() -> bool,
    pub is_aborted: bool,
    pub units: Vec<Unit>,
    known: HashMap<Unit, usize>,
    /// The units that only hold a signal, by the address of its form, which they keep in use.
    holders: HashMap<*const Form, usize>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(
        inputs: usize,
        corners: Corners,
        is_float32: bool,
        abort: &'a dyn Fn() -> bool,
    ) -> Self {
        Self {
            inputs,
            corners,
            is_float32,
            abort,
            is_aborted: false,
            units: Vec::new(),
            known: HashMap::new(),
            holders: HashMap::new(),
        }
    }

    pub(super) fn unit(
        &mut self,
        form: Arc<Form>,
        activation: Option<Activation>,
        noise: Noise,
    ) -> usize {
        let unit = Unit {
            form,
            activation,
            noise,
        };
        let mut push = |unit: &Unit| {
            self.units.push(unit.clone());
            self.inputs + self.units.len() - 1
        };
        match self.is_float32 {
            true => push(&unit),
            false => *self.known.entry(unit).or_insert_with_key(push),
        }
    }

    /// The same value as a variable, without any rounding still to be accounted for.
    pub(super) fn held(&mut self, signal: &Signal) -> Signal {
        let variable = match signal.form.as_variable() {
            Some(variable) if !self.is_float32 => variable,
            _ => self.unit(signal.form.clone(), None, signal.noise()),
        };
        Signal::in_unit(variable, signal)
    }

    /// The same value as one term. In float32 it is none of those `taken`, so that nothing cancels.
    fn term(&mut self, signal: &Signal, taken: &mut HashSet<usize>) -> Signal {
        let address = Arc::as_ptr(&signal.form);
        let known = match signal.form.as_variable() {
            _ if signal.form.terms.is_empty() => return signal.clone(),
            Some(variable) => Some((variable, signal.clone())),
            None => (self.holders.get(&address)).map(|&it| (it, Signal::in_unit(it, signal))),
        };
        if let Some((_, term)) = known.filter(|it| !self.is_float32 || taken.insert(it.0)) {
            return term;
        }
        let held = self.held(signal);
        if self.is_float32 {
            let variable = self.inputs + self.units.len() - 1;
            self.holders.insert(address, variable);
            taken.insert(variable);
        }
        held
    }

    fn relu(&mut self, form: Form) -> Form {
        Form::variable(self.unit(Arc::new(form), Some(Activation::Relu), Noise::default()))
    }

    fn activated(&mut self, signal: &Signal, activation: Activation) -> Form {
        match (self.corners, activation) {
            (Corners::AsRelus, Activation::Curved(Curve::LeakyRelu { slope })) => {
                let (z, slope) = (self.held(signal).form, from_float(slope));
                let rise = self.relu(Form::clone(&z)).times(&(Rational::ONE - &slope));
                z.times(&slope).plus(&rise)
            }
            // Nothing cancels in `z + relu(low - z) - relu(z - high)` while the ends are far away.
            (Corners::AsRelus, Activation::Curved(Curve::Clip { low, high })) => {
                let z = self.held(signal).form;
                let ends = [(low, Rational::ONE), (high, Rational::NEG_ONE)];
                let finite = ends.iter().filter(|(end, _)| end.is_finite());
                finite.fold(Form::clone(&z), |sum, (end, sign)| {
                    let past = z.plus(&Form::constant(-from_float(*end))).times(&-sign);
                    sum.plus(&self.relu(past).times(sign))
                })
            }
            _ => Form::variable(self.unit(signal.form.clone(), Some(activation), signal.noise())),
        }
    }

    /// The network's inputs. In float32 they lie within `ranges`.
    pub(super) fn inputs(&self, ranges: Option<&[Interval]>) -> Vec<Signal> {
        let input = |index: usize| {
            let rounding = ranges.map(|ranges| Rounding::input(ranges[index]));
            Signal::new(Form::variable(index), rounding)
        };
        (0..self.inputs).map(input).collect()
    }
}

impl Domain for Tracer<'_> {
    type Value = Signal;

    fn constant(&mut self, value: f64) -> Signal {
        let rounding = self.is_float32.then(|| Rounding::constant(value));
        Signal::new(Form::constant(from_float(value)), rounding)
    }

    /// Terms that cancel in the form are still rounded, so in float32 they stay apart.
    fn add(&mut self, left: &Signal, right: &Signal) -> Signal {
        match self.is_float32 && left.form.shares_variable(&right.form) {
            true => left.plus(&self.held(right)),
            false => left.plus(right),
        }
    }

    fn scale(&mut self, value: &Signal, factor: f64) -> Signal {
        value.times(factor)
    }

    fn divide(&mut self, value: &Signal, divisor: f64) -> Signal {
        value.over(divisor)
    }

    fn activate(&mut self, value: &Signal, activation: Activation) -> Signal {
        let constant = value.form.terms.is_empty().then_some(&value.form.constant);
        match constant.and_then(|it| activation.exactly(it)) {
            Some(output) => {
                let rounding = value.rounding.map(|it| it.activated_constant(activation));
                Signal::new(Form::constant(output), rounding)
            }
            None => value.activated(activation, self.activated(value, activation)),
        }
    }

    fn multiply(&mut self, left: &Signal, right: &Signal) -> Signal {
        self.product(left, right)
    }

    fn normalise(&mut self, values: &[Signal], norm: Norm) -> Vec<Signal> {
        self.normalised(values, norm)
    }

    /// A runtime takes other steps, so these are exact, and the results get its whole error.
    fn softmax(&mut self, scores: &[Signal]) -> Vec<Signal> {
        let exact = |it| Signal::new(Form::clone(&self.held(it).form), None);
        let scores: Vec<_> = scores.iter().map(exact).collect();
        let is_float32 = std::mem::take(&mut self.is_float32);
        let mut results = softmax_by_curves(self, &scores);
        self.is_float32 = is_float32;
        let error = float32::probability_error(scores.len());
        for result in &mut results {
            result.rounding = is_float32.then(|| Rounding::unit(Interval::UNIT).after(0.0, error));
        }
        results
    }

    /// Gives each input a variable of its own: multiplying matrices exactly would be slow.
    fn dense(&mut self, weights: &[f64], input: &[Signal]) -> Vec<Signal> {
        let mut taken = HashSet::new();
        let input: Vec<_> = input.iter().map(|it| self.term(it, &mut taken)).collect();
        let roundings: Option<Vec<_>> = input.iter().map(|it| it.rounding).collect();
        let variables: Vec<_> = input.iter().map(|it| it.form.as_variable()).collect();
        let product = |row: &[f64]| {
            self.is_aborted = self.is_aborted || (self.abort)();
            let row = if self.is_aborted { &[] } else { row };
            let (mut terms, mut constant) = (Vec::with_capacity(row.len()), Rational::ZERO);
            for ((&weight, variable), signal) in row.iter().zip(&variables).zip(&input) {
                match variable {
                    Some(variable) => terms.push((*variable, from_float(weight))),
                    None => constant += from_float(weight) * &signal.form.constant,
                }
            }
            let rounding = roundings.as_ref().map(|it| Rounding::dot(row, it));
            Signal::new(Form::new(terms, constant), rounding)
        };
        weights.chunks_exact(input.len()).map(product).collect()
    }
}
