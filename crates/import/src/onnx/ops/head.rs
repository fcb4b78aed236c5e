//! What ends a discrete policy: a softmax for each branch of actions, and the choice of one action.

use safecount_core::error::{Error, Result};
use safecount_core::network::Head;

use crate::onnx::node::Node;
use crate::tensor::{Data, Tensor, TensorBuilder};

pub(super) fn softmax(node: &mut Node, builder: &mut TensorBuilder, head: Head) -> Result<Tensor> {
    let (value, axis) = (node.input(0)?, node.int("axis")?);
    if node.opset >= 13 {
        return builder.softmax(&value, head, axis.unwrap_or(-1));
    }
    // Before opset 13 it spans `axis` and all later axes together.
    let (outer, inner) = value.shape.split_at(value.axis(axis.unwrap_or(1))?);
    let rows = value.reshaped(&[outer, &[inner.iter().product()]].concat())?;
    builder.softmax(&rows, head, -1)?.reshaped(&value.shape)
}

pub(super) fn log_sum_exp(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    node.ignore("noop_with_empty_axes");
    let Some(&[axis]) = node.moved_ints("axes", 18, 1)?.as_deref() else {
        return Err(Error::unsupported("it must run along one axis"));
    };
    builder.log_sum_exp(&value, axis, node.flag("keepdims", true)?)
}

/// Only of a softmax.
pub(super) fn log(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
    let mut value = node.input(0)?;
    match &mut value.data {
        Data::Normalised(scores) if scores.head == Head::Softmax => scores.head = Head::LogSoftmax,
        _ => {
            return Err(Error::unsupported(
                "only the logarithm of a softmax is supported",
            ));
        }
    }
    Ok(value)
}

pub(super) fn arg_max(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    // A tie counts as choosing each tied action.
    node.ignore("select_last_index");
    let axis = node.int("axis")?.unwrap_or(0);
    builder.arg_max(&value, axis, node.flag("keepdims", true)?)
}

pub(super) fn multinomial(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    node.ignore("dtype");
    node.ignore("seed");
    if node.int("sample_size")?.unwrap_or(1) != 1 || value.shape.rank() != 2 {
        return Err(Error::unsupported("it must draw one action from each row"));
    }
    builder.multinomial(&value)
}
