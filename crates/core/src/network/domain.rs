//! Runs a network in any arithmetic: floats, enclosures, exact numbers or formulas.

use super::{Activation, Network, Norm, Step};
use crate::number::Curve;

/// What the steps of a network mean for one kind of value.
pub trait Domain {
    type Value: Clone;

    fn constant(&mut self, value: f64) -> Self::Value;
    fn add(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value;
    fn scale(&mut self, value: &Self::Value, factor: f64) -> Self::Value;
    fn divide(&mut self, value: &Self::Value, divisor: f64) -> Self::Value;
    fn activate(&mut self, value: &Self::Value, activation: Activation) -> Self::Value;

    /// By `4ab = (a + b)^2 - (a - b)^2`.
    fn multiply(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value {
        let both = [self.add(left, right), subtract(self, left, right)];
        let [sum, gap] = both.map(|it| self.activate(&it, Activation::SQUARE));
        let fourfold = subtract(self, &sum, &gap);
        self.scale(&fourfold, 0.25)
    }

    fn normalise(&mut self, values: &[Self::Value], norm: Norm) -> Vec<Self::Value> {
        let mut values = values.to_vec();
        if norm.is_centred {
            let mean = mean(self, &values);
            values = values.iter().map(|it| subtract(self, it, &mean)).collect();
        }
        let squares: Vec<_> = values.iter().map(|it| self.multiply(it, it)).collect();
        let (variance, epsilon) = (mean(self, &squares), self.constant(norm.epsilon));
        let (padded, floor) = (self.add(&variance, &epsilon), norm.epsilon / 2.0);
        let factor = self.activate(&padded, Activation::Curved(Curve::InverseRoot { floor }));
        values.iter().map(|it| self.multiply(it, &factor)).collect()
    }

    fn softmax(&mut self, scores: &[Self::Value]) -> Vec<Self::Value> {
        softmax_by_curves(self, scores)
    }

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

fn subtract<D: Domain + ?Sized>(domain: &mut D, left: &D::Value, right: &D::Value) -> D::Value {
    let negated = domain.scale(right, -1.0);
    domain.add(left, &negated)
}

fn mean<D: Domain + ?Sized>(domain: &mut D, values: &[D::Value]) -> D::Value {
    let zero = domain.constant(0.0);
    let sum = values.iter().fold(zero, |sum, it| domain.add(&sum, it));
    domain.divide(&sum, values.len() as f64)
}

/// Each probability is the sigmoid of its score's lead over `ln(sum(exp(others)))`.
pub fn softmax_by_curves<D: Domain + ?Sized>(domain: &mut D, scores: &[D::Value]) -> Vec<D::Value> {
    probabilities(domain, scores, None)
}

/// `others` is the log-sum of the scores that are not among these.
fn probabilities<D: Domain + ?Sized>(
    domain: &mut D,
    scores: &[D::Value],
    others: Option<D::Value>,
) -> Vec<D::Value> {
    match (scores, &others) {
        ([] | [_], None) | ([], _) => vec![domain.constant(1.0); scores.len()],
        ([only], Some(others)) => {
            let lead = subtract(domain, only, others);
            vec![domain.activate(&lead, Activation::SIGMOID)]
        }
        _ => {
            let (left, right) = scores.split_at(scores.len() / 2);
            let half = |(own, rest): (&[D::Value], &[D::Value])| {
                let rest = log_sum(domain, &[rest, others.as_slice()].concat());
                probabilities(domain, own, Some(rest))
            };
            [(left, right), (right, left)].map(half).concat()
        }
    }
}

/// `ln(sum(exp(values)))` of at least one value, by `ln(e^a + e^b) = a + softplus(b - a)`.
fn log_sum<D: Domain + ?Sized>(domain: &mut D, values: &[D::Value]) -> D::Value {
    if let [only] = values {
        return only.clone();
    }
    let (left, right) = values.split_at(values.len() / 2);
    let [left, right] = [left, right].map(|half| log_sum(domain, half));
    let gap = subtract(domain, &right, &left);
    let gain = domain.activate(&gap, Activation::SOFTPLUS);
    domain.add(&left, &gain)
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
        Step::Multiply(left, right) => {
            let pairs = vectors[left.0].iter().zip(&vectors[right.0]);
            pairs
                .map(|(left, right)| domain.multiply(left, right))
                .collect()
        }
        Step::Normalise { input, width, norm } => {
            let runs = vectors[input.0].chunks(*width);
            runs.flat_map(|run| domain.normalise(run, *norm)).collect()
        }
        Step::Softmax { input, branches } => {
            let runs = branches.iter().map(|it| &vectors[input.0][it.clone()]);
            runs.flat_map(|run| domain.softmax(run)).collect()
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
