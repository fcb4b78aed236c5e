//! Operators whose results are known without running the network.

use safecount_core::error::Result;

use super::arithmetic::operands;
use crate::onnx::node::{Node, required};
use crate::tensor::{Data, Element, Shape, Tensor, TensorBuilder};

pub(super) fn constant(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
    if let Some(value) = node.int("value_int")? {
        return Ok(Tensor::shaped_integers(Shape::default(), [value]));
    }
    if let Some(values) = node.ints("value_ints")? {
        return Tensor::integers(&values);
    }
    if let Some(value) = node.float("value_float")? {
        return Ok(Tensor::scalar_of(Element::Float32, value));
    }
    if let Some(values) = node.floats("value_floats")? {
        return Tensor::floats(&[values.len()], &values);
    }
    let value = node.tensor("value")?;
    // A string or sparse constant is better named than reported as missing.
    node.check_all_read()?;
    required(value, "value")
}

pub(super) fn constant_of_shape(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let shape = Shape::from_signed(node.input(0)?.as_integers()?)?;
    let value = match node.tensor("value")? {
        Some(value) => value.reshaped(&[])?,
        None => Tensor::scalar_of(Element::Float32, 0.0),
    };
    builder.broadcast(&value, &shape)
}

pub(super) fn shape(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
    let shape = node.input(0)?.shape;
    let rank = shape.rank() as i64;
    let clamp = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
    let start = clamp(node.int("start")?.unwrap_or(0));
    let end = clamp(node.int("end")?.unwrap_or(rank));
    let sizes = shape.get(start..end).unwrap_or_default();
    let sizes: Vec<_> = sizes.iter().map(|&size| size as i64).collect();
    Tensor::integers(&sizes)
}

pub(super) fn size(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
    let elements = node.input(0)?.shape.elements() as i64;
    Ok(Tensor::shaped_integers(Shape::default(), [elements]))
}

/// Only for sizes, as PyTorch compares them with -1 in `expand`.
pub(super) fn equal(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (left, right) = operands(node)?;
    let shape = left.shape.broadcast(&right.shape)?;
    builder.spend(shape.elements())?;
    let left = builder.broadcast(&left, &shape)?;
    let right = builder.broadcast(&right, &shape)?;
    let pairs = left.as_integers()?.iter().zip(right.as_integers()?);
    Ok(Tensor {
        shape,
        element: Element::Bool,
        data: Data::Integers(pairs.map(|(left, right)| (left == right).into()).collect()),
    })
}
