//! Properties in VNN-LIB, whose assertions together describe the violations.
//!
//! The text becomes expressions, then one formula without negation, then alternatives that each
//! have a box, and last pieces that do not overlap.

mod alternatives;
mod declared;
mod formula;
mod overlap;
mod pieces;
mod script;
mod syntax;
mod term;
#[cfg(test)]
mod tests;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::source::counted;

pub use self::declared::Tensor;
use super::{Piece, SPLIT};
use crate::policy::Policy;

#[derive(Debug)]
pub(super) struct Specification {
    inputs: usize,
    outputs: usize,
    pub tensors: Vec<Tensor>,
    pieces: Vec<Piece>,
    mentions_outputs: bool,
}

impl Specification {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let script = script::read(text)?;
        let mut budget = TermBudget::default();
        let alternatives = alternatives::of(&script, &mut budget)?;
        Ok(Self {
            inputs: script.inputs,
            outputs: script.outputs,
            tensors: script.tensors.clone(),
            pieces: pieces::of(&alternatives, &mut budget)?,
            mentions_outputs: (script.formula.atoms().iter())
                .any(|it| matches!(it, formula::Atom::Output(_))),
        })
    }

    /// The outputs come last in a file, so they are what a cut takes first.
    pub(super) fn notices(&self) -> Vec<String> {
        let notice = "no assertion mentions an output, so the whole region violates; \
                      is the file cut short?";
        Vec::from_iter((!self.mentions_outputs).then(|| notice.into()))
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

/// Bounds the time and memory that a short file can ask for by multiplying out.
#[derive(Default)]
struct TermBudget {
    spent: usize,
}

impl TermBudget {
    fn spend(&mut self, numbers: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(numbers);
        (limits::TERMS.check(self.spent)).map_err(|excess| excess.advise(SPLIT))
    }
}

fn limit_boxes(count: usize) -> Result<()> {
    (limits::BOXES.check(count)).map_err(|excess| excess.advise(SPLIT))
}
