//! The result of a count, final or in progress.

use std::fmt;

use safecount_core::number::Interval;
use serde::{Deserialize, Serialize};

use super::{Arithmetic, Method, Search};
use crate::backend::{Backend, Work};

/// What is known about one policy and one property. Serialises as one entry of `results`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report<S = ()> {
    /// The property's name.
    pub property: String,
    /// Whether any input violates the property.
    pub verdict: Verdict,
    /// Whether the certified bounds are at most 1e-9 apart.
    pub exact: bool,
    /// The best guess at the violation rate, within the certified bounds. Unless the result is
    /// exact, it comes from samples, or is the middle of the bounds.
    pub estimate: f64,
    /// Bounds on the violation rate that always hold.
    pub certified: Bounds,
    /// Bounds that hold with a stated confidence, from methods that sample.
    pub statistical: Option<StatisticalBounds>,
    /// Violating inputs, the deepest first.
    pub counterexamples: Vec<Counterexample<S>>,
    /// What became of a recording's scans, if the rate is the mean over those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scans: Option<ScanCounts>,
    /// What the result answers for.
    #[serde(default = "real")]
    pub arithmetic: Arithmetic,
    /// The method that ran. [`Method::Auto`] names [`Method::Exact`] if that gave the answer.
    pub method: Method,
    /// For [`Method::Verify`], the last search that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<Search>,
    /// Where it ran.
    pub backend: Backend,
    /// How many boxes and samples it took.
    pub work: Work,
    /// Wall-clock time spent.
    pub seconds: f64,
    /// The limit on the rate, if one was stated.
    pub limit: Option<Limit>,
    /// Why the count ended; `None` while it runs.
    pub stopped: Option<Stop>,
    /// Why the answer is less than exact or the verdict unknown, in words for the user.
    pub note: Option<String>,
}

/// What a stored result without the field answers for.
fn real() -> Arithmetic {
    Arithmetic::Real
}

impl<S> Report<S> {
    /// Before anything is known.
    #[doc(hidden)]
    pub fn unknown(property: &str, method: Method) -> Self {
        Self {
            property: property.into(),
            verdict: Verdict::Unknown,
            exact: false,
            estimate: 0.5,
            certified: Bounds {
                lower: 0.0,
                upper: 1.0,
            },
            statistical: None,
            counterexamples: Vec::new(),
            scans: None,
            arithmetic: Arithmetic::Float32,
            method,
            search: None,
            backend: Backend::Cpu,
            work: Work::default(),
            seconds: 0.0,
            limit: None,
            stopped: None,
            note: None,
        }
    }

    /// The same with the situations that `describe` makes of its counterexamples.
    #[doc(hidden)]
    pub fn described<T>(&self, describe: impl Fn(&[f32], &[f32]) -> T) -> Report<T> {
        let counterexamples = self.counterexamples.iter();
        Report {
            property: self.property.clone(),
            verdict: self.verdict,
            exact: self.exact,
            estimate: self.estimate,
            certified: self.certified,
            statistical: self.statistical,
            counterexamples: counterexamples.map(|it| it.described(&describe)).collect(),
            scans: self.scans,
            arithmetic: self.arithmetic,
            method: self.method,
            search: self.search,
            backend: self.backend,
            work: self.work,
            seconds: self.seconds,
            limit: self.limit,
            stopped: self.stopped,
            note: self.note.clone(),
        }
    }

    /// Judges the bounds against `max_rate`, in place of any earlier limit.
    pub fn apply_limit(&mut self, max_rate: Option<f64>) {
        let certified = Interval::new(self.certified.lower, self.certified.upper);
        let statistical = (self.statistical).map(|it| Interval::new(it.lower, it.upper));
        self.limit = max_rate.map(|it| Limit::judge(it, self.verdict, certified, statistical));
    }

    /// The statistical bounds if there are any, or else the certified ones.
    pub fn closest(&self) -> Bounds {
        self.statistical.map_or(self.certified, |it| Bounds {
            lower: it.lower,
            upper: it.upper,
        })
    }
}

/// What became of a recording's scans for one property. It does not apply to those that are left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScanCounts {
    /// All on the topic.
    pub total: u64,
    /// Those to which the property applies.
    pub applied: u64,
    /// Those whose stamps cannot be trusted.
    pub stale: u64,
    /// Those that do not tell what the policy is given.
    pub blind: u64,
    /// Those that cannot be decoded.
    pub damaged: u64,
    /// Those that the time limit or cancelling left out.
    pub unreached: u64,
    /// False if a part of the recording was not read, which may hold any number of further scans.
    pub complete: bool,
}

