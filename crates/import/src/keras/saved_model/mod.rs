//! Reads a SavedModel: by its Keras layers where it lists them, and otherwise by its graph.

mod attributes;
mod bundle;
mod graph;
mod objects;
mod operations;
mod proto;
mod restore;

use safecount_core::error::{Error, Result};

use crate::tensorflow::{DataType, quantised, size};
use crate::{Companions, Hints, Imported, protobuf};
use bundle::Bundle;
pub(super) use operations::lower_json_node;

const FORMAT: &str = "SavedModel";

pub(crate) fn read(bytes: &[u8], hints: &Hints, companions: &mut Companions) -> Result<Imported> {
    let damaged = |cause| Error::invalid(format!("a truncated or damaged SavedModel ({cause})"));
    let file: proto::SavedModel = protobuf::decode(bytes, proto::SAVED_MODEL, damaged)?;
    let [meta] = &file.graphs[..] else {
        let count = file.graphs.len();
        return Err(Error::unsupported(format!(
            "it holds {count} graphs instead of one"
        )));
    };
    let restored = restore::keys(&meta.graph);
    let bundle = match restored.is_empty() && meta.objects.nodes.is_empty() {
        true => Bundle::default(),
        false => Bundle::open(companions)?,
    };
    let size = bytes.len() + bundle.size();
    let by_graph = || graph::import(meta, &bundle, &restored, size, hints);
    // The graph also shows what a Lambda or a layer of the user's own computes.
    match objects::import(meta, &bundle, size, hints, companions).transpose() {
        None => by_graph(),
        Some(Ok(imported)) => Ok(imported),
        Some(Err(error)) if hints.dueling() => Err(error),
        Some(Err(error)) => by_graph().map_err(|_| error),
    }
}

/// From the number that TensorFlow gives a type. That of a TensorFlow 1 variable is 100 more.
fn stored(code: i32) -> Result<DataType> {
    match code % 100 {
        1 => Ok(DataType::Float32),
        2 => Ok(DataType::Float64),
        3 => Ok(DataType::Int32),
        9 => Ok(DataType::Int64),
        14 => Ok(DataType::BFloat16),
        19 => Ok(DataType::Float16),
        4 | 6 | 11..=13 | 15 | 16 => Err(quantised("it holds narrow integers")),
        _ => Err(Error::unsupported(format!(
            "tensor type {code} is not supported"
        ))),
    }
}

fn shape(shape: &proto::Shape) -> Result<Vec<usize>> {
    shape.axes.iter().map(|axis| size(axis.size)).collect()
}
