//! Checks a commanded velocity against what the overlapping properties forbid.

use std::fmt;

use super::Value;
use crate::count::live::Overlap;
use crate::error::{Error, Result};
use crate::number::Rational;
use crate::policy::{Actions, Policy};
use crate::property::{Comparison, Problem};
use crate::source::decimal;

/// A twist's `linear.x` in m/s and `angular.z` in rad/s.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Velocity {
    pub linear: f64,
    pub angular: f64,
}

/// The velocity of a discrete action, or that of one unit of a continuous action.
#[derive(Clone, Debug, PartialEq)]
pub struct ActionVelocity {
    name: String,
    velocity: Velocity,
}

/// The outputs that the settings give a velocity, each with that velocity.
pub(super) struct Mapping(Vec<(usize, [Rational; 2])>);

/// The outputs that stand for a command, as far as it settles them.
type Outputs = Vec<Option<Rational>>;

impl Velocity {
    fn exactly(self) -> Option<[Rational; 2]> {
        let exact = |value: f64| decimal::shortest(Some(value).filter(|it| it.is_finite())?).ok();
        Some([exact(self.linear)?, exact(self.angular)?])
    }
}

impl ActionVelocity {
    pub(super) fn list(value: &Value) -> Option<Vec<Self>> {
        let Value::Texts(texts) = value else {
            return None;
        };
        let mut list: Vec<Self> = Vec::new();
        // ROS cannot give an empty list, so `['']` stands for one.
        for text in texts.iter().filter(|text| !text.is_empty()) {
            let (rest, angular) = text.trim().rsplit_once(' ')?;
            let (name, linear) = rest.trim_end().rsplit_once(' ')?;
            let (linear, angular) = (linear.parse().ok()?, angular.parse().ok()?);
            let (name, velocity) = (name.trim_end().to_owned(), Velocity { linear, angular });
            if velocity.exactly().is_none() || list.iter().any(|known| known.name == name) {
                return None;
            }
            list.push(Self { name, velocity });
        }
        Some(list)
    }
}

impl fmt::Display for ActionVelocity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Velocity { linear, angular } = self.velocity;
        write!(f, "{} {linear} {angular}", self.name)
    }
}

impl Mapping {
    /// `None` if no velocity is given, which turns the check off.
    pub(super) fn new(policy: &Policy, given: &[ActionVelocity]) -> Result<Option<Self>> {
        if given.is_empty() {
            return Ok(None);
        }
        let refuse = |cause: String| Error::mismatch(cause).at("action_velocities");
        let actions = policy.description().actions.as_ref();
        let names = actions.map(Actions::names).unwrap_or_default();
        let place = |action: &ActionVelocity| {
            let output = names.iter().position(|name| *name == action.name);
            output
                .zip(action.velocity.exactly())
                .ok_or_else(|| refuse(format!("{} has no action `{}`", policy.name(), action.name)))
        };
        let mapped: Vec<_> = given.iter().map(place).collect::<Result<_>>()?;
        let mapping = Self(mapped);
        if matches!(actions, Some(Actions::Continuous(_))) {
            if mapping.amounts(&Default::default()).is_none() {
                let cause = "a velocity settles only one or two actions that move differently";
                return Err(refuse(cause.into()));
            }
        } else if given.len() < names.len() {
            let names = names.join(", ");
            return Err(refuse(format!("each of {names} needs a velocity")));
        }
        Ok(Some(mapping))
    }

    /// Whether a property forbids the command somewhere in its overlaps. One that is not finite is
    /// forbidden wherever there is an overlap.
    pub(super) fn forbids(&self, problem: &Problem, overlaps: &[Overlap], given: Velocity) -> bool {
        let Some(velocity) = given.exactly().filter(|_| !overlaps.is_empty()) else {
            return !overlaps.is_empty();
        };
        self.outputs(&problem.policy, &velocity)
            .iter()
            .any(|outputs| {
                overlaps.iter().any(|overlap| {
                    let forbidden = &problem.pieces[overlap.piece].forbidden;
                    forbidden.truth(&mut |it| may_hold(it, overlap, outputs)) == Some(true)
                })
            })
    }

    fn outputs(&self, policy: &Policy, velocity: &[Rational; 2]) -> Vec<Outputs> {
        let count = policy.network().outputs();
        if let Some(Actions::Continuous(actions)) = &policy.description().actions {
            let mut outputs = vec![None; count];
            for ((output, _), amount) in self
                .0
                .iter()
                .zip(self.amounts(velocity).unwrap_or_default())
            {
                outputs[*output] = Some(actions[*output].scale.encode(&amount));
            }
            return vec![outputs];
        }
        let chosen = |best: usize| (0..count).map(move |it| Some(usize::from(it == best).into()));
        let nearest = self.nearest(velocity).into_iter();
        nearest.map(|best| chosen(best).collect()).collect()
    }

    /// The continuous actions whose velocities add up to this one, or come nearest to it.
    fn amounts(&self, velocity: &[Rational; 2]) -> Option<Vec<Rational>> {
        let dot = |a: &[Rational; 2], b: &[Rational; 2]| &a[0] * &b[0] + &a[1] * &b[1];
        let cross = |a: &[Rational; 2], b: &[Rational; 2]| &a[0] * &b[1] - &a[1] * &b[0];
        let (parts, divisor) = match &self.0[..] {
            [(_, a)] => (vec![dot(a, velocity)], dot(a, a)),
            [(_, a), (_, b)] => (vec![cross(velocity, b), cross(a, velocity)], cross(a, b)),
            _ => return None,
        };
        (!divisor.is_zero()).then(|| parts.into_iter().map(|part| part / &divisor).collect())
    }

    /// The discrete actions nearest to a velocity, with each axis measured by its fastest action.
    /// None if standing still is nearer.
    fn nearest(&self, velocity: &[Rational; 2]) -> Vec<usize> {
        let distance = |to: &[Rational; 2]| {
            let along = |axis: usize| {
                let unit = self.0.iter().map(|it| it.1[axis].sqr()).max();
                let unit = unit.filter(|unit| !unit.is_zero());
                unit.map_or(Rational::ZERO, |it| {
                    (&to[axis] - &velocity[axis]).sqr() / it
                })
            };
            along(0) + along(1)
        };
        let distances: Vec<_> = self.0.iter().map(|it| distance(&it.1)).collect();
        let still = distance(&Default::default());
        let least = distances.iter().fold(&still, Ord::min);
        let nearest = self.0.iter().zip(&distances).filter(|it| it.1 == least);
        nearest.map(|(action, _)| action.0).collect()
    }
}

/// Whether a comparison holds for some input of the overlap. `None` if it reads an unsettled output.
fn may_hold(comparison: &Comparison, overlap: &Overlap, outputs: &Outputs) -> Option<bool> {
    let mut most = comparison.constant.clone();
    for (output, factor) in &comparison.outputs {
        most += factor * outputs[*output].as_ref()?;
    }
    for (input, factor) in &comparison.inputs {
        let side = &overlap.sides[*input];
        most += (factor * &side.low).max(factor * &side.high);
    }
    Some(most > Rational::ZERO || (most.is_zero() && !comparison.strict))
}
