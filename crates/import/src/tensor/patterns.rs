//! Activations that exporters spell out as a product or a quotient of two computed values.

use safecount_core::error::Result;
use safecount_core::network::{Activation, Step, Vector};

use super::arithmetic::Operation;
use super::builder::TensorBuilder;
use super::value::{Data, Tensor};

impl TensorBuilder {
    /// `value * gate`, if that is `x * sigmoid(x)` but for constant factors. TensorFlow's optimiser
    /// moves the factors of a batch normalisation into this product.
    pub(super) fn match_silu(&mut self, value: &Tensor, gate: &Tensor) -> Result<Option<Tensor>> {
        let (Some(own), Some(gate), true) =
            (value.vector(), gate.vector(), value.shape == gate.shape)
        else {
            return Ok(None);
        };
        let (gate, gate_factors) = unscaled(self, gate);
        let Some(argument) = argument_of(self, gate, Activation::SIGMOID) else {
            return Ok(None);
        };
        let correction = match (unscaled(self, own), unscaled(self, argument)) {
            _ if own == argument => None,
            ((source, Some(factors)), _) if source == argument => {
                Some((Operation::Multiply, factors))
            }
            (_, (source, Some(factors))) if source == own => Some((Operation::Divide, factors)),
            _ => return Ok(None),
        };
        let like_value = |data| Tensor {
            data,
            ..value.clone()
        };
        let (vector, varies) = (argument, value.varies());
        let argument = like_value(Data::Computed { vector, varies });
        let mut result = self.activate(&argument, Activation::SILU)?;
        let last = gate_factors.map(|factors| (Operation::Multiply, factors));
        for (operation, factors) in correction.into_iter().chain(last) {
            let factors = like_value(Data::Floats(factors.into()));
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
        let step = divisor.vector().and_then(|vector| self.step(vector));
        let (Some(own), Some(&Step::Add(left, right))) = (value.vector(), step) else {
            return Ok(None);
        };
        let fits = |(one, size)| {
            matches!(self.step(one), Some(Step::Constant(all)) if all.iter().all(|&it| it == 1.0))
                && argument_of(self, size, Activation::leaky_relu(-1.0)) == Some(own)
        };
        let found =
            divisor.shape == value.shape && [(left, right), (right, left)].into_iter().any(fits);
        let result = found.then(|| self.activate(value, Activation::SOFTSIGN));
        result.transpose()
    }
}

/// What `vector` is a multiple of, and the factors; or `vector` itself.
fn unscaled(builder: &TensorBuilder, vector: Vector) -> (Vector, Option<Vec<f64>>) {
    match builder.step(vector) {
        Some(Step::Scale { input, factors }) => (*input, Some(factors.clone())),
        _ => (vector, None),
    }
}

fn argument_of(builder: &TensorBuilder, result: Vector, kind: Activation) -> Option<Vector> {
    match *builder.step(result)? {
        Step::Activate { input, activation } if activation == kind => Some(input),
        _ => None,
    }
}
