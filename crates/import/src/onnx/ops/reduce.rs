//! Sums, means and products along axes.

use safecount_core::error::{Error, Result};
use safecount_core::network::Step;

use super::arithmetic::{Operation, with_scalar};
use crate::onnx::emitter::Emitter;
use crate::onnx::node::Node;
use crate::onnx::shape::{self, Offsets, Shape};
use crate::onnx::value::{Data, Value};

pub(super) fn sum(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    Reduction::read(node, emitter, 13)?.sum(emitter)
}

pub(super) fn mean(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    Reduction::read(node, emitter, 18)?.mean(emitter)
}

/// Keeps the axes, at size 1.
pub(super) fn mean_along(emitter: &mut Emitter, value: Value, axes: &[usize]) -> Result<Value> {
    Reduction::new(emitter, value, axes, true)?.mean(emitter)
}

/// Only for sizes, as tf2onnx computes them around a dense layer.
pub(super) fn product(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let reduction = Reduction::read(node, emitter, 18)?;
    let sizes = reduction.value.as_integers()?;
    let products = reduction.groups.iter().map(|group| {
        let mut factors = group.iter().map(|&at| sizes[at]);
        let product = factors.try_fold(1, i64::checked_mul);
        product.ok_or_else(|| Error::invalid("an integer overflows"))
    });
    Ok(Value {
        data: Data::Integers(products.collect::<Result<_>>()?),
        element: reduction.value.element,
        shape: reduction.shape,
    })
}

struct Reduction {
    value: Value,
    shape: Shape,
    /// For each element of the result, the positions that it combines. Never empty.
    groups: Vec<Vec<usize>>,
}

impl Reduction {
    /// `moved` is the opset in which the axes became an input.
    fn read(node: &mut Node, emitter: &mut Emitter, moved: i64) -> Result<Self> {
        let value = node.input(0)?;
        let rank = value.shape.rank();
        let keep_axes = node.flag("keepdims", true)?;
        let empty_is_none = node.opset >= moved && node.flag("noop_with_empty_axes", false)?;
        let axes = match node.moved_ints("axes", moved, 1)?.unwrap_or_default() {
            axes if axes.is_empty() && !empty_is_none => (0..rank).collect(),
            axes => shape::axes(&axes, rank)?,
        };
        Self::new(emitter, value, &axes, keep_axes)
    }

    fn new(emitter: &mut Emitter, value: Value, axes: &[usize], keep_axes: bool) -> Result<Self> {
        if value.shape.elements() == 0 {
            return Err(Error::unsupported("the operand has no elements"));
        }
        let (mut kept, mut reduced, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, offsets) in value.shape.offsets().0.into_iter().enumerate() {
            if axes.contains(&axis) {
                sizes.extend(keep_axes.then_some(1));
                reduced.push(offsets);
            } else {
                sizes.push(offsets.len());
                kept.push(offsets);
            }
        }
        let shape = Shape::new(sizes)?;
        // Each group is a list of its own, which takes the memory of a few elements more.
        emitter.spend(value.shape.elements() + 4 * shape.elements())?;
        let members = Offsets(reduced).positions()?;
        let starts = Offsets(kept).positions()?.into_iter();
        let groups = starts.map(|start| members.iter().map(|offset| start + offset).collect());
        Ok(Self {
            groups: groups.collect(),
            value,
            shape,
        })
    }

    fn mean(self, emitter: &mut Emitter) -> Result<Value> {
        let count = self.groups[0].len() as f64;
        let sum = self.sum(emitter)?;
        with_scalar(emitter, Operation::Divide, &sum, count)
    }

    fn sum(self, emitter: &mut Emitter) -> Result<Value> {
        let step = Step::Sum {
            input: emitter.vector(&self.value)?,
            groups: self.groups,
        };
        emitter.push(step, self.shape, &[&self.value])
    }
}
