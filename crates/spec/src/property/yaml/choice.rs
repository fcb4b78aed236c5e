//! Discrete actions, where a tie for the best counts as choosing each tied action.

use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::query::{Comparison, Condition};
use safecount_core::source::counted;
use safecount_import::ActionSpace;

use super::behaviour::Predicate;
use crate::policy::{Actions, Policy};

/// The policy picks `output` among those of its `branch`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Choice {
    pub output: usize,
    pub branch: Range<usize>,
}

impl Choice {
    pub(super) fn numbered(output: usize, policy: &Policy) -> Result<Self> {
        let names = discrete_names(&Predicate::Numbered(output), policy)?;
        if position(&output.to_string(), policy, names).is_ok_and(|named| named != output) {
            return Err(Error::mismatch(format!(
                "{output} is both an output's number and another action's name; \
                 write \"{output}\" for the name"
            )));
        }
        Self::new(output, policy)
    }

    pub(super) fn named(name: &str, policy: &Policy) -> Result<Self> {
        let names = discrete_names(&Predicate::Named(name.into()), policy)?;
        Self::new(position(name, policy, names)?, policy)
    }

    fn new(output: usize, policy: &Policy) -> Result<Self> {
        let mut branches = policy.description().choices(policy.network()).into_iter();
        let Some(branch) = branches.find(|branch| branch.contains(&output)) else {
            return Err(no_output(output, policy));
        };
        if branch.len() == 1 {
            let name = policy.name();
            return Err(Error::mismatch(match policy.network().outputs() {
                1 => format!(
                    "{name} has one output, so it makes no choice; \
                     limit it, as in `{{0: {{above: 0.5}}}}`"
                ),
                _ => {
                    format!("output {output} of {name} is alone in its branch, so it is no choice")
                }
            }));
        }
        Ok(Self { output, branch })
    }

    /// No output of the branch is above this one.
    pub(super) fn condition(&self) -> Condition {
        among(&[self.output], &self.branch)
    }
}

/// One of `outputs`, which are sorted, is chosen: it is at least all the rest of the branch.
pub(super) fn among(outputs: &[usize], branch: &Range<usize>) -> Condition {
    let is_other = |output: &usize| outputs.binary_search(output).is_err();
    let rest: Vec<_> = branch.clone().filter(is_other).collect();
    let leads = |&output: &usize| {
        let each = rest
            .iter()
            .map(|&other| Comparison::at_least(output, other));
        Condition::all(each.map(Condition::Atom))
    };
    Condition::any(outputs.iter().map(leads))
}

pub(in crate::property) fn no_output(output: usize, policy: &Policy) -> Error {
    let (name, outputs) = (policy.name(), counted(policy.network().outputs(), "output"));
    let cause = format!("there is no output {output}; {name} has {outputs}, numbered from 0");
    Error::mismatch(cause)
}

pub(super) fn undescribed(name: &str, policy: &Policy) -> Error {
    Error::mismatch(format!(
        "nothing says which output of {} is `{name}`; give it a description with `actions` \
         (--describe FILE), or number the outputs as in `never: [0]` or `{{0: {{above: 0.5}}}}`",
        policy.name()
    ))
}

/// The names of the actions, if any, provided that `predicate` can be asked of the policy.
fn discrete_names<'a>(predicate: &Predicate, policy: &'a Policy) -> Result<&'a [String]> {
    let continuous = |hint: String| {
        let name = policy.name();
        Error::mismatch(format!(
            "the actions of {name} are continuous; write {hint}"
        ))
    };
    match (&policy.description().actions, predicate) {
        (Some(actions @ Actions::Continuous(_)), _) => Err(continuous(format!(
            "`{{NAME: {{above: VALUE}}}}` or `below` with one of {}",
            actions.names().join(", ")
        ))),
        _ if *policy.action_space() == ActionSpace::Switches => Err(Error::mismatch(format!(
            "the actions of {} are switches, each on while its output is above 0; \
             limit them, as in `{{0: {{above: 0}}}}`",
            policy.name()
        ))),
        _ if !can_choose(policy.action_space()) => {
            Err(continuous("a limit such as `{0: {above: 0.5}}`".into()))
        }
        (Some(Actions::Discrete(names)), _) => Ok(names),
        (None, Predicate::Named(name)) => Err(undescribed(name, policy)),
        (None, _) => Ok(&[]),
    }
}

/// Whether the largest action is that of the largest output. Clipped scores tie where the network's
/// own do not.
fn can_choose(space: &ActionSpace) -> bool {
    match space {
        ActionSpace::Unknown | ActionSpace::Choices => true,
        ActionSpace::Unscaled(all) => all.iter().all(|ends| *ends == all[0] && ends[0] < ends[1]),
        ActionSpace::Clipped(_) | ActionSpace::Switches => false,
    }
}

/// The output of `branch.action`, or of an `action` that only one branch has.
fn position(name: &str, policy: &Policy, names: &[String]) -> Result<usize> {
    if let Some(output) = names.iter().position(|known| known == name) {
        return Ok(output);
    }
    let found = policy.description().branches.iter().filter_map(|branch| {
        let mut outputs = branch.outputs.clone();
        outputs.find(|&output| branch.short(&names[output]) == name)
    });
    match found.collect::<Vec<_>>()[..] {
        [output] => Ok(output),
        [first, second, ..] => Err(Error::mismatch(format!(
            "several branches have an action `{name}`; write `{}` or `{}`",
            names[first], names[second]
        ))),
        [] => {
            let known: Vec<_> = names.iter().map(String::as_str).collect();
            Err(super::unknown("action", name, &known, policy))
        }
    }
}
