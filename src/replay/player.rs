//! Keeps a recording's time, and feeds the monitor.

use std::sync::Arc;
use std::time::Duration;

use safecount_bag::{Content, Kind, Listener, Summary};
use safecount_core::error::Error;

use super::ReplayOptions;
use super::moments::Timeline;
use super::topics::Topics;
use crate::monitor::{LaserScan, Monitor, State, Time, Watch};

pub struct Player {
    monitor: Monitor,
    /// Taken by the monitor with the first message.
    watch: Option<Arc<Watch>>,
    topics: Topics,
    /// Without velocities, commands only fill inputs.
    judges_commands: bool,
    trusts_stamps: bool,
    /// The latest time on /clock, or the latest stamp if those are trusted.
    clock: Option<i64>,
    /// The first and the latest time of recording.
    span: Option<[i64; 2]>,
    /// When the latest scan was recorded.
    last_scan: Option<i64>,
    scan_timeout: Duration,
    timeline: Timeline,
}

impl Player {
    pub fn new(watch: Arc<Watch>, options: &ReplayOptions) -> Result<Self, Error> {
        let settings = &options.monitor;
        Ok(Self {
            monitor: Monitor::new(settings),
            timeline: Timeline::new(&watch),
            topics: Topics::new(&watch, options)?,
            judges_commands: watch.has_velocities(),
            watch: Some(watch),
            trusts_stamps: options.trust_stamps,
            clock: None,
            span: None,
            last_scan: None,
            scan_timeout: settings.scan_timeout,
        })
    }

    fn now(&mut self, recorded: i64) -> Time {
        let [first, latest] = self.span.unwrap_or([recorded, recorded]);
        let latest = latest.max(recorded);
        self.span = Some([first, latest]);
        Time {
            ros: self.clock.unwrap_or(recorded),
            steady: Duration::from_nanos(latest.abs_diff(first)),
        }
    }

    /// The node would have locked while no message came to make it decide.
    fn note_silence(&mut self, recorded: i64, now: Time) {
        let timeout = self.scan_timeout.as_nanos() as i64;
        let since = self.last_scan.map(|last| last.saturating_add(timeout));
        if let Some(since) = since.filter(|&since| since < recorded) {
            let status = self.monitor.decide(now);
            if status.state == State::Stale {
                self.timeline.silence([since, recorded], &status);
            }
        }
    }

    fn scan(&mut self, scan: LaserScan, recorded: i64, now: Time) {
        self.note_silence(recorded, now);
        self.last_scan = Some(recorded);
        if let Some(job) = self.monitor.scan(scan.clone(), now) {
            self.monitor.finish(job.run(), now);
        }
        self.timeline
            .scan(recorded, scan, &self.monitor.decide(now));
    }

    /// The scan topic, and what happened.
    pub fn finish(mut self, summary: &Summary) -> Result<(String, Timeline), String> {
        if let Some([_, end]) = summary.span {
            let now = self.now(end);
            self.note_silence(end, now);
        }
        let topic = self
            .topics
            .finish(summary)?
            .filter(|_| self.last_scan.is_some());
        Ok((
            topic.ok_or("there is no LaserScan that can be read")?,
            self.timeline,
        ))
    }
}

impl Listener for Player {
    fn wants(&mut self, topic: &str, kind: Kind) -> bool {
        self.topics.wants(topic, kind)
    }

    fn hear(&mut self, recorded: i64, content: Content) {
        match &content {
            _ if self.topics.ambiguous.is_some() => return,
            Content::Clock(time) => self.clock = Some(*time),
            Content::Scan(scan) if self.trusts_stamps => self.clock = Some(scan.stamp),
            // These do not age.
            Content::Transforms(all, true) => {
                return self.monitor.transforms(all, true, Time::default());
            }
            Content::Goal(goal) if self.trusts_stamps && self.clock.is_none() => {
                return self.monitor.goal(goal, Time::default());
            }
            // Until a stamp tells the time, nothing else can be dated.
            _ if self.trusts_stamps && self.clock.is_none() => return,
            _ => {}
        }
        let now = self.now(recorded);
        if let Some(watch) = self.watch.take() {
            self.monitor.watch(watch, now);
        }
        match content {
            Content::Scan(scan) => self.scan(scan, recorded, now),
            Content::Features(names, values) => {
                let result = self.monitor.features(&names, &values, now);
                self.timeline.totals.bad_features += u64::from(result.is_err());
            }
            Content::Command(command) => {
                self.monitor.command(command, now);
                if self.judges_commands {
                    self.timeline.command(recorded, &self.monitor.decide(now));
                }
            }
            Content::Odometry(odometry) => self.monitor.odometry(odometry, now),
            Content::Goal(goal) => self.monitor.goal(&goal, now),
            Content::Transforms(all, is_static) => self.monitor.transforms(&all, is_static, now),
            Content::Clock(_) => {}
        }
    }
}
