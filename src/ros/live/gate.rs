//! Passes commands on to the base, or what the gate or the shield puts in their place.

use std::time::Duration;

use r2r::geometry_msgs::msg::{Twist as Plain, TwistStamped};
use r2r::safecount::msg::SafetyStatus;
use r2r::std_msgs::msg::Header;
use r2r::{Node, Publisher, QosProfile};
use safecount::monitor::{Judgement, Monitor, Status, Time, Twist};

use super::outputs::stamp;
use super::velocity::{Command, message};
use crate::settings::LiveSettings;

pub struct Gate {
    output: Output,
    pub is_shield: bool,
    passes_unjudged: bool,
    /// The age at which a command is too old to be shielded again.
    timeout: Duration,
    /// The last command, its frame, and when it came.
    given: (Twist, String, Time),
    /// What the base may still be carrying out.
    sent: Twist,
}

enum Output {
    Plain(Publisher<Plain>),
    Stamped(Publisher<TwistStamped>),
}

impl Gate {
    pub fn new(node: &mut Node, settings: &LiveSettings) -> r2r::Result<Self> {
        let (topic, qos) = ("~/cmd_vel", QosProfile::default().reliable().keep_last(1));
        Ok(Self {
            output: match settings.stamped {
                true => Output::Stamped(node.create_publisher(topic, qos)?),
                false => Output::Plain(node.create_publisher(topic, qos)?),
            },
            is_shield: settings.shield,
            passes_unjudged: settings.passes_unjudged,
            timeout: settings.monitor.scan_timeout,
            given: Default::default(),
            sent: Twist::default(),
        })
    }

    /// Whether the command may go on as it is, as far as the properties say.
    fn passes(&self, command: &Twist, monitor: &Monitor, now: Time) -> bool {
        match monitor.judge(command, now) {
            Some(Judgement::Allowed) => true,
            Some(Judgement::Unjudged(_)) => self.passes_unjudged,
            _ => false,
        }
    }

    pub fn command(&mut self, command: Command, monitor: &mut Monitor, now: Time) {
        let Command { header, twist } = command;
        self.given = (twist, header.frame_id.clone(), now);
        if self.passes(&twist, monitor, now) && (self.is_shield || !monitor.decide(now).lock) {
            self.publish(header, twist);
        } else {
            self.replace(monitor, now);
        }
    }

    /// Replaces what was last sent, however old, once a scan no longer allows it. Returns why, if a
    /// property is the cause.
    pub fn review(&mut self, monitor: &Monitor, now: Time) -> Option<Judgement> {
        if self.sent == Twist::default() || self.passes(&self.sent, monitor, now) {
            return None;
        }
        let judgement = monitor.judge(&self.sent, now);
        self.replace(monitor, now);
        judgement
    }

    /// The shield steers while the lock is closed, for as long as it sees.
    pub fn is_halted(&self, status: &Status) -> bool {
        match self.is_shield {
            true => status.allowed.is_none(),
            false => status.lock,
        }
    }

    pub fn halt(&mut self, now: Time) {
        self.send(Twist::default(), now);
    }

    pub fn is_changed(&self) -> bool {
        self.sent != self.given.0
    }

    pub fn describe(&self, status: &mut SafetyStatus) {
        status.command_given = message(&self.given.0);
        status.command_sent = message(&self.sent);
        status.command_changed = self.is_changed();
    }

    /// What it does with a command that it does not pass, in words.
    pub fn deed(&self) -> String {
        let (speed, turn) = (self.sent.linear[0], self.sent.angular[2]);
        match (self.is_shield, self.sent == Twist::default()) {
            (false, _) => "the gate sends zeros".into(),
            (true, true) => "the shield sends zeros".into(),
            (true, false) => format!("the shield sends {speed:.3} m/s and {turn:.3} rad/s"),
        }
    }

    fn replace(&mut self, monitor: &Monitor, now: Time) {
        match self.is_shield && now.since(self.given.2) <= self.timeout {
            true => self.send(monitor.shield(&self.given.0, now), now),
            false => self.halt(now),
        }
    }

    fn send(&mut self, twist: Twist, now: Time) {
        let (stamp, frame_id) = (stamp(now.ros), self.given.1.clone());
        self.publish(Header { stamp, frame_id }, twist);
    }

    /// r2r logs failures.
    fn publish(&mut self, header: Header, twist: Twist) {
        self.sent = twist;
        let twist = message(&twist);
        let _ = match &self.output {
            Output::Plain(publisher) => publisher.publish(&twist),
            Output::Stamped(publisher) => publisher.publish(&TwistStamped { header, twist }),
        };
    }
}
