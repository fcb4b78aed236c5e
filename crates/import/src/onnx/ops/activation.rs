//! Activations, clips and extremes.

use safecount_core::error::{Error, Result};
use safecount_core::network::Activation;

use super::arithmetic::{Operation, apply, difference, with_scalar};
use crate::onnx::emitter::Emitter;
use crate::onnx::node::Node;
use crate::onnx::value::{Data, Value};

const INFINITY: f64 = f64::INFINITY;

/// The specification's defaults.
const SELU_ALPHA: f32 = 1.673_263_2;
const SELU_GAMMA: f32 = 1.050_701;

pub(super) fn plain(node: &mut Node, emitter: &mut Emitter, kind: Activation) -> Result<Value> {
    emitter.activate(&node.input(0)?, kind)
}

pub(super) fn abs(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    plain(node, emitter, Activation::leaky_relu(-1.0))
}

pub(super) fn leaky_relu(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let slope = node.float("alpha")?.unwrap_or(0.01_f32.into());
    plain(node, emitter, Activation::leaky_relu(slope))
}

pub(super) fn elu(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    plain(node, emitter, Activation::elu(alpha))
}

pub(super) fn selu(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (alpha, gamma) = match node.opset {
        ..6 => (1.6732, 1.0507),
        _ => (SELU_ALPHA, SELU_GAMMA),
    };
    let alpha = node.float("alpha")?.unwrap_or(alpha.into());
    let gamma = node.float("gamma")?.unwrap_or(gamma.into());
    let value = plain(node, emitter, Activation::elu(alpha))?;
    with_scalar(emitter, Operation::Multiply, &value, gamma)
}

pub(super) fn celu(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    if alpha <= 0.0 {
        return Err(Error::unsupported("`alpha` must be above 0"));
    }
    let value = with_scalar(emitter, Operation::Divide, &node.input(0)?, alpha)?;
    let value = emitter.activate(&value, Activation::elu(1.0))?;
    with_scalar(emitter, Operation::Multiply, &value, alpha)
}

/// `x * sigmoid(alpha * x)`.
pub(super) fn swish(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    let value = with_scalar(emitter, Operation::Multiply, &node.input(0)?, alpha)?;
    let value = emitter.activate(&value, Activation::SILU)?;
    with_scalar(emitter, Operation::Divide, &value, alpha)
}

pub(super) fn hard_sigmoid(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let alpha = node.float("alpha")?.unwrap_or(0.2_f32.into());
    let beta = node.float("beta")?.unwrap_or(0.5);
    let value = with_scalar(emitter, Operation::Multiply, &node.input(0)?, alpha)?;
    let value = with_scalar(emitter, Operation::Add, &value, beta)?;
    emitter.activate(&value, Activation::clip(0.0, 1.0))
}

pub(super) fn prelu(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (value, mut slopes) = (node.input(0)?, node.input(1)?);
    // Before opset 7 a list of slopes runs along the channels.
    if node.opset < 7 && slopes.shape.rank() == 1 && value.shape.rank() > 2 {
        slopes = slopes.reshaped([&slopes.shape, &vec![1; value.shape.rank() - 2][..]].concat())?;
    }
    let slopes = emitter.broadcast(&slopes, &value.shape)?;
    let each = slopes.as_floats()?.iter().copied();
    emitter.activate_each(&value, each.map(Activation::leaky_relu))
}

pub(super) fn clip(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let mut end = |name, input| match node.opset {
        ..11 => node.end(name),
        _ => match node.optional_input(input).as_ref().map(Value::as_ends) {
            None => Ok(None),
            Some(Some(&[end])) => Ok(Some(end)),
            Some(_) => Err(Error::unsupported(format!("`{name}` must be one constant"))),
        },
    };
    let low = end("min", 1)?.unwrap_or(-INFINITY);
    let high = end("max", 2)?.unwrap_or(INFINITY);
    plain(node, emitter, Activation::clip(low.min(high), high))
}

pub(super) fn max(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    extreme(emitter, &node.all_inputs()?, true)
}

pub(super) fn min(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    extreme(emitter, &node.all_inputs()?, false)
}

/// The largest or the smallest of at least one operand, element by element.
pub(super) fn extreme(emitter: &mut Emitter, values: &[Value], largest: bool) -> Result<Value> {
    values[1..]
        .iter()
        .try_fold(values[0].clone(), |best, next| {
            best.check_same_element(next)?;
            match best.as_ends().is_none() {
                true => extreme_of_two(emitter, &best, next, largest),
                false => extreme_of_two(emitter, next, &best, largest),
            }
        })
}

fn extreme_of_two(
    emitter: &mut Emitter,
    one: &Value,
    other: &Value,
    largest: bool,
) -> Result<Value> {
    let shape = one.shape.broadcast(&other.shape)?;
    let Some(ends) = other.as_ends() else {
        let gap = difference(emitter, other, one)?;
        let gain = emitter.activate(&gap, Activation::Relu)?;
        return match largest {
            true => apply(emitter, Operation::Add, one, &gain),
            false => difference(emitter, other, &gain),
        };
    };
    emitter.spend(shape.elements())?;
    let positions = other.shape.offsets_as(&shape)?.positions()?;
    let ends = positions.into_iter().map(|at| ends[at]);
    if let Some(values) = one.as_ends() {
        let pick = if largest { f64::max } else { f64::min };
        let positions = one.shape.offsets_as(&shape)?.positions()?.into_iter();
        let values = positions.zip(ends).map(|(at, end)| pick(values[at], end));
        let (element, data) = (one.element, Data::floats(values.collect())?);
        return Ok(Value {
            shape,
            element,
            data,
        });
    }
    let value = emitter.broadcast(one, &shape)?;
    let clips = ends.map(|end| match largest {
        true => Activation::clip(end, INFINITY),
        false => Activation::clip(-INFINITY, end),
    });
    emitter.activate_each(&value, clips)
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
