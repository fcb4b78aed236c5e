//! The supported operators: their operands and attributes in each opset, one module for each family.

mod activation;
mod arithmetic;
mod cast;
mod constant;
mod head;
mod indexed;
mod matrix;
mod normalise;
mod pad;
mod reduce;
mod reshape;
mod scaler;
mod select;
mod window;

use std::cmp::Ordering;
use std::collections::BTreeSet;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};

use super::node::Node;
use super::{is_standard, proto};
use crate::tensor::{Reduction, Tensor, TensorBuilder};

enum Lowering {
    One(fn(&mut Node, &mut TensorBuilder) -> Result<Tensor>),
    Several(fn(&mut Node, &mut TensorBuilder) -> Result<Vec<Tensor>>),
}

fn lowering(node: &proto::Node) -> Option<Lowering> {
    if node.domain == "ai.onnx.ml" && node.operator == "Scaler" {
        return Some(Lowering::One(scaler::scaler));
    }
    if !is_standard(&node.domain) {
        return None;
    }
    Some(Lowering::One(match &*node.operator {
        "Abs" => |node, to| to.abs(&node.input(0)?),
        "Add" => |node, to| arithmetic::binary(node, to, TensorBuilder::add),
        "ArgMax" => head::arg_max,
        "AveragePool" => window::average_pool,
        "BatchNormalization" => normalise::batch,
        "Cast" => cast::cast,
        "CastLike" => cast::cast_like,

        "Celu" => activation::celu,
        "Clip" => activation::clip,
        "Concat" => select::concat,
        "Constant" => constant::constant,
        "ConstantOfShape" => constant::constant_of_shape,
        "Conv" => window::conv,
        "Div" => |node, to| arithmetic::binary(node, to, TensorBuilder::divide),
        "Dropout" => activation::dropout,
        "Elu" => activation::elu,
        "Equal" => |node, to| constant::compare(node, to, Ordering::is_eq),
        "Erf" => |node, to| activation::plain(node, to, Activation::ERF),
        "Exp" => constant::exponential,
        "Expand" => select::expand,
        "Flatten" => reshape::flatten,

        "Gather" => select::gather,
        "GatherElements" => indexed::gather_elements,
        "GatherND" => indexed::gather_parts,
        "Gelu" => activation::gelu,
        "Gemm" => matrix::gemm,
        "GlobalAveragePool" => |node, to| window::global_pool(node, to, Reduction::Mean),
        "GlobalMaxPool" => |node, to| window::global_pool(node, to, Reduction::Max),
        "Greater" => |node, to| constant::compare(node, to, Ordering::is_gt),
        "GreaterOrEqual" => |node, to| constant::compare(node, to, Ordering::is_ge),
        "GroupNormalization" => normalise::group,
        "HardSigmoid" => activation::hard_sigmoid,
        "HardSwish" => |node, to| to.hard_swish(&node.input(0)?),
        "Identity" => |node, _| node.input(0),
        "If" if node.inputs.len() == 2 => reshape::squeeze_if,
        "InstanceNormalization" => normalise::instance,
        "LayerNormalization" => |node, to| normalise::layer(node, to, true),
        "LeakyRelu" => activation::leaky_relu,
        "Less" => |node, to| constant::compare(node, to, Ordering::is_lt),
        "LessOrEqual" => |node, to| constant::compare(node, to, Ordering::is_le),
        "Log" => head::log,
        "LogSoftmax" => |node, to| head::softmax(node, to, Head::LogSoftmax),
        "MatMul" => |node, to| to.product([&node.input(0)?, &node.input(1)?], [false; 2]),
        "Max" => |node, to| to.combine(&node.all_inputs()?, Reduction::Max),
        "MaxPool" => window::max_pool,
        "Mean" => |node, to| to.combine(&node.all_inputs()?, Reduction::Mean),
        "Min" => |node, to| to.combine(&node.all_inputs()?, Reduction::Min),
        "Mish" => |node, to| activation::plain(node, to, Activation::MISH),
        "Mod" => constant::remainder,
        "Mul" => |node, to| arithmetic::binary(node, to, TensorBuilder::multiply),
        "Multinomial" => head::multinomial,
        "Neg" => |node, to| to.negate(&node.input(0)?),
        "Not" => constant::not,
        "PRelu" => activation::prelu,
        "Pad" => pad::pad,
        "Pow" => arithmetic::power,
        "RMSNormalization" => |node, to| normalise::layer(node, to, false),
        "Range" => constant::range,
        "Reciprocal" => |node, to| to.power(&node.input(0)?, -1.0),
        "ReduceLogSumExp" => head::log_sum_exp,
        "ReduceMax" => |node, to| reduce::reduce(node, to, Reduction::Max, 18),
        "ReduceMean" => |node, to| reduce::reduce(node, to, Reduction::Mean, 18),
        "ReduceMin" => |node, to| reduce::reduce(node, to, Reduction::Min, 18),
        "ReduceProd" => reduce::product,
        "ReduceSum" => |node, to| reduce::reduce(node, to, Reduction::Sum, 13),
        "Relu" => |node, to| activation::plain(node, to, Activation::Relu),
        "Reshape" => reshape::reshape,
        "ScatterElements" => indexed::scatter_elements,
        "ScatterND" => indexed::scatter_parts,
        "Selu" => activation::selu,
        "Shape" => constant::shape,
        "Sigmoid" => |node, to| activation::plain(node, to, Activation::SIGMOID),
        "Size" => constant::size,
        "Slice" => select::slice,
        "Softmax" => |node, to| head::softmax(node, to, Head::Softmax),
        "Softplus" => |node, to| activation::plain(node, to, Activation::SOFTPLUS),
        "Softsign" => |node, to| activation::plain(node, to, Activation::SOFTSIGN),
        "Split" => return Some(Lowering::Several(select::split)),
        "Sqrt" => |node, to| to.power(&node.input(0)?, 0.5),
        "Squeeze" => reshape::squeeze,
        "Sub" => |node, to| arithmetic::binary(node, to, TensorBuilder::subtract),
        "Sum" => |node, to| to.combine(&node.all_inputs()?, Reduction::Sum),
        "Swish" => activation::swish,
        "Tanh" => |node, to| activation::plain(node, to, Activation::TANH),
        "Tile" => |node, to| to.tile(&node.input(0)?, node.input(1)?.as_integers()?),
        "Transpose" => select::transpose,
        "Unsqueeze" => reshape::unsqueeze,
        "Where" => select::choose,
        _ => return None,
    }))
}

