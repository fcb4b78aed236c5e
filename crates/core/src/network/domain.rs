//! Runs a network in any arithmetic: floats, enclosures, exact numbers or formulas.

use super::{Activation, Network, Step};

/// What the steps of a network mean for one kind of value.
pub trait Domain {
    type Value: Clone;

    fn constant(&mut self, value: f64) -> Self::Value;
    fn add(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value;
    fn scale(&mut self, value: &Self::Value, factor: f64) -> Self::Value;
    fn divide(&mut self, value: &Self::Value, divisor: f64) -> Self::Value;
    fn activate(&mut self, value: &Self::Value, activation: Activation) -> Self::Value;

    /// The product of each row of `weights` with `input`.
    fn dense(&mut self, weights: &[f64], input: &[Self::Value]) -> Vec<Self::Value> {
        let dot = |row: &[f64]| {
            let mut sum = self.constant(0.0);
            for (value, &weight) in input.iter().zip(row) {
                let term = self.scale(value, weight);
                sum = self.add(&sum, &term);
            }
            sum
        };
        weights.chunks_exact(input.len()).map(dot).collect()
    }

    /// [`Domain::dense`] on each window of `taps` elements of `input`, where `None` is a zero.
    fn convolve(
        &mut self,
        weights: &[f64],
        input: &[Self::Value],
        windows: &[Option<usize>],
        taps: usize,
    ) -> Vec<Self::Value> {
        let (zero, mut result) = (self.constant(0.0), Vec::new());
        let pick = |source: &Option<usize>| source.map_or(&zero, |index| &input[index]).clone();
        for window in windows.chunks_exact(taps) {
            let values: Vec<_> = window.iter().map(pick).collect();
            result.extend(self.dense(weights, &values));
        }
        result
    }
}

impl Network {
    /// The outputs before the head.
    pub fn run<D: Domain>(&self, domain: &mut D, input: Vec<D::Value>) -> Vec<D::Value> {
        debug_assert_eq!(input.len(), self.inputs);
        let mut vectors = vec![input];
        for step in &self.steps {
            let result = run_step(domain, step, &vectors);
            vectors.push(result);
        }
        vectors.pop().unwrap_or_default()
    }
}

fn run_step<D: Domain>(domain: &mut D, step: &Step, vectors: &[Vec<D::Value>]) -> Vec<D::Value> {
    match step {
        Step::Constant(values) => values.iter().map(|&value| domain.constant(value)).collect(),
        Step::Gather(sources) => sources
            .iter()
            .map(|&(vector, index)| vectors[vector.0][index].clone())
            .collect(),
        Step::Dense { input, weights } => domain.dense(weights, &vectors[input.0]),
        Step::Convolve {
            input,
            taps,
            windows,
            weights,
        } => domain.convolve(weights, &vectors[input.0], windows, *taps),
        Step::Sum { input, groups } => {
            let sum = |group: &Vec<usize>| {
                let zero = domain.constant(0.0);
                group.iter().fold(zero, |sum, &index| {
                    domain.add(&sum, &vectors[input.0][index])
                })
            };
            groups.iter().map(sum).collect()
        }
        Step::Add(left, right) => {
            let pairs = vectors[left.0].iter().zip(&vectors[right.0]);
            pairs.map(|(left, right)| domain.add(left, right)).collect()
        }
        Step::Scale { input, factors } => {
            let pairs = vectors[input.0].iter().zip(factors);
            pairs
                .map(|(value, &factor)| domain.scale(value, factor))
                .collect()
        }
        Step::Divide { input, divisors } => {
            let pairs = vectors[input.0].iter().zip(divisors);
            pairs
                .map(|(value, &divisor)| domain.divide(value, divisor))
                .collect()
        }
        Step::Activate { input, activation } => vectors[input.0]
            .iter()
            .map(|value| domain.activate(value, *activation))
            .collect(),
    }
}
