//! A scene over time: in each step the robot scans, acts and moves.

use std::fmt;
use std::sync::Arc;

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
    pub shield: Option<Shield>,
}

/// What stands between the policy and the robot. It can be run, but not bounded.
#[derive(Clone)]
pub struct Shield {
    /// A hash of what it enforces.
    pub fingerprint: String,
    /// No start is decided until this is set.
    pub filter: Option<Arc<Filter>>,
}

/// From the shield's rays, the network's inputs and a command to one that is no faster.
pub type Filter = dyn Fn(&[f32], &[f32], [f64; 2]) -> Option<[f64; 2]> + Send + Sync;

impl Drive {
    /// Multiplications that take as long as one step does beside the network.
    pub fn step_work(&self) -> usize {
        if self.shield.is_some() {
            1 << 20
        } else {
            1 << 13
        }
    }
}

impl Shield {
    /// Its lidar has this many rays, evenly around from straight ahead, which reach this many metres.
    pub const RAYS: usize = 360;
    pub const REACH_M: u16 = 100;
}

impl fmt::Debug for Shield {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shield").field(&self.fingerprint).finish()
    }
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

/// A constant and multiples of clipped outputs, added up.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub terms: Vec<(usize, Rational)>,
    pub constant: Rational,
}
