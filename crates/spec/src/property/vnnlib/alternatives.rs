//! Multiplies a formula out over its bounds on single inputs, and over nothing else.

use std::collections::BTreeMap;

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Formula};
use safecount_core::source::decimal;

use super::formula::{Atom, InputBound};
use super::script::Script;
use super::{TermBudget, limit_boxes, term};

/// A box that is not empty, and what the formula asks inside it.
pub(super) struct Alternative<'a> {
    /// The lower and the upper bound of each input.
    pub ends: Vec<[&'a InputBound; 2]>,
    pub within: Condition,
    pub forbidden: Condition,
}

/// An alternative in the making, which may still lack bounds.
#[derive(Clone, Default)]
struct PartialAlternative<'a> {
    /// The tightest bounds, by input and by whether they are upper bounds.
    bounds: BTreeMap<(usize, bool), &'a InputBound>,
    /// Each entry must hold, and holds if any of its formulas does. They contain no bounds.
    clauses: Vec<Vec<&'a Formula<Atom>>>,
}

/// At least one alternative. The formula holds where any of them does.
pub(super) fn of<'a>(script: &'a Script, budget: &mut TermBudget) -> Result<Vec<Alternative<'a>>> {
    let drafts = expand(&script.formula, budget)?;
    let several = drafts.len() > 1;
    let mut alternatives = Vec::new();
    for draft in drafts {
        let alternative = draft.finish(script.inputs, several)?;
        budget.spend(size(&alternative.forbidden))?;
        if alternative.may_hold_a_point() {
            alternatives.push(alternative);
        }
    }
    if alternatives.is_empty() {
        return Err(Error::invalid(
            "the region is empty: no input meets the constraints on the inputs",
        ));
    }
    Ok(alternatives)
}

/// What a condition costs to store, for a [`TermBudget`].
pub(super) fn size(condition: &Condition) -> usize {
    condition.total(&|comparison| {
        let factors = comparison.inputs.iter().chain(&comparison.outputs);
        let numbers = factors.map(|(_, factor)| factor);
        numbers.chain([&comparison.constant]).map(cost).sum()
    })
}

pub(super) fn cost(number: &Rational) -> usize {
    1 + term::bits(number) / 512
}

fn has_bounds(formula: &Formula<Atom>) -> bool {
    formula.total(&|atom| matches!(atom, Atom::InputBound(_)).into()) > 0
}

fn expand<'a>(
    formula: &'a Formula<Atom>,
    budget: &mut TermBudget,
) -> Result<Vec<PartialAlternative<'a>>> {
    match formula {
        Formula::Atom(_) => expand_all(std::slice::from_ref(formula), budget),
        Formula::All(parts) => expand_all(parts, budget),
        Formula::Any(parts) => {
            let (bounded, opaque): (Vec<_>, Vec<_>) =
                parts.iter().partition(|part| has_bounds(part));
            let mut drafts = Vec::new();
            for part in bounded {
                drafts.extend(expand(part, budget)?);
                limit_boxes(drafts.len())?;
            }
            if !opaque.is_empty() {
                drafts.push(PartialAlternative {
                    bounds: BTreeMap::new(),
                    clauses: vec![opaque],
                });
            }
            Ok(drafts)
        }
    }
}

fn expand_all<'a>(
    parts: &'a [Formula<Atom>],
    budget: &mut TermBudget,
) -> Result<Vec<PartialAlternative<'a>>> {
    let mut common = PartialAlternative::default();
    let mut choices = Vec::new();
    for part in parts {
        match part {
            Formula::Atom(Atom::InputBound(bound)) => {
                common
                    .restrict(bound)
                    .map_err(|other| reversed(bound, other))?;
            }
            _ if has_bounds(part) => choices.push(part),
            _ => common.clauses.push(vec![part]),
        }
    }
    let mut drafts = vec![common];
    for choice in choices {
        let options = expand(choice, budget)?;
        let mut product = Vec::new();
        for draft in &drafts {
            for option in &options {
                budget.spend(1 + (draft.len() + option.len()) / 2)?;
                product.extend(draft.and(option));
                limit_boxes(product.len())?;
            }
        }
        drafts = product;
    }
    Ok(drafts)
}

