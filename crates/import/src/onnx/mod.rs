//! Reads ONNX models.
//!
//! Every tensor has a known shape once the batch size is 1, so the graph is lowered node by node:
//! shape computations happen here, and the rest becomes steps over flat vectors.

mod external;
mod graph;
mod idioms;
mod inputs;
mod node;
mod ops;
mod output;
mod proto;
mod shape_only;
mod stored;
#[cfg(test)]
mod tests;

use safecount_core::error::{Error, Result};

use super::{Companions, Hints, Imported, protobuf};

/// The last version of the operator specification that the lowering was checked against.
const NEWEST_OPSET: i64 = 29;

pub(super) fn read(bytes: &[u8], hints: &Hints, companions: &mut Companions) -> Result<Imported> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "not an ONNX model, or a truncated or damaged one ({cause})"
        ))
    };
    let model: proto::Model = protobuf::decode(bytes, proto::MODEL, |error| damaged(&error))?;
    let mut graph = model.graph.ok_or_else(|| damaged(&"it has no graph"))?;
    if model.opsets.is_empty() {
        return Err(damaged(&"it names no opset"));
    }
    idioms::rewrite(&mut graph)?;
    let mut notes = Vec::new();
    let output = output::choose(&graph, hints.output(), &mut notes)?;
    output::drop_noise(&mut graph, &output, &mut notes)?;
    let order = graph::Producers::new(&graph)?.needed_nodes(&[&output])?;
    shape_only::simplify(&mut graph, &order, &output);
    ops::check_supported(order.iter().map(|&index| &graph.nodes[index]))?;
    let standard = model.opsets.iter().filter(|set| is_standard(&set.domain));
    let versions: Vec<i64> = standard.map(|set| set.version).collect();
    let plan = graph::Plan {
        opset: opset(&versions)?,
        file_size: bytes.len() + external::fetch(&mut graph, &order, companions)?,
        output,
        order,
    };
    let mut imported = graph::lower(&graph, &plan, notes)?;
    let files = companions.used().map(|(name, _)| name);
    (imported.notes).extend(files.map(|name| format!("read weights from `{name}`")));
    imported.is_stochastic = output::is_stochastic(&graph);
    imported.pass_over(graph::unused(&graph, &plan));
    let numbers = model
        .metadata
        .iter()
        .filter(|it| it.value.iter().any(u8::is_ascii_digit));
    imported.pass_over(numbers.map(|it| String::from_utf8_lossy(&it.key)));
    Ok(imported)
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
