//! The commands of a file: declarations and assertions.

use safecount_core::error::{Error, Result};
use safecount_core::query::Formula;

use super::formula::{self, Atom};
use super::syntax::{Expression, Parser, Syntax};
use super::term::{Declared, Variable};

pub(super) struct Script {
    pub inputs: usize,
    pub outputs: usize,
    /// All the assertions together.
    pub formula: Formula<Atom>,
}

pub(super) fn read(text: &str) -> Result<Script> {
    let mut reader = Parser::new(text);
    let mut declared = Declared::new();
    let mut assertions = Vec::new();
    let mut ended_by = None;
    while let Some(command) = reader.expression()? {
        match command.call() {
            Some(("declare-const", [name, sort])) => declare(name, sort, &mut declared)?,
            Some(("declare-fun", [name, parameters, sort])) if is_empty_list(parameters) => {
                declare(name, sort, &mut declared)?;
            }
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
    Ok(Script {
        inputs: count(&declared, Variable::Input)?,
        outputs: count(&declared, Variable::Output)?,
        formula: Formula::all(assertions),
    })
}

fn is_empty_list(expression: &Expression<'_>) -> bool {
    matches!(&expression.shape, Syntax::List(items) if items.is_empty())
}

fn declare(name: &Expression<'_>, sort: &Expression<'_>, declared: &mut Declared) -> Result<()> {
    let Some(variable) = name.word().and_then(Variable::named) else {
        return Err(name.invalid("inputs are named X_0, X_1, ... and outputs Y_0, Y_1, ..."));
    };
    if sort.word() != Some("Real") {
        return Err(sort.unsupported(format!("{variable} must be `Real`")));
    }
    if !declared.insert(variable) {
        return Err(name.invalid(format!("{variable} is declared twice")));
    }
    Ok(())
}

/// How many variables of one kind there are. They are numbered from 0 without gaps.
fn count(declared: &Declared, kind: fn(usize) -> Variable) -> Result<usize> {
    let count = declared.range(kind(0)..=kind(usize::MAX)).count();
    match (0..count.max(1))
        .map(kind)
        .find(|one| !declared.contains(one))
    {
        Some(missing) => Err(Error::invalid(format!("{missing} is never declared"))),
        None => Ok(count),
    }
}
