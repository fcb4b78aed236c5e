//! Activations, clips and element-wise extremes.

use safecount_core::error::{Error, Result};
use safecount_core::network::Activation;

use super::arithmetic::Operation;
use super::builder::TensorBuilder;
use super::value::{Data, Tensor};
use crate::elementwise;

/// SELU's usual alpha and gamma.
pub(crate) const SELU: [f64; 2] = [1.673_263_2_f32 as f64, 1.050_701_f32 as f64];

impl TensorBuilder {
    pub(crate) fn activate(&mut self, value: &Tensor, activation: Activation) -> Result<Tensor> {
        self.build(value, 1, |steps, it| steps.activate(it, activation))
    }

    fn activate_each(
        &mut self,
        value: &Tensor,
        activations: impl Iterator<Item = Activation>,
    ) -> Result<Tensor> {
        let activations: Vec<_> = activations.collect();
        self.spend(32 * activations.chunk_by(PartialEq::eq).count())?;
        self.build(value, 3, |steps, input| {
            elementwise::activate(steps, input, &activations)
        })
    }

    pub(crate) fn abs(&mut self, value: &Tensor) -> Result<Tensor> {
        self.activate(value, Activation::leaky_relu(-1.0))
    }

    pub(crate) fn selu(&mut self, value: &Tensor, [alpha, gamma]: [f64; 2]) -> Result<Tensor> {
        let value = self.activate(value, Activation::elu(alpha))?;
        self.with_scalar(Operation::Multiply, &value, gamma)
    }

    pub(crate) fn celu(&mut self, value: &Tensor, alpha: f64) -> Result<Tensor> {
        if alpha <= 0.0 {
            return Err(Error::unsupported("`alpha` must be above 0"));
        }
        self.stretched(
            value,
            Activation::elu(1.0),
            [Operation::Divide, Operation::Multiply],
            alpha,
        )
    }

    /// `activation(steepness * value) / steepness`.
    pub(crate) fn steepened(
        &mut self,
        value: &Tensor,
        activation: Activation,
        steepness: f64,
    ) -> Result<Tensor> {
        self.stretched(
            value,
            activation,
            [Operation::Multiply, Operation::Divide],
            steepness,
        )
    }

    fn stretched(
        &mut self,
        value: &Tensor,
        activation: Activation,
        [before, after]: [Operation; 2],
        by: f64,
    ) -> Result<Tensor> {
        let value = self.with_scalar(before, value, by)?;
        let value = self.activate(&value, activation)?;
        self.with_scalar(after, &value, by)
    }

    /// `value * clip(value + 3, 0, 6) / 6`.
    pub(crate) fn hard_swish(&mut self, value: &Tensor) -> Result<Tensor> {
        let gate = self.hard_sigmoid_by_sixths(value)?;
        self.multiply(value, &gate)
    }

    pub(crate) fn hard_sigmoid_by_sixths(&mut self, value: &Tensor) -> Result<Tensor> {
        let shifted = self.with_scalar(Operation::Add, value, 3.0)?;
        let clipped = self.activate(&shifted, Activation::clip(0.0, 6.0))?;
        self.with_scalar(Operation::Divide, &clipped, 6.0)
    }

    /// `slope * value + offset`, clipped to [0, 1].
    pub(crate) fn hard_sigmoid(
        &mut self,
        value: &Tensor,
        slope: f64,
        offset: f64,
    ) -> Result<Tensor> {
        let value = self.with_scalar(Operation::Multiply, value, slope)?;
        let value = self.with_scalar(Operation::Add, &value, offset)?;
        self.activate(&value, Activation::clip(0.0, 1.0))
    }

    pub(crate) fn prelu(&mut self, value: &Tensor, slopes: &Tensor) -> Result<Tensor> {
        let slopes = self.broadcast(slopes, &value.shape)?;
        let each = slopes.as_floats()?.iter().copied();
        self.activate_each(value, each.map(Activation::leaky_relu))
    }

    pub(crate) fn clip(&mut self, value: &Tensor, ends: [&Tensor; 2]) -> Result<Tensor> {
        let single = |end: &Tensor| {
            end.known()
                .filter(|_| end.shape().is_empty())
                .map(|it| it[0])
        };
        if let [Some(low), Some(high)] = ends.map(single) {
            return self.activate(value, Activation::clip(low, high));
        }
        let capped = self.minimum(value, ends[1])?;
        self.maximum(&capped, ends[0])
    }

    pub(crate) fn maximum(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.extreme(left, right, true)
    }

    pub(crate) fn minimum(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.extreme(left, right, false)
    }

    fn extreme(&mut self, one: &Tensor, other: &Tensor, largest: bool) -> Result<Tensor> {
        self.charge([])?;
        one.check_same_element(other)?;
        let (one, other) = if one.known().is_none() {
            (one, other)
        } else {
            (other, one)
        };
        let shape = one.shape.broadcast(&other.shape)?;
        let Some(ends) = other.known() else {
            let gap = self.difference(other, one)?;
            let gain = self.activate(&gap, Activation::Relu)?;
            return match largest {
                true => self.apply(Operation::Add, one, &gain),
                false => self.difference(other, &gain),
            };
        };
        self.spend(shape.elements())?;
        let positions = other.shape.offsets_as(&shape)?.positions()?;
        let ends = positions.into_iter().map(|at| ends[at]);
        if let Some(values) = one.known() {
            let pick = if largest { f64::max } else { f64::min };
            let positions = one.shape.offsets_as(&shape)?.positions()?.into_iter();
            let values = positions.zip(ends).map(|(at, end)| pick(values[at], end));
            let (element, data) = (one.element, Data::floats(values.collect())?);
            return Ok(Tensor {
                shape,
                element,
                data,
            });
        }
        let value = self.broadcast(one, &shape)?;
        let clips = ends.map(|end| match largest {
            true => Activation::clip(end, f64::INFINITY),
            false => Activation::clip(-f64::INFINITY, end),
        });
        self.activate_each(&value, clips)
    }
}
