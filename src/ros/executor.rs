//! Starts the node, spins it, and stops it on a signal.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use r2r::Node;
use tokio::signal::unix::{SignalKind, signal};

use crate::admission::{Admission, Arrival};
use crate::coordinator::Coordinator;
use crate::diagnostics::{Diagnostics, Health};
use crate::event::Event;
use crate::inbox::Inbox;
use crate::live::{Inputs, Live, Markers};
use crate::services::Services;
use crate::swaps::Swaps;
use crate::{Fatal, counter, logging, panics, parameters};

/// How long the executor waits for a message before it checks held ones and whether to stop.
const SPIN_TIMEOUT: Duration = Duration::from_millis(50);

/// How long the publishers outlive the last lock, so that it is delivered.
const LINGER: Duration = Duration::from_millis(100);

/// Runs the node until SIGINT or SIGTERM.
pub async fn run() -> Result<(), Fatal> {
    // First, so that a signal during start-up also ends in a clean exit.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let mut node = Node::create(panics::start_ros(r2r::Context::create)??, "safecount", "")?;
    logging::start(node.logger())?;
    let settings = Arc::new(parameters::declare(&mut node)?);
    let live = (settings.live.is_on).then(|| Live::start(&mut node, &settings.live));
    let (live, health) = (live.transpose()?, Health::default());

    let (events, received) = mpsc::channel();
    let coordinator = Coordinator::new(
        &mut node,
        settings.clone(),
        live.clone(),
        health.clone(),
        events.clone(),
    )?;
    let admission = Admission::new(coordinator.stored_ids()?, health.clone());
    tokio::spawn(Diagnostics::new(&mut node, health, live.clone())?.run());
    let mut monitor = None;
    if let Some(live) = &live {
        tokio::spawn(Markers::new(&mut node, live.clone(), settings.clone())?.run());
        let inputs = Inputs::new(&mut node, live.clone(), &settings.live)?;
        let swaps = Swaps::new(live.clone(), coordinator.deployed());
        monitor = Some((live.clone(), inputs, swaps));
    }
    let executor = Executor {
        checkpoints: Inbox::checkpoints(&mut node)?,
        properties: Inbox::properties(&mut node)?,
        admission,
        services: Services::new(&mut node)?,
        events: events.clone(),
        monitor,
        node,
    };
    let coordinator = thread::Builder::new()
        .name("coordinator".into())
        .spawn(move || {
            counter::leave_real_time();
            coordinator.run(&received)
        })?;
    let mut spinning = tokio::task::spawn_blocking(move || executor.spin(coordinator));
    log::info!("ready; counting threads: {}", settings.threads);

    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        failure = &mut spinning => return failure?,
    }
    // The coordinator may take a while to get to its event.
    live.iter().for_each(|live| live.stop());
    // If the coordinator is gone already, `spinning` says why.
    let _ = events.send(Event::Stop);
    spinning.await?
}

struct Executor {
    node: Node,
    checkpoints: Inbox,
    properties: Inbox,
    admission: Admission,
    services: Services,
    monitor: Option<(Arc<Live>, Inputs, Swaps)>,
    events: Sender<Event>,
}

impl Executor {
    /// Spins for as long as the coordinator runs, so that its publishers outlive it.
    fn spin(mut self, coordinator: thread::JoinHandle<Result<(), Fatal>>) -> Result<(), Fatal> {
        while !coordinator.is_finished() {
            self.node.spin_once(SPIN_TIMEOUT);
            for arrival in self.checkpoints.take(&self.admission) {
                self.send(arrival);
            }
            for arrival in self.properties.take(&self.admission) {
                self.send(arrival);
            }
            while let Some(request) = self.services.take() {
                self.send(self.admission.wrap(request));
            }
            if let Some((_, inputs, _)) = &mut self.monitor {
                inputs.deliver();
            }
        }
        if let Some((live, ..)) = &self.monitor {
            live.stop();
            thread::sleep(LINGER);
        }
        coordinator
            .join()
            .map_err(|_| "internal error: the coordinator panicked")?
    }

    fn send(&mut self, arrival: Arrival) {
        let Some((event, permit)) = self.admission.admit(arrival) else {
            return;
        };
        let swap = (self.monitor.as_mut()).and_then(|(.., swaps)| swaps.notice(&event));
        let event = match permit {
            Some(permit) => Event::Admitted(Box::new(event), permit),
            None => event,
        };
        for event in [event].into_iter().chain(swap.map(Event::Resume)) {
            // This fails only once the coordinator has ended, which ends the loop.
            let _ = self.events.send(event);
        }
    }
}
