//! Starts the node, spins it, and stops it on a signal.

use std::panic;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use r2r::{Context, Node};
use tokio::signal::unix::{SignalKind, signal};

use crate::coordinator::{Coordinator, Event};
use crate::inbox::Inbox;
use crate::outbox::Outbox;
use crate::{Fatal, logging, panics, parameters};

/// How long the executor waits for a message before it looks at held ones and at stopping.
const SPIN_TIMEOUT: Duration = Duration::from_millis(50);

/// Runs the node until SIGINT or SIGTERM.
pub async fn run() -> Result<(), Fatal> {
    // First, so that a signal during start-up also ends in a clean exit.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let mut node = Node::create(context()?, "safecount", "")?;
    logging::start(node.logger())?;
    let settings = parameters::declare(&mut node)?;
    let threads = settings.threads;

    let (events, received) = mpsc::channel();
    let outbox = Outbox::new(&mut node, &settings.scan_frame_id)?;
    let coordinator = Coordinator::new(settings, outbox, events.clone())?;
    let executor = Executor {
        checkpoints: Inbox::<PolicyCheckpoint>::new(&mut node, "~/checkpoints", |m| &m.policy_id)?,
        properties: Inbox::<PropertyDefinition>::new(&mut node, "~/properties", |m| &m.source_id)?,
        events: events.clone(),
        node,
    };
    let coordinator = thread::Builder::new()
        .name("coordinator".into())
        .spawn(move || coordinator.run(&received))?;
    let mut spinning = tokio::task::spawn_blocking(move || executor.spin(coordinator));
    log::info!("ready; counting threads: {threads}");

    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        failure = &mut spinning => return failure?,
    }
    // If the coordinator is gone already, `spinning` says why.
    let _ = events.send(Event::Stop);
    spinning.await?
}

/// r2r panics on bad ROS arguments, such as a missing parameter file. This makes that an error.
fn context() -> Result<Context, Fatal> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let context = panics::catch(Context::create);
    panic::set_hook(hook);
    Ok(context.map_err(|cause| format!("ROS did not start: {cause}"))??)
}

struct Executor {
    node: Node,
    checkpoints: Inbox<PolicyCheckpoint>,
    properties: Inbox<PropertyDefinition>,
    events: Sender<Event>,
}

impl Executor {
    /// Spins for as long as the coordinator runs, so that its publishers outlive it.
    fn spin(mut self, coordinator: thread::JoinHandle<()>) -> Result<(), Fatal> {
        while !coordinator.is_finished() {
            self.node.spin_once(SPIN_TIMEOUT);
            let checkpoints = self.checkpoints.take().into_iter().map(Event::Checkpoint);
            let properties = self.properties.take().into_iter().map(Event::Properties);
            for event in checkpoints.chain(properties) {
                // This fails only once the coordinator has ended, which ends the loop.
                let _ = self.events.send(event);
            }
        }
        coordinator
            .join()
            .map_err(|_| "internal error: the coordinator panicked".into())
    }
}
