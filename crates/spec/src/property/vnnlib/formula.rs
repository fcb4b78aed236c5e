//! Assertions as formulas, with negation pushed into the comparisons.

use safecount_core::error::Result;
use safecount_core::number::{Rational, rational};
use safecount_core::query::{Comparison, Condition, Formula};

use super::declared::{Declared, Variable};
use super::syntax::{Expression, Position};
use super::term::Term;

pub(super) enum Atom {
    InputBound(InputBound),
    /// Compares several inputs, and no output.
    Slanted(Comparison),
    /// Mentions an output, so it says nothing of the region. Constant if all its variables cancel.
    Output(Condition),
}

/// One end of one input's range.
pub(super) struct InputBound {
    pub input: usize,
    pub upper: bool,
    pub value: Rational,
    pub strict: bool,
    pub at: Position,
}

/// The formula that holds where `expression` has the truth value `holds`.
pub(super) fn read(
    expression: &Expression<'_>,
    holds: bool,
    declared: &Declared,
) -> Result<Formula<Atom>> {
    let Some((operator, operands)) = expression.call() else {
        return match expression.word() {
            Some("true") => Ok(constant(holds)),
            Some("false") => Ok(constant(!holds)),
            _ => Err(expression.invalid("expected a formula like `(<= X_0 1)`")),
        };
    };
    let mut parts = Vec::new();
    match (operator, operands) {
        ("not", [operand]) => return read(operand, !holds, declared),
        ("not", _) => return Err(expression.invalid("`not` takes one formula")),
        ("and" | "or", [_, ..]) => {
            for operand in operands {
                parts.push(read(operand, holds, declared)?);
            }
        }
        ("=>", [premises @ .., conclusion]) if !premises.is_empty() => {
            for premise in premises {
                parts.push(read(premise, !holds, declared)?);
            }
            parts.push(read(conclusion, holds, declared)?);
        }
        ("<=" | "<" | ">=" | ">" | "=" | "==", [_, _, ..]) => {
            parts = chain(operator, operands, holds, declared, expression)?;
        }
        ("!=", [_, _]) => parts = chain("=", operands, !holds, declared, expression)?,
        ("!=", _) => return Err(expression.invalid("`!=` takes two terms")),
        ("and" | "or" | "=>" | "<=" | "<" | ">=" | ">" | "=" | "==", _) => {
            return Err(expression.invalid(format!("`{operator}` has too few operands")));
        }
        _ => {
            return Err(expression.unsupported(format!(
                "`{operator}` is not supported in a formula; use and, or, not, =>, <=, <, >=, >, = and !="
            )));
        }
    }
    Ok(match matches!(operator, "or" | "=>" | "!=") == holds {
        true => Formula::any(parts),
        false => Formula::all(parts),
    })
}

fn constant<A>(truth: bool) -> Formula<A> {
    if truth { Formula::TRUE } else { Formula::FALSE }
}

/// The comparisons between neighbours that all hold if the chain does; each negated unless `holds`.
fn chain(
    operator: &str,
    operands: &[Expression<'_>],
    holds: bool,
    declared: &Declared,
    whole: &Expression<'_>,
) -> Result<Vec<Formula<Atom>>> {
    let strict = matches!(operator, "<" | ">");
    let at_least = |high: &Term, low: &Term| match holds {
        true => atom(high.clone().minus(low.clone()), strict, whole),
        false => atom(low.clone().minus(high.clone()), !strict, whole),
    };
    let (mut parts, mut left) = (Vec::new(), Term::read(&operands[0], declared)?);
    for operand in &operands[1..] {
        let right = Term::read(operand, declared)?;
        if !operator.starts_with('<') {
            parts.push(at_least(&left, &right)?);
        }
        if !operator.starts_with('>') {
            parts.push(at_least(&right, &left)?);
        }
        left = right;
    }
    Ok(parts)
}

/// `term >= 0`, or `term > 0` if strict.
fn atom(term: Term, strict: bool, whole: &Expression<'_>) -> Result<Formula<Atom>> {
    let too_large = |number| !rational::nearest(number).is_finite();
    if too_large(&term.constant) || term.factors.values().any(too_large) {
        return Err(whole.unsupported("a number is beyond the range of double precision"));
    }
    let mentions_output = matches!(term.factors.keys().next_back(), Some(Variable::Output(_)));
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for (variable, factor) in term.factors {
        match variable {
            _ if factor.is_zero() => {}
            Variable::Input(index) => inputs.push((index, factor)),
            Variable::Output(index) => outputs.push((index, factor)),
        }
    }
    if inputs.is_empty() && outputs.is_empty() {
        let truth = term.constant > Rational::ZERO || (!strict && term.constant.is_zero());
        return Ok(match mentions_output {
            true => Formula::Atom(Atom::Output(constant(truth))),
            false => constant(truth),
        });
    }
    let comparison = Comparison {
        inputs,
        outputs,
        constant: term.constant,
        strict,
    };
    Ok(Formula::Atom(match &comparison.inputs[..] {
        _ if mentions_output => Atom::Output(Formula::Atom(comparison)),
        [(input, factor)] => Atom::InputBound(InputBound {
            input: *input,
            upper: *factor < Rational::ZERO,
            value: -&comparison.constant / factor,
            strict,
            at: whole.at,
        }),
        _ => Atom::Slanted(comparison),
    }))
}

impl InputBound {
    pub(super) fn comparison(&self) -> Comparison {
        let sign = Rational::from(if self.upper { -1 } else { 1 });
        Comparison {
            constant: -&self.value * &sign,
            inputs: vec![(self.input, sign)],
            outputs: Vec::new(),
            strict: self.strict,
        }
    }
}
