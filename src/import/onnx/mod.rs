//! Reads ONNX models.
//!
//! Every tensor has a known shape once the batch size is 1, so the graph is lowered node by node:
//! shape computations happen here, and the rest becomes steps over flat vectors.

mod batch;
mod emitter;
mod graph;
mod node;
mod ops;
mod proto;
mod shape;
mod tensor;
#[cfg(test)]
mod tests;
mod value;

use prost::Message;

use super::{Companions, Hints, Imported};
use crate::error::{Error, Result};

/// The last version of the operator specification that the lowering was checked against.
const NEWEST_OPSET: i64 = 29;

pub(super) fn read(bytes: &[u8], _: &Hints, _: &mut Companions) -> Result<Imported> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "not an ONNX model, or a truncated or damaged one ({cause})"
        ))
    };
    let model = proto::Model::decode(bytes).map_err(|error| damaged(&error))?;
    let graph = model.graph.as_ref();
    let graph = graph.ok_or_else(|| damaged(&"it has no graph"))?;
    if model.opsets.is_empty() {
        return Err(damaged(&"it names no opset"));
    }
    let order = graph::needed_nodes(graph)?;
    ops::check_supported(order.iter().map(|&index| &graph.nodes[index]))?;
    let standard = model.opsets.iter().filter(|set| is_standard(&set.domain));
    let versions: Vec<i64> = standard.map(|set| set.version).collect();
    let network = graph::lower(graph, &order, opset(&versions)?, bytes.len())?;
    Ok(Imported::new(network, "ONNX"))
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

fn opset(versions: &[i64]) -> Result<i64> {
    match *versions {
        [version, ..] if versions.iter().all(|&other| other == version) => {
            if (1..=NEWEST_OPSET).contains(&version) {
                return Ok(version);
            }
            Err(Error::unsupported(format!(
                "opset {version} is not supported; export with opset {NEWEST_OPSET} or older"
            )))
        }
        _ => Err(Error::invalid(format!(
            "the model must name one opset for the standard operators, but names {versions:?}"
        ))),
    }
}
