//! The thread that owns the table: it loads messages, starts counts, answers and publishes.
//!
//! It handles one event at a time, so nothing is published between taking up a message and
//! removing the results that it replaces.

mod capacity;
mod counts;
mod deployment;
mod intake;
mod regions;
mod requests;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use safecount::fleet::Store;

use self::deployment::Deployment;
use self::regions::Searches;
use crate::Fatal;
use crate::archive::{Archive, Category};
use crate::convert::Results;
use crate::counter::Counter;
use crate::diagnostics::Health;
use crate::event::{Event, Refusal, Reply};
use crate::live::{Live, Swap};
use crate::outbox::Outbox;
use crate::settings::Settings;

/// The least time between two publications. Each holds every pair, so a burst would flood.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(100);

pub struct Coordinator {
    settings: Arc<Settings>,
    table: Results,
    counter: Counter,
    outbox: Outbox,
    events: Sender<Event>,
    store: Option<Store>,
    archive: Option<Archive>,
    deployment: Deployment,
    searches: Searches,
    health: Health,
    /// Whether the table has changed since it was published.
    unpublished: bool,
}

impl Coordinator {
    /// `events` must lead to the receiver that [`Coordinator::run`] is given.
    pub fn new(
        node: &mut r2r::Node,
        settings: Arc<Settings>,
        live: Option<Arc<Live>>,
        health: Health,
        events: Sender<Event>,
    ) -> Result<Self, Fatal> {
        let (mut store, mut archive, mut deployed) = (None, None, None);
        if let Some(folder) = &settings.store {
            let bad = |cause: String| format!("parameter store: {cause}");
            store = Some(Store::open(folder).map_err(|error| bad(error.to_string()))?);
            let opened = Archive::open(folder, &node.fully_qualified_name()?).map_err(bad)?;
            let mut records = opened.records(Category::Deployed).map_err(bad)?;
            deployed = records.find(|it| it.refusal.is_none()).map(|it| it.text);
            archive = Some(opened);
        }
        Ok(Self {
            counter: Counter::new("count", settings.threads, settings.niceness)?,
            outbox: Outbox::new(node, &settings.scan_frame_id)?,
            table: Results::new(),
            deployment: Deployment::new(live, deployed),
            searches: Searches::default(),
            // The first sets go out at once, and tell clients that the node is up.
            unpublished: true,
            settings,
            events,
            store,
            archive,
            health,
        })
    }

    /// The id of the policy that the monitor watches.
    pub fn deployed(&self) -> Option<&str> {
        self.deployment.policy_id()
    }

    /// Restores what is stored, and then runs until [`Event::Stop`].
    pub fn run(mut self, events: &Receiver<Event>) -> Result<(), Fatal> {
        self.restore_inputs()?;
        let (mut event, mut due) = (Ok(Event::Resume(Swap::default())), Instant::now());
        self.take_stock();
        loop {
            match event {
                Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(event) => self.handle(event),
                Err(RecvTimeoutError::Timeout) => {}
            }
            self.deployment.record(&self.table);
            let turn_ends = self.schedule();
            if self.unpublished && due <= Instant::now() {
                let start = Instant::now();
                self.publish();
                // A large table must leave time for the events.
                due = Instant::now() + PUBLISH_INTERVAL.max(start.elapsed() * 3);
            }
            let wake = turn_ends.into_iter().chain(self.unpublished.then_some(due));
            let wait = wake.map(|at| at.saturating_duration_since(Instant::now()));
            event = events.recv_timeout(wait.min().unwrap_or(Duration::MAX));
        }
        self.table.cancel();
        self.searches.cancel();
        Ok(())
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Checkpoint(message, reply) => self.load_policy(&message, reply),
            Event::Properties(message, reply) => self.load_properties(&message, reply),
            Event::WithdrawPolicy(request) => self.withdraw_policy(request),
            Event::ListResults(request) => requests::list_results(&self.table, request),
            Event::GetRegions(request) => self.searches.request(&self.table, request),
            Event::Judge(request) => self.deployment.judge(request),
            Event::Admitted(event, _permit) => self.handle(*event),
            Event::DroppedPolicy(refusal) => self.refuse_policy(refusal),
            Event::DroppedSource(Refusal { id, cause, .. }) => self.take_source(&id, Err(cause)),
            Event::Resume(swap) => self.deployment.resume(swap, &self.table, &self.settings),
            Event::Narrowed(report) => {
                self.table.narrow(report);
                self.unpublished = true;
            }
            Event::Finished(outcome) => self.finish(outcome),
            Event::Searched(outcome) => self.searches.finish(&self.table, outcome),
            Event::Stop => {}
        }
    }

    fn publish(&mut self) {
        self.health.observe(&self.table);
        match self.outbox.publish(&self.table, &self.settings) {
            Ok(()) => self.unpublished = false,
            Err(error) => log::error!("cannot publish: {error}"),
        }
    }
}
