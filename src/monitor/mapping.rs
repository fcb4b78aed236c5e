//! How each of a policy's actions moves the robot.

use std::fmt;
use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::number::rational;
use safecount_core::source::decimal;
use safecount_spec::policy::{Actions, Description, Policy, Velocity};

use super::actions::with_velocity;
use crate::parameters::Value;

/// The velocity of a discrete action, or that of one unit of a continuous action.
#[derive(Clone, Debug, PartialEq)]
pub struct ActionVelocity {
    name: String,
    /// Linear in m/s, and angular in rad/s.
    velocity: [f64; 2],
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
pub(super) type Exact = [Rational; 2];

/// The outputs that stand for a command, as far as it settles them, and then its speed and turn.
pub(super) type Outputs = Vec<Option<Rational>>;

/// `None` only if it is not finite.
pub(super) fn exactly(velocity: [f64; 2]) -> Option<Exact> {
    let [linear, angular] = velocity.map(|value| {
        let exact = || value.is_finite().then(|| rational::from_float(value));
        decimal::shortest(value).ok().or_else(exact)
    });
    Some([linear?, angular?])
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
            let (name, velocity) = (name.trim_end().to_owned(), [linear, angular]);
            if exactly(velocity).is_none() || list.iter().any(|known| known.name == name) {
                return None;
            }
            list.push(Self { name, velocity });
        }
        Some(list)
    }
}

impl fmt::Display for ActionVelocity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [linear, angular] = self.velocity;
        write!(f, "{} {linear} {angular}", self.name)
    }
}

