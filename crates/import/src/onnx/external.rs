//! Fetches the tensors that a model keeps in files beside it.

use std::collections::HashSet;

use safecount_core::error::{Error, Result};

use super::proto::{Graph, Tensor};
use super::stored;
use crate::Companions;
use crate::tensor::Shape;

/// Any number of tensors may name the same bytes, so their total is limited.
const MAX_MIB: usize = 256;

/// Moves the data of the tensors that the nodes in `order` need into the graph. Returns its size.
pub(super) fn fetch(graph: &mut Graph, order: &[usize], files: &mut Companions) -> Result<usize> {
    let names = order.iter().flat_map(|&index| &graph.nodes[index].inputs);
    let names: HashSet<_> = names.cloned().collect();
    let stored = graph.initializers.iter_mut();
    let stored = stored.filter(|tensor| names.contains(&tensor.name));
    let nodes = graph.nodes.iter_mut().enumerate();
    let attached = nodes
        .filter(|(index, _)| order.binary_search(index).is_ok())
        .flat_map(|(_, node)| &mut node.attributes)
        .filter_map(|attribute| attribute.tensor.as_deref_mut());
    let mut total = 0;
    for tensor in stored.chain(attached).filter(|it| it.location != 0) {
        tensor.raw =
            data(tensor, files).map_err(|error| error.at(format!("tensor `{}`", tensor.name)))?;
        total += tensor.raw.len();
        if total > MAX_MIB << 20 {
            let cause = format!("the external weights hold more than {MAX_MIB} MiB");
            return Err(Error::unsupported(cause));
        }
    }
    Ok(total)
}

fn data(tensor: &Tensor, files: &mut Companions) -> Result<Vec<u8>> {
    let entry = |key: &str| {
        let found = tensor.external.iter().rfind(|entry| entry.key == key);
        found.map(|entry| &*entry.value)
    };
    let number = |key: &str| {
        let number = entry(key).map(str::parse::<usize>).transpose();
        number.map_err(|_| Error::invalid(format!("its `{key}` is not a count of bytes")))
    };
    let name = entry("location")
        .ok_or_else(|| Error::invalid("its data is in an external file, which it does not name"))?;
    let element = stored::element(tensor.element.into())?;
    let needed = Shape::from_signed(&tensor.dims)?.elements() * element.bytes();
    let (offset, length) = (number("offset")?.unwrap_or(0), number("length")?);
    let length = length.unwrap_or(needed);
    let bytes = files.read(name)?;
    let part = bytes.get(offset..offset.saturating_add(length));
    part.map(Vec::from).ok_or_else(|| {
        Error::invalid(format!(
            "it needs {length} bytes from offset {offset}, but `{name}` holds only {}",
            bytes.len()
        ))
    })
}
