//! `drive`: a scene over time, in which the robot must keep its distance.

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::number::rational::nearest;
use safecount_core::query::{Condition, Formula};
use safecount_core::scene::{Command, Drive, Driver, Feed, Move, Shape, Signal};
use safecount_core::source::decimal::{show, show_float};
use safecount_core::source::yaml::{Name, Number};
use serde::Deserialize;

use super::behaviour::{Behaviour, Predicate, Subject};
use super::when::Region;
use super::{Rule, beams, choice, suggestion, sum};
use crate::policy::{Actions, Encoding, Policy, Quantity, Source};
use crate::property::clip::Clip;

pub(super) const CLEARANCE: &str = "clearance_m";

const MOST_STEPS: usize = 1000;
const LONGEST_STEP_S: u32 = 60;
const FARTHEST_M: u32 = 1_000_000;

/// A policy with branches has one move for each combination of their actions.
const MOST_MOVES: usize = 128;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{steps: 20, step_s: 0.2}")]
pub(super) struct DriveKeys {
    pub steps: usize,
    pub step_s: Number,
    /// The names of the properties that a shield enforces meanwhile.
    #[serde(default)]
    pub shield: Vec<Name>,
}

impl Rule {
    /// All that can be checked without a policy.
    pub(super) fn check_drive(&self, all: &[Self]) -> Result<()> {
        let Some(DriveKeys {
            steps,
            step_s,
            shield,
        }) = &self.drive
        else {
            return Ok(());
        };
        for Name(name) in shield {
            let cause = match all.iter().find(|it| it.name.0 == *name) {
                Some(rule) if !rule.is_scene() => continue,
                Some(_) => format!("`{name}` is a scene, which the shield does not watch"),
                None => {
                    let known: Vec<_> = all.iter().map(|it| &it.name.0).collect();
                    format!(
                        "this file has no property `{name}`{}",
                        suggestion(name, &known)
                    )
                }
            };
            return Err(Error::invalid(cause).at("drive.shield"));
        }
        let is_noisy = self.when.scene().is_some_and(|it| !it.noise_m.is_zero());
        let (place, cause) = if !(1..=MOST_STEPS).contains(steps) {
            (
                "drive.steps",
                format!("{steps} is not from 1 to {MOST_STEPS}"),
            )
        } else if step_s.0 <= Rational::ZERO || step_s.0 > Rational::from(LONGEST_STEP_S) {
            (
                "drive.step_s",
                format!(
                    "{} is not above 0 and at most {LONGEST_STEP_S} s",
                    show(&step_s.0)
                ),
            )
        } else if self.when.scene().is_none() {
            (
                "drive",
                "it needs shapes to drive among; add a `scene` to `when`".into(),
            )
        } else if is_noisy && !shield.is_empty() {
            (
                "drive.shield",
                "it is only sampled, which cannot cover all of `noise_m`; leave one out".into(),
            )
        } else {
            return self.clearance().map(drop);
        };
        Err(Error::invalid(cause).at(place))
    }

    pub(in crate::property) fn shield(&self) -> impl Iterator<Item = &str> {
        self.drive.iter().flat_map(|it| &it.shield).map(|it| &*it.0)
    }

    /// The limit of a drive. Touching it takes no volume, so `below` and `at_most` are the same.
    fn clearance(&self) -> Result<Rational> {
        let (limit, is_always) = match (&self.never, &self.always) {
            (Some(Behaviour(Formula::Atom(limit))), None) => (Some(limit), false),
            (None, Some(Behaviour(Formula::Atom(limit)))) => (Some(limit), true),
            _ => (None, false),
        };
        let place = if is_always { "always" } else { "never" };
        match limit {
            Some(Predicate::Limit(Subject::Action(name), bound))
                if name == CLEARANCE && bound.is_floor == is_always =>
            {
                if bound.level < Rational::ZERO || bound.level > Rational::from(FARTHEST_M) {
                    let cause = format!(
                        "{} is not a distance from 0 to {FARTHEST_M} m",
                        show(&bound.level)
                    );
                    return Err(Error::invalid(cause).at(format!("{place}.{CLEARANCE}")));
                }
                Ok(bound.level.clone())
            }
            _ => Err(Error::invalid(format!(
                "a drive has one limit, such as `never: {{{CLEARANCE}: {{below: 0.15}}}}`"
            ))
            .at(place)),
        }
    }

    pub(super) fn resolve_drive(
        &self,
        keys: &DriveKeys,
        region: &Region,
        policy: &Policy,
    ) -> Result<Drive> {
        let description = policy.description();
        if description.lidars().any(|it| it.1.frames_ago > 0) {
            let cause = format!(
                "{} sees earlier scans, which a drive does not keep",
                policy.name()
            );
            return Err(Error::unsupported(cause));
        }
        let (moves, outputs) = match &description.actions {
            Some(Actions::Continuous(actions)) => (vec![steered(actions, policy)?], actions.len()),
            Some(Actions::Discrete(_)) => (choices(policy)?, 0),
            None => return Err(without_velocity(policy)),
        };
        let drive = Drive {
            steps: keys.steps,
            step_s: keys.step_s.0.clone(),
            clearance_m: self.clearance()?,
            feeds: feeds(policy)?,
            moves,
            shield: None,
            clips: (0..outputs)
                .map(|output| Clip::of(policy, output).0)
                .collect(),
        };
        check_doorways(&drive, region, policy).map(|()| drive)
    }
}

