//! An input and an output in the units of a policy's description.

use serde::Serialize;

/// What the robot senses and does. Parts that the description does not give are empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Situation {
    /// One scan for each lidar block of the observation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scans: Vec<Scan>,
    /// The inputs that are not lidar.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<NamedValue>,
    /// The best discrete actions: more than one in a tie.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// The continuous actions, scaled to their ranges but not clipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<NamedValue>,
}

/// Lidar readings, in the network's input order.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scan {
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
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NamedValue {
    /// Its name in the description.
    pub name: String,
    /// Its value.
    pub value: f64,
}
