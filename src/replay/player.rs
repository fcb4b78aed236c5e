//! Has the monitor decide on each scan and command of a recording.

use std::sync::Arc;
use std::time::Duration;

use safecount_bag::{Content, Kind, Listener, Summary};
use safecount_core::error::Error;

use super::ReplayOptions;
use super::feed::{Feed, Heard};
use super::moments::Timeline;
use super::topics::Topics;
use crate::Cancel;
use crate::monitor::{LaserScan, State, Time, Watch};

pub struct Player<'a> {
    cancel: &'a Cancel,
    progress: &'a dyn Fn(u64),
    feed: Feed,
    /// Without velocities, commands only fill inputs.
    judges_commands: bool,
    /// When the latest scan was recorded.
    last_scan: Option<i64>,
    scan_timeout: Duration,
    timeline: Timeline,
}

impl<'a> Player<'a> {
    pub fn new(
        watch: Arc<Watch>,
        options: &ReplayOptions,
        cancel: &'a Cancel,
        progress: &'a dyn Fn(u64),
    ) -> Result<Self, Error> {
        let topics = Topics::new(&watch, options)?;
        Ok(Self {
            cancel,
            progress,
            timeline: Timeline::new(&watch),
            judges_commands: watch.has_velocities(),
            feed: Feed::new(Some(watch), topics, options),
            last_scan: None,
            scan_timeout: options.monitor.scan_timeout,
        })
    }

    /// The node would have locked while no message came to make it decide.
    fn note_silence(&mut self, recorded: i64, now: Time) {
        let timeout = self.scan_timeout.as_nanos() as i64;
        let since = self.last_scan.map(|last| last.saturating_add(timeout));
        if let Some(since) = since.filter(|&since| since < recorded) {
            let status = self.feed.monitor.decide(now);
            if status.state == State::Stale {
                self.timeline.silence([since, recorded], &status);
            }
        }
    }

    fn scan(&mut self, scan: LaserScan, recorded: i64, now: Time) {
        self.note_silence(recorded, now);
        self.last_scan = Some(recorded);
        if let Some(job) = self.feed.monitor.scan(scan.clone(), now) {
            self.feed.monitor.finish(job.run(), now);
        }
        self.timeline
            .scan(recorded, scan, &self.feed.monitor.decide(now));
        (self.progress)(self.timeline.totals.scans);
    }

    /// The scan topic, and what happened.
    pub fn finish(mut self, summary: &Summary) -> Result<(String, Timeline), String> {
        if let Some([_, end]) = summary.span {
            let now = self.feed.now(end);
            self.note_silence(end, now);
        }
        let topic = self
            .feed
            .topics
            .finish(summary)?
            .filter(|_| self.last_scan.is_some());
        Ok((
            topic.ok_or("there is no LaserScan that can be read")?,
            self.timeline,
        ))
    }
}

impl Listener for Player<'_> {
    fn has_left(&self) -> bool {
        self.cancel.is_cancelled()
    }

    fn wants(&mut self, topic: &str, kind: Kind) -> bool {
        self.feed.topics.wants(topic, kind)
    }

    fn hear(&mut self, recorded: i64, content: Content) {
        match self.feed.hear(recorded, content) {
            _ if self.cancel.is_cancelled() => {}
            Some(Heard::Scan(scan, now)) => self.scan(scan, recorded, now),
            Some(Heard::Command(now)) if self.judges_commands => {
                self.timeline
                    .command(recorded, &self.feed.monitor.decide(now));
            }
            Some(Heard::BadFeatures) => self.timeline.totals.bad_features += 1,
            _ => {}
        }
    }
}