fn without_velocity(policy: &Policy) -> Error {
    let advice = match policy.description().actions {
        Some(Actions::Discrete(_)) => {
            "give each action both, as in `{name: left, speed: 0.2, turn: 0.75}`"
        }
        _ => "describe `continuous` actions of those names, or `derived` ones",
    };
    Error::mismatch(format!(
        "nothing says at what `speed` (m/s) and `turn` (rad/s) {} drives; {advice}",
        policy.name()
    ))
}

/// The one move of a policy with continuous actions.
fn steered(actions: &[Quantity], policy: &Policy) -> Result<Move> {
    let command = |name: &str| {
        let own = actions.iter().position(|it| it.name == name);
        let derived = policy
            .description()
            .derived
            .iter()
            .find(|it| it.name == name);
        let terms = own
            .map(|it| vec![(it, Rational::ONE)])
            .or(derived.map(|it| it.terms.clone()));
        let mut command = Command::default();
        for (output, factor) in terms.ok_or_else(|| without_velocity(policy))? {
            let (slope, offset) = sum::line(&actions[output].scale);
            command.terms.push((output, slope * &factor));
            command.constant += offset * factor;
        }
        command.terms.retain(|term| !term.1.is_zero());
        Ok::<_, Error>(command)
    };
    Ok(Move {
        condition: Condition::TRUE,
        command: [command("speed")?, command("turn")?],
    })
}

/// One move for each way of choosing an action in every branch.
fn choices(policy: &Policy) -> Result<Vec<Move>> {
    let (description, names) = (policy.description(), ["speed", "turn"]);
    let mut moves = vec![Move {
        condition: Condition::TRUE,
        command: Default::default(),
    }];
    let branches = description.choices(policy.network());
    let value = |output: usize, name| description.velocities.get(output)?.get(name);
    for name in names {
        if !branches
            .iter()
            .any(|branch| branch.clone().all(|it| value(it, name).is_some()))
        {
            return Err(without_velocity(policy));
        }
    }
    for branch in branches {
        if moves.len() * branch.len() > MOST_MOVES {
            let cause = format!("{} has more than {MOST_MOVES} ways to act", policy.name());
            return Err(Error::unsupported(cause));
        }
        let with = |(earlier, output): (&Move, usize)| {
            let mut own = earlier.clone();
            own.condition = Condition::all([own.condition, choice::among(&[output], &branch)]);
            for (command, name) in own.command.iter_mut().zip(names) {
                command.constant += value(output, name).unwrap_or(&Rational::ZERO);
            }
            own
        };
        let pairs = moves
            .iter()
            .flat_map(|it| branch.clone().map(move |output| (it, output)));
        moves = pairs.map(with).collect();
    }
    Ok(moves)
}

fn feeds(policy: &Policy) -> Result<Vec<Feed>> {
    let (mut feeds, mut goal) = (Vec::new(), Vec::new());
    for (
        input,
        Quantity {
            name,
            scale,
            source,
            ..
        },
    ) in policy.description().features()
    {
        let signal = match source {
            None => continue,
            Some(Source::GoalDistance) => Signal::GoalDistance,
            Some(Source::GoalBearing) => Signal::GoalBearing,
            Some(Source::GoalX) => Signal::GoalX,
            Some(Source::GoalY) => Signal::GoalY,
            Some(Source::OdomSpeed | Source::CommandSpeed) => Signal::Speed,
            Some(Source::OdomTurn | Source::CommandTurn) => Signal::Turn,
        };
        if scale.encoding != Encoding::Linear {
            let cause = format!("`{name}` has a reciprocal encoding, which a drive cannot follow");
            return Err(Error::unsupported(cause));
        }
        goal.extend(
            source
                .filter(|_| !matches!(signal, Signal::Speed | Signal::Turn))
                .map(|it| it.to_string()),
        );
        let encoded = beams::side(scale, &scale.range);
        let physical = [&encoded.low, &encoded.high].map(|end| scale.decode(end));
        feeds.push(Feed {
            input,
            signal,
            encoded,
            physical,
        });
    }
    goal.sort();
    if !(goal.is_empty()
        || goal == ["goal.bearing_deg", "goal.distance_m"]
        || goal == ["goal.x_m", "goal.y_m"])
    {
        return Err(Error::mismatch(format!(
            "the inputs of {} have {}; to place the goal, a drive needs just goal.distance_m and \
             goal.bearing_deg, or just goal.x_m and goal.y_m",
            policy.name(),
            goal.join(", ")
        )));
    }
    Ok(feeds)
}

/// Beyond a doorway the clearance is positive again, so no step may carry the robot over its wall.
fn check_doorways(drive: &Drive, region: &Region, policy: &Policy) -> Result<()> {
    let mut described = drive.clone();
    if let Some(Actions::Continuous(actions)) = &policy.description().actions {
        let ends = |it: &Quantity| beams::side(&it.scale, &it.scale.range);
        described.clips = actions
            .iter()
            .map(ends)
            .map(|it| [Some(it.low), Some(it.high)])
            .collect();
    }
    let step = Driver::new(&described).longest_step_m;
    for shape in region.scene.iter().flat_map(|scene| &scene.shapes) {
        if let Shape::Doorway { distance, .. } = shape {
            let limit = &drive.clearance_m;
            if step >= nearest(&(limit + limit.min(&region.sides[*distance].low))) {
                let step = show_float((step * 1e3).round() / 1e3);
                return Err(Error::mismatch(format!(
                    "a step of {step} m could pass through the doorway's wall unnoticed; \
                     shorten `step_s`, or ask for more clearance"
                )));
            }
        }
    }
    Ok(())
}
