//! The functions of single elements.

use safecount_core::error::Result;
use safecount_core::network::Activation;

use super::interpreter::Interpreter;
use super::value::{Arguments, Value};
use crate::tensor::{SELU, Tensor};
use crate::torch::module::{FAR_THRESHOLD, gelu};

impl Interpreter<'_> {
    /// `None` if this is no such function, or one with arguments that are not read.
    pub(super) fn activated(
        &mut self,
        name: &str,
        x: &Tensor,
        all: &Arguments,
    ) -> Result<Option<Tensor>> {
        if let Some(activation) = self.activation(name, all)? {
            return self.builder.activate(x, activation).map(Some);
        }
        let result = match name {
            "selu" => self.builder.selu(x, SELU),
            "celu" => self.builder.celu(x, self.number_or(all.at(1), 1.0)?),
            "hardsigmoid" => self.builder.hard_sigmoid_by_sixths(x),
            "hardswish" => self.builder.hard_swish(x),
            "softplus" if self.number_or(all.at(2), 20.0)? >= FAR_THRESHOLD => {
                let steepness = self.number_or(all.at(1), 1.0)?;
                self.builder.steepened(x, Activation::SOFTPLUS, steepness)
            }
            "prelu" => {
                let slopes = self.tensor(all.at(1))?;
                let by_channel = [
                    vec![slopes.elements()],
                    vec![1; x.shape.rank().saturating_sub(2)],
                ];
                self.builder
                    .prelu(x, &slopes.reshaped(&by_channel.concat())?)
            }
            "clamp" | "clip" => {
                let end = |at: usize, open: f64| {
                    Ok(self.optional(all.at(at))?.unwrap_or(Tensor::scalar(open)?))
                };
                let (low, high): (Result<_>, Result<_>) =
                    (end(1, f64::NEG_INFINITY), end(2, f64::INFINITY));
                let raised = self.builder.maximum(x, &low?)?;
                self.builder.minimum(&raised, &high?)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn activation(&self, name: &str, all: &Arguments) -> Result<Option<Activation>> {
        let number = |at, default| self.number_or(all.at(at), default);
        let far = f64::INFINITY;
        Ok(Some(match name {
            "relu" => Activation::Relu,
            "relu6" => Activation::clip(0.0, 6.0),
            "abs" => Activation::leaky_relu(-1.0),
            "tanh" => Activation::TANH,
            "sigmoid" => Activation::SIGMOID,
            "silu" => Activation::SILU,
            "mish" => Activation::MISH,
            "erf" => Activation::ERF,
            "gelu" => {
                return Ok(match all.keyword("approximate") {
                    Value::None => gelu(None),
                    Value::Text(text) => gelu(Some(text)),
                    _ => None,
                });
            }
            "leaky_relu" => Activation::leaky_relu(number(1, 0.01)?),
            "elu" if [number(2, 1.0)?, number(3, 1.0)?] == [1.0; 2] => {
                Activation::elu(number(1, 1.0)?)
            }
            "hardtanh" => Activation::clip(number(1, -1.0)?, number(2, 1.0)?),
            "clamp" | "clip" => match (number(1, -far), number(2, far)) {
                (Ok(low), Ok(high)) => Activation::clip(low, high),
                _ => return Ok(None),
            },
            "clamp_min" => Activation::clip(number(1, -far)?, far),
            "clamp_max" => Activation::clip(-far, number(1, far)?),
            _ => return Ok(None),
        }))
    }
}
