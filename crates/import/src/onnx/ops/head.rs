//! What ends a discrete policy: a softmax for each branch of actions, and the choice of one action.

use safecount_core::error::{Error, Result};
use safecount_core::network::Head;

use crate::onnx::emitter::{Emitter, after_head};
use crate::onnx::node::Node;
use crate::onnx::shape::{self, Shape};
use crate::onnx::value::{Data, Element, Scores, Value};

pub(super) fn softmax(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    normalise(node, emitter, Head::Softmax)
}

pub(super) fn log_softmax(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    normalise(node, emitter, Head::LogSoftmax)
}

fn normalise(node: &mut Node, emitter: &mut Emitter, head: Head) -> Result<Value> {
    let value = node.input(0)?;
    // Before opset 13 it spans `axis` and all later axes together.
    let flattens = node.opset < 13;
    let axis = node.int("axis")?.unwrap_or(if flattens { 1 } else { -1 });
    let axis = shape::axis(axis, value.shape.rank())?;
    let branches = branches(emitter, &value.shape, axis, flattens)?;
    let scores = match &value.data {
        // Torch's Categorical takes the softmax of its log-probabilities, which changes nothing.
        Data::Normalised(scores) if scores.head == Head::LogSoftmax => {
            same_branches(scores, &branches)?
        }
        _ => Scores::new(emitter.vector(&value)?, branches),
    };
    let data = Data::Normalised(Scores { head, ..scores });
    Ok(Value { data, ..value })
}

/// Only along the last axis, as PyTorch's Categorical spells a log-softmax.
pub(super) fn log_sum_exp(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    node.ignore("noop_with_empty_axes");
    let Some(&[axis]) = node.moved_ints("axes", 18, 1)?.as_deref() else {
        return Err(Error::unsupported("it must run along one axis"));
    };
    let axis = shape::axis(axis, value.shape.rank())?;
    let branches = branches(emitter, &value.shape, axis, false)?;
    Ok(Value {
        shape: Shape::new(reduced(node, &value.shape, axis)?)?,
        element: value.element,
        data: Data::LogSum(Scores::new(emitter.vector(&value)?, branches)),
    })
}

/// `value - total`, if that is a log-softmax.
pub(super) fn less_log_sum(value: &Value, total: &Value) -> Option<Value> {
    let Data::LogSum(scores) = &total.data else {
        return None;
    };
    let (_, rows) = value.shape.split_last()?;
    let fits = value.vector() == Some(scores.vector) && *total.shape == [rows, &[1]].concat();
    let head = Head::LogSoftmax;
    fits.then(|| Value {
        data: Data::Normalised(Scores {
            head,
            ..scores.clone()
        }),
        ..value.clone()
    })
}

fn reduced(node: &mut Node, shape: &Shape, axis: usize) -> Result<Vec<usize>> {
    let mut sizes = shape.to_vec();
    sizes.splice(axis..=axis, node.flag("keepdims", true)?.then_some(1));
    Ok(sizes)
}

/// Only of a softmax.
pub(super) fn log(node: &mut Node, _: &mut Emitter) -> Result<Value> {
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

pub(super) fn arg_max(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    // A tie counts as choosing each tied action.
    node.ignore("select_last_index");
    let axis = shape::axis(node.int("axis")?.unwrap_or(0), value.shape.rank())?;
    let scores = scores(emitter, &value, axis)?;
    chosen(scores, reduced(node, &value.shape, axis)?)
}

/// Its operand holds logarithms of probabilities, up to a constant.
pub(super) fn multinomial(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    node.ignore("dtype");
    node.ignore("seed");
    if node.int("sample_size")?.unwrap_or(1) != 1 || value.shape.rank() != 2 {
        return Err(Error::unsupported("it must draw one action from each row"));
    }
    let scores = scores(emitter, &value, 1)?;
    if scores.head == Head::Softmax {
        return Err(after_head());
    }
    emitter.note("the file draws its action at random; properties speak of the likeliest one");
    let head = Head::Softmax;
    chosen(Scores { head, ..scores }, vec![value.shape[0], 1])
}

fn chosen(scores: Scores, sizes: Vec<usize>) -> Result<Value> {
    Ok(Value {
        shape: Shape::new(sizes)?,
        element: Element::Int64,
        data: Data::Chosen(scores),
    })
}

fn scores(emitter: &mut Emitter, value: &Value, axis: usize) -> Result<Scores> {
    let branches = branches(emitter, &value.shape, axis, false)?;
    match &value.data {
        Data::Normalised(scores) => same_branches(scores, &branches),
        _ => Ok(Scores::new(emitter.vector(value)?, branches)),
    }
}

fn same_branches(scores: &Scores, branches: &[usize]) -> Result<Scores> {
    match *scores.branches == *branches {
        true => Ok(scores.clone()),
        false => Err(after_head()),
    }
}

/// The widths of the runs of elements along `axis`, or along it and all later axes.
fn branches(emitter: &mut Emitter, shape: &Shape, axis: usize, later: bool) -> Result<Vec<usize>> {
    let (all, width) = (shape.elements(), shape[axis] * shape.stride(axis));
    if all == 0 || (!later && shape.stride(axis) > 1) || (width == 1 && all > 1) {
        return Err(Error::unsupported(format!(
            "it runs along axis {axis} of shape {shape}, but the actions must be the last axis"
        )));
    }
    emitter.spend(all / width)?;
    Ok(vec![width; all / width])
}
