//! Plays a recording, and hands on each scan that the monitor accepts.

use safecount_bag::{Content, Kind, Listener, Summary};
use safecount_core::error::{Error, Result};

use super::{Recording, Subject};
use crate::Cancel;
use crate::monitor::{LaserScan, Monitor, State, Time};
use crate::replay::{Feed, Heard, Topics};

/// What a first reading finds, which holds for every policy.
#[derive(Default)]
pub struct Survey {
    /// How many scans can be decoded, and how many of those the monitor refuses.
    pub scans: u64,
    pub stale: u64,
    pub malformed: u64,
    pub damaged: u64,
    /// Why the first of each kind is refused.
    pub why_stale: Option<String>,
    pub why_malformed: Option<String>,
    /// False if anything is lost but single scans.
    pub is_complete: bool,
    pub is_interrupted: bool,
    /// When the bag starts, in nanoseconds.
    pub start: i64,
}

/// One scan as it arrives.
pub struct Arrival {
    /// How many scans came before it.
    pub position: u64,
    pub recorded: i64,
    pub now: Time,
    /// An error says why the monitor refuses it.
    pub scan: std::result::Result<LaserScan, (State, String)>,
}

/// Takes a scan, and says whether to go on.
type Taker<'a> = &'a mut dyn FnMut(Arrival, &mut Monitor) -> bool;

struct Reader<'a> {
    feed: Feed,
    take: Taker<'a>,
    position: u64,
    has_enough: bool,
    cancel: &'a Cancel,
}

impl Survey {
    pub fn total(&self) -> u64 {
        self.scans + self.damaged
    }

    pub fn fresh(&self) -> u64 {
        self.scans - self.stale - self.malformed
    }
}

pub fn survey(recording: &Recording, subjects: &[Subject], cancel: &Cancel) -> Result<Survey> {
    let mut survey = Survey::default();
    let summary = read(recording, subjects, cancel, &mut |arrival, _| {
        survey.scans += 1;
        if let Err((state, reason)) = arrival.scan {
            let (count, why) = match state {
                State::Stale => (&mut survey.stale, &mut survey.why_stale),
                _ => (&mut survey.malformed, &mut survey.why_malformed),
            };
            *count += 1;
            why.get_or_insert(reason);
        }
        true
    })?;
    let Some(summary) = summary else {
        survey.is_interrupted = true;
        return Ok(survey);
    };
    for fault in &summary.damage {
        log::warn!("{}", fault.to_string().replace('\n', "\\u000a"));
    }
    if survey.scans == 0 {
        let cause = "there is no LaserScan that can be read";
        return Err(Error::mismatch(cause).in_file(recording.bag.display()));
    }
    survey.damaged = summary.damaged_scans;
    survey.is_complete = summary.faults == summary.damaged_scans;
    survey.start = summary.span.unwrap_or_default()[0];
    Ok(survey)
}

/// `None` if `cancel` or `take` ended it early.
pub fn read(
    recording: &Recording,
    subjects: &[Subject],
    cancel: &Cancel,
    take: Taker,
) -> Result<Option<Summary>> {
    let (bag, options) = (&recording.bag, &recording.replay);
    let topics = Topics::for_inputs(subjects.iter().map(|it| it.watch.policy()), options);
    let mut reader = Reader {
        feed: Feed::new(None, topics, options),
        take,
        position: 0,
        has_enough: false,
        cancel,
    };
    let summary = safecount_bag::read(bag, &mut reader);
    if reader.has_left() {
        return Ok(None);
    }
    let summary = summary?;
    let topic = reader.feed.topics.finish(&summary);
    topic.map_err(|cause| Error::mismatch(cause).in_file(bag.display()))?;
    Ok(Some(summary))
}

impl Listener for Reader<'_> {
    fn wants(&mut self, topic: &str, kind: Kind) -> bool {
        self.feed.topics.wants(topic, kind)
    }

    fn hear(&mut self, recorded: i64, content: Content) {
        if self.has_left() {
            return;
        }
        if let Some(Heard::Scan(scan, now)) = self.feed.hear(recorded, content) {
            let arrival = Arrival {
                position: self.position,
                recorded,
                now,
                scan: self.feed.monitor.accept(&scan, now).map(|()| scan),
            };
            self.position += 1;
            self.has_enough = !(self.take)(arrival, &mut self.feed.monitor);
        }
    }

    fn has_left(&self) -> bool {
        self.has_enough || self.cancel.is_cancelled()
    }
}
