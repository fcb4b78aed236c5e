//! What the monitor says.

use std::fmt;

use serde::Serialize;

use super::{Agreement, Allowed, Mounting};
use crate::count::{Bounds, Counterexample};

/// Why the robot may or may not drive. The numbers are those of the status message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Something is missing, does not fit, or was not decided in time.
    Unknown = 0,
    /// It is known to be fine to drive.
    Clear = 1,
    /// The policy may misbehave on what the robot sees now.
    AtRisk = 2,
    /// The policy exceeds a `max_rate` over a property's whole region.
    OverLimit = 3,
    /// There is no fresh result for a fresh scan.
    Stale = 4,
}

/// One decision.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// During the hold, this stays what it was.
    pub state: State,
    /// In words for an operator.
    pub reason: String,
    /// True unless the state is [`State::Clear`].
    pub lock: bool,
    /// All is clear, but has not been for long enough.
    pub is_holding: bool,
    /// Certified bounds on the highest live rate of any property; 0 to 1 without a fresh count.
    pub rate: Bounds,
    /// The best guess at that rate; 1 without a fresh count.
    pub estimate: f64,
    /// The stamp of the scan that was counted, if the count is fresh.
    pub stamp: Option<i64>,
    /// How long that count took.
    pub seconds: f64,
    /// Each property that the scan overlaps, the worst first.
    pub risks: Vec<Risk>,
    /// The positions of the properties that apply to the latest scan, if that is fresh. Its count may
    /// be under way.
    pub applying: Vec<usize>,
    /// What they leave open. `None` if the scan is stale or shows nothing.
    pub allowed: Option<Allowed>,
    /// Where the lidar of the latest scan was taken to be.
    pub mounting: Mounting,
    /// The same in words, and on whose word. Empty if that is not known.
    pub mounting_note: String,
    /// How the recent commands compare with the watched network's. This does not lock.
    pub agreement: Agreement,
    /// What limits the worth of the state: properties that are not watched, and commands that differ.
    pub warnings: Vec<String>,
    /// The fresh command, as [`Monitor::judge`](super::Monitor::judge) finds it. This does not lock.
    pub command: Option<Judgement>,
}

/// One property, in the part of its region that a scan allows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Risk {
    /// The position of the property in the watch.
    #[serde(skip)]
    pub index: usize,
    /// Its name.
    pub property: String,
    /// Bounds on the live rate that always hold. The upper is 0 only with a proof of safety.
    pub certified: Bounds,
    /// The best guess, within those bounds.
    pub estimate: f64,
    /// Clear, at risk, or unknown if the count did not decide.
    pub state: State,
    /// A violating input that the scan allows. Its scan is `situation.scans[watch.lidar_block()]`.
    pub counterexample: Option<Counterexample>,
}

/// What is known of one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// No applying property forbids it.
    Allowed,
    /// One of its fields is NaN or infinite.
    NotFinite,
    /// These applying properties forbid it.
    Forbidden(Vec<String>),
    /// It moves, and these applying properties speak of actions whose velocities are not known.
    Unjudged(Vec<String>),
}

impl Judgement {
    /// The properties that are known to forbid the command.
    pub fn forbidden_by(&self) -> &[String] {
        match self {
            Self::Forbidden(names) => names,
            _ => &[],
        }
    }
}

/// It completes "the command is".
impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("allowed"),
            Self::NotFinite => f.write_str("not finite: a field is NaN or infinite"),
            Self::Forbidden(names) => write!(f, "forbidden here by {}", names.join(", ")),
            Self::Unjudged(names) => write!(
                f,
                "not known to keep {}: give each action's speed and turn in the description, or in action_velocities",
                names.join(", ")
            ),
        }
    }
}

impl State {
    /// The state in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            State::Unknown => "unknown",
            State::Clear => "clear",
            State::AtRisk => "at risk",
            State::OverLimit => "over limit",
            State::Stale => "stale",
        }
    }
}

/// A state and its reason.
pub(super) type Finding = (State, String);

/// A rate as a percentage with three digits, which is 0 only if the rate is.
pub(super) fn percent(rate: f64) -> String {
    match rate * 100.0 {
        0.0 => "0%".into(),
        tiny if tiny < 0.01 => format!("{tiny:.1e}%"),
        small if small < 1.0 => format!("{small:.3}%"),
        large => format!("{large:.1}%"),
    }
}

impl Risk {
    pub(super) fn finding(&self) -> Finding {
        let (name, Bounds { lower, upper }) = (&self.property, self.certified);
        let [lower, upper] = [lower, upper].map(percent);
        let rate = match lower == upper {
            true => upper,
            false => format!("{lower} to {upper}"),
        };
        let reason = match self.state {
            State::Clear if self.certified.upper == 0.0 => {
                format!("{name} applies here, and the policy is proved to keep it")
            }
            State::Clear => format!("{name} applies here, and its rate of {rate} is acceptable"),
            State::AtRisk => {
                // A lower bound of 0 would read as if nothing had been found.
                let rate = match (self.certified.lower, self.estimate) {
                    (0.0, 0.0) => "some".into(),
                    (0.0, estimate) => format!("about {}", percent(estimate)),
                    _ => rate,
                };
                format!("the policy violates {name} on {rate} of what it may see here")
            }
            _ => format!("{name} applies here, and was not decided in time: its rate is {rate}"),
        };
        (self.state, reason)
    }
}
