//! Properties in YAML, which speak of metres, degrees and named actions.

mod never;
mod sector;
mod when;

use serde::Deserialize;

use super::{Condition, Piece};
use crate::error::{Error, Result};
use crate::number::Rational;
use crate::policy::Policy;
use crate::source::yaml::{self, Name, present};
use never::Never;
use when::When;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`properties:` and a list")]
struct Document {
    properties: Vec<Rule>,
}

/// One entry of `properties`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{name, when, never, max_rate}")]
pub(super) struct Rule {
    pub name: Name,
    #[serde(default)]
    when: When,
    never: Never,
    #[serde(default, deserialize_with = "present")]
    pub max_rate: Option<f64>,
    #[serde(default, deserialize_with = "present")]
    pub weight: Option<f64>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Rule>> {
    let rules = yaml::parse::<Document>(text)?.properties;
    if rules.is_empty() {
        return Err(Error::invalid("the list is empty").at("properties"));
    }
    if let Some((index, name)) = yaml::first_repeat(rules.iter().map(|rule| &*rule.name.0)) {
        let cause = format!("an earlier property is named `{name}` too");
        return Err(Error::invalid(cause).at(format!("properties[{index}]")));
    }
    for rule in &rules {
        if let Some(rate) = rule.max_rate.filter(|rate| !(0.0..=1.0).contains(rate)) {
            let cause = format!("{rate} is not a fraction from 0 to 1; 5% is 0.05");
            return Err(Error::invalid(cause).at(format!("property `{}`: max_rate", rule.name.0)));
        }
        if let Some(weight) = rule.weight.filter(|it| !(it.is_finite() && *it > 0.0)) {
            let cause = format!("{weight} is not a finite number above 0");
            return Err(Error::invalid(cause).at(format!("property `{}`: weight", rule.name.0)));
        }
    }
    Ok(rules)
}

impl Rule {
    pub(super) fn resolve(&self, policy: &Policy) -> Result<Piece> {
        Ok(Piece {
            sides: self.when.sides(policy)?,
            weight: Rational::ONE,
            within: Condition::TRUE,
            forbidden: self
                .never
                .condition(policy)
                .map_err(|error| error.at("never"))?,
        })
    }
}

/// The error for a name that the description does not have.
fn unknown(noun: &str, name: &str, known: &[&str], policy: &Policy) -> Error {
    let (policy, known) = (policy.name(), known.join(", "));
    Error::mismatch(format!("{policy} has no {noun} `{name}`; it has {known}"))
}
