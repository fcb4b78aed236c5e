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

/// The most combinations of discrete actions, one from each branch.
const MOST_CHOICES: usize = 1024;

/// How a policy's outputs move the robot.
pub(super) enum Mapping {
    /// Each choice that the policy has, and its velocity.
    Discrete(Vec<(Outputs, Exact)>),
    /// One or two outputs, each with the velocity of one unit of its action.
    Continuous(Vec<(usize, Exact)>),
}

/// A linear and an angular velocity.
type Exact = [Rational; 2];

/// The outputs that stand for a command, as far as it settles them.
type Outputs = Vec<Option<Rational>>;

impl Velocity {
    fn exactly(self) -> Option<Exact> {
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
        let mapping = match actions {
            Some(Actions::Continuous(_)) => (amounts(&mapped, &Exact::default()))
                .map(|_| Self::Continuous(mapped))
                .ok_or("a velocity settles only one or two actions that move differently".into()),
            _ => choices(policy, &mapped, &names).map(Self::Discrete),
        };
        mapping.map(Some).map_err(refuse)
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

    fn outputs(&self, policy: &Policy, velocity: &Exact) -> Vec<Outputs> {
        let mapped = match self {
            Self::Discrete(choices) => return nearest(choices, velocity),
            Self::Continuous(mapped) => mapped,
        };
        let mut outputs = vec![None; policy.network().outputs()];
        if let Some(Actions::Continuous(actions)) = &policy.description().actions {
            let amounts = amounts(mapped, velocity).unwrap_or_default();
            for ((output, _), amount) in mapped.iter().zip(amounts) {
                outputs[*output] = Some(actions[*output].scale.encode(&amount));
            }
        }
        vec![outputs]
    }
}

/// One action from each branch, with their velocities added up. A branch without any velocity is
/// left unsettled.
fn choices(
    policy: &Policy,
    mapped: &[(usize, Exact)],
    names: &[&str],
) -> std::result::Result<Vec<(Outputs, Exact)>, String> {
    let mut choices = vec![(vec![None; policy.network().outputs()], Exact::default())];
    for branch in policy.description().choices(policy.network()) {
        let own: Vec<_> = mapped.iter().filter(|it| branch.contains(&it.0)).collect();
        if own.is_empty() {
            continue;
        } else if own.len() < branch.len() {
            return Err(format!(
                "each of {} needs a velocity",
                names[branch].join(", ")
            ));
        } else if choices.len() * own.len() > MOST_CHOICES {
            return Err(format!("there are more than {MOST_CHOICES} ways to move"));
        }
        let combine = |(outputs, sum): &(Outputs, Exact), (best, velocity): &(usize, Exact)| {
            let mut outputs = outputs.clone();
            outputs[branch.clone()].fill(Some(Rational::ZERO));
            outputs[*best] = Some(Rational::ONE);
            (outputs, [0, 1].map(|axis| &sum[axis] + &velocity[axis]))
        };
        let pairs = choices
            .iter()
            .flat_map(|it| own.iter().map(move |action| (it, action)));
        choices = pairs
            .map(|(choice, action)| combine(choice, action))
            .collect();
    }
    Ok(choices)
}

/// The continuous actions whose velocities add up to this one, or come nearest to it.
fn amounts(mapped: &[(usize, Exact)], velocity: &Exact) -> Option<Vec<Rational>> {
    let dot = |a: &Exact, b: &Exact| &a[0] * &b[0] + &a[1] * &b[1];
    let cross = |a: &Exact, b: &Exact| &a[0] * &b[1] - &a[1] * &b[0];
    let (parts, divisor) = match mapped {
        [(_, a)] => (vec![dot(a, velocity)], dot(a, a)),
        [(_, a), (_, b)] => (vec![cross(velocity, b), cross(a, velocity)], cross(a, b)),
        _ => return None,
    };
    (!divisor.is_zero()).then(|| parts.into_iter().map(|part| part / &divisor).collect())
}

/// The choices nearest to a velocity, with each axis measured by its fastest. None if standing
/// still is nearer.
fn nearest(choices: &[(Outputs, Exact)], velocity: &Exact) -> Vec<Outputs> {
    let units = [0, 1].map(|axis| choices.iter().map(|it| it.1[axis].sqr()).max());
    let distance = |to: &Exact| {
        let along = |axis: usize| match &units[axis] {
            Some(unit) if !unit.is_zero() => (&to[axis] - &velocity[axis]).sqr() / unit,
            _ => Rational::ZERO,
        };
        along(0) + along(1)
    };
    let distances: Vec<_> = choices.iter().map(|it| distance(&it.1)).collect();
    let still = distance(&Exact::default());
    let least = distances.iter().fold(&still, Ord::min);
    let nearest = choices.iter().zip(&distances).filter(|it| it.1 == least);
    nearest.map(|(choice, _)| choice.0.clone()).collect()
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
