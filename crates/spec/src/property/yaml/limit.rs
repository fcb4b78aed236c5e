//! Limits on actions and on sums, judged after any clip outside the network.

use std::collections::BTreeMap;
use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Formula};
use safecount_core::source::decimal;
use safecount_import::ActionSpace;

use super::behaviour::{Subject, Threshold};
use super::choice::Choice;
use super::scope::Scope;
use super::sum::{self, Least, Sum};
use super::unclip::{Rounding, unclip};
use crate::policy::{Actions, Encoding, Policy, Scale};
use crate::property::SPLIT;
use crate::property::clip::Clip;

/// Each clipped action in a sum triples its comparisons.
const MAX_CLIPPED: usize = 6;

/// A part of a violation, or a choice that the policy makes or does not make.
#[derive(Clone, PartialEq)]
pub(super) enum Atom {
    Holds(Condition),
    Is(Choice),
    Not(Choice),
}

/// A sum that must reach 0, while its terms become comparisons.
struct Lowering<'a> {
    policy: &'a Policy,
    measures: &'a [(&'a str, Least<'a>, Rational)],
    clipped: Vec<(usize, Rational)>,
    rounding: Rounding,
}

impl Atom {
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Holds(condition) => condition.total(&|_| 1),
            Self::Is(_) | Self::Not(_) => 1,
        }
    }
}

/// Where `subject` is within `bound`.
pub(super) fn formula(
    subject: &Subject,
    bound: &Threshold,
    scope: &Scope,
    clips: bool,
) -> Result<Formula<Atom>> {
    let (policy, sign) = (
        scope.policy,
        Rational::from(if bound.is_floor { 1 } else { -1 }),
    );
    let mut sum = Sum {
        constant: -&bound.level * &sign,
        ..Sum::default()
    };
    match subject {
        Subject::Action(name) => {
            check_level(name, &bound.level, policy)?;
            sum.add(name, &sign, scope)?;
        }
        Subject::Sum(terms) => {
            for (name, factor) in &terms.0 {
                sum.add(name, &(factor * &sign), scope)?;
            }
        }
    }
    check_reach(&sum, &bound.level, policy)?;
    let terms = sum.outputs.into_iter().filter(|term| !term.1.is_zero());
    let (clipped, plain): (Vec<_>, Vec<_>) =
        terms.partition(|term| clips && Clip::of(policy, term.0) != Clip::NONE);
    if clipped.len() > MAX_CLIPPED {
        let cause = format!("a sum can hold at most {MAX_CLIPPED} clipped actions");
        return Err(Error::unsupported(cause));
    }
    let ways = (sum.choices.iter().map(|it| it.0.len()))
        .chain(sum.measures.iter().map(|it| it.1.len()))
        .chain(clipped.iter().map(|_| 3));
    (limits::COMPARISONS.check(ways.fold(1, usize::saturating_mul)))
        .map_err(|it| it.advise(SPLIT))?;
    let rest = Comparison {
        inputs: Vec::new(),
        outputs: plain,
        constant: sum.constant,
        strict: bound.strict,
    };
    // Single variables come first, so that the recursion is only as deep as the limit above allows.
    sum.measures.sort_by_key(|it| it.1.len());
    let lowering = Lowering {
        policy,
        measures: &sum.measures,
        clipped,
        rounding: Rounding {
            level: &bound.level * sign,
            ends: Rational::ZERO,
        },
    };
    lowering.choices(&sum.choices, rest)
}

