//! Padding with a constant, or with a tensor's own elements.

use safecount_core::error::{Error, Result};

use crate::onnx::node::{Node, required};
use crate::tensor::{PadMode, Tensor, TensorBuilder, shape};

pub(super) fn pad(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let name = if node.opset < 2 { "paddings" } else { "pads" };
    let pads = required(node.moved_ints(name, 11, 1)?, name)?;
    let mode = match node.text("mode")?.as_deref() {
        None | Some("constant") => PadMode::Constant,
        Some("edge") => PadMode::Edge,
        Some("wrap") => PadMode::Wrap,
        Some("reflect") => PadMode::Reflect,
        Some(mode) => return Err(Error::unsupported(format!("`{mode}` is no known `mode`"))),
    };
    let scalar = |number| Tensor::scalar_of(value.element, number);
    let filler = match node.opset {
        ..11 => node.float("value")?.map(scalar),
        _ => node.optional_input(2),
    };
    let filler = filler.unwrap_or_else(|| scalar(0.0)).reshaped(&[])?;
    let axes = match (node.opset >= 18).then(|| node.optional_input(3)).flatten() {
        Some(axes) => shape::axes(axes.as_integers()?, value.shape.rank())?,
        None => (0..value.shape.rank()).collect(),
    };
    if pads.len() != 2 * axes.len() {
        let cause = format!("`{name}` does not fit shape {}", value.shape);
        return Err(Error::invalid(cause));
    }
    let ends = |(index, &axis): (usize, &usize)| (axis, [pads[index], pads[axes.len() + index]]);
    builder.pad(&value, axes.iter().enumerate().map(ends), mode, &filler)
}
