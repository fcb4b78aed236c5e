//! The outputs that violate a `never` or an `always`.

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Formula};

use super::behaviour::{Behaviour, Predicate, Subject, Threshold};
use super::choice::{self, Choice};
use super::limit::{self, Atom};
use super::scope::Scope;
use crate::policy::Actions;
use crate::property::SPLIT;

/// The comparisons so far.
struct ComparisonBudget(usize);

/// With `clips`, an action is judged after its clip.
pub(super) fn never(behaviour: &Behaviour, scope: &Scope, clips: bool) -> Result<Condition> {
    let (policy, mut budget) = (scope.policy, ComparisonBudget(0));
    // Limits on a discrete action's values hold together only if they do for one action.
    let is_by_cases = matches!(policy.description().actions, Some(Actions::Discrete(_)))
        && (behaviour.0.atoms().iter()).any(|it| matches!(it, Predicate::Limit(..)));
    let chosen = |choice: Choice| match is_by_cases || scope.is_command {
        true => Formula::Atom(Atom::Is(choice)),
        false => Formula::Atom(Atom::Holds(choice.condition())),
    };
    let parts = behaviour.0.try_map(&mut |predicate| {
        budget.spend(match predicate {
            Predicate::Numbered(output) => chosen(Choice::numbered(*output, policy)?),
            Predicate::Named(name) => chosen(Choice::named(name, policy)?),
            Predicate::Limit(subject, bound) => limit::formula(subject, bound, scope, clips)?,
        })
    })?;
    check_acts(behaviour, scope)?;
    lowered(&parts.substitute(&Formula::clone), scope, &mut budget)
}

pub(super) fn always(behaviour: &Behaviour, scope: &Scope, clips: bool) -> Result<Condition> {
    let (policy, mut budget) = (scope.policy, ComparisonBudget(0));
    let failure = behaviour
        .0
        .dual()
        .try_map(&mut |predicate| match predicate {
            Predicate::Numbered(it) => Ok(Formula::Atom(Atom::Not(Choice::numbered(*it, policy)?))),
            Predicate::Named(name) => Ok(Formula::Atom(Atom::Not(Choice::named(name, policy)?))),
            Predicate::Limit(subject, bound) => {
                let opposite = Threshold {
                    level: bound.level.clone(),
                    is_floor: !bound.is_floor,
                    strict: !bound.strict,
                };
                budget.spend(limit::formula(subject, &opposite, scope, clips)?)
            }
        })?;
    check_acts(behaviour, scope)?;
    lowered(&failure.substitute(&Formula::clone), scope, &mut budget)
}

fn lowered(
    failure: &Formula<Atom>,
    scope: &Scope,
    budget: &mut ComparisonBudget,
) -> Result<Condition> {
    // A command has no ties, and may stand for no action at all.
    let any_of = |outputs: Vec<usize>| {
        Condition::Atom(Comparison {
            inputs: Vec::new(),
            outputs: outputs.into_iter().map(|it| (it, Rational::ONE)).collect(),
            constant: Rational::ZERO,
            strict: true,
        })
    };
    let of_command = |atom: &Atom| match atom {
        Atom::Holds(condition) => condition.clone(),
        Atom::Is(it) => any_of(vec![it.output]),
        Atom::Not(it) => any_of(
            it.branch
                .clone()
                .filter(|other| *other != it.output)
                .collect(),
        ),
    };
    Ok(match scope.is_command {
        true => failure.substitute(&of_command),
        false => by_cases(failure, budget)?.without_repeats(),
    })
}

/// A condition on the situation alone is most likely meant for an action that this policy lacks.
fn check_acts(behaviour: &Behaviour, scope: &Scope) -> Result<()> {
    let acts = |predicate: &&Predicate| match predicate {
        Predicate::Limit(Subject::Action(name), _) => scope.measure(name).is_none(),
        Predicate::Limit(Subject::Sum(sum), _) => {
            sum.0.iter().any(|it| scope.measure(&it.0).is_none())
        }
        Predicate::Numbered(_) | Predicate::Named(_) => true,
    };
    if behaviour.0.atoms().iter().any(acts) {
        return Ok(());
    }
    Err(Error::mismatch(format!(
        "this names no action of {}, only the situation, which `when` bounds",
        scope.policy.name()
    )))
}

/// Where some way of breaking ties makes `failure` true, one branch's choice after another.
///
/// Negating each choice alone would be wrong: a tie between two allowed actions is no violation.
fn by_cases(failure: &Formula<Atom>, budget: &mut ComparisonBudget) -> Result<Condition> {
    let undecided = |atom: &Atom| match atom {
        Atom::Holds(condition) => Ok(condition.clone()),
        Atom::Is(choice) | Atom::Not(choice) => Err(choice.branch.clone()),
    };
    let branch = match failure.try_map(&mut { undecided }) {
        Ok(parts) => return Ok(parts.substitute(&Condition::clone)),
        Err(branch) => branch,
    };
    budget.take(branch.len().saturating_mul(failure.total(&|_| 1)))?;
    let mut cases: Vec<(Formula<Atom>, Vec<usize>)> = Vec::new();
    for output in branch.clone() {
        let rest = failure.substitute(&|atom| match atom {
            Atom::Is(it) if it.branch == branch => Formula::constant(it.output == output),
            Atom::Not(it) if it.branch == branch => Formula::constant(it.output != output),
            other => Formula::Atom(other.clone()),
        });
        match cases.iter_mut().find(|case| case.0 == rest) {
            Some(case) => case.1.push(output),
            None => cases.push((rest, vec![output])),
        }
    }
    let mut parts = Vec::new();
    for (rest, outputs) in cases {
        let chosen = choice::among(&outputs, &branch);
        budget.take(chosen.total(&|_| 1))?;
        budget.take(rest.total(&Atom::size))?;
        parts.push(Condition::all([chosen, by_cases(&rest, budget)?]));
    }
    Ok(Condition::any(parts))
}

impl ComparisonBudget {
    fn spend(&mut self, formula: Formula<Atom>) -> Result<Formula<Atom>> {
        self.take(formula.total(&Atom::size)).map(|()| formula)
    }

    fn take(&mut self, size: usize) -> Result<()> {
        self.0 = self.0.saturating_add(size);
        (limits::COMPARISONS.check(self.0)).map_err(|excess| excess.advise(SPLIT))
    }
}
