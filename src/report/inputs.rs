//! What each input of a network is called, and how far it ranges in a region.

use safecount_core::number::rational::nearest;
use safecount_spec::policy::{Lidar, Policy, Sensor};
use safecount_spec::property::{Problem, Situation};
use serde::Serialize;

use crate::figures::rounded;

/// One input of a network.
#[derive(Clone, Debug, Serialize)]
pub struct Input {
    /// A feature's name, a lidar's, or `X_0` and so on without a description.
    pub name: String,
    /// The direction of a beam, whose physical unit is the metre.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub angle_deg: Option<f64>,
}

impl Input {
    pub(super) fn label(&self) -> String {
        match self.angle_deg {
            Some(angle) => format!("{} at {}°", self.name, rounded(angle, 5)),
            None => self.name.clone(),
        }
    }
}

/// The inputs of a policy, in the network's order.
pub fn inputs(policy: &Policy) -> Vec<Input> {
    let named = |name, angle_deg| Input { name, angle_deg };
    let mut inputs = Vec::new();
    for (_, sensor) in policy.description().sensors() {
        match sensor {
            Sensor::Feature(feature) => inputs.push(named(feature.name.clone(), None)),
            Sensor::Lidar(lidar) => {
                let name = Lidar::label_of(lidar.name.as_deref(), lidar.frames_ago);
                inputs.extend(
                    lidar
                        .angles()
                        .map(|it| named(name.clone(), Some(nearest(&it)))),
                );
            }
        }
    }
    let bare = inputs.len()..policy.network().inputs();
    inputs.extend(bare.map(|index| named(format!("X_{index}"), None)));
    inputs
}

/// A situation with the names and angles that all of this problem's have, and the sizes of the
/// network's input and output.
pub fn blank_situation(problem: &Problem) -> (Situation, [usize; 2]) {
    let network = problem.policy.network();
    let sizes = [network.inputs(), network.outputs()];
    let [input, output] = sizes.map(|size| vec![0.0; size]);
    (problem.situation(&input, &output), sizes)
}

/// The least and the greatest value of each input, in the network's units, and of a scene's parameters.
pub(super) fn extent(problem: &Problem) -> Vec<[f64; 2]> {
    let mut extent = vec![[f64::INFINITY, f64::NEG_INFINITY]; problem.query.variables()];
    for piece in &problem.query.pieces {
        for (ends, side) in extent.iter_mut().zip(&piece.sides) {
            *ends = [
                ends[0].min(nearest(&side.low)),
                ends[1].max(nearest(&side.high)),
            ];
        }
    }
    extent
}

/// A value of the network's in the description's units, if there are any.
pub(super) fn physical(policy: &Policy, input: usize, value: f64) -> f64 {
    let mut sensors = policy.description().sensors();
    let sensor = sensors.find(|(inputs, _)| inputs.contains(&input));
    sensor.map_or(value, |(_, it)| it.scale().decode_float(value as f32))
}
