//! Activations, and the softmax head.

use crate::error::{Error, Result};
use crate::import::onnx::emitter::Emitter;
use crate::import::onnx::node::Node;
use crate::import::onnx::shape;
use crate::import::onnx::value::{Data, Value};
use crate::network::{Activation, Head, Step};

pub(super) fn relu(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let step = Step::Activate {
        input: emitter.vector(&value)?,
        activation: Activation::Relu,
    };
    emitter.push(step, value.shape.clone(), &[&value])
}

pub(super) fn dropout(node: &mut Node, _: &mut Emitter) -> Result<Value> {
    node.ignore("ratio");
    node.ignore("seed");
    let _ratio = node.optional_input(1);
    let training = match node.optional_input(2) {
        Some(mode) => mode.as_integers()? != [0],
        None => node.opset < 7 && !node.flag("is_test", false)?,
    };
    if training {
        return Err(Error::unsupported(
            "it is in training mode, which is random; export the policy in evaluation mode",
        ));
    }
    node.input(0)
}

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
    let spanned = value.shape[axis]
        * if flattens {
            value.shape.stride(axis)
        } else {
            1
        };
    if spanned != value.shape.elements() {
        return Err(Error::unsupported(format!(
            "it normalises shape {} in groups of {spanned}, but must span all outputs \
             (one set of actions, and a batch size that is 1 or dynamic)",
            value.shape
        )));
    }
    let vector = emitter.vector(&value)?;
    Ok(Value {
        data: Data::Normalised { vector, head },
        ..value
    })
}
