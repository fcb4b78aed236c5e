//! Simplifies the nodes of which only the result's shape is ever read.
//!
//! PyTorch's `Normal` broadcasts its mean to the shape of its deviation, so a deterministic action
//! still depends on an `Exp` that no network here could compute.

use std::collections::HashSet;

use super::is_standard;
use super::proto::Graph;

/// `order` holds the nodes that `output` needs, each after those that it reads.
pub(super) fn simplify(graph: &mut Graph, order: &[usize], output: &str) {
    let mut valued = HashSet::from([output]);
    let mut changes = Vec::new();
    for &index in order.iter().rev() {
        let node = &graph.nodes[index];
        let is_valued = node.outputs.iter().any(|name| valued.contains(&**name));
        match &*node.operator {
            _ if !is_standard(&node.domain) => {}
            "Shape" | "Size" => continue,
            _ if is_valued => {}
            "Exp" | "Identity" | "Log" | "Reciprocal" | "Softplus" | "Sqrt" => {
                changes.push((index, "Identity"));
                continue;
            }
            "Add" | "Div" | "Mul" | "Sub" => {
                changes.push((index, "Add"));
                continue;
            }
            _ => {}
        }
        valued.extend(node.inputs.iter().map(String::as_str));
    }
    for (index, operator) in changes {
        graph.nodes[index].operator = operator.into();
    }
}
