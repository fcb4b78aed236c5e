//! The status, the lock and the gated velocity.

use std::time::Duration;

use r2r::builtin_interfaces::msg::Time as Stamp;
use r2r::safecount::msg::{LiveRate, Restrictions, SafetyStatus};
use r2r::std_msgs::msg::{Bool, Header};
use r2r::{Clock, Node, Publisher, QosProfile};
use safecount::monitor::{Allowed, Judgement, Monitor, State, Status, Time, Watch};
use safecount::{Problem, Verdict};

use super::Watched;
use super::gate::Gate;
use super::velocity::Command;
use crate::convert::{text, verdict};
use crate::settings::LiveSettings;

pub struct Outputs {
    status: Publisher<SafetyStatus>,
    lock: Publisher<Bool>,
    gate: Option<Gate>,
    /// Whether a command that cannot be judged counts as forbidden.
    stops_unjudged: bool,
    pub refused: Refused,
    /// What the last status said.
    said: Said,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Said {
    is_open: bool,
    is_halted: bool,
    is_forbidden: bool,
    is_changed: bool,
    commands_differ: bool,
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
        let gate = (settings.gate).then(|| Gate::new(node, settings));
        Ok(Self {
            gate: gate.transpose()?,
            stops_unjudged: settings.gate && !settings.passes_unjudged,
            refused: Refused::default(),
            status: node.create_publisher("~/status", qos.clone().keep_last(10))?,
            lock: node.create_publisher("~/lock", qos.keep_last(1))?,
            said: Said::default(),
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

    fn gist(&self, status: &Status) -> Said {
        Said {
            is_open: !status.lock,
            is_halted: self.gate.as_ref().is_some_and(|it| it.is_halted(status)),
            is_forbidden: self.refusal(status.command.as_ref()).is_some(),
            is_changed: self.gate.as_ref().is_some_and(Gate::is_changed),
            commands_differ: status.agreement.is_broken(),
        }
    }

    pub fn is_news(&self, status: &Status) -> bool {
        self.said != self.gist(status)
    }

    /// Publishes the status, and the lock on a beat or a change. r2r logs failures.
    pub fn publish(
        &mut self,
        mut message: SafetyStatus,
        status: &Status,
        now: Time,
        is_beat: bool,
    ) {
        let gist = self.gist(status);
        if is_beat || gist.is_open != self.said.is_open {
            let _ = self.lock.publish(&Bool { data: status.lock });
        }
        if let Some(gate) = &mut self.gate {
            if gist.is_halted && (is_beat || !self.said.is_halted) {
                gate.halt(now);
            }
            gate.describe(&mut message);
        }
        if let Some(cause) = self.refusal(status.command.as_ref()) {
            (message.command_forbidden, message.command_reason) = (true, text(&cause));
            if let Some(gate) = self
                .gate
                .as_ref()
                .filter(|it| !gist.is_halted && it.is_changed())
            {
                message.reason += &text(&format!("; {}, as the command is {cause}", gate.deed()));
            }
        }
        if gist.commands_differ && !self.said.commands_differ {
            log::warn!("{}", status.agreement);
        }
        let _ = self.status.publish(&message);
        self.said = self.gist(status);
    }

    /// Passes a command on, or what takes its place.
    pub fn command(&mut self, command: Command, monitor: &mut Monitor, now: Time) {
        let twist = command.twist;
        if let Some(gate) = &mut self.gate {
            gate.command(command, monitor, now);
        }
        self.count(monitor.judge(&twist, now));
    }

    /// Replaces the last command that was sent, once a scan forbids it.
    pub fn review(&mut self, monitor: &Monitor, now: Time) {
        let judgement = self.gate.as_mut().and_then(|it| it.review(monitor, now));
        self.count(judgement);
    }

    fn count(&mut self, judgement: Option<Judgement>) {
        if let Some(cause) = self.refusal(judgement.as_ref()) {
            let count = self.refused.count + 1;
            self.refused = Refused { count, cause };
        }
    }
}

pub fn restrictions(
    watch: &Watch,
    applying: impl Iterator<Item = usize>,
    allowed: &Allowed,
) -> Restrictions {
    let names: Vec<&str> = watch.problems().map(Problem::name).collect();
    Restrictions {
        known: true,
        applying: applying.map(|it| text(names[it])).collect(),
        allowed_actions: allowed.actions.iter().map(|it| text(it)).collect(),
        min_speed: allowed.speed[0],
        max_speed: allowed.speed[1],
        min_turn: allowed.turn[0],
        max_turn: allowed.turn[1],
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
        let watched = watched.is_some_and(|it| it.watch.is_watched(index));
        let unseen = (0.0, if watched { 0.0 } else { 1.0 });
        let (lower, upper) = risk.map_or(unseen, |it| (it.certified.lower, it.certified.upper));
        let violates = lower > 0.0 || risk.is_some_and(|risk| risk.counterexample.is_some());
        LiveRate {
            source_id: text(source_id),
            property: text(problem.name()),
            watched,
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
        restrictions: (watched.zip(status.allowed.as_ref()))
            .map(|(it, allowed)| restrictions(&it.watch, status.applying.iter().copied(), allowed))
            .unwrap_or_default(),
        commands_differ: status.agreement.is_broken(),
        mounting: text(&status.mounting_note),
        warnings: status.warnings.iter().map(|it| text(it)).collect(),
        ..SafetyStatus::default()
    }
}
