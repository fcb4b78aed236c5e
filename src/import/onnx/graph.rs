//! Walks the graph from its input to its output.

use std::collections::{HashMap, HashSet};

use super::emitter::Emitter;
use super::node::Node;
use super::proto::{self, Graph, Tensor, ValueInfo};
use super::value::Value;
use super::{batch, ops, tensor};
use crate::error::{Error, Result};
use crate::network::Network;

/// The indices of the nodes that the outputs depend on, each after those that it reads.
pub(super) fn needed_nodes(graph: &Graph) -> Result<Vec<usize>> {
    let producers = producers(graph)?;
    let mut needed = vec![false; graph.nodes.len()];
    for output in &graph.outputs {
        if let Some(&Some(producer)) = producers.get(&*output.name) {
            needed[producer] = true;
        }
    }
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        if !needed[index] {
            continue;
        }
        for name in &node.inputs {
            if let Some(&Some(producer)) = producers.get(&**name) {
                if producer >= index {
                    let cause = format!(
                        "it reads `{name}` before that is computed: \
                         the graph is not sorted, or has a cycle"
                    );
                    return Err(Error::invalid(cause).at(place(index, node)));
                }
                needed[producer] = true;
            }
        }
    }
    Ok((0..needed.len()).filter(|&index| needed[index]).collect())
}

/// For each name, the node that computes it, or `None` for an input or initialiser.
fn producers(graph: &Graph) -> Result<HashMap<&str, Option<usize>>> {
    let stored = graph.initializers.iter().map(|tensor| &tensor.name);
    let given = real_inputs(graph).into_iter().map(|input| &input.name);
    let nodes = graph.nodes.iter().enumerate();
    let computed =
        nodes.flat_map(|(index, node)| node.outputs.iter().map(move |name| (name, Some(index))));
    let mut producers = HashMap::new();
    for (name, producer) in stored.chain(given).map(|name| (name, None)).chain(computed) {
        if !name.is_empty() && producers.insert(&**name, producer).is_some() {
            return Err(Error::invalid(format!("tensor `{name}` is defined twice")));
        }
    }
    Ok(producers)
}

/// Older exporters list the weights among the inputs too.
fn real_inputs(graph: &Graph) -> Vec<&ValueInfo> {
    let stored = graph.initializers.iter().chain(sparse(graph));
    let stored: HashSet<_> = stored.map(|tensor| &tensor.name).collect();
    let inputs = graph.inputs.iter();
    inputs.filter(|info| !stored.contains(&info.name)).collect()
}

fn sparse(graph: &Graph) -> impl Iterator<Item = &Tensor> {
    let tensors = graph.sparse_initializers.iter();
    tensors.filter_map(|tensor| tensor.values.as_ref())
}

pub(super) fn lower(
    graph: &Graph,
    order: &[usize],
    opset: i64,
    file_size: usize,
) -> Result<Network> {
    let input = only(real_inputs(graph), "input")?;
    let output = only(graph.outputs.iter().collect(), "output")?;
    let at_input = |error: Error| error.at(format!("input `{}`", input.name));
    let at_output = |error: Error| error.at(format!("output `{}`", output.name));

    let (shape, element) = batch::one_observation(input).map_err(at_input)?;
    let (mut emitter, value) = Emitter::new(shape.clone(), element, file_size);
    let mut scope = Scope {
        graph,
        stored: graph.initializers.iter().map(|t| (&*t.name, t)).collect(),
        values: HashMap::from([(&*input.name, value)]),
    };
    for &index in order {
        let node = &graph.nodes[index];
        scope
            .lower(node, opset, &mut emitter)
            .map_err(|error| error.at(place(index, node)))?;
    }
    let result = scope.get(&output.name).map_err(at_output)?;
    let network = emitter.finish(&result).map_err(at_output)?;
    batch::check_not_fixed(&network, &shape).map_err(at_input)?;
    Ok(network)
}

struct Scope<'a> {
    graph: &'a Graph,
    stored: HashMap<&'a str, &'a Tensor>,
    values: HashMap<&'a str, Value>,
}

impl<'a> Scope<'a> {
    fn lower(&mut self, node: &'a proto::Node, opset: i64, emitter: &mut Emitter) -> Result<()> {
        let inputs = node.inputs.iter();
        let inputs = inputs.map(|name| (!name.is_empty()).then(|| self.get(name)).transpose());
        let mut operands = Node::new(node, inputs.collect::<Result<_>>()?, opset);
        let results = ops::lower(node, &mut operands, emitter)?;
        operands.check_all_read()?;
        let names = node.outputs.iter().map(String::as_str);
        self.values.extend(names.zip(results));
        Ok(())
    }

    fn get(&mut self, name: &'a str) -> Result<Value> {
        if let Some(value) = self.values.get(name) {
            return Ok(value.clone());
        }
        let value = match self.stored.get(name) {
            Some(stored) => tensor::decode(stored),
            None => Err(self.why_missing(name)),
        };
        let value = value.map_err(|error| error.at(format!("tensor `{name}`")))?;
        self.values.insert(name, value.clone());
        Ok(value)
    }

    fn why_missing(&self, name: &str) -> Error {
        if sparse(self.graph).any(|tensor| tensor.name == name) {
            return Error::unsupported("sparse tensors are not supported");
        }
        let mut nodes = self.graph.nodes.iter();
        match nodes.find(|node| node.outputs.iter().any(|output| output == name)) {
            Some(proto::Node { operator, .. }) => {
                Error::unsupported(format!("only the first output of {operator} is supported"))
            }
            None => Error::invalid("nothing defines it"),
        }
    }
}

fn only<'a>(all: Vec<&'a ValueInfo>, what: &str) -> Result<&'a ValueInfo> {
    match all[..] {
        [one] => Ok(one),
        [] => Err(Error::invalid(format!("the graph has no {what}"))),
        _ => {
            let names: Vec<_> = all.iter().map(|info| format!("`{}`", info.name)).collect();
            Err(Error::unsupported(format!(
                "the graph has {} {what}s ({}); export it with one",
                names.len(),
                names.join(", ")
            )))
        }
    }
}

fn place(index: usize, node: &proto::Node) -> String {
    match &*node.name {
        "" => format!("node {index} ({})", node.operator),
        name => format!("node `{name}` ({})", node.operator),
    }
}
