//! Operators that change the shape and leave every element in its place.

use safecount_core::error::{Error, Result};

use crate::onnx::node::{Node, required};
use crate::tensor::{Tensor, TensorBuilder, shape};

pub(super) fn flatten(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let rank = value.shape.rank();
    let axis = match node.int("axis")?.unwrap_or(1) {
        axis if axis == rank as i64 => rank,
        axis => shape::axis(axis, rank)?,
    };
    let (outer, inner) = value.shape.split_at(axis);
    value.reshaped(&[outer.iter().product(), inner.iter().product()])
}

pub(super) fn reshape(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let mut target = required(node.moved_ints("shape", 5, 1)?, "shape")?;
    if !node.flag("allowzero", false)? {
        for (axis, size) in target.iter_mut().enumerate().filter(|it| *it.1 == 0) {
            *size = value.shape[value.axis(axis as i64)?] as i64;
        }
    }
    builder.reshape(&value, &target)
}

pub(super) fn squeeze(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (value, axes) = (node.input(0)?, node.moved_ints("axes", 13, 1)?);
    // Runtimes read an empty list either as no axis or as all of size 1.
    if axes.as_ref().is_some_and(Vec::is_empty) && value.shape.contains(&1) {
        return Err(Error::unsupported("an empty list of axes is ambiguous"));
    }
    builder.squeeze(&value, &axes.unwrap_or_default())
}

pub(super) fn unsqueeze(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let axes = required(node.moved_ints("axes", 13, 1)?, "axes")?;
    builder.unsqueeze(&node.input(0)?, &axes)
}

/// `If`, as [`idioms`](crate::onnx::idioms) leaves it.
pub(super) fn squeeze_if(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (value, axes) = (node.input(1)?, required(node.ints("axes")?, "axes")?);
    match node.input(0)?.as_integers()? {
        [0] => Ok(value),
        [_] => builder.squeeze(&value, &axes),
        _ => Err(Error::invalid("the condition must have one element")),
    }
}
