//! Walks the graph from its input to its output.

use std::collections::{HashMap, HashSet};

use safecount_core::error::{Error, Result};

use super::inputs::{self, Input, real_inputs, sparse};
use super::node::Node;
use super::proto::{self, Graph};
use super::{ops, stored};
use crate::tensor::{Data, Shape, Tensor, TensorBuilder, check_not_batched, not_finite};
use crate::{Imported, naming};

/// Which node computes which tensor.
pub(super) struct Producers<'a> {
    pub graph: &'a Graph,
    producers: HashMap<&'a str, Option<usize>>,
}

impl<'a> Producers<'a> {
    pub(super) fn new(graph: &'a Graph) -> Result<Self> {
        producers(graph).map(|producers| Self { graph, producers })
    }

    pub(super) fn producer(&self, name: &str) -> Option<usize> {
        *self.producers.get(name)?
    }

    /// The indices of the nodes that `outputs` depend on, each after those that it reads.
    pub(super) fn needed_nodes(&self, outputs: &[&str]) -> Result<Vec<usize>> {
        let mut needed = vec![false; self.graph.nodes.len()];
        for producer in outputs.iter().filter_map(|name| self.producer(name)) {
            needed[producer] = true;
        }
        for (index, node) in self.graph.nodes.iter().enumerate().rev() {
            if !needed[index] {
                continue;
            }
            for name in &node.inputs {
                match self.producer(name) {
                    Some(producer) if producer >= index => {
                        let cause = format!(
                            "it reads `{name}` before that is computed: \
                             the graph is not sorted, or has a cycle"
                        );
                        return Err(Error::invalid(cause).at(place(index, node)));
                    }
                    Some(producer) => needed[producer] = true,
                    None => {}
                }
            }
        }
        Ok((0..needed.len()).filter(|&index| needed[index]).collect())
    }

    /// The tensors that are neither constants nor mere copies of an input.
    pub(super) fn computed_from_inputs(&self) -> HashSet<&'a str> {
        let inputs = real_inputs(self.graph).into_iter();
        let mut copies: HashSet<_> = inputs.map(|input| &*input.name).collect();
        let mut computed = HashSet::new();
        for node in &self.graph.nodes {
            let reads = |set: &HashSet<&str>| node.inputs.iter().any(|name| set.contains(&**name));
            // The bodies of these read tensors that the node does not list.
            let has_body = ["If", "Loop", "Scan"].contains(&&*node.operator);
            let outputs = node.outputs.iter().map(String::as_str);
            if node.operator == "Identity" && reads(&copies) {
                copies.extend(outputs);
            } else if has_body || reads(&copies) || reads(&computed) {
                computed.extend(outputs);
            }
        }
        computed
    }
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

/// What to lower.
pub(super) struct Plan {
    pub output: String,
    /// The nodes that the output needs.
    pub order: Vec<usize>,
    pub opset: i64,
    pub file_size: usize,
}

pub(super) fn lower<'a>(graph: &'a Graph, plan: &Plan, mut notes: Vec<String>) -> Result<Imported> {
    let nodes = plan.order.iter().map(|&index| (index, &graph.nodes[index]));
    let read = nodes.clone().flat_map(|(_, node)| &node.inputs);
    let read = read.chain([&plan.output]).map(String::as_str).collect();
    let inputs = inputs::sort(graph, &read, &mut notes)?;
    let shapes: Vec<_> = inputs.observation.iter().map(|it| &*it.shape).collect();
    let (mut builder, values) = TensorBuilder::new(&shapes, plan.file_size)?;
    let typed = |(&Input { name, element, .. }, value): (&Input<'a>, _)| {
        (name, Tensor { element, ..value })
    };
    let mut scope = Scope {
        graph,
        stored: graph.initializers.iter().map(|t| (&*t.name, t)).collect(),
        values: inputs.observation.iter().zip(values).map(typed).collect(),
    };
    for mask in &inputs.masks {
        scope.values.insert(mask.name, ones(mask, &mut builder)?);
    }
    for (index, node) in nodes {
        scope
            .lower(node, plan.opset, &mut builder)
            .map_err(|error| error.at(place(index, node)))?;
    }
    let at_output = |error: Error| error.at(format!("output `{}`", plan.output));
    let result = scope.get(&plan.output).map_err(at_output)?;
    let network = builder.finish(&result, &mut notes).map_err(at_output)?;
    check_not_batched(&network, inputs.observation[0].name, &shapes)?;
    let key = |input: &Input| (input.name.into(), input.shape.elements());
    let keys = inputs.observation.iter().map(key);
    Ok(Imported {
        notes,
        input_keys: keys.filter(|_| inputs.observation.len() > 1).collect(),
        ..Imported::new(network, "ONNX")
    })
}

/// The initialisers and outputs that have no part in the action. Beside statistics that do, those of
/// a normaliser are left out: it keeps counts and variances that it does not read.
pub(super) fn unused<'a>(graph: &'a Graph, plan: &Plan) -> impl Iterator<Item = &'a String> {
    let nodes = plan.order.iter().map(|&index| &graph.nodes[index]);
    let used: HashSet<_> = nodes
        .flat_map(|it| it.inputs.iter().chain(&it.outputs))
        .collect();
    let applies_some = used.iter().any(|name| naming::is_statistic(name));
    let stored = graph.initializers.iter().map(|it| &it.name);
    let stored = stored.filter(move |name| !(applies_some && naming::is_statistic(name)));
    let outputs = graph.outputs.iter().map(|it| &it.name);
    stored
        .chain(outputs)
        .filter(move |name| !used.contains(name))
}

fn ones(input: &Input, builder: &mut TensorBuilder) -> Result<Tensor> {
    let one = match input.element {
        element if element.is_float() => Tensor::scalar_of(element, 1.0),
        element => Tensor {
            element,
            ..Tensor::shaped_integers(Shape::default(), [1])
        },
    };
    builder.broadcast(&one, &input.shape)
}

struct Scope<'a> {
    graph: &'a Graph,
    stored: HashMap<&'a str, &'a proto::Tensor>,
    values: HashMap<&'a str, Tensor>,
}

impl<'a> Scope<'a> {
    fn lower(
        &mut self,
        node: &'a proto::Node,
        opset: i64,
        builder: &mut TensorBuilder,
    ) -> Result<()> {
        let inputs = node.inputs.iter().map(|name| {
            let value = (!name.is_empty()).then(|| self.get(name)).transpose()?;
            match value.as_ref().map(|value| &value.data) {
                Some(Data::Ends(values)) if !ops::takes_ends(node) => {
                    Err(not_finite(values).at(format!("tensor `{name}`")))
                }
                _ => Ok(value),
            }
        });
        let mut operands = Node::new(node, inputs.collect::<Result<_>>()?, opset);
        let results = ops::lower(node, &mut operands, builder)?;
        operands.check_all_read()?;
        let names = node.outputs.iter().map(String::as_str);
        self.values.extend(names.zip(results));
        Ok(())
    }

    fn get(&mut self, name: &'a str) -> Result<Tensor> {
        if let Some(value) = self.values.get(name) {
            return Ok(value.clone());
        }
        let value = match self.stored.get(name) {
            Some(stored) => stored::decode(stored),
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

fn place(index: usize, node: &proto::Node) -> String {
    match &*node.name {
        "" => format!("node {index} ({})", node.operator),
        name => format!("node `{name}` ({})", node.operator),
    }
}
