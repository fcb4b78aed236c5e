//! Operators whose results are known without running the network.

use std::cmp::Ordering;

use safecount_core::error::{Error, Result};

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

/// Only of constants, as where PyTorch compares sizes.
pub(super) fn compare(
    node: &mut Node,
    builder: &mut TensorBuilder,
    holds: fn(Ordering) -> bool,
) -> Result<Tensor> {
    let result = pairwise(node, builder, |left, right| {
        Some(holds(left.cmp(&right)).into())
    })?;
    let element = Element::Bool;
    Ok(Tensor { element, ..result })
}

/// Only of integers. The sign is the divisor's, or with `fmod` the dividend's.
pub(super) fn remainder(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let is_truncated = node.flag("fmod", false)?;
    pairwise(node, builder, |left, right| {
        match left.checked_rem(right)? {
            rest if is_truncated || rest == 0 || (rest < 0) == (right < 0) => Some(rest),
            rest => Some(rest + right),
        }
    })
}

fn pairwise(
    node: &mut Node,
    builder: &mut TensorBuilder,
    function: impl Fn(i64, i64) -> Option<i64>,
) -> Result<Tensor> {
    let (left, right) = operands(node)?;
    let shape = left.shape.broadcast(&right.shape)?;
    builder.spend(shape.elements())?;
    let left = builder.broadcast(&left, &shape)?;
    let right = builder.broadcast(&right, &shape)?;
    let pairs = left.as_integers()?.iter().zip(right.as_integers()?);
    let results: Option<_> = pairs.map(|(&left, &right)| function(left, right)).collect();
    let data =
        Data::Integers(results.ok_or_else(|| Error::invalid("an integer is divided by zero"))?);
    Ok(Tensor { data, ..left })
}

pub(super) fn not(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let flags = value.as_integers()?.iter().map(|&it| (it == 0).into());
    let data = Data::Integers(flags.collect());
    Ok(Tensor { data, ..value })
}

/// Only of integers.
pub(super) fn range(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let all = [node.input(0)?, node.input(1)?, node.input(2)?];
    let [start, stop, step] = all.each_ref().map(|it| it.as_integer().map(i128::from));
    let (start, stop, step) = (start?, stop?, step?);
    let count = (stop - start + step - step.signum()).checked_div(step);
    let count = count
        .ok_or_else(|| Error::invalid("a step is zero"))?
        .max(0);
    let shape = Shape::new([count.try_into().unwrap_or(usize::MAX)])?;
    builder.spend(shape.elements())?;
    let values: Vec<_> = (0..count).map(|it| (start + it * step) as i64).collect();
    Ok(Tensor {
        element: all[0].element,
        ..Tensor::shaped_integers(shape, values)
    })
}

/// Only of constants, in float64.
pub(super) fn exponential(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = builder.folded(node.input(0)?)?;
    builder.spend(value.elements())?;
    let element = value.element;
    Ok(Tensor {
        element,
        ..value.map(f64::exp)?
    })
}
