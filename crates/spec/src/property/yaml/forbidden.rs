//! The outputs that violate a `never` or an `always`.

use safecount_core::error::Result;
use safecount_core::limits;
use safecount_core::query::{Condition, Formula};

use super::behaviour::{Behaviour, Predicate, Threshold};
use super::choice::{self, Choice};
use super::limit;
use crate::policy::Policy;
use crate::property::SPLIT;

/// A part of a violation, or a choice that the policy must make.
#[derive(Clone, PartialEq)]
enum Atom {
    Holds(Condition),
    Not(Choice),
}

/// The comparisons so far.
struct ComparisonBudget(usize);

/// With `clips`, an action is judged after its clip.
pub(super) fn never(behaviour: &Behaviour, policy: &Policy, clips: bool) -> Result<Condition> {
    let mut budget = ComparisonBudget(0);
    let parts = behaviour.0.try_map(&mut |predicate| {
        budget.spend(match predicate {
            Predicate::Numbered(output) => Choice::numbered(*output, policy)?.condition(),
            Predicate::Named(name) => Choice::named(name, policy)?.condition(),
            Predicate::Limit(subject, bound) => limit::condition(subject, bound, policy, clips)?,
        })
    })?;
    Ok(parts.substitute(&Condition::clone).without_repeats())
}

pub(super) fn always(behaviour: &Behaviour, policy: &Policy, clips: bool) -> Result<Condition> {
    let mut budget = ComparisonBudget(0);
    let failure = behaviour.0.dual().try_map(&mut |predicate| {
        Result::Ok(match predicate {
            Predicate::Numbered(output) => Atom::Not(Choice::numbered(*output, policy)?),
            Predicate::Named(name) => Atom::Not(Choice::named(name, policy)?),
            Predicate::Limit(subject, bound) => {
                let opposite = Threshold {
                    level: bound.level.clone(),
                    is_floor: !bound.is_floor,
                    strict: !bound.strict,
                };
                Atom::Holds(budget.spend(limit::condition(subject, &opposite, policy, clips)?)?)
            }
        })
    })?;
    Ok(by_cases(&failure, &mut budget)?.without_repeats())
}

/// Where some way of breaking ties makes `failure` true, one branch's choice after another.
///
/// Negating each choice alone would be wrong: a tie between two allowed actions is no violation.
fn by_cases(failure: &Formula<Atom>, budget: &mut ComparisonBudget) -> Result<Condition> {
    let undecided = |atom: &Atom| match atom {
        Atom::Holds(condition) => Ok(condition.clone()),
        Atom::Not(choice) => Err(choice.branch.clone()),
    };
    let branch = match failure.try_map(&mut { undecided }) {
        Ok(parts) => return Ok(parts.substitute(&Condition::clone)),
        Err(branch) => branch,
    };
    budget.take(branch.len().saturating_mul(failure.total(&|_| 1)))?;
    let mut cases: Vec<(Formula<Atom>, Vec<usize>)> = Vec::new();
    for output in branch.clone() {
        let rest = failure.substitute(&|atom| match atom {
            Atom::Not(choice) if choice.output == output => Formula::FALSE,
            Atom::Not(choice) if choice.branch == branch => Formula::TRUE,
            other => Formula::Atom(other.clone()),
        });
        match cases.iter_mut().find(|case| case.0 == rest) {
            Some(case) => case.1.push(output),
            None => cases.push((rest, vec![output])),
        }
    }
    let mut parts = Vec::new();
    for (rest, outputs) in cases {
        let chosen = budget.spend(choice::among(&outputs, &branch))?;
        parts.push(Condition::all([chosen, by_cases(&rest, budget)?]));
    }
    Ok(Condition::any(parts))
}

impl ComparisonBudget {
    fn spend(&mut self, condition: Condition) -> Result<Condition> {
        self.take(condition.total(&|_| 1)).map(|()| condition)
    }

    fn take(&mut self, size: usize) -> Result<()> {
        self.0 = self.0.saturating_add(size);
        (limits::COMPARISONS.check(self.0)).map_err(|excess| excess.advise(SPLIT))
    }
}
