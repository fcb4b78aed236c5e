//! Joins consecutive decisions of one kind into moments.

use serde::Serialize;

use super::trace::{Picture, Trace, picture};
use crate::monitor::{Agreement, Judgement, LaserScan, Risk, State, Status, Watch};

/// The most moments that keep their worst scan for the page.
const MOST_PICTURES: usize = 120;

/// A stretch in which the monitor had one reason to lock, or a command was forbidden.
#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    #[serde(skip)]
    span: [i64; 2],
    #[serde(skip)]
    pub(super) picture: Option<Picture>,
    /// Its start, in seconds from the start of the bag.
    pub from: f64,
    /// Its end, likewise.
    pub to: f64,
    /// How many scans it holds.
    pub scans: u64,
    /// Clear if only a command was at fault.
    pub state: State,
    /// That of the worst scan.
    pub reason: String,
    /// The worst property on that scan.
    pub risk: Option<Risk>,
    /// The properties that forbade a command.
    pub command_forbidden_by: Vec<String>,
    /// Whether a command held NaN or an infinity.
    pub command_not_finite: bool,
}

impl Moment {
    /// The reason, and what was wrong with the commands.
    pub fn explanation(&self) -> String {
        let mut text = self.reason.clone();
        if !self.command_forbidden_by.is_empty() {
            text += &format!(
                "; command forbidden by {}",
                self.command_forbidden_by.join(", ")
            );
        }
        if self.command_not_finite {
            text += "; command not finite";
        }
        text
    }
}

/// How often each thing happened in a replay.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// All scans.
    pub scans: u64,
    /// Scans after which the lock was closed, the hold included.
    pub locked: u64,
    /// Scans on which the policy was at risk.
    pub at_risk: u64,
    /// Scans that were stale.
    pub stale: u64,
    /// Scans that overlapped a property.
    pub overlapping: u64,
    /// Those of them that the deadline left undecided.
    pub undecided: u64,
    /// In the order given.
    pub properties: Vec<PropertyTotals>,
    /// The commands that were judged.
    pub commands: u64,
    /// Those that are not finite count too.
    pub forbidden_commands: u64,
    /// Whether, for a while, too many commands were not what the network gives.
    pub commands_differ: bool,
    /// Features messages with more or fewer values than names.
    pub bad_features: u64,
    /// What the live counts took in all.
    pub count_seconds: f64,
    /// What the longest of them took.
    pub longest_count_seconds: f64,
}

/// How often one property mattered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PropertyTotals {
    /// Its name.
    pub property: String,
    /// False for one that the monitor cannot judge on a scan.
    pub watched: bool,
    /// The scans to which it applied.
    pub applied: u64,
    /// Those on which the policy was at risk of violating it.
    pub at_risk: u64,
}

pub struct Timeline {
    pub totals: Totals,
    pub moments: Vec<Moment>,
    pub trace: Trace,
    /// Where the lidar was last taken to be.
    pub mounting: String,
    unwatched: Option<String>,
    /// The worst that was broken.
    agreement: Option<Agreement>,
    latest: LaserScan,
    pictures: usize,
    /// Whether the last moment may still grow.
    is_open: bool,
}

pub fn seconds(from: i64, to: i64) -> f64 {
    (i128::from(to) - i128::from(from)) as f64 / 1e9
}

fn is_forbidden(status: &Status) -> bool {
    matches!(
        status.command,
        Some(Judgement::Forbidden(_) | Judgement::NotFinite)
    )
}

impl Timeline {
    pub fn new(watch: &Watch) -> Self {
        let properties = (watch.problems().enumerate()).map(|(index, problem)| PropertyTotals {
            property: problem.name().into(),
            watched: watch.is_watched(index),
            applied: 0,
            at_risk: 0,
        });
        Self {
            totals: Totals {
                properties: properties.collect(),
                ..Totals::default()
            },
            moments: Vec::new(),
            trace: Trace::new(watch),
            mounting: String::new(),
            unwatched: watch.unwatched(),
            agreement: None,
            latest: LaserScan::default(),
            pictures: 0,
            is_open: false,
        }
    }

