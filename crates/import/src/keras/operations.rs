//! Operations written on tensors between layers, such as `2 * x` or `x[:, 1:]`.
//!
//! Keras 3 stores them as classes of `keras.ops`, and Keras 2 as TensorFlow's functions or nodes.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};
use serde_json::Value;

use super::call::{CallSite, missing};
use super::json::{self, expected};
use super::{activations, saved_model};
use crate::tensor::{Index, Reduction, Tensor, TensorBuilder};

pub(super) fn lower_function(site: &mut CallSite) -> Result<Vec<Tensor>> {
    let function = site.text("function")?.ok_or_else(|| missing("function"))?;
    let name = function.rsplit('.').next().unwrap_or_default();
    // These spell arguments in the same way, but mean other things by them.
    match function.starts_with("experimental.") || function.starts_with("raw_ops.") {
        true => Err(unknown(function)),
        false => lower(site, name),
    }
}

/// TensorFlow 2.0 to 2.3 store a graph's node, and its constant operands by position.
pub(super) fn lower_node(site: &mut CallSite) -> Result<Vec<Tensor>> {
    let node = site.option("node_def").ok_or_else(|| missing("node_def"))?;
    let constants = site.option("constants").unwrap_or(&Value::Null);
    let mut linked = site.inputs()?.into_iter();
    let operands = (0..json::children(&node["input"]).len()).map(|index| {
        match constants.get(index.to_string()) {
            Some(constant) => json::integer_tensor(constant).or_else(|_| site.tensor(constant)),
            None => linked.next().ok_or_else(|| missing("input")),
        }
    });
    let operands = operands.collect::<Result<Vec<_>>>()?;
    saved_model::lower_json_node(site.builder, node, &operands)
}

pub(super) fn lower(site: &mut CallSite, given_name: &str) -> Result<Vec<Tensor>> {
    let name = given_name.to_lowercase().replace('_', "");
    let name = name
        .strip_prefix("reduce")
        .map_or(name.clone(), |it| format!("a{it}"));
    let result = match &*name {
        "add" => binary(site, TensorBuilder::add),
        "subtract" => binary(site, TensorBuilder::subtract),
        "multiply" => binary(site, TensorBuilder::multiply),
        "divide" | "truedivide" | "truediv" | "realdiv" => binary(site, TensorBuilder::divide),
        "maximum" => binary(site, TensorBuilder::maximum),
        "minimum" => binary(site, TensorBuilder::minimum),
        "concat" | "concatenate" | "stack" => {
            let (parts, axis) = (site.inputs()?, site.integer("axis")?.unwrap_or(0));
            match &*name {
                "stack" => site.builder.stack(&parts, axis),
                _ => site.builder.concatenate(&parts, axis),
            }
        }
        "split" => return split(site),
        _ => unary(site, &name)?.ok_or_else(|| unknown(given_name)),
    };
    Ok(vec![result?])
}

fn unknown(name: &str) -> Error {
    Error::unsupported(format!(
        "the operation `{}` is not supported",
        name.escape_debug()
    ))
}

