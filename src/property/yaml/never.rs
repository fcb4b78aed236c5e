//! `never`: the actions that a property forbids.

use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::number::Rational;
use crate::policy::{Actions, Policy};
use crate::property::{Comparison, Condition};
use crate::source::yaml::{Name, Number, Parsed, present};
use crate::source::{counted, decimal};

/// At least one action. Doing any of them violates the property.
#[derive(Debug)]
pub(super) struct Never(Vec<Action>);

#[derive(Debug)]
enum Action {
    Numbered(usize),
    Named(String),
    Beyond {
        name: String,
        above: bool,
        threshold: Rational,
    },
}

impl Never {
    pub(super) fn condition(&self, policy: &Policy) -> Result<Condition> {
        let mut parts = Vec::new();
        for action in &self.0 {
            let part = action.condition(policy)?;
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        Ok(Condition::any(parts))
    }
}

impl Action {
    fn condition(&self, policy: &Policy) -> Result<Condition> {
        let actions = policy.description().actions.as_ref();
        let names = actions.map(Actions::names).unwrap_or_default();
        let find = |name: &str| {
            let position = names.iter().position(|known| *known == name);
            position.ok_or_else(|| super::unknown("action", name, &names, policy))
        };
        match (self, actions) {
            (&Self::Numbered(output), None | Some(Actions::Discrete(_))) => {
                if find(&output.to_string()).is_ok_and(|named| named != output) {
                    return Err(Error::mismatch(format!(
                        "{output} is both an output's number and another action's name; \
                         write \"{output}\" for the name"
                    )));
                }
                chosen(output, policy)
            }
            (Self::Named(name), Some(Actions::Discrete(_))) => chosen(find(name)?, policy),
            (
                Self::Beyond {
                    name,
                    above,
                    threshold,
                },
                Some(Actions::Continuous(actions)),
            ) => {
                let output = find(name)?;
                let scale = &actions[output].scale;
                if *threshold < scale.range.low || *threshold > scale.range.high {
                    let (threshold, range) = (decimal::show(threshold), &scale.range);
                    let cause = format!("{threshold} is not within the action's range {range}");
                    return Err(Error::mismatch(cause).at(name));
                }
                let sign = Rational::from(if *above != scale.is_inverted() { 1 } else { -1 });
                Ok(Condition::Atom(Comparison {
                    inputs: Vec::new(),
                    constant: -scale.encode(threshold) * &sign,
                    outputs: vec![(output, sign)],
                    strict: true,
                }))
            }
            (Self::Named(name) | Self::Beyond { name, .. }, None) => Err(Error::mismatch(format!(
                "nothing says which output of {} is `{name}`; give it a description with \
                 `actions` (--describe FILE), or number discrete actions as in `never: [0]`",
                policy.name()
            ))),
            (Self::Beyond { .. }, Some(Actions::Discrete(_))) => Err(Error::mismatch(format!(
                "the actions of {} are discrete; list the forbidden ones among {}",
                policy.name(),
                names.join(", ")
            ))),
            (_, Some(Actions::Continuous(_))) => Err(Error::mismatch(format!(
                "the actions of {} are continuous; write `{{NAME: {{above: VALUE}}}}` or `below` \
                 with one of {}",
                policy.name(),
                names.join(", ")
            ))),
        }
    }
}

/// No output is above `output`, so a tie counts.
fn chosen(output: usize, policy: &Policy) -> Result<Condition> {
    let (name, outputs) = (policy.name(), policy.network().outputs());
    if output >= outputs {
        let outputs = counted(outputs, "output");
        let cause = format!("there is no output {output}; {name} has {outputs}, numbered from 0");
        return Err(Error::mismatch(cause));
    }
    if outputs == 1 {
        return Err(Error::mismatch(format!(
            "{name} has one output, so it makes no choice; describe it as a continuous action"
        )));
    }
    let at_least = |other: usize| {
        let mut outputs = vec![(output, Rational::ONE), (other, Rational::NEG_ONE)];
        outputs.sort_by_key(|&(index, _)| index);
        Condition::Atom(Comparison {
            inputs: Vec::new(),
            outputs,
            constant: Rational::ZERO,
            strict: false,
        })
    };
    let others = (0..outputs).filter(|&other| other != output);
    Ok(Condition::all(others.map(at_least)))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "{above: VALUE} or {below: VALUE}")]
struct Threshold {
    #[serde(deserialize_with = "present")]
    above: Option<Number>,
    #[serde(deserialize_with = "present")]
    below: Option<Number>,
}

impl<'de> Deserialize<'de> for Never {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_any(NeverVisitor)
    }
}

struct NeverVisitor;

impl<'de> Visitor<'de> for NeverVisitor {
    type Value = Never;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("actions such as [forward], [0] or {speed: {above: 0.05}}")
    }

    fn visit_u64<E: de::Error>(self, output: u64) -> Parsed<Never, E> {
        let output = usize::try_from(output).map_err(E::custom)?;
        Ok(Never(vec![Action::Numbered(output)]))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Parsed<Never, E> {
        Ok(Never(vec![Action::Named(name.into())]))
    }

    fn visit_unit<E: de::Error>(self) -> Parsed<Never, E> {
        Err(E::custom("no action is named"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Parsed<Never, A::Error> {
        let mut actions = Vec::new();
        while let Some(Never(more)) = list.next_element()? {
            actions.extend(more);
        }
        match actions.is_empty() {
            true => self.visit_unit(),
            false => Ok(Never(actions)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<Never, A::Error> {
        let ambiguous = || {
            de::Error::custom(
                "several limits in one mapping could mean all of them or any; to forbid each, \
                 list them, as in [{turn: {above: 1}}, {turn: {below: -1}}]",
            )
        };
        let Some((Name(name), Threshold { above, below })) = map.next_entry()? else {
            return self.visit_unit();
        };
        if map.next_key::<IgnoredAny>()?.is_some() {
            return Err(ambiguous());
        }
        let (above, Number(threshold)) = match (above, below) {
            (Some(threshold), None) => (true, threshold),
            (None, Some(threshold)) => (false, threshold),
            (Some(_), Some(_)) => return Err(ambiguous()),
            (None, None) => {
                return Err(de::Error::custom(format!(
                    "`{name}` needs `above` or `below`"
                )));
            }
        };
        Ok(Never(vec![Action::Beyond {
            name,
            above,
            threshold,
        }]))
    }
}
