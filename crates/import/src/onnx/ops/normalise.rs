//! Standardising with stored statistics.

use safecount_core::error::{Error, Result};

use super::arithmetic::{Operation, apply};
use crate::onnx::emitter::Emitter;
use crate::onnx::node::Node;
use crate::onnx::value::{Data, Value};

pub(super) fn batch(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    node.ignore("momentum");
    let epsilon = node.float("epsilon")?.unwrap_or(1e-5_f32.into());
    let training = match node.opset {
        ..7 => !node.flag("is_test", false)?,
        7..14 => node.outputs > 1,
        _ => node.flag("training_mode", false)?,
    };
    if training {
        return Err(Error::unsupported(
            "it is in training mode, which uses each batch's own statistics; \
             export the policy in evaluation mode",
        ));
    }
    let mut sizes = value.shape.get(1..).unwrap_or_default().to_vec();
    if node.opset >= 9 || node.flag("spatial", true)? {
        sizes.iter_mut().skip(1).for_each(|size| *size = 1);
    }
    let mut each = |index| {
        let stored = node.input(index)?.reshaped(&*sizes)?;
        stored.as_floats()?;
        // From opset 15 these may have a float type of their own.
        let element = value.element;
        emitter.broadcast(&Value { element, ..stored }, &value.shape)
    };
    let (scale, bias, mean, variance) = (each(1)?, each(2)?, each(3)?, each(4)?);
    let (mean, variance) = (mean.as_floats()?, variance.as_floats()?);
    let value = emitter.build(&value, 4, |builder, input| {
        builder.standardise(input, mean, variance, epsilon)
    })?;
    let value = apply(emitter, Operation::Multiply, &value, &scale)?;
    apply(emitter, Operation::Add, &value, &bias)
}

/// Only of constants, as in a normaliser that the exporter did not fold. The root is taken in
/// float64, like that of a batch normalisation.
pub(super) fn sqrt(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    emitter.spend(value.shape.elements())?;
    let squares = emitter.nearest(&value);
    let squares =
        squares.ok_or_else(|| Error::unsupported("only the root of a constant is supported"))?;
    let data = Data::floats(squares.iter().map(|square| square.sqrt()).collect())?;
    Ok(Value { data, ..value })
}
