//! The runtime monitor's edge: its topics, its threads and its clocks.
//!
//! Whoever brings an event decides and publishes under one mutex, so an older "unlocked" never
//! follows a newer "locked". Nothing slow happens under it: scans are counted outside.

mod gate;
mod inputs;
mod judge;
mod markers;
mod outputs;
mod velocity;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use r2r::{Clock, Node};
use safecount::monitor::{Job, LaserScan, Monitor, Sector, Status, Time, Watch};

pub use self::inputs::Inputs;
pub use self::markers::Markers;
use self::outputs::{Outputs, Refused};
use self::velocity::Command;
use crate::counter::Counter;
use crate::settings::LiveSettings;
use crate::{Fatal, panics};

/// Numbers the suspensions of the monitor. The default is the one at start-up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Swap(u64);

/// The deployed policy and its properties.
pub struct Watched {
    pub watch: Arc<Watch>,
    pub policy_id: String,
    /// One for each property.
    pub source_ids: Vec<String>,
    pub sectors: Vec<Sector>,
}

/// What the displays show.
pub struct Snapshot {
    pub status: Status,
    pub watched: Option<Arc<Watched>>,
    /// The frame of the latest scan.
    pub frame_id: String,
    /// Why the fresh command is forbidden, if it is.
    pub refusal: Option<String>,
    pub refused: Refused,
}

pub struct Live {
    state: Mutex<State>,
    workers: Counter,
}

struct State {
    monitor: Monitor,
    outputs: Outputs,
    clock: Arc<Mutex<Clock>>,
    started: Instant,
    watched: Option<Arc<Watched>>,
    swap: Swap,
    /// The newest scan that no worker has taken, and when it arrived.
    waiting: Option<(Job, Instant)>,
    is_working: bool,
    /// From the last counted scan's arrival to its result.
    latency: Duration,
    frame_id: String,
    has_stopped: bool,
}

impl Live {
    /// Starts to publish, locked.
    pub fn start(node: &mut Node, settings: &LiveSettings) -> Result<Arc<Self>, Fatal> {
        let state = State {
            monitor: Monitor::new(&settings.monitor),
            outputs: Outputs::new(node, settings)?,
            clock: node.get_ros_clock(),
            started: Instant::now(),
            watched: None,
            swap: Swap::default(),
            waiting: None,
            is_working: false,
            latency: Duration::ZERO,
            frame_id: String::new(),
            has_stopped: false,
        };
        let live = Arc::new(Self {
            state: Mutex::new(state),
            workers: Counter::new("monitor", settings.threads, 0)?,
        });
        let (watchdog, period) = (
            live.clone(),
            Duration::from_secs_f64(settings.lock_rate.recip()),
        );
        let thread = thread::Builder::new().name("watchdog".into());
        thread.spawn(move || watchdog.beat(period))?;
        Ok(live)
    }

    /// Locks until [`Live::resume`] is given what this returns.
    pub fn suspend(&self, reason: &str) -> Swap {
        let mut state = self.state();
        state.swap.0 += 1;
        state.watch(Err(reason.into()));
        state.swap
    }

    pub fn is_latest(&self, swap: Swap) -> bool {
        self.state().swap == swap
    }

    /// An error is the reason to stay locked.
    pub fn resume(&self, swap: Swap, watched: Result<Arc<Watched>, String>) {
        let mut state = self.state();
        if state.swap == swap {
            state.watch(watched);
        }
    }

    /// Runs slow work for the monitor while that is suspended.
    pub fn on_its_threads<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, String> + Send,
    ) -> Result<T, String> {
        self.workers.run(work)
    }

    /// Locks, and publishes nothing after that.
    pub fn stop(&self) {
        let mut state = self.state();
        state.swap.0 += 1;
        state.watch(Err("the node is shutting down".into()));
        state.publish(true);
        state.has_stopped = true;
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut state = self.state();
        let now = state.now();
        let status = state.monitor.decide(now);
        Snapshot {
            refusal: state.outputs.refusal(status.command.as_ref()),
            refused: state.outputs.refused.clone(),
            status,
            watched: state.watched.clone(),
            frame_id: state.frame_id.clone(),
        }
    }

    fn scan(self: &Arc<Self>, scan: LaserScan) {
        let mut state = self.state();
        let now = state.now();
        state.frame_id.clone_from(&scan.frame_id);
        let arrival = Instant::now();
        state.waiting = (state.monitor.scan(scan, now)).map(|job| (job, arrival));
        state.review(now);
        if state.waiting.is_none() {
            state.publish(false);
        } else if !state.is_working {
            state.is_working = true;
            let live = self.clone();
            self.workers.spawn(move || live.work());
        }
    }

    /// Makes a call to the monitor that changes no decision until the next scan.
    fn tell<T>(&self, call: impl FnOnce(&mut Monitor, Time) -> T) -> T {
        let mut state = self.state();
        let now = state.now();
        call(&mut state.monitor, now)
    }

    fn command(&self, command: Command) {
        let state = &mut *self.state();
        let now = state.now();
        state.monitor.command(command.twist, now);
        if !state.has_stopped {
            state.outputs.command(command, &mut state.monitor, now);
            let status = state.monitor.decide(now);
            if state.outputs.is_news(&status) {
                state.send(&status, now, false);
            }
        }
    }

    /// Counts the newest scan, until there is none.
    fn work(&self) {
        let mut state = self.state();
        while let Some((job, arrival)) = state.waiting.take() {
            drop(state);
            let outcome = panics::catch(|| job.run());
            state = self.state();
            let now = state.now();
            match outcome {
                Ok(outcome) => state.monitor.finish(outcome, now),
                // No earlier result may stand for this scan.
                Err(cause) => {
                    log::error!("internal error in the live count: {cause}");
                    let watched = state.watched.clone();
                    watched.into_iter().for_each(|it| state.watch(Ok(it)));
                }
            }
            state.latency = arrival.elapsed();
            state.publish(false);
        }
        state.is_working = false;
    }

    /// Keeps to the monotonic clock, so that it goes on when ROS time pauses or jumps.
    fn beat(&self, period: Duration) {
        let mut next = Instant::now();
        while !self.state().has_stopped {
            self.state().publish(true);
            next = (next + period).max(Instant::now());
            thread::sleep(next.saturating_duration_since(Instant::now()));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn now(&self) -> Time {
        let mut clock = self.clock.lock().unwrap_or_else(PoisonError::into_inner);
        // Against time 0 every real stamp is in the future, which locks.
        let ros = clock.get_now().unwrap_or_default();
        Time {
            ros: ros.as_nanos() as i64,
            steady: self.started.elapsed(),
        }
    }

    fn watch(&mut self, watched: Result<Arc<Watched>, String>) {
        let now = self.now();
        match &watched {
            Ok(watched) => self.monitor.watch(watched.watch.clone(), now),
            Err(reason) => self.monitor.suspend(reason, now),
        }
        (self.watched, self.waiting) = (watched.ok(), None);
        self.publish(false);
    }

    fn publish(&mut self, is_beat: bool) {
        let now = self.now();
        let status = self.monitor.decide(now);
        self.send(&status, now, is_beat);
    }

    fn review(&mut self, now: Time) {
        if !self.has_stopped {
            self.outputs.review(&self.monitor, now);
        }
    }

    fn send(&mut self, status: &Status, now: Time, is_beat: bool) {
        self.review(now);
        if !self.has_stopped {
            let message = outputs::status(status, self.watched.as_deref(), self.latency, now);
            self.outputs.publish(message, status, now, is_beat);
        }
    }
}
