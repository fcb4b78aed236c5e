//! Activations and clips.

use safecount_core::error::{Error, Result};
use safecount_core::network::Activation;

use crate::onnx::node::Node;
use crate::tensor::{SELU, Tensor, TensorBuilder};

const INFINITY: f64 = f64::INFINITY;

pub(super) fn plain(
    node: &mut Node,
    builder: &mut TensorBuilder,
    kind: Activation,
) -> Result<Tensor> {
    builder.activate(&node.input(0)?, kind)
}

pub(super) fn leaky_relu(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let slope = node.float("alpha")?.unwrap_or(0.01_f32.into());
    plain(node, builder, Activation::leaky_relu(slope))
}

pub(super) fn elu(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    plain(node, builder, Activation::elu(alpha))
}

pub(super) fn selu(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let [alpha, gamma] = match node.opset {
        ..6 => [1.6732_f32, 1.0507].map(f64::from),
        _ => SELU,
    };
    let alpha = node.float("alpha")?.unwrap_or(alpha);
    let gamma = node.float("gamma")?.unwrap_or(gamma);
    builder.selu(&node.input(0)?, [alpha, gamma])
}

pub(super) fn celu(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    builder.celu(&node.input(0)?, alpha)
}

/// `x * sigmoid(alpha * x)`.
pub(super) fn swish(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    builder.steepened(&node.input(0)?, Activation::SILU, alpha)
}

pub(super) fn gelu(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    match node.text("approximate")?.as_deref() {
        None | Some("none") => plain(node, builder, Activation::GELU),
        Some("tanh") => plain(node, builder, Activation::GELU_TANH),
        Some(other) => Err(Error::unsupported(format!(
            "`{other}` is no known `approximate`"
        ))),
    }
}

pub(super) fn hard_sigmoid(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let alpha = node.float("alpha")?.unwrap_or(0.2_f32.into());
    let beta = node.float("beta")?.unwrap_or(0.5);
    builder.hard_sigmoid(&node.input(0)?, alpha, beta)
}

pub(super) fn prelu(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (value, mut slopes) = (node.input(0)?, node.input(1)?);
    // Before opset 7 a list of slopes runs along the channels.
    if node.opset < 7 && slopes.shape.rank() == 1 && value.shape.rank() > 2 {
        slopes =
            slopes.reshaped(&[&slopes.shape, &vec![1; value.shape.rank() - 2][..]].concat())?;
    }
    builder.prelu(&value, &slopes)
}

pub(super) fn clip(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let mut end = |name, input| match node.opset {
        ..11 => node.end(name),
        _ => match node.optional_input(input).as_ref().map(Tensor::known) {
            None => Ok(None),
            Some(Some(&[end])) => Ok(Some(end)),
            Some(_) => Err(Error::unsupported(format!("`{name}` must be one constant"))),
        },
    };
    let low = end("min", 1)?.unwrap_or(-INFINITY);
    let high = end("max", 2)?.unwrap_or(INFINITY);
    plain(node, builder, Activation::clip(low.min(high), high))
}

pub(super) fn dropout(node: &mut Node, _: &mut TensorBuilder) -> Result<Tensor> {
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
