//! The operations of TensorFlow's graphs. An attribute that has its default may be left out.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};
use serde_json::Value;

use super::proto::{Attribute, Constant, Node};
use super::{attributes, shape, stored};
use crate::keras::call::missing;
use crate::tensor::{Index, Reduction, SELU, Tensor, TensorBuilder, shape};
use crate::tensorflow::{DataType, exactly, quantised, recurrent, sizes};

pub(super) fn check_kind(node: &Node) -> Result<()> {
    let holds = |parts: &[&str]| parts.iter().any(|part| node.operation.contains(part));
    if holds(&["While", "RNN", "LSTM", "GRU"]) {
        return Err(recurrent("this node"));
    }
    if holds(&["Quant", "quantize"]) {
        return Err(quantised("this node"));
    }
    Ok(())
}

/// A node as protobuf writes it in JSON, where 64-bit integers are strings.
pub(in crate::keras) fn lower_json_node(
    builder: &mut TensorBuilder,
    node: &Value,
    operands: &[Tensor],
) -> Result<Vec<Tensor>> {
    let attributes = node["attr"].as_object().into_iter().flatten();
    let node = Node {
        operation: node["op"].as_str().unwrap_or_default().into(),
        attributes: attributes
            .map(|it| (it.0.clone(), attributes::from_json(it.1)))
            .collect(),
        ..Node::default()
    };
    let place = node.operation.escape_debug().to_string();
    lower(builder, &node, operands).map_err(|error| error.at(place))
}

pub(super) fn lower(
    builder: &mut TensorBuilder,
    node: &Node,
    all: &[Tensor],
) -> Result<Vec<Tensor>> {
    for operand in all {
        match &*node.operation {
            "Cast" => builder.spend(operand.elements())?,
            _ => builder.spend_on(operand)?,
        }
    }
    let results = match (&*node.operation, all) {
        ("IdentityN" | "NoOp", _) => Ok(all.into()),
        ("Unpack", [value]) => builder.unstack(value, node.int("axis")),
        ("Split", [axis, value]) => {
            builder.split_evenly(value, axis.as_integer()?, node.int("num_split"))
        }
        ("SplitV", [value, lengths, axis]) => {
            builder.split(value, axis.as_integer()?, lengths.as_integers()?)
        }
        // A graph spells a normalisation's factors as arithmetic on its weights.
        _ => compute(builder, node, all).and_then(|result| Ok(vec![builder.folded(result)?])),
    }?;
    attributes::check(node).map(|()| results)
}

