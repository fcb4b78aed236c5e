//! Standardising with stored statistics.

use safecount_core::error::{Error, Result};

use crate::onnx::node::Node;
use crate::tensor::{Data, Operation, Tensor, TensorBuilder};

pub(super) fn batch(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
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
        let stored = node.input(index)?.reshaped(&sizes)?;
        stored.as_floats()?;
        // From opset 15 these may have a float type of their own.
        let element = value.element;
        builder.broadcast(&Tensor { element, ..stored }, &value.shape)
    };
    let (scale, bias, mean, variance) = (each(1)?, each(2)?, each(3)?, each(4)?);
    let value = builder.standardise(&value, [&mean, &variance], epsilon)?;
    let value = builder.apply(Operation::Multiply, &value, &scale)?;
    builder.apply(Operation::Add, &value, &bias)
}

/// Only of constants, as in a normaliser that the exporter did not fold. The root is taken in
/// float64, like that of a batch normalisation.
pub(super) fn sqrt(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    builder.spend(value.shape.elements())?;
    let squares = builder.nearest(&value);
    let squares =
        squares.ok_or_else(|| Error::unsupported("only the root of a constant is supported"))?;
    let data = Data::floats(squares.iter().map(|square| square.sqrt()).collect())?;
    Ok(Tensor { data, ..value })
}
