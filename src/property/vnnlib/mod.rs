//! Properties in VNN-LIB, whose assertions together describe the violations.
//!
//! The text becomes expressions, then one formula without negation, then alternatives that each
//! have a box, and last pieces that do not overlap.

mod alternatives;
mod formula;
mod overlap;
mod pieces;
mod script;
mod syntax;
mod term;
#[cfg(test)]
mod tests;

use super::Piece;
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::source::counted;

#[derive(Debug)]
pub(super) struct Query {
    inputs: usize,
    outputs: usize,
    pieces: Vec<Piece>,
}

impl Query {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let script = script::read(text)?;
        let mut budget = Budget::default();
        let alternatives = alternatives::of(&script, &mut budget)?;
        Ok(Self {
            inputs: script.inputs,
            outputs: script.outputs,
            pieces: pieces::of(&alternatives, &mut budget)?,
        })
    }

    pub(super) fn resolve(&self, policy: &Policy) -> Result<Vec<Piece>> {
        let (inputs, outputs) = (policy.network().inputs(), policy.network().outputs());
        if (self.inputs, self.outputs) != (inputs, outputs) {
            return Err(Error::mismatch(format!(
                "this declares {} and {}, but {} has {} and {}",
                counted(self.inputs, "input"),
                counted(self.outputs, "output"),
                policy.name(),
                counted(inputs, "input"),
                counted(outputs, "output"),
            )));
        }
        Ok(self.pieces.clone())
    }
}

/// The most alternatives of a formula, and the most pieces of a region.
const MAX_BOXES: usize = 4096;

/// Bounds the time and memory that a short file can ask for by multiplying out.
#[derive(Default)]
struct Budget {
    spent: usize,
}

impl Budget {
    /// In units of one stored number.
    const TOTAL: usize = 1 << 22;

    fn spend(&mut self, numbers: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(numbers);
        if self.spent > Self::TOTAL {
            return Err(Error::unsupported(
                "the alternatives are too large to multiply out; split the property into several",
            ));
        }
        Ok(())
    }
}

fn limit_boxes(count: usize) -> Result<()> {
    if count > MAX_BOXES {
        return Err(Error::unsupported(format!(
            "the input bounds make more than {MAX_BOXES} boxes; split the property into several"
        )));
    }
    Ok(())
}