fn binary(
    site: &mut CallSite,
    apply: fn(&mut TensorBuilder, &Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let (left, right) = (site.input()?, site.argument(1, &["y", "x2"])?);
    let right = site.tensor(right)?;
    apply(site.builder, &left, &right)
}

fn unary(site: &mut CallSite, name: &str) -> Result<Option<Tensor>> {
    let Ok(value) = &site.input() else {
        return Ok(None);
    };
    let result = match name {
        "negative" => site.builder.negate(value),
        "abs" | "absolute" => site.builder.abs(value),
        "identity" | "stopgradient" | "converttotensor" => Ok(value.clone()),
        "cast" if matches!(site.text("dtype")?, Some("float32" | "float64")) => Ok(value.clone()),
        "clip" | "clipbyvalue" => {
            let low = site.argument(1, &["clip_value_min", "x_min"])?;
            let high = site.argument(2, &["clip_value_max", "x_max"])?;
            site.builder
                .clip(value, [&site.tensor(low)?, &site.tensor(high)?])
        }
        "matmul" => {
            let weights = site.argument(1, &["b", "x2"])?;
            let flags = [site.flag("transpose_a")?, site.flag("transpose_b")?];
            site.builder.product([value, &site.tensor(weights)?], flags)
        }
        "sum" | "asum" => reduce(site, value, Reduction::Sum),
        "mean" | "amean" => reduce(site, value, Reduction::Mean),
        "max" | "amax" => reduce(site, value, Reduction::Max),
        "min" | "amin" => reduce(site, value, Reduction::Min),
        "argmax" => {
            site.option("output_type");
            site.option("keepdims");
            let axis = site.integer("axis")?.ok_or_else(|| missing("axis"))?;
            site.builder.arg_max(value, axis, false)
        }
        "softmax" | "logsoftmax" => {
            let head = if name == "softmax" {
                Head::Softmax
            } else {
                Head::LogSoftmax
            };
            let axis = site.softmax_axis(value)?;
            site.builder.softmax(value, head, axis)
        }
        "leakyrelu" => {
            let slope = site.number("negative_slope")?.or(site.number("alpha")?);
            let slope = slope.unwrap_or(site.rounded(activations::FUNCTION_SLOPE));
            site.builder.activate(value, Activation::leaky_relu(slope))
        }
        "elu" => {
            let alpha = site.number("alpha")?.unwrap_or(1.0);
            site.builder.activate(value, Activation::elu(alpha))
        }
        "silu" if site.number("beta")?.is_some_and(|beta| beta != 1.0) => return Ok(None),
        "hardtanh" => return activations::named(site, "hard_tanh", value),
        "hardsigmoid" => return activations::named(site, "hard_sigmoid", value),
        "reshape" | "squeeze" | "expanddims" | "transpose" | "getitem" => {
            rearrange(site, name, value)
        }
        _ => return activations::named(site, name, value),
    };
    result.map(Some)
}

fn rearrange(site: &mut CallSite, name: &str, value: &Tensor) -> Result<Tensor> {
    match name {
        "reshape" => {
            let shape = site.argument(1, &["shape", "newshape", "new_shape"])?;
            site.builder.reshape(value, &json::integers(shape)?)
        }
        "squeeze" => {
            let axes = site.optional_axes()?.unwrap_or_default();
            site.builder.squeeze(value, &axes)
        }
        "expanddims" => {
            let axis = site.integer("axis")?.ok_or_else(|| missing("axis"))?;
            site.builder.unsqueeze(value, &[axis])
        }
        "transpose" => {
            let order = site
                .any_option(&["perm", "axes"])
                .map(json::integers)
                .transpose()?;
            let reversed = || (0..value.shape().len() as i64).rev().collect();
            site.builder
                .transpose(value, &order.unwrap_or_else(reversed))
        }
        _ => {
            let subscript = site.argument(1, &["slice_spec", "key"])?;
            let parts = subscript
                .as_array()
                .map_or(std::slice::from_ref(subscript), |it| it);
            let parts = parts.iter().map(index).collect::<Result<Vec<_>>>()?;
            // The file writes the list in `x[[0, 0]]` like the pair in `x[0, 0]`.
            if parts.len() > 1 && parts.iter().all(|part| matches!(part, Index::At(_))) {
                return Err(Error::unsupported(
                    "a subscript of integers alone is ambiguous",
                ));
            }
            site.builder.index(value, &parts)
        }
    }
}

fn index(part: &Value) -> Result<Index> {
    let end = |name: &str| match &part[name] {
        Value::Null => Ok(None),
        end => end
            .as_i64()
            .map(Some)
            .ok_or_else(|| expected("an integer", end)),
    };
    match part {
        Value::Null => Ok(Index::NewAxis),
        _ if part["class_name"] == "__ellipsis__" => Ok(Index::Ellipsis),
        _ if part.get("stop").is_some() => Ok(Index::Range(
            end("start")?,
            end("stop")?,
            end("step")?.unwrap_or(1),
        )),
        _ => (part.as_i64().map(Index::At)).ok_or_else(|| expected("a position or a slice", part)),
    }
}

fn reduce(site: &mut CallSite, value: &Tensor, by: Reduction) -> Result<Tensor> {
    let all = || (0..value.shape().len() as i64).collect();
    let axes = site.optional_axes()?.unwrap_or_else(all);
    let keep_axes = site.flag("keepdims")?;
    site.builder.reduce(value, by, &axes, keep_axes)
}

fn split(site: &mut CallSite) -> Result<Vec<Tensor>> {
    let (value, axis) = (site.input()?, site.integer("axis")?.unwrap_or(0));
    site.option("num");
    // TensorFlow lists the parts' lengths, and Keras 3 the places between them.
    let places = site.option("indices_or_sections");
    let parts = places.or_else(|| site.option("num_or_size_splits"));
    let parts = parts.ok_or_else(|| missing("num_or_size_splits"))?;
    if let Some(count) = parts.as_i64() {
        return site.builder.split_evenly(&value, axis, count);
    }
    let mut lengths = json::integers(parts)?;
    if places.is_some() {
        let starts = [0].iter().chain(&lengths);
        let gaps = starts
            .zip(&lengths)
            .map(|(start, end)| end.checked_sub(*start).filter(|&it| it >= 0));
        let gaps: Option<_> = gaps.chain([Some(-1)]).collect();
        lengths = gaps.ok_or_else(|| expected("rising positions", parts))?;
    }
    site.builder.split(&value, axis, &lengths)
}
