//! Properties in YAML, which speak of metres, degrees and named actions.

mod beams;
mod behaviour;
mod choice;
mod drive;
mod forbidden;
mod limit;
mod monitored;
mod scene;
mod scene_keys;
mod scope;
mod sector;
mod sum;
mod unclip;
mod union;
mod when;
mod when_keys;
mod words;
mod wrap;

use std::sync::Arc;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::scene::Scene;
use safecount_core::source::yaml::{self, Name, present};
use serde::Deserialize;

pub(super) use self::choice::no_output;
pub(super) use self::when::direct;
use self::{beams::Nearest, behaviour::Behaviour, scope::Scope, when::Region, when::When};
use super::reading::Reading;
use super::{Condition, Piece, Problem};
use crate::policy::Policy;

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
    #[serde(default)]
    nearest: Nearest,
    #[serde(default, deserialize_with = "present")]
    drive: Option<drive::DriveKeys>,
    #[serde(default, deserialize_with = "present")]
    never: Option<Behaviour>,
    #[serde(default, deserialize_with = "present")]
    always: Option<Behaviour>,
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
    (limits::PROPERTIES.check(rules.len())).map_err(|excess| excess.at("properties"))?;
    if let Some((index, name)) = yaml::first_repeat(rules.iter().map(|rule| &*rule.name.0)) {
        let cause = format!("an earlier property is named `{name}` too");
        return Err(Error::invalid(cause).at(format!("properties[{index}]")));
    }
    for rule in &rules {
        if rule.never.is_none() && rule.always.is_none() {
            let cause = "missing field `never` or `always`";
            return Err(Error::invalid(cause).at(format!("property `{}`", rule.name.0)));
        }
        if let Some(scene) = rule.when.scene() {
            (scene.check()).map_err(|error| error.at(format!("property `{}`", rule.name.0)))?;
        }
        (rule.check_drive(&rules))
            .map_err(|error| error.at(format!("property `{}`", rule.name.0)))?;
        if let Some(rate) = rule.max_rate.filter(|rate| !(0.0..=1.0).contains(rate)) {
            let cause = format!("{rate} is not a fraction from 0 to 1; 5% is 0.05");
            return Err(Error::invalid(cause).at(format!("property `{}`: max_rate", rule.name.0)));
        }
        if let Some(weight) = rule.weight.filter(|it| !(it.is_finite() && *it > 0.0)) {
            let cause = format!("{weight} is not a finite number above 0");
            return Err(Error::invalid(cause).at(format!("property `{}`: weight", rule.name.0)));
        }
    }
    yaml::check_end(text).map(|()| rules)
}

impl Rule {
    pub(super) fn is_scene(&self) -> bool {
        self.when.scene().is_some()
    }

    pub(super) fn resolve(&self, policy: &Policy) -> Result<Problem> {
        let mut region = self.when.region(policy)?;
        let scope = Scope::new(policy, &region, &self.nearest)?;
        let drive = (self.drive.as_ref()).map(|keys| self.resolve_drive(keys, &region, policy));
        let drive = drive.transpose().map_err(|error| error.at("drive"))?;
        let forbidden = match drive {
            Some(_) => Condition::TRUE,
            None => Condition::any(self.forbidden(&scope, true)?),
        };
        if let Some(violates) = forbidden.truth(&mut |_| None).filter(|_| drive.is_none()) {
            let which = if violates { "every" } else { "no" };
            let notice = format!("{which} action that the robot can take violates this property");
            region.notices.push(notice);
        }
        let pieces = self.pieces(&region, &forbidden, policy)?;
        let reading = Reading {
            selections: region.selections,
            sides: region.sides,
            forbidden,
            shapes: region.shapes,
            statement: words::statement(self, &scope),
        };
        let mut problem = Problem::new(&self.name.0, policy.clone(), pieces);
        (problem.notices, problem.reading) = (region.notices, Some(Arc::new(reading)));
        problem.query.scene = region.scene.map(|scene| Arc::new(Scene { drive, ..scene }));
        Ok(problem)
    }

    fn pieces(
        &self,
        region: &Region,
        forbidden: &Condition,
        policy: &Policy,
    ) -> Result<Vec<Piece>> {
        let place = if self.is_scene() {
            "when"
        } else {
            "when.lidar"
        };
        union::pieces(region, forbidden, policy.network().weights()).map_err(|it| it.at(place))
    }

    /// What violates `never`, and what violates `always`.
    fn forbidden(&self, scope: &Scope, clips: bool) -> Result<[Condition; 2]> {
        let never = |it| forbidden::never(it, scope, clips).map_err(|error| error.at("never"));
        let always = |it| forbidden::always(it, scope, clips).map_err(|error| error.at("always"));
        Ok([
            self.never.as_ref().map_or(Ok(Condition::FALSE), never)?,
            self.always.as_ref().map_or(Ok(Condition::FALSE), always)?,
        ])
    }
}

/// The error for a name that the description does not have.
fn unknown(noun: &str, name: &str, known: &[&str], policy: &Policy) -> Error {
    let (policy, hint, known) = (policy.name(), suggestion(name, known), known.join(", "));
    Error::mismatch(format!(
        "{policy} has no {noun} `{name}`; it has {known}{hint}"
    ))
}

/// The end of an error about `word`: the most alike of `known`, if one is alike enough.
fn suggestion(word: &str, known: &[impl AsRef<str>]) -> String {
    let start: String = word.to_lowercase().chars().take(100).collect();
    let known = known.iter().map(AsRef::as_ref);
    let scored = known.map(|it| (strsim::jaro_winkler(&start, it), it));
    let best = scored
        .filter(|it| it.0 > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(String::new(), |it| format!("; did you mean `{}`?", it.1))
}
