//! A scene over time: in each step the robot scans, acts and moves.

use crate::number::Rational;
use crate::query::{Condition, Side};

/// A start violates if any step ends nearer to a shape than `clearance_m`, or beyond a wall.
#[derive(Clone, Debug)]
pub struct Drive {
    /// At least one.
    pub steps: usize,
    pub step_s: Rational,
    /// At least 0.
    pub clearance_m: Rational,
    /// The goal has a distance and a bearing, or both coordinates, or no input at all.
    pub feeds: Vec<Feed>,
    /// One always holds. The robot may take any that does.
    pub moves: Vec<Move>,
    /// The least and the greatest value of each output. Empty if no command reads one.
    pub clips: Vec<[Option<Rational>; 2]>,
}

/// An input that follows the motion, and is clipped to its range.
#[derive(Clone, Debug)]
pub struct Feed {
    pub input: usize,
    pub signal: Signal,
    /// The input's whole range, and the signal's values at its two ends. It is linear in between.
    pub encoded: Side,
    pub physical: [Rational; 2],
}

/// The goal is in the robot's frame, and the velocity is the latest command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    GoalDistance,
    GoalBearing,
    GoalX,
    GoalY,
    Speed,
    Turn,
}

/// What the robot does where a condition on the network's inputs and outputs holds.
#[derive(Clone, Debug)]
pub struct Move {
    pub condition: Condition,
    /// The speed in m/s, and the turn in rad/s.
    pub command: [Command; 2],
}

/// A constant and multiples of clipped outputs, added up and then kept within limits.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub terms: Vec<(usize, Rational)>,
    pub constant: Rational,
    pub limits: [Option<Rational>; 2],
}
