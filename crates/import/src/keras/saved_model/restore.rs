//! Finds each variable's key in the checkpoint, from the nodes that would restore it.

use std::collections::HashMap;

use super::proto::{Graph, Node, called, reference};

/// By the name of the variable's node.
pub(super) type Keys<'a> = HashMap<&'a str, &'a [u8]>;

/// TensorFlow 1 restores in the graph itself, and TensorFlow 2 in a function that the graph calls.
pub(super) fn keys(graph: &Graph) -> Keys<'_> {
    let mut keys = assigned(&graph.nodes);
    let functions = graph.library.functions.iter();
    let functions: HashMap<_, _> = functions
        .map(|function| {
            (
                &*function.header.name,
                (function, assigned(&function.nodes)),
            )
        })
        .collect();
    for node in &graph.nodes {
        if let Some((function, inner)) = called(node).and_then(|name| functions.get(name)) {
            let pairs = function.header.arguments.iter().zip(&node.inputs);
            keys.extend(pairs.flat_map(|(it, input)| Some((&**input, *inner.get(&*it.name)?))));
        }
    }
    keys
}

fn assigned(nodes: &[Node]) -> Keys<'_> {
    let by_name: HashMap<_, _> = nodes.iter().map(|node| (&*node.name, node)).collect();
    let source = |node: &Node, input: usize| {
        let (name, output) = reference(node.inputs.get(input)?)?;
        Some((*by_name.get(name)?, output))
    };
    let assignments = nodes
        .iter()
        .filter(|it| matches!(&*it.operation, "Assign" | "AssignVariableOp"));
    let keys = assignments.flat_map(|node| {
        let (mut from, mut output) = source(node, 1)?;
        if from.operation == "Identity" {
            (from, output) = source(from, 0)?;
        }
        let (names, _) = source(from, 1).filter(|_| from.operation == "RestoreV2")?;
        let key = names
            .attributes
            .get("value")?
            .tensor
            .as_ref()?
            .texts
            .get(output)?;
        Some((&*node.inputs[0], &**key))
    });
    keys.collect()
}
