//! Limits on continuous actions and their sums, judged after any clip outside the network.

use std::collections::BTreeMap;

use safecount_core::error::{Error, Result};
use safecount_core::number::{Rational, rational};
use safecount_core::query::{Comparison, Condition};
use safecount_core::source::decimal;
use safecount_import::ActionSpace;

use super::behaviour::{Subject, Threshold};
use super::choice;
use crate::policy::{Actions, Policy, Quantity};
use crate::property::clip::Clip;

/// Each clipped action in a sum triples its comparisons.
const MAX_CLIPPED: usize = 6;

/// A weighted sum of outputs, each after its clip, plus a constant.
#[derive(Clone, Default)]
struct Sum {
    factors: BTreeMap<usize, Rational>,
    constant: Rational,
}

/// What decides whether a sum of clips' ends reaches its limit in float32.
#[derive(Clone)]
struct Rounding {
    /// The limit, with the sign that makes it a floor.
    level: Rational,
    /// How much the sum can grow while each end in it stays the same float32.
    ends: Rational,
}

/// Where `subject` is within `bound`.
pub(super) fn condition(
    subject: &Subject,
    bound: &Threshold,
    policy: &Policy,
    clips: bool,
) -> Result<Condition> {
    let sign = Rational::from(if bound.is_floor { 1 } else { -1 });
    let mut sum = Sum {
        constant: -&bound.level * &sign,
        ..Sum::default()
    };
    match subject {
        Subject::Action(name) => {
            check_level(name, &bound.level, policy)?;
            sum.add(name, &sign, policy)?;
        }
        Subject::Sum(terms) => {
            for (name, factor) in &terms.0 {
                sum.add(name, &(factor * &sign), policy)?;
            }
        }
    }
    check_reach(&sum, &bound.level, policy)?;
    let terms = sum.factors.into_iter().filter(|term| !term.1.is_zero());
    let (clipped, plain): (Vec<_>, Vec<_>) =
        terms.partition(|term| clips && Clip::of(policy, term.0) != Clip::NONE);
    if clipped.len() > MAX_CLIPPED {
        let cause = format!("a sum can hold at most {MAX_CLIPPED} clipped actions");
        return Err(Error::unsupported(cause));
    }
    let rest = Comparison {
        inputs: Vec::new(),
        outputs: plain,
        constant: sum.constant,
        strict: bound.strict,
    };
    let rounding = Rounding {
        level: &bound.level * sign,
        ends: Rational::ZERO,
    };
    Ok(unclip(rest, &rounding, &clipped, policy))
}

/// `rest` with the `clipped` terms added, in comparisons of the network's own outputs.
///
/// A clipped term is `max(least, min(term, most))`. A sum with a maximum in it reaches 0 if it does
/// with either operand, and one with a minimum if it does with both.
fn unclip(
    mut rest: Comparison,
    rounding: &Rounding,
    clipped: &[(usize, Rational)],
    policy: &Policy,
) -> Condition {
    let Some(((output, factor), later)) = clipped.split_first() else {
        if rest.outputs.is_empty() && !rest.strict && rounding.reaches(&rest.constant) {
            return Condition::TRUE;
        }
        rest.outputs.sort_by_key(|term| term.0);
        return rest.into_condition();
    };
    let Clip(mut ends) = Clip::of(policy, *output);
    if *factor < Rational::ZERO {
        ends.reverse();
    }
    let [least, most] = ends.map(|end| {
        let (end, mut fixed) = (end?, rest.clone());
        fixed.constant += factor * &end;
        Some(unclip(fixed, &rounding.with(factor, &end), later, policy))
    });
    rest.outputs.push((*output, factor.clone()));
    let free = unclip(rest, rounding, later, policy);
    let below_most = Condition::all(most.into_iter().chain([free]));
    Condition::any(least.into_iter().chain([below_most]))
}

impl Rounding {
    fn with(&self, factor: &Rational, end: &Rational) -> Self {
        let own = float32(end);
        let next = match *factor < Rational::ZERO {
            true => own.next_down(),
            false => own.next_up(),
        };
        let edge = f64::from(own).midpoint(next.into());
        let mut wider = self.clone();
        if edge.is_finite() {
            wider.ends += factor * (rational::from_float(edge) - end);
        }
        wider
    }

    /// `excess` is the sum less the limit. They count as equal if they are the same float32, in the
    /// network's units or in the limit's.
    fn reaches(&self, excess: &Rational) -> bool {
        excess + &self.ends >= Rational::ZERO
            || float32(&(excess + &self.level)) == float32(&self.level)
    }
}

fn float32(value: &Rational) -> f32 {
    value.to_f32().value()
}

/// A numbered output of a squashed policy stays within [-1, 1], so a level beyond is in other units.
fn check_reach(sum: &Sum, level: &Rational, policy: &Policy) -> Result<()> {
    let (ActionSpace::Unscaled(ends), None) =
        (policy.action_space(), &policy.description().actions)
    else {
        return Ok(());
    };
    let size = |value: &Rational| value.clone().max(-value);
    let reach = (sum.factors.values()).fold(Rational::ZERO, |reach, it| reach + size(it));
    let is_plain = |output: &usize| ends.get(*output) == Some(&[-1.0, 1.0]);
    if size(level) <= reach || sum.factors.keys().all(is_plain) {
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

impl Sum {
    fn add(&mut self, name: &str, factor: &Rational, policy: &Policy) -> Result<()> {
        let description = policy.description();
        let Some(Actions::Continuous(actions)) = &description.actions else {
            *self.factors.entry(numbered(name, policy)?).or_default() += factor;
            return Ok(());
        };
        if let Some(output) = actions.iter().position(|action| action.name == name) {
            self.add_action(output, &actions[output], factor);
        } else if let Some(derived) = description.derived.iter().find(|it| it.name == name) {
            for (output, own) in &derived.terms {
                self.add_action(*output, &actions[*output], &(own * factor));
            }
        } else {
            let derived = description.derived.iter().map(|it| &*it.name);
            let known: Vec<_> = actions.iter().map(|it| &*it.name).chain(derived).collect();
            return Err(super::unknown("action", name, &known, policy));
        }
        Ok(())
    }

    fn add_action(&mut self, output: usize, action: &Quantity, factor: &Rational) {
        let offset = action.scale.decode(&Rational::ZERO);
        let slope = action.scale.decode(&Rational::ONE) - &offset;
        *self.factors.entry(output).or_default() += factor * slope;
        self.constant += factor * offset;
    }
}

/// The output that `name` numbers, for a policy whose outputs have no units.
fn numbered(name: &str, policy: &Policy) -> Result<usize> {
    match (name.parse(), &policy.description().actions) {
        (_, Some(actions)) => Err(Error::mismatch(format!(
            "the actions of {} are discrete; list the forbidden ones among {}",
            policy.name(),
            actions.names().join(", ")
        ))),
        (Ok(output), None) if output < policy.network().outputs() => Ok(output),
        (Ok(output), None) => Err(choice::no_output(output, policy)),
        (Err(_), None) => Err(choice::undescribed(name, policy)),
    }
}
