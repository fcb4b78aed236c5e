//! Where a named input comes from on a robot.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An input's `from`. The input's `range` is in this source's [unit](Source::unit).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Source {
    /// How far away the goal is.
    #[serde(rename = "goal.distance_m")]
    GoalDistance,
    /// The goal's direction, counter-clockwise from straight ahead.
    #[serde(rename = "goal.bearing_deg")]
    GoalBearing,
    /// How far ahead the goal is.
    #[serde(rename = "goal.x_m")]
    GoalX,
    /// How far to the left the goal is.
    #[serde(rename = "goal.y_m")]
    GoalY,
    /// The measured speed.
    #[serde(rename = "odom.speed")]
    OdomSpeed,
    /// The measured rate of turn, counter-clockwise.
    #[serde(rename = "odom.turn")]
    OdomTurn,
    /// The previous command's speed.
    #[serde(rename = "command.speed")]
    CommandSpeed,
    /// The previous command's rate of turn, counter-clockwise.
    #[serde(rename = "command.turn")]
    CommandTurn,
}

impl Source {
    /// `m`, `deg`, `m/s` or `rad/s`.
    pub fn unit(self) -> &'static str {
        match self {
            Self::GoalDistance | Self::GoalX | Self::GoalY => "m",
            Self::GoalBearing => "deg",
            Self::OdomSpeed | Self::CommandSpeed => "m/s",
            Self::OdomTurn | Self::CommandTurn => "rad/s",
        }
    }
}

/// As a description writes it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