impl Mapping {
    /// `None` if no velocity is given, and the description has none either.
    pub(super) fn new(policy: &Policy, given: &[ActionVelocity]) -> Result<Option<Self>> {
        if given.is_empty() {
            return Ok(Self::described(policy.description()).or_else(|| Self::listed(policy)));
        }
        let refuse = |cause: String| Error::mismatch(cause).at("action_velocities");
        let actions = policy.description().actions.as_ref();
        let names = actions.map(Actions::names).unwrap_or_default();
        let place = |action: &ActionVelocity| {
            let output = names.iter().position(|name| *name == action.name);
            output
                .zip(exactly(action.velocity))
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

    /// Continuous or derived actions named `speed` and `turn` are the robot's velocity.
    fn described(description: &Description) -> Option<Self> {
        let Some(Actions::Continuous(actions)) = &description.actions else {
            return None;
        };
        let mut velocities = vec![Exact::default(); actions.len()];
        for (axis, name) in ["speed", "turn"].into_iter().enumerate() {
            let own = actions.iter().position(|it| it.name == name);
            let derived = description.derived.iter().filter(|it| it.name == name);
            let terms = derived.flat_map(|it| it.terms.iter().cloned());
            for (output, factor) in terms.chain(own.map(|it| (it, Rational::ONE))) {
                velocities[output][axis] += factor;
            }
        }
        let moving = velocities.into_iter().enumerate();
        let mapped: Vec<_> = moving.filter(|it| it.1 != Exact::default()).collect();
        amounts(&mapped, &Exact::default()).map(|_| Self::Continuous(mapped))
    }

    /// The discrete actions' own `speed` and `turn`, each of which some branch must give in full.
    fn listed(policy: &Policy) -> Option<Self> {
        let description = policy.description();
        let Some(actions @ Actions::Discrete(_)) = &description.actions else {
            return None;
        };
        let (mut mapped, mut is_given) = (Vec::new(), [false; 2]);
        for branch in description.choices(policy.network()) {
            let velocities = description.velocities.get(branch.clone())?;
            let counts = ["speed", "turn"]
                .map(|name| velocities.iter().filter_map(|it| it.get(name)).count());
            counts
                .iter()
                .all(|it| [0, branch.len()].contains(it))
                .then_some(())?;
            is_given = [0, 1].map(|axis| is_given[axis] || counts[axis] > 0);
            let own =
                |it: &Velocity| [&it.speed, &it.turn].map(|it| it.clone().unwrap_or_default());
            mapped.extend(
                branch
                    .zip(velocities.iter().map(own))
                    .filter(|_| counts != [0; 2]),
            );
        }
        (is_given == [true; 2]).then_some(())?;
        choices(policy, &mapped, &actions.names())
            .ok()
            .map(Self::Discrete)
    }

    /// The continuous outputs that give a velocity. They are affine in it.
    pub(super) fn outputs_at(&self, policy: &Policy, velocity: &Exact) -> Outputs {
        let mut outputs = vec![None; policy.network().outputs()];
        if let (Self::Continuous(mapped), Some(Actions::Continuous(actions))) =
            (self, &policy.description().actions)
        {
            for ((output, _), amount) in mapped
                .iter()
                .zip(amounts(mapped, velocity).unwrap_or_default())
            {
                outputs[*output] = Some(actions[*output].scale.encode(&amount));
            }
        }
        with_velocity(outputs, velocity)
    }

    pub(super) fn choices(&self) -> &[(Outputs, Exact)] {
        match self {
            Self::Discrete(choices) => choices,
            Self::Continuous(_) => &[],
        }
    }

    /// The speed and the turn of each discrete choice.
    pub(super) fn velocities(&self) -> impl Iterator<Item = [f64; 2]> {
        self.choices()
            .iter()
            .map(|it| it.1.each_ref().map(rational::nearest))
    }

    /// The discrete choices that take an action. `None` if it has no velocity.
    pub(super) fn choices_with(&self, action: usize) -> Option<Vec<Outputs>> {
        let own = self
            .choices()
            .iter()
            .filter(|it| it.0[action] == Some(Rational::ONE));
        Some(Vec::from_iter(
            own.map(|it| with_velocity(it.0.clone(), &it.1)),
        ))
        .filter(|it| !it.is_empty())
    }

    /// The least and the greatest speed that the policy has, with standing still, and likewise turn.
    pub(super) fn reach(&self, policy: &Policy) -> [[f64; 2]; 2] {
        let mut velocities: Vec<[f64; 2]> = self.velocities().collect();
        if let (Self::Continuous(mapped), Some(Actions::Continuous(actions))) =
            (self, &policy.description().actions)
        {
            let mut corners = vec![Exact::default()];
            for (output, unit) in mapped {
                let range = &actions[*output].scale.range;
                let ends = |sum: &Exact| {
                    [&range.low, &range.high]
                        .map(|end| [0, 1].map(|axis| &sum[axis] + end * &unit[axis]))
                };
                corners = corners.iter().flat_map(ends).collect();
            }
            velocities.extend(
                corners
                    .iter()
                    .map(|it| it.each_ref().map(rational::nearest)),
            );
        }
        [0, 1].map(|axis| {
            (velocities.iter()).fold([0.0_f64; 2], |[a, b], it| {
                [a.min(it[axis]), b.max(it[axis])]
            })
        })
    }

    /// The discrete choices that stand still, and the straightest of those that drive ahead fastest.
    pub(super) fn still_and_ahead(&self) -> Option<[Vec<Outputs>; 2]> {
        let Self::Discrete(choices) = self else {
            return None;
        };
        let velocities = choices.iter().map(|it| &it.1);
        let forward = velocities.filter(|it| it[0] > Rational::ZERO);
        let ahead = forward.max_by_key(|it| (&it[0], -it[1].sqr()));
        Some([Some(&Exact::default()), ahead].map(|velocity| {
            let meant = choices.iter().filter(|it| Some(&it.1) == velocity);
            meant.map(|it| it.0.clone()).collect()
        }))
    }

    /// The amounts of the continuous actions that drive straight ahead.
    pub(super) fn ahead(&self) -> Option<Vec<(usize, Rational)>> {
        let Self::Continuous(mapped) = self else {
            return None;
        };
        let amounts = amounts(mapped, &[Rational::ONE, Rational::ZERO])?;
        let moves = amounts.iter().any(|it| !it.is_zero());
        moves.then(|| mapped.iter().map(|it| it.0).zip(amounts).collect())
    }
}

/// These outputs, with `best` chosen in its branch.
pub(super) fn chosen(outputs: &Outputs, branch: &Range<usize>, best: usize) -> Outputs {
    let mut outputs = outputs.clone();
    outputs[branch.clone()].fill(Some(Rational::ZERO));
    outputs[best] = Some(Rational::ONE);
    outputs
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
            let sum = [0, 1].map(|axis| &sum[axis] + &velocity[axis]);
            (chosen(outputs, &branch, *best), sum)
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
