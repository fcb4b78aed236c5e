//! Sums, means, extremes and products along axes.

use safecount_core::error::Result;

use crate::onnx::node::Node;
use crate::tensor::{Reduction, Tensor, TensorBuilder};

/// `moved` is the opset in which the axes became an input.
pub(super) fn reduce(
    node: &mut Node,
    builder: &mut TensorBuilder,
    by: Reduction,
    moved: i64,
) -> Result<Tensor> {
    let (value, axes, keep_axes) = operands(node, moved)?;
    builder.reduce(&value, by, &axes, keep_axes)
}

pub(super) fn product(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (value, axes, keep_axes) = operands(node, 18)?;
    builder.reduce_product(&value, &axes, keep_axes)
}

fn operands(node: &mut Node, moved: i64) -> Result<(Tensor, Vec<i64>, bool)> {
    let (value, keep_axes) = (node.input(0)?, node.flag("keepdims", true)?);
    let empty_is_none = node.opset >= moved && node.flag("noop_with_empty_axes", false)?;
    let mut axes = node.moved_ints("axes", moved, 1)?.unwrap_or_default();
    if axes.is_empty() && !empty_is_none {
        axes.extend(0..value.shape.rank() as i64);
    }
    Ok((value, axes, keep_axes))
}
