//! A weighted sum of names, gathered by what they stand for.

use std::collections::BTreeMap;
use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;

use super::choice;
use super::scope::{Scope, Value};
use crate::policy::{Actions, Scale, Velocity};

/// The least of some variables, each in physical units after its scale.
pub(super) type Least<'a> = &'a [(usize, Option<&'a Scale>)];

#[derive(Default)]
pub(super) struct Sum<'a> {
    /// The factor of each output, after its clip.
    pub outputs: BTreeMap<usize, Rational>,
    /// For each branch of discrete actions that matters, what choosing each of them adds.
    pub choices: Vec<(Range<usize>, Vec<Rational>)>,
    /// Each with its name and its factor, which is not 0.
    pub measures: Vec<(&'a str, Least<'a>, Rational)>,
    pub constant: Rational,
}

impl<'a> Sum<'a> {
    pub(super) fn add(&mut self, name: &'a str, factor: &Rational, scope: &'a Scope) -> Result<()> {
        match scope.measure(name).map(|it| &it.value) {
            Some(Value::Fixed(value)) => self.constant += factor * value,
            Some(Value::Least(_)) if factor.is_zero() => {}
            Some(Value::Least(least)) => self.measures.push((name, least, factor.clone())),
            None => return self.add_action(name, factor, scope),
        }
        Ok(())
    }

    fn add_action(&mut self, name: &str, factor: &Rational, scope: &Scope) -> Result<()> {
        let (policy, description) = (scope.policy, scope.policy.description());
        let actions = match (&description.actions, name.parse()) {
            (Some(Actions::Continuous(actions)), _) => actions,
            (Some(Actions::Discrete(names)), _) if scope.is_command => {
                *self
                    .outputs
                    .entry(names.len() + usize::from(name == "turn"))
                    .or_default() += factor;
                return Ok(());
            }
            (Some(Actions::Discrete(names)), _) => {
                return self.add_value(name, factor, names, scope);
            }
            (None, Ok(output)) if output < policy.network().outputs() => {
                *self.outputs.entry(output).or_default() += factor;
                return Ok(());
            }
            (None, Ok(output)) => return Err(choice::no_output(output, policy)),
            (None, Err(_)) => return Err(choice::undescribed(name, policy)),
        };
        let mut add = |output: usize, factor: &Rational| {
            let (slope, offset) = line(&actions[output].scale);
            *self.outputs.entry(output).or_default() += factor * slope;
            self.constant += factor * offset;
        };
        if let Some(output) = actions.iter().position(|action| action.name == name) {
            add(output, factor);
        } else if let Some(derived) = description.derived.iter().find(|it| it.name == name) {
            (derived.terms.iter()).for_each(|(output, own)| add(*output, &(own * factor)));
        } else {
            let derived = description.derived.iter().map(|it| &*it.name);
            let known: Vec<_> = actions.iter().map(|it| &*it.name).chain(derived).collect();
            let (policy, known, others) = (policy.name(), known.join(", "), scope.others(name));
            let cause = format!("{policy} has no action `{name}`; it has {known}{others}");
            return Err(Error::mismatch(cause));
        }
        Ok(())
    }

    /// The `speed` or the `turn` of discrete actions, which adds up over the branches that have it.
    fn add_value(
        &mut self,
        name: &str,
        factor: &Rational,
        actions: &[String],
        scope: &Scope,
    ) -> Result<()> {
        let (policy, description) = (scope.policy, scope.policy.description());
        let value = |output: usize| description.velocities[output].get(name);
        let mut branches = description.choices(policy.network());
        branches.retain(|branch| branch.clone().any(|output| value(output).is_some()));
        if branches.is_empty() {
            let advice = match Velocity::unit(name) {
                Some(_) => format!(", or give each its `{name}` in the description"),
                None => scope.others(name),
            };
            return Err(Error::mismatch(format!(
                "the actions of {} are discrete; list the forbidden ones among {}{advice}",
                policy.name(),
                actions.join(", ")
            )));
        }
        for branch in branches {
            let known = self.choices.iter().position(|it| it.0 == branch);
            let index = known.unwrap_or_else(|| {
                (self.choices).push((branch.clone(), vec![Rational::ZERO; branch.len()]));
                self.choices.len() - 1
            });
            for (output, total) in branch.zip(&mut self.choices[index].1) {
                let lacks = || {
                    let (action, policy) = (&actions[output], policy.name());
                    Error::mismatch(format!(
                        "the action `{action}` of {policy} has no `{name}`; give it one in the description"
                    ))
                };
                *total += factor * value(output).ok_or_else(lacks)?;
            }
        }
        Ok(())
    }
}

/// The slope and the offset that take the network's value to the physical one, for a linear scale.
pub(super) fn line(scale: &Scale) -> (Rational, Rational) {
    let offset = scale.decode(&Rational::ZERO);
    (scale.decode(&Rational::ONE) - &offset, offset)
}