/// Names every unsupported operator at once, so that one new export can avoid them all.
pub(super) fn check_supported<'a>(nodes: impl Iterator<Item = &'a proto::Node>) -> Result<()> {
    let missing: Vec<_> = nodes.filter(|node| lowering(node).is_none()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    check_kind(missing.iter().copied())?;
    match missing
        .iter()
        .find(|it| it.operator.starts_with("Random") || it.operator == "Bernoulli")
    {
        Some(proto::Node { operator, .. }) => Err(Error::unsupported(format!(
            "the output is random ({operator}); export the deterministic action, \
             or name the tensor that holds it with `network.output`"
        ))),
        None => Err(unsupported(&missing)),
    }
}

/// Refuses recurrent and quantised policies by name.
pub(super) fn check_kind<'a>(nodes: impl Iterator<Item = &'a proto::Node>) -> Result<()> {
    let names: BTreeSet<_> = nodes.map(|node| &*node.operator).collect();
    let containing = |parts: &[&str]| {
        let has_part = |name: &&str| parts.iter().any(|part| name.contains(part));
        let found: Vec<_> = names.iter().copied().filter(has_part).collect();
        (!found.is_empty()).then(|| found.join(", "))
    };
    if let Some(found) = containing(&["LSTM", "GRU", "RNN"]) {
        return Err(recurrent(found));
    }
    match containing(&["uantize", "QLinear", "QGemm", "Integer", "NBits"]) {
        Some(found) => Err(Error::unsupported(format!(
            "this policy is quantised ({found}); export the float model"
        ))),
        None => Ok(()),
    }
}

pub(super) fn recurrent(evidence: String) -> Error {
    Error::unsupported(format!(
        "this policy is recurrent ({evidence}): its action depends on earlier observations, \
         and only feed-forward policies are supported"
    ))
}

/// Whether the operator can take infinite constants, which stand for the open end of a clip.
pub(super) fn takes_ends(node: &proto::Node) -> bool {
    ["Cast", "CastLike", "Clip", "Identity", "Max", "Min"].contains(&&*node.operator)
}

/// The node's results, in the order of its outputs.
pub(super) fn lower(
    node: &proto::Node,
    operands: &mut Node,
    builder: &mut TensorBuilder,
) -> Result<Vec<Tensor>> {
    builder.charge(operands.unread_inputs())?;
    match lowering(node).ok_or_else(|| unsupported(&[node]))? {
        Lowering::One(lower) => Ok(vec![lower(operands, builder)?]),
        Lowering::Several(lower) => lower(operands, builder),
    }
}

fn unsupported(nodes: &[&proto::Node]) -> Error {
    let names = nodes.iter().map(|node| match &*node.domain {
        domain if is_standard(domain) => node.operator.clone(),
        domain => format!("{domain}.{}", node.operator),
    });
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    let plural = if names.len() == 1 { "" } else { "s" };
    Error::unsupported(format!(
        "unsupported operator{plural}: {}",
        names.join(", ")
    ))
}
