//! Picks a recording's topics, keeps its time, and feeds the monitor.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use safecount_bag::{Content, Kind, Listener, Summary};
use safecount_core::error::Error;

use super::ReplayOptions;
use super::moments::Timeline;
use crate::monitor::{LaserScan, Monitor, State, Time, Watch};

pub struct Player {
    monitor: Monitor,
    /// Taken by the monitor with the first message.
    watch: Option<Arc<Watch>>,
    /// The topic of each kind, and whether the user named it.
    topics: BTreeMap<Kind, (String, bool)>,
    /// A kind that has several topics, of which the user named none.
    ambiguous: Option<Kind>,
    checks_commands: bool,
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
        let checks_commands =
            options.command_topic.is_some() || !settings.action_velocities.is_empty();
        if checks_commands && !watch.has_velocities() {
            let cause = "--command needs the setting action_velocities";
            return Err(Error::invalid(cause).in_settings());
        }
        let mut topics = BTreeMap::new();
        for (kind, name) in [
            (Kind::Scan, options.scan_topic.as_deref()),
            (Kind::Features, options.features_topic.as_deref()),
            (Kind::Command, options.command_topic.as_deref()),
        ] {
            topics.extend(name.map(|name| (kind, (name.to_owned(), true))));
        }
        Ok(Self {
            monitor: Monitor::new(settings),
            timeline: Timeline::new(&watch),
            watch: Some(watch),
            topics,
            ambiguous: None,
            checks_commands,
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
        if let Some(job) = self.monitor.scan(scan, now) {
            self.monitor.finish(job.run(), now);
        }
        self.timeline.scan(recorded, &self.monitor.decide(now));
    }

    /// The scan topic, and what happened.
    pub fn finish(mut self, summary: &Summary) -> Result<(String, Timeline), String> {
        for (kind, (name, _)) in &self.topics {
            let topics = summary.topics.iter().filter(|topic| topic.0 == *kind);
            let topics: Vec<&str> = topics.map(|topic| topic.1.as_str()).collect();
            if self.ambiguous == Some(*kind) {
                let ((what, option), topics) = (describe(*kind), topics.join(", "));
                return Err(format!(
                    "each of {topics} has a {what}; choose one with {option}"
                ));
            } else if !topics.iter().any(|topic| is_same(topic, name)) {
                let (what, others) = (describe(*kind).0, topics.join(", "));
                let others = if others.is_empty() {
                    "any other topic".into()
                } else {
                    others
                };
                let joint = if topics.is_empty() {
                    "or on"
                } else {
                    "only on"
                };
                return Err(format!("there is no {what} on {name}, {joint} {others}"));
            }
        }
        let scans = self
            .topics
            .remove(&Kind::Scan)
            .filter(|_| self.last_scan.is_some());
        let (topic, _) = scans.ok_or("there is no LaserScan that can be read")?;
        if let Some([_, end]) = summary.span {
            let now = self.now(end);
            self.note_silence(end, now);
        }
        Ok((topic, self.timeline))
    }
}

fn is_same(a: &str, b: &str) -> bool {
    a.trim_start_matches('/') == b.trim_start_matches('/')
}

/// The type, and the option that chooses its topic.
fn describe(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Scan => ("LaserScan", "--scan"),
        Kind::Features => ("Features message", "--features"),
        Kind::Command => ("velocity command", "--command"),
        Kind::Clock => ("clock", "--trust-stamps"),
    }
}

impl Listener for Player {
    fn wants(&mut self, topic: &str, kind: Kind) -> bool {
        match kind {
            // The rest is read only for the names of its topics.
            _ if self.ambiguous.is_some() => return false,
            Kind::Clock => return is_same(topic, "clock") && !self.trusts_stamps,
            Kind::Command if !self.checks_commands => return false,
            _ => {}
        }
        let (chosen, is_named) = self
            .topics
            .entry(kind)
            .or_insert_with(|| (topic.into(), false));
        if !*is_named && !is_same(chosen, topic) {
            self.ambiguous = Some(kind);
        }
        is_same(chosen, topic)
    }

    fn hear(&mut self, recorded: i64, content: Content) {
        match &content {
            _ if self.ambiguous.is_some() => return,
            Content::Clock(time) => self.clock = Some(*time),
            Content::Scan(scan) if self.trusts_stamps => self.clock = Some(scan.stamp),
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
                self.timeline.command(recorded, &self.monitor.decide(now));
            }
            Content::Clock(_) => {}
        }
    }
}
