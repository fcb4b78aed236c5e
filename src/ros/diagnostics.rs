//! Publishes `/diagnostics` once a second.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use r2r::diagnostic_msgs::msg::{DiagnosticArray, DiagnosticStatus, KeyValue};
use r2r::{Clock, Node, Publisher, QosProfile};
use safecount::monitor::{Judgement, State};

use crate::convert::Results;
use crate::convert::{self, text};
use crate::live::{Live, Snapshot};
use crate::table;

const PERIOD: Duration = Duration::from_secs(1);

const OK: u8 = DiagnosticStatus::OK as u8;
const WARN: u8 = DiagnosticStatus::WARN as u8;
const ERROR: u8 = DiagnosticStatus::ERROR as u8;

/// How the counting fares. Clones share it.
#[derive(Clone, Default)]
pub struct Health(Arc<Mutex<Counting>>);

#[derive(Default)]
struct Counting {
    pairs: usize,
    unfinished: usize,
    errors: usize,
    /// The messages and requests that were past a limit, since the start.
    dropped: u64,
    /// The latest failure to write to the store. It stays, because what was lost does.
    lost: Option<String>,
}

impl Health {
    pub fn observe(&self, table: &Results) {
        use table::State::{Narrowing, Waiting};
        let states = table.rows().map(|(_, row)| &row.state);
        let unfinished = states.filter(|it| matches!(it, Waiting | Narrowing(_)));
        let figures = (unfinished.count(), convert::errors(table).len());
        let mut counting = self.lock();
        counting.pairs = table.pairs();
        (counting.unfinished, counting.errors) = figures;
    }

    /// Takes the outcome of a write to the store.
    pub fn stored(&self, outcome: Result<(), impl Display>) {
        if let Err(error) = outcome {
            log::error!("a restart will lose this: {error}");
            self.lock().lost = Some(error.to_string());
        }
    }

    /// Counts a message that was past a limit. A flood is logged ever more rarely.
    pub fn dropped(&self, cause: &str) {
        let mut counting = self.lock();
        counting.dropped += 1;
        if counting.dropped.is_power_of_two() {
            log::warn!("{} dropped so far; the last: {cause}", counting.dropped);
        }
    }

    pub fn has_lost(&self) -> bool {
        self.lock().lost.is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Counting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Diagnostics {
    publisher: Publisher<DiagnosticArray>,
    node_name: String,
    clock: Arc<Mutex<Clock>>,
    health: Health,
    live: Option<Arc<Live>>,
}

impl Diagnostics {
    pub fn new(node: &mut Node, health: Health, live: Option<Arc<Live>>) -> r2r::Result<Self> {
        Ok(Self {
            publisher: node.create_publisher("/diagnostics", QosProfile::default())?,
            node_name: node.fully_qualified_name()?.trim_start_matches('/').into(),
            clock: node.get_ros_clock(),
            health,
            live,
        })
    }

    pub async fn run(self) {
        let mut reported = 0;
        loop {
            let snapshot = self.live.as_ref().map(|live| live.snapshot());
            let monitor = snapshot.as_ref().map(|it| self.monitor(it, reported));
            reported = snapshot.map_or(0, |it| it.refused.count);
            let message = DiagnosticArray {
                header: convert::header(&self.clock).unwrap_or_default(),
                status: monitor.into_iter().chain([self.counting()]).collect(),
            };
            // r2r logs failures.
            let _ = self.publisher.publish(&message);
            tokio::time::sleep(PERIOD).await;
        }
    }

    /// A forbidden command shows even if it came and went since `reported` of them were counted.
    fn monitor(&self, snapshot: &Snapshot, reported: u64) -> DiagnosticStatus {
        let Snapshot {
            status, refused, ..
        } = snapshot;
        let recent = (refused.count > reported).then_some(&refused.cause);
        let (mut level, mut message) = match (status.state, snapshot.refusal.as_ref().or(recent)) {
            (State::Clear, None) => (OK, status.reason.clone()),
            (State::Clear, Some(cause)) => (WARN, format!("a command was {cause}")),
            (State::AtRisk | State::Unknown, _) => (WARN, status.reason.clone()),
            (State::OverLimit | State::Stale, _) => (ERROR, status.reason.clone()),
        };
        for warning in &status.warnings {
            level = level.max(WARN);
            if !message.contains(warning) {
                message += &format!("; {warning}");
            }
        }
        let allowed = status.allowed.as_ref().map_or(String::new(), |it| {
            let ([slowest, fastest], [right, left]) = (it.speed, it.turn);
            match it.actions.is_empty() {
                true => format!("speed {slowest} to {fastest}, turn {right} to {left}"),
                false => it.actions.join(", "),
            }
        });
        let policy = snapshot.watched.as_ref().map_or("", |it| &it.policy_id);
        let forbidding = status
            .command
            .as_ref()
            .map_or(&[][..], Judgement::forbidden_by);
        let values: [(_, &dyn Display); 8] = [
            ("state", &status.state.name()),
            ("locked", &status.lock),
            ("policy", &policy),
            ("live rate at most", &status.rate.upper),
            ("command forbidden by", &forbidding.join(", ")),
            ("forbidden commands", &refused.count),
            ("allowed", &allowed),
            ("mounting", &status.mounting_note),
        ];
        self.entry("monitor", level, &message, &values)
    }

    fn counting(&self) -> DiagnosticStatus {
        let counting = self.health.lock();
        let (level, message) = match &*counting {
            Counting {
                lost: Some(error), ..
            } => (ERROR, error.as_str()),
            Counting { errors: 1.., .. } => (WARN, "something was refused: see the errors topic"),
            Counting {
                unfinished: 1.., ..
            } => (OK, "counting"),
            _ => (OK, "idle"),
        };
        let values: [(_, &dyn Display); 4] = [
            ("pairs", &counting.pairs),
            ("unfinished", &counting.unfinished),
            ("errors", &counting.errors),
            ("dropped", &counting.dropped),
        ];
        self.entry("counting", level, message, &values)
    }

    fn entry(
        &self,
        component: &str,
        level: u8,
        message: &str,
        values: &[(&str, &dyn Display)],
    ) -> DiagnosticStatus {
        let value = |(key, value): &(&str, &dyn Display)| KeyValue {
            key: key.to_string(),
            value: text(&value.to_string()),
        };
        DiagnosticStatus {
            level,
            name: format!("{}: {component}", self.node_name),
            message: text(message),
            hardware_id: "none".into(),
            values: values.iter().map(value).collect(),
        }
    }
}
