//! Biases, and other weights that run along some axes of a tensor.

use safecount_core::error::Result;

use super::call::CallSite;
use crate::tensor::Tensor;

/// Along the last axis.
pub(super) fn add_bias(site: &mut CallSite, value: Tensor) -> Result<Tensor> {
    match site.optional_weight("bias")? {
        Some(bias) => site.builder.add(&value, &along(&bias, &value, &[-1])?),
        None => Ok(value),
    }
}

/// A weight that has one element for each place along `axes`, shaped to broadcast to `value`.
pub(super) fn along(weight: &Tensor, value: &Tensor, axes: &[i64]) -> Result<Tensor> {
    let mut shape = vec![1; value.shape().len()];
    for &axis in axes {
        let axis = value.axis(axis)?;
        shape[axis] = value.shape()[axis];
    }
    weight.reshaped(&shape)
}
