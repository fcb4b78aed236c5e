//! What a limit can name besides actions: inputs, a scene's parameters and nearest readings.

use std::collections::{BTreeMap, HashMap};

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;

use super::beams::Nearest;
use super::when::Region;
use crate::policy::{Actions, Policy, Scale, Velocity};

/// Stands before the name of an input that an action has too.
const INPUT: &str = "input.";

pub(super) struct Scope<'a> {
    pub policy: &'a Policy,
    /// Whether conditions are to be about [a command](crate::property::Monitored::commands).
    pub is_command: bool,
    /// By name.
    measures: BTreeMap<String, Measure<'a>>,
}

/// A quantity of the situation.
pub(super) struct Measure<'a> {
    pub unit: &'static str,
    pub value: Value<'a>,
}

pub(super) enum Value<'a> {
    /// The region leaves it one value. As a constant, it keeps a limit on an action a plain one,
    /// whose clips and plateaus are judged in float32.
    Fixed(Rational),
    /// The least of these variables, each in physical units after its scale.
    Least(Vec<(usize, Option<&'a Scale>)>),
}

impl<'a> Scope<'a> {
    pub(super) fn new(policy: &'a Policy, region: &Region, nearest: &Nearest) -> Result<Self> {
        let single = |variable: usize, scale: Option<&'a Scale>, unit| {
            let side = &region.sides[variable];
            let value = match side.is_free() {
                true => Value::Least(vec![(variable, scale)]),
                false => Value::Fixed(scale.map_or(side.low.clone(), |it| it.decode(&side.low))),
            };
            Measure { unit, value }
        };
        let (description, measures) = (policy.description(), BTreeMap::new());
        let mut scope = Self {
            policy,
            is_command: false,
            measures,
        };
        for (input, feature) in description.features() {
            let measure = single(input, Some(&feature.scale), feature.unit());
            scope.measures.insert(feature.name.clone(), measure);
        }
        for (variable, name, unit) in region.shapes.iter().flat_map(|it| it.parameters()) {
            let added = scope.add(name, single(variable, None, unit));
            added.map_err(|error| error.at("when.scene"))?;
        }
        let mut by_angle = HashMap::new();
        for (name, selector) in &nearest.0 {
            let placed = |error: Error| error.at(format!("nearest.{name}"));
            let beams = (selector.beams(description, &mut by_angle)).map_err(placed)?;
            let value = Value::Least(beams.into_iter().map(|it| (it.0, Some(it.1))).collect());
            (scope.add(name.clone(), Measure { unit: "m", value })).map_err(placed)?;
        }
        Ok(scope)
    }

    fn add(&mut self, name: String, measure: Measure<'a>) -> Result<()> {
        if self.is_action(&name) || self.measures.contains_key(&name) {
            let cause =
                format!("`{name}` already names an input or an action; choose another name");
            return Err(Error::mismatch(cause));
        }
        self.measures.insert(name, measure);
        Ok(())
    }

    /// `speed` and `turn` always are, so that a policy without them never passes for its inputs.
    fn is_action(&self, name: &str) -> bool {
        let description = self.policy.description();
        let is_own = match &description.actions {
            None => name.parse::<usize>().is_ok(),
            Some(Actions::Discrete(_)) => false,
            Some(Actions::Continuous(actions)) => actions.iter().any(|it| it.name == name),
        };
        is_own
            || Velocity::unit(name).is_some()
            || description.derived.iter().any(|it| it.name == name)
    }

    /// `None` for an action, and for a name that nothing has.
    pub(super) fn measure(&self, name: &str) -> Option<&Measure<'a>> {
        let marked = || self.measures.get(name.strip_prefix(INPUT)?);
        (self.measures.get(name).or_else(marked)).filter(|_| !self.is_action(name))
    }

    pub(super) fn unit(&self, name: &str) -> &'static str {
        let measured = self.measure(name).map(|it| it.unit);
        measured.or(Velocity::unit(name)).unwrap_or_default()
    }

    /// What else `name` could have been, to follow an error about actions.
    pub(super) fn others(&self, name: &str) -> String {
        if name == super::drive::CLEARANCE {
            return ". A clearance needs `drive: {steps: 20, step_s: 0.2}` beside `when`".into();
        }
        let marked = |name: &String| match self.is_action(name) {
            true => format!("{INPUT}{name}"),
            false => name.clone(),
        };
        let names: Vec<_> = self.measures.keys().map(marked).collect();
        if names.is_empty() {
            return String::new();
        }
        let hint = super::suggestion(name, &names);
        format!(". A limit can also name {}{hint}", names.join(", "))
    }
}
