//! Reading and assigning at constant indices, as PyTorch spells `x[:, indices]` and `x[:, 0] = y`.

use safecount_core::error::{Error, Result};

use crate::onnx::node::Node;
use crate::tensor::{Shape, Tensor, TensorBuilder, shape};

/// The shape of what the indices select, and its elements' positions.
type Selection = (Shape, Vec<usize>);
type Select = fn(&mut Node, &mut TensorBuilder, &Tensor, &Tensor) -> Result<Selection>;

pub(super) fn gather_parts(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    if node.int("batch_dims")?.is_some_and(|it| it != 0) {
        return Err(Error::unsupported("`batch_dims` must be 0"));
    }
    gather(node, builder, parts)
}

pub(super) fn gather_elements(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    gather(node, builder, elements)
}

pub(super) fn scatter_parts(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    scatter(node, builder, parts)
}

pub(super) fn scatter_elements(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    scatter(node, builder, elements)
}

fn gather(node: &mut Node, builder: &mut TensorBuilder, select: Select) -> Result<Tensor> {
    let (value, indices) = (node.input(0)?, node.input(1)?);
    let (shape, positions) = select(node, builder, &value, &indices)?;
    builder.pick(&[&value], shape, positions.iter().map(|&at| (0, at)))
}

fn scatter(node: &mut Node, builder: &mut TensorBuilder, select: Select) -> Result<Tensor> {
    let (value, indices, updates) = (node.input(0)?, node.input(1)?, node.input(2)?);
    if node.text("reduction")?.is_some_and(|it| it != "none") {
        return Err(Error::unsupported("`reduction` must be `none`"));
    }
    match select(node, builder, &value, &indices)? {
        (shape, positions) if shape == updates.shape => {
            builder.scatter(&value, &positions, &updates)
        }
        _ => Err(unfit()),
    }
}

/// Each row of indices selects along the first axes.
fn parts(
    _: &mut Node,
    builder: &mut TensorBuilder,
    value: &Tensor,
    indices: &Tensor,
) -> Result<Selection> {
    let (&depth, rows) = indices.shape.split_last().ok_or_else(unfit)?;
    let part = value.shape.get(depth..).filter(|_| depth > 0);
    let shape = Shape::new([rows, part.ok_or_else(unfit)?].concat())?;
    builder.spend(shape.elements() + indices.elements())?;
    let mut positions = Vec::new();
    for row in indices.as_integers()?.chunks(depth) {
        let offset =
            |(axis, &at)| Ok(shape::index(at, value.shape[axis])? * value.shape.stride(axis));
        let start = row.iter().enumerate().map(offset).sum::<Result<usize>>()?;
        positions.extend(start..start + value.shape.stride(depth - 1));
    }
    Ok((shape, positions))
}

/// Each index takes the place of its own position along one axis.
fn elements(
    node: &mut Node,
    builder: &mut TensorBuilder,
    value: &Tensor,
    indices: &Tensor,
) -> Result<Selection> {
    let axis = value.axis(node.int("axis")?.unwrap_or(0))?;
    let mut sizes = indices.shape.iter().zip(value.shape.iter()).enumerate();
    if indices.shape.rank() != value.shape.rank()
        || sizes.any(|(at, (own, most))| at != axis && own > most)
    {
        return Err(unfit());
    }
    builder.spend(indices.shape.span() + value.shape.span())?;
    let mut offsets = value.shape.offsets();
    offsets.0[axis].clear();
    for (along, &size) in offsets.0.iter_mut().zip(indices.shape.iter()) {
        along.resize(size, 0);
    }
    let (size, stride) = (value.shape[axis], value.shape.stride(axis));
    let starts = offsets.positions()?.into_iter().zip(indices.as_integers()?);
    let positions = starts.map(|(start, &at)| Ok(start + shape::index(at, size)? * stride));
    Ok((indices.shape.clone(), positions.collect::<Result<_>>()?))
}

fn unfit() -> Error {
    Error::invalid("the shapes of its operands do not fit")
}