impl ScanCounts {
    /// Those that were not judged. The bounds allow for any rate on them.
    pub fn skipped(&self) -> u64 {
        [self.stale, self.blind, self.damaged, self.unreached]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}

/// Whether any input of the region violates the property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Neither was shown.
    Unknown,
    /// It is proved that none does.
    Safe,
    /// There is a counterexample, or the certified lower bound is above 0.
    Unsafe,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unknown => "unknown",
            Self::Safe => "safe",
            Self::Unsafe => "unsafe",
        })
    }
}

/// A closed interval that holds the violation rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The rate is at least this.
    pub lower: f64,
    /// The rate is at most this.
    pub upper: f64,
}

/// Bounds that hold together with probability `confidence`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StatisticalBounds {
    /// The lower bound.
    pub lower: f64,
    /// The upper bound.
    pub upper: f64,
    /// The probability that both hold.
    pub confidence: f64,
}

impl StatisticalBounds {
    #[doc(hidden)]
    pub fn new(Bounds { lower, upper }: Bounds, confidence: f64) -> Self {
        Self {
            lower,
            upper,
            confidence,
        }
    }
}

/// An input of the region that violates the property in float32. With [`Arithmetic::Real`] it does
/// so in real arithmetic too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample<S = ()> {
    /// When its scan was recorded, in seconds from the start of the recording, if it is from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_s: Option<f64>,
    /// The network's input. Each value is a float32, widened so that JSON holds it exactly.
    pub input: Vec<f64>,
    /// The network's output in float32, widened likewise.
    pub output: Vec<f64>,
    /// A scene's parameters, each a float32. `situation` has them by name.
    #[doc(hidden)]
    #[serde(skip)]
    pub parameters: Vec<f64>,
    /// For a drive, whose start this is, each step up to the first that comes too near.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Waypoint>,
    /// Both in the units of the policy's description.
    #[serde(flatten)]
    pub situation: S,
}

impl<S> Counterexample<S> {
    /// The same with the situation that `describe` makes of its input, followed by any parameters,
    /// and of its output.
    #[doc(hidden)]
    pub fn described<T>(&self, describe: impl Fn(&[f32], &[f32]) -> T) -> Counterexample<T> {
        let output: Vec<f32> = self.output.iter().map(|&it| it as f32).collect();
        Counterexample {
            time_s: self.time_s,
            input: self.input.clone(),
            output: self.output.clone(),
            parameters: self.parameters.clone(),
            path: self.path.clone(),
            situation: describe(&self.variables(), &output),
        }
    }

    /// The input, and then any parameters.
    pub(super) fn variables(&self) -> Vec<f32> {
        let values = self.input.iter().chain(&self.parameters);
        values.map(|&it| it as f32).collect()
    }
}

/// Where one step of a drive ends, in the robot's frame at the start: x ahead and y to the left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waypoint {
    /// Since the start.
    pub time_s: f64,
    /// How far ahead it is.
    pub x_m: f64,
    /// How far to the left it is.
    pub y_m: f64,
    /// Counter-clockwise. It counts whole turns too.
    pub heading_deg: f64,
    /// The step's speed in m/s.
    pub speed: f64,
    /// The step's turn in rad/s.
    pub turn: f64,
    /// From the lidar to the nearest shape. It is negative beyond a wall.
    pub clearance_m: f64,
}

/// A limit on the rate, and how the result stands to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limit {
    /// The highest acceptable rate.
    pub max_rate: f64,
    /// Whether the rate is within it.
    pub outcome: LimitOutcome,
    /// What decided the outcome; `None` while it is undecided.
    pub decided_by: Option<Evidence>,
}

/// How a result stands to a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitOutcome {
    /// The bounds lie on both sides of the limit.
    Undecided,
    /// An upper bound is within the limit.
    Met,
    /// A lower bound is above the limit.
    Exceeded,
}

impl fmt::Display for LimitOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Undecided => "undecided",
            Self::Met => "met",
            Self::Exceeded => "exceeded",
        })
    }
}

/// What decided a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// A certified bound or, for a limit of 0, the verdict.
    Certified,
    /// A statistical bound.
    Statistical,
}

/// Why a count ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The method came to its end, or more time would not have helped.
    Finished,
    /// The bounds came within the tolerance.
    Tolerance,
    /// The time ran out.
    TimeLimit,
    /// The caller cancelled it.
    Cancelled,
    /// The problem has too many free inputs for the method, or needs more than the memory limit.
    TooLarge,
}
