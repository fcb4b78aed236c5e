//! The commands of a file: declarations and assertions.

use safecount_core::error::Result;
use safecount_core::query::Formula;

use super::declared::{Declared, Tensor};
use super::formula::{self, Atom};
use super::syntax::{Expression, Parser, Syntax};

pub(super) struct Script {
    pub inputs: usize,
    pub outputs: usize,
    pub tensors: Vec<Tensor>,
    /// All the assertions together.
    pub formula: Formula<Atom>,
}

pub(super) fn read(text: &str) -> Result<Script> {
    let mut reader = Parser::new(text);
    let mut declared = Declared::default();
    let mut assertions = Vec::new();
    let mut ended_by = None;
    while let Some(command) = reader.expression()? {
        match command.call() {
            Some(("declare-const", [name, sort])) => declared.add_number(name, sort)?,
            Some(("declare-fun", [name, parameters, sort])) if is_empty_list(parameters) => {
                declared.add_number(name, sort)?;
            }
            Some(("vnnlib-version", [version])) if version.word() == Some("<2.0>") => {}
            Some(("vnnlib-version", _)) => {
                return Err(command.unsupported("only `(vnnlib-version <2.0>)` is supported"));
            }
            Some(("declare-network", [_, parts @ ..])) => declared.add_network(&command, parts)?,
            Some(("assert", [claim])) => {
                // A solver would answer without this assertion, and so for a larger set.
                if let Some(end) = ended_by {
                    return Err(command.unsupported(format!("an assertion follows `{end}`")));
                }
                assertions.push(formula::read(claim, true, &declared)?);
            }
            Some(("assert", _)) => {
                return Err(command.invalid("`assert` takes one formula; is a bracket misplaced?"));
            }
            Some(("declare-const" | "declare-fun", _)) => {
                return Err(
                    command.invalid("expected a declaration like `(declare-const X_0 Real)`")
                );
            }
            Some((end @ ("check-sat" | "exit"), _)) => ended_by = Some(end),
            Some((
                "set-logic" | "set-info" | "set-option" | "get-model" | "get-value" | "get-info"
                | "echo",
                _,
            )) => {}
            Some((other, _)) => {
                return Err(command.unsupported(format!("the command `{other}` is not supported")));
            }
            None => return Err(command.invalid("expected a command like `(assert ...)`")),
        }
    }
    let [inputs, outputs] = declared.counts()?;
    Ok(Script {
        inputs,
        outputs,
        tensors: declared.tensors,
        formula: Formula::all(assertions),
    })
}

fn is_empty_list(expression: &Expression<'_>) -> bool {
    matches!(&expression.shape, Syntax::List(items) if items.is_empty())
}
