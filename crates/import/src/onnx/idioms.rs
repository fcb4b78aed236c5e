//! Rewrites the choices that PyTorch's exporters write for `softplus` and `squeeze`.

use std::collections::HashMap;

use safecount_core::error::{Error, Result};

use super::graph::Producers;
use super::proto::{self, Attribute, AttributeKind, Graph, Node};
use super::{is_standard, stored};
use crate::protobuf;
use crate::tensor::Tensor;
use crate::torch::FAR_THRESHOLD;

pub(super) fn rewrite(graph: &mut Graph) -> Result<()> {
    let view = View::new(graph)?;
    let plain = |(index, node): (usize, &Node)| match &*node.operator {
        _ if !is_standard(&node.domain) => None,
        "Where" => Some((index, view.softplus(node)?)),
        "If" => Some((index, squeeze(node)?)),
        _ => None,
    };
    let changes: Vec<_> = graph.nodes.iter().enumerate().filter_map(plain).collect();
    for (index, node) in changes {
        graph.nodes[index] = node;
    }
    Ok(())
}

struct View<'a> {
    producers: Producers<'a>,
    stored: HashMap<&'a str, &'a proto::Tensor>,
}

impl<'a> View<'a> {
    fn new(graph: &'a Graph) -> Result<Self> {
        Ok(Self {
            producers: Producers::new(graph)?,
            stored: graph
                .initializers
                .iter()
                .map(|it| (&*it.name, it))
                .collect(),
        })
    }

    fn made_by(&self, name: &str, operator: &str) -> Option<&'a Node> {
        let node = &self.producers.graph.nodes[self.producers.producer(name)?];
        (node.operator == operator && is_standard(&node.domain)).then_some(node)
    }

    fn operands<const N: usize>(&self, name: &str, operator: &str) -> Option<&'a [String; N]> {
        let node = self.made_by(name, operator)?;
        node.attributes.is_empty().then_some(())?;
        node.inputs[..].try_into().ok()
    }

    /// One with a single element.
    fn constant(&self, name: &str) -> Option<Tensor> {
        let given = || {
            self.made_by(name, "Constant")?
                .attributes
                .first()?
                .tensor
                .as_deref()
        };
        let tensor = self.stored.get(name).copied().or_else(given)?;
        (tensor.dims.iter().all(|&it| it == 1)).then(|| stored::decode(tensor).ok())?
    }

    /// `x` where `beta * x` is above a threshold, and `softplus(beta * x) / beta` elsewhere.
    fn softplus(&self, node: &Node) -> Option<Node> {
        let [is_far, x, soft] = &node.inputs[..] else {
            return None;
        };
        let [argument, threshold] = self.operands(is_far, "Greater")?;
        let unscaled = match (self.operands(soft, "Div"), self.operands(argument, "Mul")) {
            (Some([unscaled, divisor]), Some([own, beta])) if own == x && beta == divisor => {
                unscaled
            }
            _ => (argument == x).then_some(soft)?,
        };
        let threshold = self.constant(threshold).filter(|it| it.shape.rank() == 0)?;
        let is_softplus = self.operands::<1>(unscaled, "Softplus")?[0] == *argument;
        (is_softplus && threshold.known()?[0] >= FAR_THRESHOLD).then(|| Node {
            operator: "Identity".into(),
            inputs: vec![soft.clone()],
            ..node.clone()
        })
    }
}

/// An `If` that squeezes a tensor or leaves it, as one with that tensor as a second input, and `axes`.
fn squeeze(node: &Node) -> Option<Node> {
    let branch = |name: &str| {
        let bytes = &node.attributes.iter().find(|it| it.name == name)?.graph;
        let graph: Graph = protobuf::decode(bytes, proto::GRAPH, |_| Error::invalid("")).ok()?;
        (graph.outputs.len() == 1).then_some(graph)
    };
    let (taken, other) = (branch("then_branch")?, branch("else_branch")?);
    let (then, otherwise) = (View::new(&taken).ok()?, View::new(&other).ok()?);
    let [x] = otherwise.operands(&other.outputs[0].name, "Identity")?;
    let squeeze = then.made_by(&taken.outputs[0].name, "Squeeze")?;
    let axes = match (&squeeze.inputs[..], &squeeze.attributes[..]) {
        ([own], [axes]) if own == x && axes.name == "axes" => axes.ints.clone(),
        ([own, axes], []) if own == x => then.constant(axes)?.as_integers().ok()?.into(),
        _ => return None,
    };
    let is_outer = |it: &View| it.producers.producer(x).is_none() && !it.stored.contains_key(&**x);
    let is_plain = is_outer(&then) && is_outer(&otherwise) && !axes.is_empty();
    (is_plain && node.inputs.len() == 1).then(|| Node {
        inputs: vec![node.inputs[0].clone(), x.clone()],
        attributes: vec![Attribute {
            name: "axes".into(),
            ints: axes,
            kind: AttributeKind::Ints as i32,
            ..Attribute::default()
        }],
        ..node.clone()
    })
}
