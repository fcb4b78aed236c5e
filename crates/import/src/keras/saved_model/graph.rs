//! Walks the graph of a SavedModel's signature, and the functions that it calls.

use std::collections::HashMap;

use safecount_core::error::{Error, Result};

use super::bundle::Bundle;
use super::proto::{
    Attribute, Function, MetaGraph, Node, Signature, TensorInfo, called, reference,
};
use super::restore::Keys;
use super::{operations, stored};
use crate::keras::call::Results;
use crate::tensor::{Tensor, TensorBuilder};
use crate::tensorflow::{Input, check_inputs, in_order, recurrent, size, trace};
use crate::{Hints, Imported};

const DEEPEST_CALL: usize = 32;
/// What a node costs of the budget: functions can repeat each other endlessly.
const NODE_COST: usize = 64;

pub(super) fn import(
    meta: &MetaGraph,
    bundle: &Bundle,
    keys: &Keys,
    file_size: usize,
    hints: &Hints,
) -> Result<Imported> {
    let (name, signature) = signature(meta)?;
    let functions = meta.graph.library.functions.iter();
    let lowering = GraphLowering {
        functions: functions.map(|it| (&*it.header.name, it)).collect(),
        bundle,
        keys,
    };
    check_inputs(signature.inputs.len())?;
    let mut ports: Vec<_> = signature.inputs.iter().collect();
    ports.sort_by_cached_key(|port| lowering.rank(&meta.graph.nodes, node_of(&port.1.name)));
    let inputs: Vec<_> = ports.iter().map(|port| input(port.0, port.1)).collect();
    let wanted: Vec<_> = signature.outputs.values().map(|info| &*info.name).collect();
    let mut imported = trace(
        super::FORMAT,
        &inputs,
        file_size,
        hints,
        |builder, given| {
            let fed = ports.iter().map(|port| node_of(&port.1.name)).zip(given);
            let results = lowering.run(builder, &meta.graph.nodes, fed.collect(), &wanted, 0)?;
            Ok(signature.outputs.keys().cloned().zip(results).collect())
        },
    )?;
    let name = name.escape_debug();
    (imported.notes).insert(0, format!("took the graph of signature `{name}`"));
    Ok(imported)
}

fn signature(meta: &MetaGraph) -> Result<(&String, &Signature)> {
    let all: Vec<_> = meta
        .signatures
        .iter()
        .filter(|it| !it.0.starts_with("__"))
        .collect();
    match (meta.signatures.get_key_value("serving_default"), &all[..]) {
        (Some(found), _) | (None, &[found]) => Ok(found),
        _ => Err(Error::unsupported(format!(
            "it has {} signatures, and none is `serving_default`; \
             save it with `model.export`, or with one function as `signatures=`",
            all.len()
        ))),
    }
}

fn input(name: &str, info: &TensorInfo) -> Input {
    let sizes = match stored(info.element) {
        _ if info.shape.is_unknown => Err(Error::unsupported("its shape is not stated")),
        Ok(stored) if stored.is_float() => Ok(info
            .shape
            .axes
            .iter()
            .map(|it| size(it.size).ok())
            .collect()),
        _ => Err(Error::unsupported("only floats are supported")),
    };
    Input::new(name, sizes)
}

fn node_of(tensor: &str) -> &str {
    tensor.split(':').next().unwrap_or_default()
}

/// Of looking at a node's names and attributes once.
fn cost(node: &Node) -> usize {
    let names = [&node.name, &node.operation]
        .into_iter()
        .chain(&node.inputs);
    let attribute = |it: &Attribute| {
        let axes = it.tensor.as_ref().map_or(0, |it| it.shape.axes.len());
        1 + it.list.as_ref().map_or(0, |it| it.ints.len()) + axes + it.function.name.len() / 8
    };
    let names = names.map(|name| NODE_COST / 2 + name.len() / 8);
    names.chain(node.attributes.values().map(attribute)).sum()
}

struct GraphLowering<'a> {
    functions: HashMap<&'a str, &'a Function>,
    bundle: &'a Bundle,
    keys: &'a Keys<'a>,
}

