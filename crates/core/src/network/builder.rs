//! Builds a network step by step, and refuses steps that make no sense.

use super::{Activation, Head, Network, Step, Vector};
use crate::error::{Error, Result};
use crate::limits;

pub struct Builder {
    widths: Vec<usize>,
    steps: Vec<Step>,
    layers: usize,
    /// What the steps store and compute.
    numbers: usize,
}

impl Builder {
    pub fn new(inputs: usize) -> Self {
        Self {
            widths: vec![inputs],
            steps: Vec::new(),
            layers: 0,
            numbers: 0,
        }
    }

    pub fn input(&self) -> Vector {
        Vector(0)
    }

    pub fn width(&self, vector: Vector) -> usize {
        self.widths[vector.0]
    }

    /// The step that computes `vector`, unless that is the input.
    pub fn step(&self, vector: Vector) -> Option<&Step> {
        self.steps.get(vector.0.checked_sub(1)?)
    }

    /// Appends a step and returns its result.
    pub fn push(&mut self, step: Step) -> Result<Vector> {
        let width = self.result_width(&step)?;
        if width == 0 {
            return Err(Error::invalid("the result has no elements"));
        }
        self.count(&step, width)?;
        self.widths.push(width);
        self.steps.push(step);
        Ok(Vector(self.steps.len()))
    }

    /// Appends `weights * input + bias`, with one row of `weights` for each element of `bias`.
    pub fn affine(&mut self, input: Vector, weights: Vec<f64>, bias: Vec<f64>) -> Result<Vector> {
        let product = self.push(Step::Dense { input, weights })?;
        self.shift(product, bias)
    }

    /// Appends `input + offsets`.
    pub fn shift(&mut self, input: Vector, offsets: Vec<f64>) -> Result<Vector> {
        let offsets = self.push(Step::Constant(offsets))?;
        self.push(Step::Add(input, offsets))
    }

    pub fn activate(&mut self, input: Vector, activation: Activation) -> Result<Vector> {
        self.push(Step::Activate { input, activation })
    }

    /// Appends `(input - mean) / sqrt(variance + epsilon)`, with a mean and a variance for each
    /// element. The root is taken in float64.
    pub fn standardise(
        &mut self,
        input: Vector,
        mean: &[f64],
        variance: &[f64],
        epsilon: f64,
    ) -> Result<Vector> {
        if let Some(index) = variance.iter().position(|it| it + epsilon <= 0.0) {
            return Err(Error::invalid(format!("variance {index} is not above 0")));
        }
        let input = self.shift(input, mean.iter().map(|mean| -mean).collect())?;
        let divisors = variance.iter().map(|it| (it + epsilon).sqrt()).collect();
        self.push(Step::Divide { input, divisors })
    }

    /// Like [`Builder::finish`], but the head normalises each run of `widths` outputs apart.
    pub fn finish_branched(self, output: Vector, head: Head, widths: &[usize]) -> Result<Network> {
        self.same_width(output, widths.iter().sum())?;
        let branches = widths.iter().scan(0, |next, width| {
            *next += width;
            Some(*next - width..*next)
        });
        Ok(Network {
            branches: branches.collect(),
            ..self.finish(output, head)
        })
    }

    /// The network that computes `output`, without the steps that it does not need.
    pub fn finish(mut self, output: Vector, head: Head) -> Network {
        let mut needed = vec![false; self.widths.len()];
        needed[output.0] = true;
        for (index, step) in self.steps.iter_mut().enumerate().rev() {
            if needed[index + 1] {
                step.operands_mut()
                    .into_iter()
                    .for_each(|vector| needed[vector.0] = true);
            }
        }
        let mut renamed = vec![Vector(0); needed.len()];
        let mut steps = Vec::new();
        for (index, mut step) in self.steps.into_iter().enumerate() {
            if needed[index + 1] {
                step.operands_mut()
                    .into_iter()
                    .for_each(|vector| *vector = renamed[vector.0]);
                steps.push(step);
                renamed[index + 1] = Vector(steps.len());
            }
        }
        Network {
            inputs: self.widths[0],
            outputs: self.widths[output.0],
            steps,
            head,
            branches: std::iter::once(0..self.widths[output.0]).collect(),
        }
    }