    pub fn scan(&mut self, time: i64, scan: LaserScan, status: &Status) {
        let has = |state| u64::from(status.risks.first().is_some_and(|it| it.state == state));
        let totals = &mut self.totals;
        totals.scans += 1;
        totals.locked += u64::from(status.lock);
        totals.at_risk += has(State::AtRisk);
        totals.stale += u64::from(status.state == State::Stale && !status.is_holding);
        totals.overlapping += u64::from(!status.risks.is_empty());
        totals.undecided += has(State::Unknown);
        for &index in &status.applying {
            totals.properties[index].applied += 1;
        }
        for risk in &status.risks {
            totals.properties[risk.index].at_risk += u64::from(risk.state == State::AtRisk);
        }
        totals.count_seconds += status.seconds;
        totals.longest_count_seconds = totals.longest_count_seconds.max(status.seconds);
        if status.agreement.is_broken() {
            totals.commands_differ = true;
            let both = self.agreement.into_iter().chain([status.agreement]);
            self.agreement = both.max_by_key(|it| it.differing);
        }
        if !status.mounting_note.is_empty() {
            self.mounting.clone_from(&status.mounting_note);
        }
        let applied = (0..totals.properties.len()).map(|it| status.applying.contains(&it));
        self.trace.scan(time, &scan, applied.collect());
        self.latest = scan;
        self.note([time, time], 1, status);
    }

    pub fn command(&mut self, time: i64, status: &Status) {
        self.totals.commands += 1;
        if is_forbidden(status) {
            self.totals.forbidden_commands += 1;
            self.note([time, time], 0, status);
        }
    }

    pub fn silence(&mut self, span: [i64; 2], status: &Status) {
        self.note(span, 0, status);
    }

    fn note(&mut self, span: [i64; 2], scans: u64, status: &Status) {
        let state = if status.is_holding {
            State::Clear
        } else {
            status.state
        };
        if state == State::Clear && !is_forbidden(status) {
            self.is_open = false;
            return;
        }
        let risk = status.risks.first().filter(|it| it.state != State::Clear);
        let property = |risk: Option<&Risk>| risk.map(|risk| risk.index);
        let continues =
            |last: &Moment| last.state == state && property(last.risk.as_ref()) == property(risk);
        let reason = || match state {
            State::Clear => "the live rate is acceptable".into(),
            _ => status.reason.clone(),
        };
        if !(self.is_open && self.moments.last().is_some_and(continues)) {
            self.moments.push(Moment {
                span,
                picture: None,
                from: 0.0,
                to: 0.0,
                scans: 0,
                state,
                reason: reason(),
                risk: risk.cloned(),
                command_forbidden_by: Vec::new(),
                command_not_finite: false,
            });
        }
        self.is_open = true;
        let Some(moment) = self.moments.last_mut() else {
            return;
        };
        (moment.span[1], moment.scans) = (span[1], moment.scans + scans);
        let is_worse = risk.map(|it| it.estimate) > moment.risk.as_ref().map(|it| it.estimate);
        if is_worse {
            (moment.reason, moment.risk) = (reason(), risk.cloned());
        }
        let is_drawn = risk.is_some() || (state == State::Clear && !status.applying.is_empty());
        let is_first = moment.picture.is_none() && is_drawn && self.pictures < MOST_PICTURES;
        if is_first || (is_worse && moment.picture.is_some()) {
            self.pictures += usize::from(is_first);
            moment.picture = Some(picture(&self.latest, status));
        }
        moment.command_not_finite |= status.command == Some(Judgement::NotFinite);
        for property in status.command.iter().flat_map(Judgement::forbidden_by) {
            if !moment.command_forbidden_by.contains(property) {
                moment.command_forbidden_by.push(property.clone());
            }
        }
    }

    /// Dates the moments from `start`, and returns the warnings.
    pub fn finish(&mut self, start: i64) -> Vec<String> {
        for moment in &mut self.moments {
            [moment.from, moment.to] = moment.span.map(|time| seconds(start, time));
        }
        let differing = self.agreement.map(|it| it.to_string());
        self.unwatched.take().into_iter().chain(differing).collect()
    }
}