impl Lowering<'_> {
    /// `rest` with what each choice of these branches adds.
    fn choices(
        &self,
        branches: &[(Range<usize>, Vec<Rational>)],
        rest: Comparison,
    ) -> Result<Formula<Atom>> {
        let Some(((branch, values), later)) = branches.split_first() else {
            let singles = self.measures.iter().take_while(|it| it.1.len() == 1);
            let condition = self.least(&mut singles.map(|_| 0).collect(), &rest)?;
            return Ok(match condition.truth(&mut |_| None) {
                Some(truth) => Formula::constant(truth),
                None => Formula::Atom(Atom::Holds(condition)),
            });
        };
        let case = |(output, value)| {
            let (branch, mut rest) = (branch.clone(), rest.clone());
            rest.constant += value;
            let chosen = Formula::Atom(Atom::Is(Choice { output, branch }));
            Ok(Formula::all([chosen, self.choices(later, rest)?]))
        };
        let cases: Result<Vec<_>> = branch.clone().zip(values).map(case).collect();
        cases.map(Formula::any)
    }

    /// `rest` with the measures added, the first of which stand for their `picked` variables.
    ///
    /// A sum with a minimum in it reaches 0 if it does with every operand, or with any if the
    /// minimum's factor is negative.
    fn least(&self, picked: &mut Vec<usize>, rest: &Comparison) -> Result<Condition> {
        let Some((_, variables, factor)) = self.measures.get(picked.len()) else {
            return self.picked(picked, rest.clone());
        };
        let mut parts = Vec::new();
        for index in 0..variables.len() {
            picked.push(index);
            parts.push(self.least(picked, rest)?);
            picked.pop();
        }
        Ok(match *factor > Rational::ZERO {
            true => Condition::all(parts),
            false => Condition::any(parts),
        })
    }

    fn picked(&self, picked: &[usize], mut rest: Comparison) -> Result<Condition> {
        let is_alone = picked.len() == 1 && rest.outputs.is_empty() && self.clipped.is_empty();
        let mut inputs: BTreeMap<usize, Rational> = BTreeMap::new();
        for ((name, variables, factor), &index) in self.measures.iter().zip(picked) {
            let (variable, scale) = variables[index];
            let (slope, offset) = match scale {
                None => (Rational::ONE, Rational::ZERO),
                Some(scale) if scale.encoding == Encoding::Linear => sum::line(scale),
                Some(scale) if is_alone => return Ok(threshold(variable, scale, factor, rest)),
                Some(_) => {
                    return Err(Error::unsupported(format!(
                        "`{name}` has a reciprocal encoding, so a sum with it and other free terms \
                         is not linear; limit it alone, as in {{all: [{{{name}: {{below: 0.5}}}}, ...]}}"
                    )));
                }
            };
            *inputs.entry(variable).or_default() += factor * slope;
            rest.constant += factor * offset;
        }
        rest.inputs = inputs.into_iter().filter(|it| !it.1.is_zero()).collect();
        Ok(unclip(rest, &self.rounding, &self.clipped, self.policy))
    }
}

/// `rest`, which has no terms, with one physical value added. Any monotone scale keeps that a bound.
fn threshold(variable: usize, scale: &Scale, factor: &Rational, mut rest: Comparison) -> Condition {
    let level = -&rest.constant / factor;
    if scale.range.clamp(&level) != level {
        return Condition::constant(rest.holds_at(&(factor * &scale.range.low + &rest.constant)));
    }
    let rises = (*factor > Rational::ZERO) != scale.is_inverted();
    let sign = Rational::from(if rises { 1 } else { -1 });
    rest.constant = -scale.encode(&level) * &sign;
    rest.inputs = vec![(variable, sign)];
    Condition::Atom(rest)
}

/// A numbered output of a squashed policy stays within [-1, 1], so a level beyond is in other units.
fn check_reach(sum: &Sum, level: &Rational, policy: &Policy) -> Result<()> {
    let (ActionSpace::Unscaled(ends), None) =
        (policy.action_space(), &policy.description().actions)
    else {
        return Ok(());
    };
    let size = |value: &Rational| value.clone().max(-value);
    let reach = (sum.outputs.values()).fold(Rational::ZERO, |reach, it| reach + size(it));
    let is_plain = |output: &usize| ends.get(*output) == Some(&[-1.0, 1.0]);
    if size(level) <= reach || !sum.measures.is_empty() || sum.outputs.keys().all(is_plain) {
        return Ok(());
    }
    Err(Error::mismatch(format!(
        "{} is out of reach: a numbered output of {} runs from -1 to 1, before it is scaled to the \
         action space. Describe the `actions` to limit them in their own units",
        decimal::show(level),
        policy.name()
    )))
}

/// A level outside the action's range is most likely in other units.
fn check_level(name: &str, level: &Rational, policy: &Policy) -> Result<()> {
    let Some(Actions::Continuous(actions)) = &policy.description().actions else {
        return Ok(());
    };
    let action = actions.iter().find(|action| action.name == name);
    match action.map(|action| &action.scale.range) {
        Some(range) if range.clamp(level) != *level => {
            let level = decimal::show(level);
            let cause = format!("{level} is not within the action's range {range}");
            Err(Error::mismatch(cause).at(name))
        }
        _ => Ok(()),
    }
}