fn compute(builder: &mut TensorBuilder, node: &Node, all: &[Tensor]) -> Result<Tensor> {
    match (&*node.operation, all) {
        ("Const", []) => constant(builder, node),
        ("Identity" | "ReadVariableOp" | "StopGradient" | "EnsureShape", [value])
        | ("CheckNumerics" | "PlaceholderWithDefault", [value]) => Ok(value.clone()),
        ("Cast", [value]) => cast(value, node.get("DstT").map_or(0, Attribute::element)),

        ("Add" | "AddV2", [left, right]) => builder.add(left, right),
        ("BiasAdd", [value, bias]) => node
            .check_channels_last()
            .and_then(|()| builder.add(value, bias)),
        ("AddN", _) => builder.combine(all, Reduction::Sum),
        ("Sub", [left, right]) => builder.subtract(left, right),
        ("Mul", [left, right]) => builder.multiply(left, right),
        ("RealDiv", [left, right]) => builder.divide(left, right),
        ("Maximum", [left, right]) => builder.maximum(left, right),
        ("Minimum", [left, right]) => builder.minimum(left, right),
        ("ClipByValue", [value, low, high]) => builder.clip(value, [low, high]),
        ("Neg", [value]) => builder.negate(value),
        ("Sqrt", [value]) => builder.power(value, 0.5),
        ("Rsqrt", [value]) => builder.power(value, -0.5),
        ("Square", [value]) => builder.power(value, 2.0),
        ("SquaredDifference", [left, right]) => builder.squared_difference(left, right),
        ("Pow", [value, exponent]) if exponent.shape().is_empty() => {
            builder.power(value, exponent.constants()?[0])
        }

        ("Relu", [value]) => builder.activate(value, Activation::Relu),
        ("Tanh", [value]) => builder.activate(value, Activation::TANH),
        ("Sigmoid", [value]) => builder.activate(value, Activation::SIGMOID),
        ("Elu", [value]) => builder.activate(value, Activation::elu(1.0)),
        ("Softsign", [value]) => builder.activate(value, Activation::SOFTSIGN),
        ("Softplus", [value]) => builder.activate(value, Activation::SOFTPLUS),
        ("Erf", [value]) => builder.activate(value, Activation::ERF),
        ("Erfc", [value]) => {
            let erf = builder.activate(value, Activation::ERF)?;
            builder.subtract(&Tensor::scalar(1.0)?, &erf)
        }
        ("Selu", [value]) => builder.selu(value, SELU),
        ("Abs", [value]) => builder.abs(value),
        ("Relu6", [value]) => builder.activate(value, Activation::clip(0.0, 6.0)),
        ("LeakyRelu", [value]) => {
            builder.activate(value, Activation::leaky_relu(node.float("alpha", 0.2)))
        }
        ("Softmax", [value]) => builder.softmax(value, Head::Softmax, -1),
        ("LogSoftmax", [value]) => builder.softmax(value, Head::LogSoftmax, -1),
        ("ArgMax", [value, axis]) => builder.arg_max(value, axis.as_integer()?, false),

        ("MatMul", [left, right]) => builder.product(
            [left, right],
            [node.flag("transpose_a"), node.flag("transpose_b")],
        ),
        ("BatchMatMul" | "BatchMatMulV2" | "BatchMatMulV3", [left, right]) => {
            builder.product([left, right], [node.flag("adj_x"), node.flag("adj_y")])
        }
        ("Conv2D", [value, kernel]) => builder.convolve_nhwc(value, kernel, node.window()?),
        ("DepthwiseConv2dNative", [value, kernel]) => {
            builder.convolve_depthwise(value, kernel, node.window()?)
        }
        ("AvgPool", [value]) => {
            builder.pool_nhwc(value, Reduction::Mean, node.pair("ksize")?, node.window()?)
        }
        ("MaxPool", [value]) => {
            builder.pool_nhwc(value, Reduction::Max, node.pair("ksize")?, node.window()?)
        }
        ("FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3", _) => {
            batch_norm(builder, node, exactly(all)?)
        }
        ("Sum" | "Mean" | "Max" | "Min" | "Prod", [value, axes]) => {
            let (axes, keep_axes) = (axes.as_integers()?, node.flag("keep_dims"));
            let by = match &*node.operation {
                "Sum" => Reduction::Sum,
                "Mean" => Reduction::Mean,
                "Max" => Reduction::Max,
                "Min" => Reduction::Min,
                _ => return builder.reduce_product(value, axes, keep_axes),
            };
            builder.reduce(value, by, axes, keep_axes)
        }
        _ => rearrange(builder, node, all),
    }
}

