//! The status, the lock and the gated velocity.

use std::time::Duration;

use r2r::builtin_interfaces::msg::Time as Stamp;
use r2r::safecount::msg::{LiveRate, SafetyStatus};
use r2r::std_msgs::msg::{Bool, Header};
use r2r::{Clock, Node, Publisher, QosProfile};
use safecount::monitor::{Judgement, Monitor, State, Status, Time};
use safecount::{Problem, Verdict};

use super::Watched;
use super::velocity::{Command, Gate};
use crate::convert::{text, verdict};
use crate::settings::LiveSettings;

pub struct Outputs {
    status: Publisher<SafetyStatus>,
    lock: Publisher<Bool>,
    gate: Option<Gate>,
    /// Whether a command that cannot be judged counts as forbidden.
    stops_unjudged: bool,
    pub refused: Refused,
    /// What the last status said: whether it is locked, and whether the command is forbidden.
    said: (bool, bool),
}

/// The commands that were forbidden since the start.
#[derive(Clone, Default)]
pub struct Refused {
    pub count: u64,
    /// Why the last one was.
    pub cause: String,
}

impl Outputs {
    pub fn new(node: &mut Node, settings: &LiveSettings) -> r2r::Result<Self> {
        // Not latched: an old "unlocked" must reach nobody.
        let qos = QosProfile::default().reliable().volatile();
        let gate = (settings.gate).then(|| Gate::new(node, settings.stamped));
        Ok(Self {
            gate: gate.transpose()?,
            stops_unjudged: settings.gate && !settings.passes_unjudged,
            refused: Refused::default(),
            status: node.create_publisher("~/status", qos.clone().keep_last(10))?,
            lock: node.create_publisher("~/lock", qos.keep_last(1))?,
            said: (true, false),
        })
    }

    /// Why a command counts as forbidden, if it does.
    pub fn refusal(&self, judgement: Option<&Judgement>) -> Option<String> {
        match judgement? {
            Judgement::Allowed => None,
            Judgement::Unjudged(_) if !self.stops_unjudged => None,
            refused => Some(refused.to_string()),
        }
    }

    pub fn is_news(&self, status: &Status) -> bool {
        self.said != (status.lock, self.refusal(status.command.as_ref()).is_some())
    }

    /// Publishes the status, and the lock on a beat or a change. r2r logs failures.
    pub fn publish(
        &mut self,
        mut status: SafetyStatus,
        command: Option<&Judgement>,
        is_beat: bool,
    ) {
        if let Some(cause) = self.refusal(command) {
            (status.command_forbidden, status.command_reason) = (true, text(&cause));
            if self.gate.is_some() && !status.locked {
                status.reason += &text(&format!(
                    "; the gate sends zeros, as the command is {cause}"
                ));
            }
        }
        if is_beat || status.locked != self.said.0 {
            let data = status.locked;
            let _ = self.lock.publish(&Bool { data });
            if let (Some(gate), true) = (&mut self.gate, status.locked) {
                gate.halt(status.header.stamp.clone());
            }
        }
        let _ = self.status.publish(&status);
        self.said = (status.locked, status.command_forbidden);
    }

    /// Passes the command that `status` has judged, or zeros.
    pub fn gate(&mut self, command: &Command, status: &Status, now: Time) {
        let is_refused = self.refuses(status.command.as_ref());
        if let Some(gate) = &mut self.gate {
            gate.pass(command, status.lock || is_refused, stamp(now.ros));
        }
    }

    /// Stops the last command that was passed, however old, once a scan forbids it.
    pub fn review(&mut self, monitor: &Monitor, now: Time) {
        let passed = self.gate.as_ref().and_then(|gate| gate.passed);
        let judgement = passed.and_then(|command| monitor.judge(&command, now));
        if self.refuses(judgement.as_ref())
            && let Some(gate) = &mut self.gate
        {
            gate.halt(stamp(now.ros));
        }
    }

    /// Counts the command if it is refused.
    fn refuses(&mut self, judgement: Option<&Judgement>) -> bool {
        let Some(cause) = self.refusal(judgement) else {
            return false;
        };
        let count = self.refused.count + 1;
        self.refused = Refused { count, cause };
        true
    }
}

pub fn stamp(nanoseconds: i64) -> Stamp {
    Clock::to_builtin_time(&Duration::from_nanos(nanoseconds.max(0) as u64))
}

/// Without what it says of the command, which [`Outputs::publish`] adds.
pub fn status(
    status: &Status,
    watched: Option<&Watched>,
    latency: Duration,
    now: Time,
) -> SafetyStatus {
    let is_counted =
        status.stamp.is_some() && (!status.risks.is_empty() || status.rate.upper == 0.0);
    let rate = |(index, (problem, source_id)): (usize, (&Problem, &String))| {
        let risk = status.risks.iter().find(|risk| risk.index == index);
        let (lower, upper) = risk.map_or((0.0, 0.0), |it| (it.certified.lower, it.certified.upper));
        let violates = lower > 0.0 || risk.is_some_and(|risk| risk.counterexample.is_some());
        LiveRate {
            source_id: text(source_id),
            property: text(problem.name()),
            overlaps: risk.is_some(),
            verdict: verdict(match (violates, upper == 0.0) {
                (true, _) => Verdict::Unsafe,
                (false, true) => Verdict::Safe,
                (false, false) => Verdict::Unknown,
            }),
            lower,
            upper,
        }
    };
    let counted = watched.filter(|_| is_counted).into_iter();
    let properties = counted.flat_map(|it| it.watch.problems().zip(&it.source_ids));
    SafetyStatus {
        header: Header {
            stamp: stamp(now.ros),
            frame_id: String::new(),
        },
        state: match status.state {
            State::Unknown => SafetyStatus::UNKNOWN as u8,
            State::Clear => SafetyStatus::CLEAR as u8,
            State::AtRisk => SafetyStatus::AT_RISK as u8,
            State::OverLimit => SafetyStatus::OVER_LIMIT as u8,
            State::Stale => SafetyStatus::STALE as u8,
        },
        reason: text(&status.reason),
        locked: status.lock,
        policy_id: text(watched.map_or("", |it| &it.policy_id)),
        policy_sha256: watched.map_or("", |it| it.watch.policy().sha256()).into(),
        scan_stamp: stamp(status.stamp.unwrap_or(0)),
        seconds: status.stamp.map_or(0.0, |_| latency.as_secs_f64()),
        decided: is_counted && (status.risks.first()).is_none_or(|it| it.state != State::Unknown),
        live_lower: status.rate.lower,
        live_upper: status.rate.upper,
        live_rates: properties.enumerate().map(rate).collect(),
        ..SafetyStatus::default()
    }
}
