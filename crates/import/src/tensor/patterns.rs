//! Activations that exporters spell out as a product or a quotient of two computed values.

use std::f64::consts::SQRT_2;

use safecount_core::error::Result;
use safecount_core::network::{Activation, Step, Vector};

use super::arithmetic::Operation;
use super::builder::TensorBuilder;
use super::value::{Data, Tensor};

/// A constant this close to an irrational number, relatively, is that number in float32.
const ROUNDED: f64 = f32::EPSILON as f64;

/// No exporter spells a scaling in more steps.
const LONGEST_SCALING: usize = 6;

/// A vector as `scale * source + offset`.
#[derive(Clone, Copy)]
struct Scaling {
    source: Vector,
    scale: f64,
    offset: f64,
}

impl TensorBuilder {
    /// `value * gate`, if that is a SiLU, a GELU or a Mish.
    pub(super) fn match_gate(&mut self, value: &Tensor, gate: &Tensor) -> Result<Option<Tensor>> {
        let (Some(own), Some(gate), true) =
            (value.vector(), gate.vector(), value.shape == gate.shape)
        else {
            return Ok(None);
        };
        if let Some((argument, factor)) = self.gelu_argument(own, gate) {
            let result = self.activate(&value.with_vector(argument), Activation::GELU)?;
            return self
                .with_scalar(Operation::Multiply, &result, factor)
                .map(Some);
        }
        let soft = self.argument_of(gate, Activation::TANH);
        if soft.and_then(|it| self.argument_of(it, Activation::SOFTPLUS)) == Some(own) {
            return self.activate(value, Activation::MISH).map(Some);
        }
        self.match_silu(value, own, gate)
    }

    /// `x` and the factor, if the product is a multiple of `x * (1 + erf(x / sqrt(2)))`.
    fn gelu_argument(&self, own: Vector, gate: Vector) -> Option<(Vector, f64)> {
        let erf = |it: Scaling| Some((it, self.argument_of(it.source, Activation::ERF)?));
        let (gate, argument) = self.scalings(gate).find_map(erf)?;
        let is_scaled = |it: &Scaling| {
            it.offset == 0.0
                && (it.scale.abs() * SQRT_2 - 1.0).abs() < ROUNDED
                && gate.scale * it.scale.signum() == gate.offset
        };
        let x = self.scalings(argument).find(is_scaled)?.source;
        let own = self
            .scalings(own)
            .find(|it| it.source == x && it.offset == 0.0)?;
        Some((x, 2.0 * own.scale * gate.offset))
    }

    /// Also `x * sigmoid(x)` but for constant factors. TensorFlow's optimiser moves the factors of a
    /// batch normalisation into this product.
    fn match_silu(&mut self, value: &Tensor, own: Vector, gate: Vector) -> Result<Option<Tensor>> {
        let (gate, gate_factors) = self.unscaled(gate);
        let Some(argument) = self.argument_of(gate, Activation::SIGMOID) else {
            return Ok(None);
        };
        let correction = match (self.unscaled(own), self.unscaled(argument)) {
            _ if own == argument => None,
            ((source, Some(factors)), _) if source == argument => {
                Some((Operation::Multiply, factors))
            }
            (_, (source, Some(factors))) if source == own => Some((Operation::Divide, factors)),
            _ => return Ok(None),
        };
        let mut result = self.activate(&value.with_vector(argument), Activation::SILU)?;
        let last = gate_factors.map(|factors| (Operation::Multiply, factors));
        for (operation, factors) in correction.into_iter().chain(last) {
            let factors = Tensor {
                data: Data::Floats(factors.into()),
                ..value.clone()
            };
            result = self.apply(operation, &result, &factors)?;
        }
        Ok(Some(result))
    }

    /// `value / divisor`, if that is `x / (1 + |x|)`.
    pub(super) fn match_softsign(
        &mut self,
        value: &Tensor,
        divisor: &Tensor,
    ) -> Result<Option<Tensor>> {
        let size = divisor.vector().and_then(|it| self.shifted(it));
        let size = size.filter(|it| it.1 == 1.0 && divisor.shape == value.shape);
        let argument = size.and_then(|it| self.argument_of(it.0, Activation::leaky_relu(-1.0)));
        let found = argument.is_some() && argument == value.vector();
        let result = found.then(|| self.activate(value, Activation::SOFTSIGN));
        result.transpose()
    }

    /// What `vector` is a multiple of, and the factors; or `vector` itself.
    fn unscaled(&self, vector: Vector) -> (Vector, Option<Vec<f64>>) {
        match self.step(vector) {
            Some(Step::Scale { input, factors }) => (*input, Some(factors.clone())),
            _ => (vector, None),
        }
    }

    /// Each way to write `vector` as an earlier one, scaled and shifted alike in all elements.
    fn scalings(&self, vector: Vector) -> impl Iterator<Item = Scaling> {
        let earlier = |later: &Scaling| {
            let (source, scale, offset) = match self.step(later.source)? {
                Step::Scale { input, factors } => (*input, uniform(factors)?, 0.0),
                Step::Divide { input, divisors } => (*input, uniform(divisors)?.recip(), 0.0),
                _ => self.shifted(later.source).map(|it| (it.0, 1.0, it.1))?,
            };
            Some(Scaling {
                source,
                scale: later.scale * scale,
                offset: later.offset + later.scale * offset,
            })
        };
        let itself = Scaling {
            source: vector,
            scale: 1.0,
            offset: 0.0,
        };
        std::iter::successors(Some(itself), earlier).take(LONGEST_SCALING)
    }

    /// The vector to which one number was added, and that number.
    pub(super) fn shifted(&self, sum: Vector) -> Option<(Vector, f64)> {
        let &Step::Add(left, right) = self.step(sum)? else {
            return None;
        };
        let shift = |(source, constant)| match self.step(constant)? {
            Step::Constant(values) => Some((source, uniform(values)?)),
            _ => None,
        };
        [(left, right), (right, left)].into_iter().find_map(shift)
    }

    pub(super) fn argument_of(&self, result: Vector, kind: Activation) -> Option<Vector> {
        match *self.step(result)? {
            Step::Activate { input, activation } if activation == kind => Some(input),
            _ => None,
        }
    }
}

/// The one number that all these are.
pub(super) fn uniform(values: &[f64]) -> Option<f64> {
    let &first = values.first()?;
    values.iter().all(|&it| it == first).then_some(first)
}
