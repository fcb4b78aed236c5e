//! The monitor's decisions over a rosbag2 recording, without ROS.
//!
//! ```
//! use safecount::monitor::State;
//! use safecount::replay::{ReplayOptions, replay};
//! use safecount::{Policy, Properties};
//!
//! let policy = Policy::load("examples/reckless.policy.yaml")?;
//! let wall = "properties:
//!   - {name: wall, when: {lidar: [{sector_deg: [-20, 20], range_m: [0, 0.4]}]}, never: [forward]}";
//! let properties = Properties::parse("wall.yaml", wall)?;
//! let replay = replay("tests/bags/mcap", &policy, properties.iter(), &ReplayOptions::default())?;
//!
//! assert_eq!(replay.scan_topic, "/scan");
//! assert!(replay.moments.iter().any(|moment| moment.state == State::AtRisk));
//! # Ok::<(), safecount::Error>(())
//! ```

mod feed;
mod moments;
mod options;
mod page;
mod player;
mod topics;
mod trace;

use std::path::Path;
use std::sync::Arc;

use safecount_core::error::{Error, Result};
use serde::Serialize;

pub(crate) use self::feed::{Feed, Heard};
pub(crate) use self::moments::seconds;
pub use self::moments::{Moment, PropertyTotals, Totals};
pub use self::options::ReplayOptions;
use self::player::Player;
pub(crate) use self::topics::Topics;
use self::trace::Trace;
use crate::monitor::{State, Watch};
use crate::{Cancel, Limit, LimitOutcome, Policy, Property, count_with_progress};

/// What the monitor would have done. It serialises as the body of `safecount replay --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// Where the scans were read.
    pub scan_topic: String,
    /// When the bag starts, in seconds on the recorder's clock. The moments count from there.
    pub start: f64,
    /// In seconds.
    pub duration: f64,
    /// How often each thing happened.
    #[serde(flatten)]
    pub totals: Totals,
    /// One for each property that has a `max_rate`.
    pub limits: Vec<PropertyLimit>,
    /// Whenever all was not clear, in order of time.
    pub moments: Vec<Moment>,
    /// The first few faults of the bag. Everything else was read.
    pub damage: Vec<String>,
    /// Where the lidar was taken to be, and on whose word.
    pub mounting: String,
    /// What limits the worth of all this: properties that were not watched, and commands that differ.
    pub warnings: Vec<String>,
    /// The start in nanoseconds.
    #[serde(skip)]
    origin: i64,
    #[serde(skip)]
    trace: Trace,
}

/// How a property's whole region stands to its `max_rate`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PropertyLimit {
    /// The property's name.
    pub property: String,
    /// The limit and its outcome.
    #[serde(flatten)]
    pub limit: Limit,
}

/// Runs the monitor over a bag's folder, or one MCAP or SQLite file, on the current rayon pool.
///
/// A damaged bag is no error if any scan can be read: see [`Replay::damage`].
pub fn replay<'a>(
    bag: impl AsRef<Path>,
    policy: &Policy,
    properties: impl IntoIterator<Item = &'a Property>,
    options: &ReplayOptions,
) -> Result<Replay> {
    replay_with_progress(
        bag,
        policy,
        properties,
        options,
        &Cancel::default(),
        &|_| {},
    )
}

/// Like [`replay`], but tells `progress` how many scans it has judged. A `cancel` ends it with an error.
pub fn replay_with_progress<'a>(
    bag: impl AsRef<Path>,
    policy: &Policy,
    properties: impl IntoIterator<Item = &'a Property>,
    options: &ReplayOptions,
    cancel: &Cancel,
    progress: &dyn Fn(u64),
) -> Result<Replay> {
    let (bag, mut counting) = (bag.as_ref(), options.counting.clone());
    // Only the limit matters here.
    counting.tolerance = counting.tolerance.or(Some(1.0));
    let watch = Watch::new(policy, properties, counting.max_rate, &options.monitor);
    let watch = Arc::new(watch?);
    let mut player = Player::new(watch.clone(), options, cancel, progress)?;
    safecount_bag::check(bag)?;

    let mut limits = Vec::new();
    for (index, problem) in watch.problems().enumerate() {
        if watch.max_rate(index).is_some() {
            let report = count_with_progress(problem, &counting, cancel, &|_| {})?;
            watch.record(index, &report);
            let property = report.property;
            limits.extend(report.limit.map(|limit| PropertyLimit { property, limit }));
        }
    }
    let summary = safecount_bag::read(bag, &mut player)?;
    if cancel.is_cancelled() {
        return Err(Error::invalid("the replay was interrupted").in_file(bag.display()));
    }
    let damage: Vec<_> = summary.damage.iter().map(ToString::to_string).collect();
    damage
        .iter()
        .for_each(|fault| log::warn!("{}", fault.replace('\n', "\\u000a")));
    let finished = player.finish(&summary).map_err(Error::mismatch);
    let (scan_topic, mut timeline) = finished.map_err(|error| error.in_file(bag.display()))?;
    let [start, end] = summary.span.unwrap_or_default();
    let warnings = timeline.finish(start);
    Ok(Replay {
        scan_topic,
        start: seconds(0, start),
        duration: seconds(start, end),
        totals: timeline.totals,
        limits,
        moments: timeline.moments,
        damage,
        mounting: timeline.mounting,
        warnings,
        origin: start,
        trace: timeline.trace,
    })
}

impl Replay {
    /// Exceeded if the policy was at risk or over a `max_rate`, or a command was forbidden or not
    /// finite. Otherwise undecided if anything was stale, unknown or damaged.
    pub fn outcome(&self) -> LimitOutcome {
        let is_bad = |moment: &Moment| {
            matches!(moment.state, State::AtRisk | State::OverLimit)
                || !moment.command_forbidden_by.is_empty()
                || moment.command_not_finite
        };
        if self.moments.iter().any(is_bad) {
            LimitOutcome::Exceeded
        } else if self.moments.is_empty() && self.damage.is_empty() {
            LimitOutcome::Met
        } else {
            LimitOutcome::Undecided
        }
    }
}
