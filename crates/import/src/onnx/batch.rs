//! Tells one observation from a batch of them.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Domain, Network};

use super::inputs::Input;
use super::proto::ValueInfo;
use super::shape::Shape;
use super::value::Element;

/// The input's shape and type, with an open batch size taken as 1.
pub(super) fn one_observation(input: &ValueInfo) -> Result<(Shape, Element)> {
    let tensor = input.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
    let tensor = tensor.ok_or_else(|| Error::unsupported("it is not a tensor"))?;
    let element = Element::from_code(tensor.element.into())?;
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

/// Refuses a network that was exported for a fixed batch above 1.
///
/// The shape alone cannot tell: `[4, 9]` may be four observations, or one of four stacked frames.
/// It is a batch when each row of the output reads only that row of the input.
pub(super) fn check_not_fixed(network: &Network, inputs: &[Input]) -> Result<()> {
    let Input { name, shape, .. } = &inputs[0];
    let rows = match **shape {
        [rows, _, ..] if rows > 1 && network.outputs().is_multiple_of(rows) => rows,
        _ => return Ok(()),
    };
    let inputs = inputs.iter().flat_map(|input| {
        let count = input.shape.elements();
        (0..count).map(move |index| Reads::Row(index / count.div_ceil(rows)))
    });
    let outputs = network.run(&mut RowsRead, inputs.collect());
    let mut by_row = outputs.chunks(network.outputs() / rows).enumerate();
    if by_row.all(|(row, outputs)| outputs.iter().all(|&reads| reads == Reads::Row(row))) {
        return Err(Error::unsupported(format!(
            "shape {shape} is a fixed batch of {rows}; \
             export with a batch size of 1, or a dynamic one"
        ))
        .at(format!("input `{name}`")));
    }
    Ok(())
}

/// Which rows of the input a value depends on.
#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Nothing,
    Row(usize),
    Several,
}

struct RowsRead;

impl Domain for RowsRead {
    type Value = Reads;

    fn constant(&mut self, _: f64) -> Reads {
        Reads::Nothing
    }

    fn add(&mut self, left: &Reads, right: &Reads) -> Reads {
        match (*left, *right) {
            (Reads::Nothing, other) | (other, Reads::Nothing) => other,
            (left, right) if left == right => left,
            _ => Reads::Several,
        }
    }

    fn scale(&mut self, value: &Reads, _: f64) -> Reads {
        *value
    }

    fn divide(&mut self, value: &Reads, _: f64) -> Reads {
        *value
    }

    fn activate(&mut self, value: &Reads, _: Activation) -> Reads {
        *value
    }
}
