//! The supported operators, one module for each family.

mod activation;
mod arithmetic;
mod cast;
mod constant;
mod exact;
mod matrix;
mod reduce;
mod reshape;
mod scaler;
mod select;

use std::collections::BTreeSet;

use super::emitter::Emitter;
use super::node::Node;
use super::value::Value;
use super::{is_standard, proto};
use crate::error::{Error, Result};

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
        "Add" => arithmetic::add,
        "Cast" => cast::cast,
        "CastLike" => cast::cast_like,
        "Concat" => select::concat,
        "Constant" => constant::constant,
        "ConstantOfShape" => constant::constant_of_shape,
        "Div" => arithmetic::div,
        "Dropout" => activation::dropout,
        "Equal" => constant::equal,
        "Expand" => select::expand,
        "Flatten" => reshape::flatten,
        "Gather" => select::gather,
        "Gemm" => matrix::gemm,
        "Identity" => |node, _| node.input(0),
        "LogSoftmax" => activation::log_softmax,
        "MatMul" => matrix::mat_mul,
        "Mean" => arithmetic::mean,
        "Mul" => arithmetic::mul,
        "Neg" => arithmetic::neg,
        "ReduceMean" => reduce::mean,
        "ReduceProd" => reduce::product,
        "ReduceSum" => reduce::sum,
        "Relu" => activation::relu,
        "Reshape" => reshape::reshape,
        "Shape" => constant::shape,
        "Size" => constant::size,
        "Slice" => select::slice,
        "Softmax" => activation::softmax,
        "Split" => return Some(Lowering::Several(select::split)),
        "Squeeze" => reshape::squeeze,
        "Sub" => arithmetic::sub,
        "Sum" => arithmetic::sum,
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
    Err(unsupported(&missing))
}

/// The node's results, in the order of its outputs.
pub(super) fn lower(
    node: &proto::Node,
    operands: &mut Node,
    emitter: &mut Emitter,
) -> Result<Vec<Value>> {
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