    fn count(&mut self, step: &Step, width: usize) -> Result<()> {
        // A convolution in groups is several steps in a row, and one layer.
        self.layers += usize::from(match step {
            Step::Convolve { .. } => !matches!(self.steps.last(), Some(Step::Convolve { .. })),
            _ => matches!(step, Step::Dense { .. }),
        });
        self.numbers = self.numbers.saturating_add(step.numbers() + width);
        limits::INPUTS.check(self.widths[0])?;
        limits::LAYERS.check(self.layers)?;
        limits::OPERATIONS.check(self.steps.len() + 1)?;
        Ok(limits::WEIGHTS.check(self.numbers)?)
    }

    fn result_width(&self, step: &Step) -> Result<usize> {
        match step {
            Step::Constant(values) => finite(values).map(|()| values.len()),
            Step::Gather(sources) => {
                sources
                    .iter()
                    .try_for_each(|&(vector, index)| self.holds(vector, index))?;
                Ok(sources.len())
            }
            Step::Dense { input, weights } => {
                finite(weights)?;
                let width = self.width(*input);
                if width == 0 || weights.len() % width != 0 {
                    let count = weights.len();
                    return Err(Error::invalid(format!(
                        "{count} weights do not fit {width} inputs"
                    )));
                }
                Ok(weights.len() / width)
            }
            Step::Convolve {
                input,
                taps,
                windows,
                weights,
            } => {
                finite(weights)?;
                let mut sources = windows.iter().flatten();
                sources.try_for_each(|&index| self.holds(*input, index))?;
                Ok(windows.len() / taps * (weights.len() / taps))
            }
            Step::Sum { input, groups } => {
                groups
                    .iter()
                    .flatten()
                    .try_for_each(|&index| self.holds(*input, index))?;
                Ok(groups.len())
            }
            Step::Add(left, right) | Step::Multiply(left, right) => {
                self.same_width(*left, self.width(*right))
            }
            Step::Scale { input, factors } => {
                finite(factors)?;
                self.same_width(*input, factors.len())
            }
            Step::Divide { input, divisors } => {
                finite(divisors)?;
                if let Some(index) = divisors.iter().position(|&divisor| divisor == 0.0) {
                    return Err(Error::invalid(format!("divisor {index} is zero")));
                }
                self.same_width(*input, divisors.len())
            }
            Step::Activate { input, activation } => activation.check().map(|()| self.width(*input)),
            Step::Normalise { input, width, norm } => {
                if !(1e-30..1e30).contains(&norm.epsilon) {
                    return Err(Error::unsupported("epsilon must be from 1e-30 to 1e30"));
                }
                let runs = self.width(*input).checked_div(*width).unwrap_or(0);
                self.same_width(*input, runs * width)
            }
            Step::Softmax { input, branches } => {
                self.same_width(*input, branches.last().map_or(0, |last| last.end))
            }
        }
    }

    fn holds(&self, vector: Vector, index: usize) -> Result<()> {
        let width = self.width(vector);
        if index >= width {
            return Err(Error::invalid(format!("no element {index} among {width}")));
        }
        Ok(())
    }

    fn same_width(&self, vector: Vector, other: usize) -> Result<usize> {
        let width = self.width(vector);
        if width != other {
            return Err(Error::invalid(format!(
                "sizes {width} and {other} do not match"
            )));
        }
        Ok(width)
    }
}

fn finite(values: &[f64]) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(Error::invalid(format!(
            "weight {index} is {}",
            values[index]
        ))),
        None => Ok(()),
    }
}