fn rearrange(builder: &mut TensorBuilder, node: &Node, all: &[Tensor]) -> Result<Tensor> {
    match (&*node.operation, all) {
        ("Shape", [value]) => value.sizes(),
        ("Reshape", [value, shape]) => builder.reshape(value, shape.as_integers()?),
        ("Squeeze", [value]) => builder.squeeze(value, node.ints("squeeze_dims")),
        ("ExpandDims", [value, axis]) => builder.unsqueeze(value, &[axis.as_integer()?]),
        ("Transpose", [value, order]) => builder.transpose(value, order.as_integers()?),
        ("ConcatV2", [parts @ .., axis]) => builder.concatenate(parts, axis.as_integer()?),
        ("Pack", _) => builder.stack(all, node.int("axis")),
        ("Pad", [value, zeros]) => builder.pad_zeros(value, zeros.as_integers()?),
        ("Tile", [value, repeats]) => builder.tile(value, repeats.as_integers()?),
        ("BroadcastTo", [value, shape]) | ("Fill", [shape, value]) => {
            builder.broadcast(value, &sizes(shape.as_integers()?)?)
        }
        ("GatherV2", [value, positions, axis]) if node.int("batch_dims") == 0 => {
            builder.gather(value, positions, axis.as_integer()?)
        }
        ("Slice", _) => builder.slice(exactly(all)?),
        ("StridedSlice", [value, starts, stops, steps]) => {
            let masks = ["begin", "end", "ellipsis", "new_axis", "shrink_axis"];
            let masks = masks.map(|name| node.int(&format!("{name}_mask")));
            builder.index(value, &Index::strided([starts, stops, steps], masks)?)
        }
        ("SpaceToBatchND", _) => builder.space_to_batch(exactly(all)?),
        ("BatchToSpaceND", _) => builder.batch_to_space(exactly(all)?),
        (name, _) if name.contains("Random") || name.contains("Multinomial") => Err(
            Error::unsupported("the output is random; export the deterministic action"),
        ),
        _ => Err(Error::unsupported(
            "this operation, or this use of it, is not supported",
        )),
    }
}

fn constant(builder: &mut TensorBuilder, node: &Node) -> Result<Tensor> {
    let tensor = node.get("value").and_then(|it| it.tensor.as_deref());
    let tensor: &Constant = tensor.ok_or_else(|| missing("value"))?;
    let (stored, shape) = (stored(tensor.element)?, shape(&tensor.shape)?);
    let count = shape::count(&shape)?;
    builder.spend(count.max(tensor.raw.len() / 8))?;
    if !tensor.raw.is_empty() {
        return stored.decode(&shape, &tensor.raw);
    }
    fn filled<T: Copy + Default, const N: usize>(
        list: &[T],
        count: usize,
        bytes: fn(T) -> [u8; N],
    ) -> Vec<u8> {
        let element = |at| list.get(at).or(list.last()).copied().unwrap_or_default();
        (0..count).map(element).flat_map(bytes).collect()
    }
    let raw = match stored {
        DataType::Float32 => filled(&tensor.floats, count, f32::to_le_bytes),
        DataType::Float64 => filled(&tensor.doubles, count, f64::to_le_bytes),
        DataType::Int32 => filled(&tensor.int32s, count, i32::to_le_bytes),
        DataType::Int64 => filled(&tensor.int64s, count, i64::to_le_bytes),
        DataType::Float16 | DataType::BFloat16 => {
            filled(&tensor.halves, count, |bits| (bits as u16).to_le_bytes())
        }
    };
    stored.decode(&shape, &raw)
}

fn cast(value: &Tensor, target: i32) -> Result<Tensor> {
    let target = stored(target)?;
    let round = |number: f64| match target {
        DataType::Float32 => f64::from(number as f32),
        _ => number,
    };
    match (value.as_integers(), target) {
        (Ok(_), DataType::Int32 | DataType::Int64) => Ok(value.clone()),
        (Ok(integers), DataType::Float32 | DataType::Float64) => {
            let floats: Vec<_> = integers.iter().map(|&it| round(it as f64)).collect();
            Tensor::floats(value.shape(), &floats)
        }
        (_, DataType::Float32) if value.known().is_some() => value.map(round),
        (_, DataType::Float32 | DataType::Float64) => Ok(value.clone()),
        _ => Err(Error::unsupported(
            "it changes values; export the policy in float32",
        )),
    }
}

fn batch_norm(builder: &mut TensorBuilder, node: &Node, operands: &[Tensor; 5]) -> Result<Tensor> {
    let [value, scale, offset, mean, variance] = operands;
    node.check_channels_last()?;
    if node.get("is_training").is_none_or(Attribute::flag) {
        return Err(Error::unsupported("it is in training mode"));
    }
    let result = builder.standardise(value, [mean, variance], node.float("epsilon", 1e-4))?;
    let result = builder.multiply(&result, scale)?;
    builder.add(&result, offset)
}
