//! The supported operators, one module for each family.

mod activation;
mod arithmetic;
mod cast;
mod constant;
mod exact;
mod head;
mod matrix;
mod normalise;
mod pad;
mod reduce;
mod reshape;
mod scaler;
mod select;
mod spelled;
mod window;

use std::collections::BTreeSet;

use safecount_core::error::{Error, Result};
use safecount_core::network::Activation;

use super::emitter::Emitter;
use super::node::Node;
use super::value::Value;
use super::{budget, is_standard, proto};

/// Its result and its step take the memory of this many elements, however few they hold.
const OPERATOR_COST: usize = 32;

enum Lowering {
    One(fn(&mut Node, &mut Emitter) -> Result<Value>),
    Several(fn(&mut Node, &mut Emitter) -> Result<Vec<Value>>),
}

fn lowering(node: &proto::Node) -> Option<Lowering> {
    if node.domain == "ai.onnx.ml" && node.operator == "Scaler" {
        return Some(Lowering::One(scaler::scaler));
    }
    if !is_standard(&node.domain) {
        return None;
    }
    Some(Lowering::One(match &*node.operator {
        "Abs" => activation::abs,
        "Add" => arithmetic::add,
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
        "Div" => arithmetic::div,
        "Dropout" => activation::dropout,
        "Elu" => activation::elu,
        "Equal" => constant::equal,
        "Expand" => select::expand,
        "Flatten" => reshape::flatten,
        "Gather" => select::gather,
        "Gemm" => matrix::gemm,
        "GlobalAveragePool" => window::global_average_pool,
        "HardSigmoid" => activation::hard_sigmoid,
        "Identity" => |node, _| node.input(0),
        "LeakyRelu" => activation::leaky_relu,
        "Log" => head::log,
        "LogSoftmax" => head::log_softmax,
        "MatMul" => matrix::mat_mul,
        "Max" => activation::max,
        "MaxPool" => window::max_pool,
        "Mean" => arithmetic::mean,
        "Min" => activation::min,
        "Mul" => arithmetic::mul,
        "Multinomial" => head::multinomial,
        "Neg" => arithmetic::neg,
        "PRelu" => activation::prelu,
        "Pad" => pad::pad,
        "ReduceLogSumExp" => head::log_sum_exp,
        "ReduceMean" => reduce::mean,
        "ReduceProd" => reduce::product,
        "ReduceSum" => reduce::sum,
        "Relu" => |node, to| activation::plain(node, to, Activation::Relu),
        "Reshape" => reshape::reshape,
        "Selu" => activation::selu,
        "Shape" => constant::shape,
        "Sigmoid" => |node, to| activation::plain(node, to, Activation::SIGMOID),
        "Size" => constant::size,
        "Slice" => select::slice,
        "Softmax" => head::softmax,
        "Softsign" => |node, to| activation::plain(node, to, Activation::SOFTSIGN),
        "Split" => return Some(Lowering::Several(select::split)),
        "Sqrt" => normalise::sqrt,
        "Squeeze" => reshape::squeeze,
        "Sub" => arithmetic::sub,
        "Sum" => arithmetic::sum,
        "Swish" => activation::swish,
        "Tanh" => |node, to| activation::plain(node, to, Activation::TANH),
        "Tile" => select::tile,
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
    emitter: &mut Emitter,
) -> Result<Vec<Value>> {
    emitter.spend(OPERATOR_COST)?;
    (operands.unread_inputs()).try_for_each(|value| emitter.spend(budget::reading(value)))?;
    match lowering(node).ok_or_else(|| unsupported(&[node]))? {
        Lowering::One(lower) => Ok(vec![lower(operands, emitter)?]),
        Lowering::Several(lower) => lower(operands, emitter),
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
