//! Standardising, with stored statistics or a tensor's own.

use safecount_core::error::{Error, Result};
use safecount_core::network::Norm;

use crate::onnx::node::{Node, required};
use crate::tensor::{Operation, Tensor, TensorBuilder};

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

/// LayerNormalization, or RMSNormalization unless `is_centred`.
pub(super) fn layer(
    node: &mut Node,
    builder: &mut TensorBuilder,
    is_centred: bool,
) -> Result<Tensor> {
    let (value, scale) = (node.input(0)?, node.input(1)?);
    let bias = is_centred.then(|| node.optional_input(2)).flatten();
    let first = value.axis(node.int("axis")?.unwrap_or(-1))?;
    let width = value.shape[first..].iter().product();
    check_precision(node)?;
    builder.normalise(
        &value,
        width,
        norm(node, is_centred)?,
        [Some(&scale), bias.as_ref()],
    )
}

pub(super) fn instance(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    by_channel(node, builder, None)
}

/// Before opset 21 its scale is for each group, which only fits if each channel is one.
pub(super) fn group(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let groups = required(node.int("num_groups")?, "num_groups")?;
    check_precision(node)?;
    by_channel(node, builder, Some(groups))
}

fn by_channel(node: &mut Node, builder: &mut TensorBuilder, groups: Option<i64>) -> Result<Tensor> {
    let (value, scale, bias) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let epsilon = norm(node, true)?.epsilon;
    builder.normalise_groups(&value, groups, epsilon, [Some(&scale), Some(&bias)])
}

fn norm(node: &mut Node, is_centred: bool) -> Result<Norm> {
    let epsilon = node.float("epsilon")?.unwrap_or(1e-5_f32.into());
    Ok(Norm {
        epsilon,
        is_centred,
    })
}

/// 1 and 11 stand for float32 and float64.
fn check_precision(node: &mut Node) -> Result<()> {
    match node.int("stash_type")? {
        None | Some(1 | 11) => Ok(()),
        Some(_) => Err(Error::unsupported(
            "`stash_type` must be float32 or float64",
        )),
    }
}
