//! The thread that owns the ledger: it loads messages, starts counts, and publishes.
//!
//! It handles one event at a time, so nothing is published between taking up a message and
//! removing the results that it replaces.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use safecount::{Policy, Property, Report, count_with_progress};

use crate::counter::Counter;
use crate::ledger::{Change, Job, Ledger, State};
use crate::outbox::Outbox;
use crate::settings::Settings;
use crate::{Fatal, convert, load};

/// The least time between two publications. Each holds every pair, so a burst would flood.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(100);

/// The ledger, with the library's types.
pub type Results = Ledger<Policy, Property, Report>;

/// What the coordinator acts on.
pub enum Event {
    Checkpoint(Arc<PolicyCheckpoint>),
    Properties(Arc<PropertyDefinition>),
    Narrowed(Report),
    Finished(Result<Report, String>),
    Stop,
}

pub struct Coordinator {
    settings: Settings,
    ledger: Results,
    counter: Counter,
    outbox: Outbox,
    events: Sender<Event>,
}

impl Coordinator {
    /// `events` must lead to the receiver that [`Coordinator::run`] is given.
    pub fn new(settings: Settings, outbox: Outbox, events: Sender<Event>) -> Result<Self, Fatal> {
        Ok(Self {
            counter: Counter::new(settings.threads)?,
            ledger: Results::new(),
            settings,
            outbox,
            events,
        })
    }

    /// Runs until [`Event::Stop`].
    pub fn run(mut self, events: &Receiver<Event>) {
        // The empty sets go out at once, and tell clients that the node is up.
        let (mut unpublished, mut due) = (true, Instant::now());
        loop {
            if unpublished && due <= Instant::now() {
                unpublished = !self.publish();
                due = Instant::now() + PUBLISH_INTERVAL;
            }
            let wait = match unpublished {
                true => due.saturating_duration_since(Instant::now()),
                false => Duration::MAX,
            };
            unpublished |= match events.recv_timeout(wait) {
                Ok(Event::Checkpoint(message)) => self.checkpoint(&message) == Change::Replaced,
                Ok(Event::Properties(message)) => self.properties(&message) == Change::Replaced,
                Ok(Event::Narrowed(report)) => {
                    self.ledger.narrow(report);
                    true
                }
                Ok(Event::Finished(outcome)) => {
                    self.finish(outcome);
                    true
                }
                Err(RecvTimeoutError::Timeout) => false,
                Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected) => break,
            };
            if let Some(job) = self.ledger.next_job() {
                self.start(job);
            }
        }
        self.ledger.cancel();
    }

    /// Returns whether it succeeded.
    fn publish(&mut self) -> bool {
        let published = self.outbox.publish(&self.ledger);
        published
            .inspect_err(|error| log::error!("cannot publish: {error}"))
            .is_ok()
    }

    fn checkpoint(&mut self, message: &PolicyCheckpoint) -> Change {
        let id = &message.policy_id;
        let policy = load::policy(message, &self.settings);
        let loaded = policy.as_ref().map(|p| p.value.sha256().to_owned());
        let loaded = loaded.map_err(String::clone);
        let change = self.ledger.set_policy(id, policy, message.deployed);
        match (loaded, change) {
            (Err(error), _) => log::error!("policy {id:?} refused: {error}"),
            (Ok(sha256), Change::Replaced) => log::info!("policy {id:?} loaded, sha256 {sha256}"),
            (Ok(_), Change::None) => {}
        }
        change
    }

    fn properties(&mut self, message: &PropertyDefinition) -> Change {
        let id = &message.source_id;
        if message.definition.is_empty() {
            let change = self.ledger.withdraw_source(id);
            if change == Change::Replaced {
                log::info!("source {id:?} withdrawn");
            }
            return change;
        }
        let source = load::properties(message);
        let loaded = source.as_ref().map(|source| source.value.len());
        let loaded = loaded.map_err(String::clone);
        let change = self.ledger.set_source(id, source);
        match (loaded, change) {
            (Err(error), _) => log::error!("source {id:?} refused: {error}"),
            (Ok(count), Change::Replaced) => {
                log::info!("source {id:?} loaded, properties: {count}")
            }
            (Ok(_), Change::None) => {}
        }
        change
    }

    fn start(&self, job: Job<Policy, Property>) {
        let options = self.settings.options.clone();
        let (narrowed, finished) = (self.events.clone(), self.events.clone());
        // Sending fails only while the node shuts down, when the figures are of no use.
        let count = move || {
            let progress = |report: &Report| drop(narrowed.send(Event::Narrowed(report.clone())));
            let problem = job.property.resolve(&job.policy);
            problem
                .and_then(|problem| count_with_progress(&problem, &options, &job.cancel, &progress))
                .map_err(|error| error.to_string())
        };
        let done = move |outcome| drop(finished.send(Event::Finished(outcome)));
        self.counter.start(count, done);
    }

    fn finish(&mut self, outcome: Result<Report, String>) {
        let Some((pair, row)) = self.ledger.finish(outcome) else {
            return;
        };
        let (policy, source, property) = (&pair.policy_id, &pair.source_id, row.property.name());
        let pair = format!("policy {policy:?}, property {property:?} of source {source:?}");
        match &row.state {
            State::Finished(report) => log::info!(
                "{pair}: {}, rate from {} to {}",
                convert::word(report.verdict),
                report.certified.lower,
                report.certified.upper
            ),
            State::Failed(error) => log::error!("{pair}: {error}"),
            State::Waiting | State::Narrowing(_) => {}
        }
    }
}
