//! Sorts a graph's inputs into the observation, action masks and those that are never read.

use std::collections::HashSet;

use safecount_core::error::{Error, Result};

use super::proto::{self, Graph, ValueInfo};
use super::stored;
use crate::tensor::{Element, Shape};

const MASKS: [&str; 2] = ["action_masks", "action_mask"];

/// How exporters end the names of a state that each step hands to the next.
const STATES: [(&str, &str); 2] = [("_in", "_out"), ("_ins", "_outs")];

pub(super) struct Input<'a> {
    pub name: &'a str,
    pub shape: Shape,
    pub element: Element,
}

pub(super) struct Inputs<'a> {
    /// Joined in this order, they are the network's input. Never empty.
    pub observation: Vec<Input<'a>>,
    pub masks: Vec<Input<'a>>,
}

/// `read` holds the names that the chosen output depends on.
pub(super) fn sort<'a>(
    graph: &'a Graph,
    read: &HashSet<&str>,
    notes: &mut Vec<String>,
) -> Result<Inputs<'a>> {
    let all = real_inputs(graph);
    let several = all.len() > 1;
    let is_used = |input: &&ValueInfo| !several || read.contains(&*input.name);
    let (used, unused): (Vec<_>, Vec<_>) = all.into_iter().partition(is_used);
    if !unused.is_empty() {
        let names = list(unused.iter().map(|input| &*input.name));
        notes.push(format!("the output does not depend on {names}"));
    }
    let (mut observation, mut masks) = (Vec::new(), Vec::new());
    let outputs: HashSet<_> = graph.outputs.iter().map(|info| &*info.name).collect();
    for &info in &used {
        let name = &*info.name;
        let at_input = |error: Error| error.at(format!("input `{name}`"));
        if used.len() > 1 {
            check_stateless(name, &outputs).map_err(at_input)?;
        }
        let (shape, element) = one_observation(info).map_err(at_input)?;
        let input = Input {
            name,
            shape,
            element,
        };
        if several && MASKS.contains(&name) {
            notes.push(format!("`{name}` is all ones: every action is allowed"));
            masks.push(input);
        } else if element.is_float() {
            observation.push(input);
        } else {
            let cause = format!("it holds {element}, and only floats are supported");
            return Err(at_input(Error::unsupported(cause)));
        }
    }
    match observation.len() {
        0 => {
            return Err(Error::invalid(
                "the graph has no input that its output reads",
            ));
        }
        1 => {}
        _ => notes.push(joined(&observation)),
    }
    Ok(Inputs { observation, masks })
}

fn check_stateless(name: &str, outputs: &HashSet<&str>) -> Result<()> {
    let twin = |(old, new): &(&str, &str)| Some(format!("{}{new}", name.strip_suffix(old)?));
    let mut twins = STATES.iter().filter_map(twin);
    match twins.find(|twin| outputs.contains(&**twin)) {
        Some(twin) => Err(super::ops::recurrent(format!(
            "its state returns as `{twin}`"
        ))),
        None => Ok(()),
    }
}

fn joined(inputs: &[Input]) -> String {
    let mut next = 0;
    let parts = inputs.iter().map(|input| {
        let start = next;
        next += input.shape.elements();
        format!("`{}` ({start} to {})", input.name, next - 1)
    });
    format!("the inputs are {}", parts.collect::<Vec<_>>().join(", "))
}

/// The input's shape and type, with an open batch size taken as 1.
fn one_observation(input: &ValueInfo) -> Result<(Shape, Element)> {
    let tensor = input.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
    let tensor = tensor.ok_or_else(|| Error::unsupported("it is not a tensor"))?;
    let element = stored::element(tensor.element.into())?;
    let Some(shape) = &tensor.shape else {
        return Err(Error::unsupported("its shape is not stated"));
    };
    let sizes = shape.dims.iter().enumerate().map(|(axis, dimension)| {
        if dimension.size > 0 {
            return Ok(dimension.size);
        }
        if axis == 0 && shape.dims.len() > 1 {
            return Ok(1);
        }
        let symbol = match &*dimension.symbol {
            "" => String::new(),
            symbol => format!(" (`{symbol}`)"),
        };
        Err(Error::unsupported(format!(
            "axis {axis}{symbol} has no fixed size, which only a leading batch axis may lack"
        )))
    });
    let sizes = sizes.collect::<Result<Vec<_>>>()?;
    Ok((Shape::from_signed(&sizes)?, element))
}

/// Older exporters list the weights among the inputs too.
pub(super) fn real_inputs(graph: &Graph) -> Vec<&ValueInfo> {
    let stored = graph.initializers.iter().chain(sparse(graph));
    let stored: HashSet<_> = stored.map(|tensor| &tensor.name).collect();
    let inputs = graph.inputs.iter();
    inputs.filter(|info| !stored.contains(&info.name)).collect()
}

pub(super) fn sparse(graph: &Graph) -> impl Iterator<Item = &proto::Tensor> {
    let tensors = graph.sparse_initializers.iter();
    tensors.filter_map(|tensor| tensor.values.as_ref())
}

pub(super) fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    names.join(", ")
}
