//! Operators that change the shape and leave every element in its place.

use safecount_core::error::{Error, Result};

use crate::onnx::emitter::Emitter;
use crate::onnx::node::{Node, required};
use crate::onnx::shape::{self, Shape};
use crate::onnx::value::Value;

pub(super) fn flatten(node: &mut Node, _: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let rank = value.shape.rank();
    let axis = match node.int("axis")?.unwrap_or(1) {
        axis if axis == rank as i64 => rank,
        axis => shape::axis(axis, rank)?,
    };
    let (outer, inner) = value.shape.split_at(axis);
    value.reshaped([outer.iter().product(), inner.iter().product()])
}

pub(super) fn reshape(node: &mut Node, _: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let target = required(node.moved_ints("shape", 5, 1)?, "shape")?;
    shape::check_rank(target.len())?;
    let zero_copies = !node.flag("allowzero", false)?;
    let mismatch = || Error::invalid(format!("shape {} cannot become {target:?}", value.shape));
    let open = target.iter().position(|&size| size == -1);
    let sizes = target.iter().enumerate().map(|(axis, &size)| match size {
        0 if zero_copies => value.shape.get(axis).copied(),
        _ if open == Some(axis) => Some(1),
        _ => usize::try_from(size).ok(),
    });
    let mut sizes: Vec<_> = sizes.collect::<Option<_>>().ok_or_else(mismatch)?;
    if let Some(axis) = open {
        let (all, known) = (value.shape.elements(), Shape::new(&*sizes)?.elements());
        if known == 0 || all % known != 0 {
            return Err(mismatch());
        }
        sizes[axis] = all / known;
    }
    value.reshaped(sizes)
}

pub(super) fn squeeze(node: &mut Node, _: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let (sizes, rank) = (&value.shape, value.shape.rank());
    let axes = match node.moved_ints("axes", 13, 1)? {
        Some(axes) if !axes.is_empty() => shape::axes(&axes, rank)?,
        // Runtimes read an empty list either as no axis or as all of size 1.
        Some(_) if sizes.contains(&1) => {
            return Err(Error::unsupported("an empty list of axes is ambiguous"));
        }
        _ => (0..rank).filter(|&axis| sizes[axis] == 1).collect(),
    };
    if let Some(axis) = axes.iter().find(|&&axis| sizes[axis] != 1) {
        return Err(Error::invalid(format!(
            "axis {axis} of shape {sizes} does not have size 1"
        )));
    }
    let kept = (0..rank).filter(|axis| !axes.contains(axis));
    value.reshaped(kept.map(|axis| sizes[axis]).collect::<Vec<_>>())
}

pub(super) fn unsqueeze(node: &mut Node, _: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let axes = required(node.moved_ints("axes", 13, 1)?, "axes")?;
    let mut axes = shape::axes(&axes, value.shape.rank() + axes.len())?;
    axes.sort_unstable();
    let mut sizes = value.shape.to_vec();
    for axis in axes {
        sizes.insert(axis, 1);
    }
    value.reshaped(sizes)
}
