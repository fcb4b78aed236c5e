//! Tells one observation from a batch of them.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Domain, Network};

/// Refuses a network that was exported for a fixed batch above 1.
///
/// The shape alone cannot tell: `[4, 9]` may be four observations, or one of four stacked frames.
/// It is a batch when each row of the output reads only that row of the input. `name` is that
/// of the first input.
pub(crate) fn check_not_batched(network: &Network, name: &str, inputs: &[&[usize]]) -> Result<()> {
    let shape = inputs[0];
    let rows = match *shape {
        [rows, _, ..] if rows > 1 && network.outputs().is_multiple_of(rows) => rows,
        _ => return Ok(()),
    };
    let inputs = inputs.iter().flat_map(|input| {
        let count = input.iter().product::<usize>();
        (0..count).map(move |index| Reads::Row(index / count.div_ceil(rows)))
    });
    let outputs = network.run(&mut RowsRead, inputs.collect());
    let mut by_row = outputs.chunks(network.outputs() / rows).enumerate();
    if by_row.all(|(row, outputs)| outputs.iter().all(|&reads| reads == Reads::Row(row))) {
        return Err(Error::unsupported(format!(
            "shape {shape:?} is a fixed batch of {rows}; \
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
