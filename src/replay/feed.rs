//! Keeps a recording's time, and feeds the monitor all but the scans.

use std::sync::Arc;
use std::time::Duration;

use safecount_bag::Content;

use super::ReplayOptions;
use super::topics::Topics;
use crate::monitor::{LaserScan, Monitor, Time, Watch};

pub(crate) struct Feed {
    pub monitor: Monitor,
    pub topics: Topics,
    /// Taken by the monitor with the first message.
    watch: Option<Arc<Watch>>,
    trusts_stamps: bool,
    /// The latest time on /clock, or the latest stamp if those are trusted.
    clock: Option<i64>,
    /// The first and the latest time of recording.
    span: Option<[i64; 2]>,
}

/// A message that concerns the caller.
pub(crate) enum Heard {
    /// The monitor has not been given it.
    Scan(LaserScan, Time),
    Command(Time),
    BadFeatures,
}

impl Feed {
    pub fn new(watch: Option<Arc<Watch>>, topics: Topics, options: &ReplayOptions) -> Self {
        Self {
            monitor: Monitor::new(&options.monitor),
            topics,
            watch,
            trusts_stamps: options.trust_stamps,
            clock: None,
            span: None,
        }
    }

    pub fn now(&mut self, recorded: i64) -> Time {
        let [first, latest] = self.span.unwrap_or([recorded, recorded]);
        let latest = latest.max(recorded);
        self.span = Some([first, latest]);
        Time {
            ros: self.clock.unwrap_or(recorded),
            steady: Duration::from_nanos(latest.abs_diff(first)),
        }
    }

    pub fn hear(&mut self, recorded: i64, content: Content) -> Option<Heard> {
        match &content {
            _ if self.topics.ambiguous.is_some() => return None,
            Content::Clock(time) => self.clock = Some(*time),
            Content::Scan(scan) if self.trusts_stamps => self.clock = Some(scan.stamp),
            // These do not age.
            Content::Transforms(all, true) => {
                self.monitor.transforms(all, true, Time::default());
                return None;
            }
            Content::Goal(goal) if self.trusts_stamps && self.clock.is_none() => {
                self.monitor.goal(goal, Time::default());
                return None;
            }
            // Until a stamp tells the time, nothing else can be dated.
            _ if self.trusts_stamps && self.clock.is_none() => return None,
            _ => {}
        }
        let now = self.now(recorded);
        if let Some(watch) = self.watch.take() {
            self.monitor.watch(watch, now);
        }
        match content {
            Content::Scan(scan) => return Some(Heard::Scan(scan, now)),
            Content::Features(names, values) => {
                let result = self.monitor.features(&names, &values, now);
                return result.is_err().then_some(Heard::BadFeatures);
            }
            Content::Command(command) => {
                self.monitor.command(command, now);
                return Some(Heard::Command(now));
            }
            Content::Odometry(odometry) => self.monitor.odometry(odometry, now),
            Content::Goal(goal) => self.monitor.goal(&goal, now),
            Content::Transforms(all, is_static) => self.monitor.transforms(&all, is_static, now),
            Content::Clock(_) => {}
        }
        None
    }
}
