//! The operands of element-wise arithmetic.

use safecount_core::error::{Error, Result};

use crate::onnx::node::Node;
use crate::tensor::{Tensor, TensorBuilder, shape};

/// Before opset 7 only the right operand broadcasts, on request, and `axis` says where it starts.
pub(super) fn operands(node: &mut Node) -> Result<(Tensor, Tensor)> {
    let (left, mut right) = (node.input(0)?, node.input(1)?);
    if node.opset >= 7 {
        return Ok((left, right));
    }
    let (broadcast, axis) = (node.flag("broadcast", false)?, node.int("axis")?);
    let mismatch = Error::invalid(format!(
        "shapes {} and {} do not match",
        left.shape, right.shape
    ));
    if let Some(axis) = axis.filter(|_| broadcast && right.shape.elements() != 1) {
        let rank = left.shape.rank() - shape::axis(axis, left.shape.rank())?;
        let ones = rank.checked_sub(right.shape.rank());
        let ones = vec![1; ones.ok_or_else(|| mismatch.clone())?];
        right = right.reshaped(&[&right.shape, &ones[..]].concat())?;
    }
    let fits = if broadcast {
        left.shape.broadcast(&right.shape)? == left.shape
    } else {
        left.shape == right.shape
    };
    if fits {
        Ok((left, right))
    } else {
        Err(mismatch)
    }
}

pub(super) fn binary(
    node: &mut Node,
    builder: &mut TensorBuilder,
    operator: fn(&mut TensorBuilder, &Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let (left, right) = operands(node)?;
    operator(builder, &left, &right)
}

pub(super) fn power(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (base, exponent) = operands(node)?;
    let base = builder.broadcast(&base, &base.shape.broadcast(&exponent.shape)?)?;
    match (exponent.known(), exponent.as_integers()) {
        (Some(&[exponent]), _) => builder.power(&base, exponent),
        (_, Ok(&[exponent])) => builder.power(&base, exponent as f64),
        _ => Err(Error::unsupported("the exponent must be one constant")),
    }
}