fn reversed(bound: &InputBound, other: &InputBound) -> Error {
    let written = |bound: &InputBound| {
        let sign = if bound.upper { "<" } else { ">" };
        let equal = if bound.strict { "" } else { "=" };
        format!(
            "X_{} {sign}{equal} {}",
            bound.input,
            decimal::show(&bound.value)
        )
    };
    let (this, that) = (written(bound), written(other));
    let cause = format!(
        "the bounds are reversed: {this} contradicts {that} at {}",
        other.at
    );
    Error::invalid(cause).at(bound.at)
}

impl<'a> PartialAlternative<'a> {
    fn len(&self) -> usize {
        self.bounds.len() + self.clauses.iter().map(Vec::len).sum::<usize>()
    }

    /// Adds a bound, or returns the one that leaves no value together with it.
    fn restrict(&mut self, bound: &'a InputBound) -> std::result::Result<(), &'a InputBound> {
        let excludes = |other: &InputBound| match bound.upper {
            true => bound.value < other.value,
            false => bound.value > other.value,
        };
        if let Some(&other) = self.bounds.get(&(bound.input, !bound.upper))
            && (excludes(other) || (bound.value == other.value && (bound.strict || other.strict)))
        {
            return Err(other);
        }
        let held = self
            .bounds
            .entry((bound.input, bound.upper))
            .or_insert(bound);
        if excludes(held) || (bound.value == held.value && bound.strict) {
            *held = bound;
        }
        Ok(())
    }

    /// Both together, unless their boxes have no point in common.
    fn and(&self, other: &Self) -> Option<Self> {
        let mut both = self.clone();
        for bound in other.bounds.values() {
            both.restrict(bound).ok()?;
        }
        both.clauses.extend_from_slice(&other.clauses);
        Some(both)
    }

    fn finish(self, inputs: usize, several: bool) -> Result<Alternative<'a>> {
        let end = |input: usize, upper: bool| match self.bounds.get(&(input, upper)) {
            Some(&bound) if decimal::fits_float32(&bound.value) => Ok(bound),
            Some(bound) => {
                let cause = format!("the bound on X_{input} is beyond the range of float32");
                Err(Error::invalid(cause).at(bound.at))
            }
            None => Err(self.missing(input, upper, several)),
        };
        let ends = (0..inputs).map(|input| Ok([end(input, false)?, end(input, true)?]));
        Ok(Alternative {
            ends: ends.collect::<Result<_>>()?,
            within: self.condition(|_| Condition::TRUE),
            forbidden: self.condition(Condition::clone),
        })
    }

    fn missing(&self, input: usize, upper: bool, several: bool) -> Error {
        let end = if upper { "upper" } else { "lower" };
        let scope = if several {
            " in one of the alternatives"
        } else {
            ""
        };
        let error = Error::invalid(format!("X_{input} has no {end} bound{scope}"));
        match self.bounds.get(&(input, !upper)) {
            Some(other) => error.at(other.at),
            None => error,
        }
    }

    /// The clauses, with `output` of each atom that mentions an output.
    fn condition(&self, output: impl Fn(&Condition) -> Condition) -> Condition {
        let replace = |atom: &Atom| match atom {
            Atom::InputBound(bound) => Condition::Atom(bound.comparison()),
            Atom::Slanted(comparison) => Condition::Atom(comparison.clone()),
            Atom::Output(condition) => output(condition),
        };
        Condition::all(self.clauses.iter().map(|clause| {
            Condition::any(clause.iter().map(|formula| formula.substitute(&replace)))
        }))
    }
}

impl Alternative<'_> {
    /// False only if the slanted constraints, each taken alone, rule out the whole box.
    fn may_hold_a_point(&self) -> bool {
        let mut can_hold = |comparison: &Comparison| {
            let mut most = comparison.constant.clone();
            for (input, factor) in &comparison.inputs {
                most += factor * &self.ends[*input][usize::from(*factor > Rational::ZERO)].value;
            }
            Some(most > Rational::ZERO || (!comparison.strict && most.is_zero()))
        };
        self.within.truth(&mut can_hold) != Some(false)
    }
}
