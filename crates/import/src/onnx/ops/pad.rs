//! Padding with a constant, or with a tensor's own elements.

use safecount_core::error::{Error, Result};

use crate::onnx::emitter::Emitter;
use crate::onnx::node::{Node, required};
use crate::onnx::shape::{self, Shape};
use crate::onnx::value::Value;

pub(super) fn pad(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let mut value = node.input(0)?;
    let name = if node.opset < 2 { "paddings" } else { "pads" };
    let pads = required(node.moved_ints(name, 11, 1)?, name)?;
    let mode = node.text("mode")?.unwrap_or_else(|| "constant".into());
    let scalar = |number| Value::scalar(value.element, number);
    let filler = match node.opset {
        ..11 => node.float("value")?.map(scalar),
        _ => node.optional_input(2),
    };
    let filler = filler.unwrap_or_else(|| scalar(0.0)).reshaped([])?;
    let axes = match (node.opset >= 18).then(|| node.optional_input(3)).flatten() {
        Some(axes) => shape::axes(axes.as_integers()?, value.shape.rank())?,
        None => (0..value.shape.rank()).collect(),
    };
    if pads.len() != 2 * axes.len() || pads.iter().any(|pad| pad.unsigned_abs() > 1 << 24) {
        let cause = format!("`{name}` does not fit shape {}", value.shape);
        return Err(Error::invalid(cause));
    }
    for (index, &axis) in axes.iter().enumerate() {
        let ends = [pads[index], pads[axes.len() + index]];
        let mut sizes = value.shape.to_vec();
        sizes[axis] = (sizes[axis] as i64 + ends[0] + ends[1]).max(0) as usize;
        let shape = Shape::new(sizes)?;
        emitter.spend(shape[axis])?;
        let sources = sources(value.shape[axis], ends, &mode)?;
        let (size, stride) = (value.shape[axis], value.shape.stride(axis));
        let picks = (0..shape.elements()).map(|at| {
            let (block, along) = (at / stride / sources.len(), at / stride % sources.len());
            let position = |source| (0, (block * size + source) * stride + at % stride);
            sources[along].map_or((1, 0), position)
        });
        value = emitter.pick(&[&value, &filler], shape, picks)?;
    }
    Ok(value)
}

/// For each index along the padded axis, the one that it copies. Negative pads crop, before the
/// others are added.
fn sources(size: usize, [before, after]: [i64; 2], mode: &str) -> Result<Vec<Option<usize>>> {
    let (first, kept) = (-before.min(0), size as i64 + before.min(0) + after.min(0));
    if kept < 1 {
        return Err(Error::invalid("it leaves no element of an axis"));
    }
    let source = |at: i64| match mode {
        "constant" => Ok((0..kept).contains(&at).then_some(at)),
        "edge" => Ok(Some(at.clamp(0, kept - 1))),
        "wrap" => Ok(Some(at.rem_euclid(kept))),
        "reflect" => {
            let period = (2 * (kept - 1)).max(1);
            Ok(Some(at.rem_euclid(period).min((-at).rem_euclid(period))))
        }
        _ => Err(Error::unsupported(format!("`{mode}` is no known `mode`"))),
    };
    let indices = -before.max(0)..kept + after.max(0);
    let sources = indices.map(|at| Ok(source(at)?.map(|at| (first + at) as usize)));
    sources.collect()
}