impl<'a> GraphLowering<'a> {
    /// An input's place among the model's own. A signature sorts them by name, and the wrapper
    /// that it calls puts them back in order.
    fn rank(&self, nodes: &[Node], input: &str) -> Option<usize> {
        let receiver = |nodes: &[Node], name: &str| {
            nodes.iter().find_map(|node| {
                let position = node.inputs.iter().position(|it| it == name)?;
                Some((*self.functions.get(called(node)?)?, position))
            })
        };
        let (wrapper, position) = receiver(nodes, input)?;
        Some(
            receiver(
                &wrapper.nodes,
                &wrapper.header.arguments.get(position)?.name,
            )?
            .1,
        )
    }

    /// The tensors named in `wanted`, given those in `fed`.
    fn run(
        &self,
        builder: &mut TensorBuilder,
        nodes: &[Node],
        fed: HashMap<&str, Result<Tensor>>,
        wanted: &[&str],
        depth: usize,
    ) -> Result<Vec<Result<Tensor>>> {
        builder.spend(NODE_COST)?;
        let ends = fed
            .keys()
            .chain(wanted)
            .map(|name| NODE_COST + name.len() / 8);
        (ends.chain(nodes.iter().map(cost))).try_for_each(|cost| builder.spend(cost))?;
        let places: HashMap<_, _> = nodes.iter().map(|node| &*node.name).zip(0..).collect();
        let place = |name: &str| {
            places
                .get(name)
                .copied()
                .filter(|_| !fed.contains_key(name))
        };
        let producer = |text: &str| place(node_of(text.trim_start_matches('^')));
        let reads = |index: usize| {
            nodes[index]
                .inputs
                .iter()
                .flat_map(|it| producer(it))
                .collect()
        };
        let mut results: Vec<Results> = vec![Ok(Vec::new()); nodes.len()];
        let value = |results: &[Results], text: &str| {
            let absent = || Error::invalid(format!("nothing supported computes {text:?}"));
            let (name, output) = reference(text).ok_or_else(absent)?;
            let Some(index) = place(name) else {
                return fed.get(name).ok_or_else(absent)?.clone();
            };
            let all = results[index].as_ref().map_err(Error::clone)?;
            all.get(output).ok_or_else(absent)?.clone()
        };
        for index in in_order(
            nodes.len(),
            wanted.iter().flat_map(|it| producer(it)),
            reads,
        )? {
            // Stops here if an earlier node has run out of budget.
            builder.spend(0)?;
            let inputs = nodes[index].inputs.iter().filter(|it| !it.starts_with('^'));
            let operands = inputs.map(|input| value(&results, input)).collect();
            results[index] = self.node(builder, &nodes[index], operands, depth)?;
        }
        Ok(wanted.iter().map(|name| value(&results, name)).collect())
    }

    /// The outer error concerns the whole model, and the inner one this node's results.
    fn node(
        &self,
        builder: &mut TensorBuilder,
        node: &Node,
        operands: Vec<Result<Tensor>>,
        depth: usize,
    ) -> Result<Results> {
        let (name, operation) = (node.name.escape_debug(), node.operation.escape_debug());
        let here = |error: Error| error.at(format!("node `{name}` ({operation})"));
        if node.operation.starts_with("Assign") {
            return Err(here(recurrent("each step changes a variable")));
        }
        if let Some(name) = called(node) {
            let function = self.functions.get(name).filter(|_| depth < DEEPEST_CALL);
            let function = function.ok_or_else(|| here(Error::invalid("it has no function")))?;
            let (header, returned) = (&function.header, &function.returned);
            let fed = header.arguments.iter().map(|it| &*it.name).zip(operands);
            let wanted = header
                .results
                .iter()
                .map(|it| returned.get(&it.name).map_or("", |it| it));
            let wanted: Vec<_> = wanted.collect();
            return (self.run(builder, &function.nodes, fed.collect(), &wanted, depth + 1)).map(Ok);
        }
        let results = match &*node.operation {
            "VarHandleOp" | "VariableV2" => self.variable(builder, node).map_err(here),
            _ => (operations::check_kind(node).map_err(here))
                .and_then(|()| operands.into_iter().collect::<Result<Vec<_>>>())
                .and_then(|operands| operations::lower(builder, node, &operands).map_err(here)),
        };
        Ok(results.map(|all| all.into_iter().map(Ok).collect()))
    }

    fn variable(&self, builder: &mut TensorBuilder, node: &Node) -> Result<Vec<Tensor>> {
        let key = self.keys.get(&*node.name);
        let key = key.ok_or_else(|| Error::invalid("the checkpoint does not hold it"))?;
        Ok(vec![self.bundle.tensor(builder, key)?])
    }
}
