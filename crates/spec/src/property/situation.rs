//! An input and an output in the units of a policy's description.

use safecount_core::number::rational::{from_float, nearest};
use serde::{Deserialize, Serialize};

use super::SceneShape;
use super::clip::Clip;
use crate::policy::{Actions, Lidar, Policy, Quantity, Sensor};

/// What the robot senses and does. Parts that the description does not give are empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Situation {
    /// The shapes that gave the scans, if the region is a scene.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scene: Vec<SceneShape>,
    /// One scan for each lidar block of the observation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scans: Vec<Scan>,
    /// The inputs that are not lidar.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<NamedValue>,
    /// The best discrete actions: one for each branch, and more in a tie.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// The continuous actions, and then the derived ones, after any clip that is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<NamedValue>,
}

/// Lidar readings, in the network's input order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scan {
    /// The sensor's name, if the description gives it one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// 0 for the newest scan that the policy sees, 1 for the one before, and so on.
    #[serde(default, skip_serializing_if = "is_newest")]
    pub frames_ago: usize,
    /// Each beam's direction, counter-clockwise from straight ahead.
    pub angles_deg: Vec<f64>,
    /// Each beam's reading.
    pub ranges_m: Vec<f64>,
    /// The least reading that the policy knows.
    pub range_min_m: f64,
    /// The greatest reading that the policy knows.
    pub range_max_m: f64,
}

/// A quantity in the description's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedValue {
    /// Its name in the description.
    pub name: String,
    /// Its value.
    pub value: f64,
}

impl Situation {
    pub(super) fn new(policy: &Policy, input: &[f32], output: &[f32]) -> Self {
        let (description, mut situation) = (policy.description(), Self::default());
        for (inputs, sensor) in description.sensors() {
            match sensor {
                Sensor::Lidar(lidar) => situation.scans.push(Scan::new(lidar, &input[inputs])),
                Sensor::Feature(feature) => {
                    let value = NamedValue::new(feature, input[inputs.start]);
                    situation.features.push(value);
                }
            }
        }
        match &description.actions {
            None => {}
            Some(Actions::Discrete(names)) => {
                for branch in description.choices(policy.network()) {
                    let scores = &output[branch.clone()];
                    let best = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                    let chosen = branch.filter(|&action| output[action] == best);
                    (situation.actions).extend(chosen.map(|action| names[action].clone()));
                }
            }
            Some(Actions::Continuous(actions)) => {
                situation.commands = commands(policy, actions, output);
            }
        }
        situation
    }
}

fn commands(policy: &Policy, actions: &[Quantity], output: &[f32]) -> Vec<NamedValue> {
    let command = |(index, (action, &value)): (usize, (&Quantity, &f32))| {
        let mut command = NamedValue::new(action, value);
        if !value.is_nan() {
            let own = from_float(value.clamp(f32::MIN, f32::MAX).into());
            let clipped = Clip::of(policy, index).apply(own.clone());
            if clipped != own {
                command.value = nearest(&action.scale.decode(&clipped));
            }
        }
        command
    };
    let mut commands: Vec<_> = actions
        .iter()
        .zip(output)
        .enumerate()
        .map(command)
        .collect();
    for derived in &policy.description().derived {
        let terms = derived.terms.iter();
        let value = terms.map(|(index, factor)| nearest(factor) * commands[*index].value);
        let (name, value) = (derived.name.clone(), value.sum());
        commands.push(NamedValue { name, value });
    }
    commands
}

fn is_newest(frames_ago: &usize) -> bool {
    *frames_ago == 0
}

impl Scan {
    fn new(lidar: &Lidar, readings: &[f32]) -> Self {
        let metres = readings
            .iter()
            .map(|&value| lidar.scale.decode_float(value));
        Self {
            name: lidar.name.clone(),
            frames_ago: lidar.frames_ago,
            angles_deg: lidar.angles().map(|angle| nearest(&angle)).collect(),
            ranges_m: metres.collect(),
            range_min_m: nearest(&lidar.scale.range.low),
            range_max_m: nearest(&lidar.scale.range.high),
        }
    }
}

impl NamedValue {
    fn new(quantity: &Quantity, encoded: f32) -> Self {
        Self {
            name: quantity.name.clone(),
            value: quantity.scale.decode_float(encoded),
        }
    }
}
