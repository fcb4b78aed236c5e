//! The one path from events and the time to a state, a reason and the lock.

use std::sync::Arc;
use std::time::Duration;

use safecount_core::error::{Error, Result};

use super::agreement::Comparer;
use super::freshness::{after, stamp_fault};
use super::job::Sight;
use super::scan::Rays;
use super::senses::Senses;
use super::status::Finding;
use super::{
    Circumstances, Destination, Job, Judgement, LaserScan, Mounting, Odometry, Outcome,
    Restrictions, Risk, Settings, State, Status, Time, Transform, Twist, Watch,
};
use crate::Policy;
use crate::count::{Bounds, LimitOutcome};

/// Remembers what has happened, and decides from that and the time alone.
pub struct Monitor {
    settings: Settings,
    /// An error says why there is nothing to watch.
    watch: std::result::Result<Arc<Watch>, String>,
    /// The latest count. An error says why there is none.
    counted: std::result::Result<Outcome, Finding>,
    /// The latest scan, counted or not.
    sight: Option<Arc<Sight>>,
    mounting: (Mounting, String),
    senses: Senses,
    /// The last command since the latest scan.
    answer: Option<(Twist, Time)>,
    comparer: Comparer,
    /// The stamp and the arrival of the latest scan that was accepted.
    last_scan: Option<(i64, Time)>,
    /// The number of the next job, and of the first whose outcome is still wanted.
    next_job: u64,
    first_wanted: u64,
    /// Since when the worker owes an outcome.
    owed_since: Option<Duration>,
    latest_ros_time: i64,
    /// The latest reason to lock, and since when there has been none.
    last_lock: Finding,
    clear_since: Option<Duration>,
}

impl Monitor {
    /// Locked, with no policy deployed.
    pub fn new(settings: &Settings) -> Self {
        let no_scan = (State::Stale, "no scan has been counted yet".to_owned());
        Self {
            settings: settings.clone(),
            watch: Err("no policy is deployed".into()),
            counted: Err(no_scan.clone()),
            sight: None,
            mounting: (settings.mounting(), String::new()),
            senses: Senses::new(settings),
            answer: None,
            comparer: Comparer::default(),
            last_scan: None,
            next_job: 0,
            first_wanted: 0,
            owed_since: None,
            latest_ros_time: i64::MIN,
            last_lock: no_scan,
            clear_since: None,
        }
    }

    /// Locks with this reason until the next [`Monitor::watch`].
    pub fn suspend(&mut self, reason: impl ToString, now: Time) {
        (self.watch, self.comparer) = (Err(reason.to_string()), Comparer::default());
        self.forget(State::Unknown, reason.to_string());
        self.advance(now);
    }

    /// Swaps the policy and the properties, which locks until a new scan is counted for them.
    pub fn watch(&mut self, watch: Arc<Watch>, now: Time) {
        let reason = format!("no scan has been counted for {} yet", watch.policy().name());
        (self.watch, self.comparer) = (Ok(watch), Comparer::default());
        self.forget(State::Stale, reason);
        self.advance(now);
    }

    /// Takes values in the description's units. If the lengths differ, all features are forgotten.
    pub fn features(&mut self, names: &[String], values: &[f64], now: Time) -> Result<()> {
        self.advance(now);
        self.senses.features.update(names, values, now)
    }

    /// Takes a scan as the latest, or says why it is refused.
    pub(crate) fn accept(
        &mut self,
        scan: &LaserScan,
        now: Time,
    ) -> std::result::Result<(), (State, String)> {
        self.advance(now);
        let last = self.last_scan.map(|(stamp, _)| stamp);
        let stale = stamp_fault(scan.stamp, last, now, &self.settings).map(|it| (State::Stale, it));
        if let Some((state, reason)) =
            stale.or(Rays(scan).fault().map(|it| (State::Unknown, it.into())))
        {
            self.forget(state, reason.clone());
            self.advance(now);
            return Err((state, reason));
        }
        self.last_scan = Some((scan.stamp, now));
        self.senses.scan_frame.clone_from(&scan.frame_id);
        Ok(())
    }

    /// What any policy would be given beside the latest scan.
    pub(crate) fn circumstances(&mut self, policy: &Policy, now: Time) -> Circumstances {
        Circumstances::new(&mut self.senses, policy, &self.settings, now)
    }

    /// Takes the commanded velocity.
    pub fn command(&mut self, command: Twist, now: Time) {
        self.advance(now);
        self.answer = Some((command, now));
        self.senses.motion.command = self.answer;
    }

    /// Takes the robot's pose and velocity.
    pub fn odometry(&mut self, odometry: Odometry, now: Time) {
        self.advance(now);
        self.senses.motion.odometry = Some((odometry, now));
    }

    /// Takes the goal, which stands until the next.
    pub fn goal(&mut self, goal: &Destination, now: Time) {
        self.advance(now);
        self.senses.goal(goal, &self.settings, now);
    }

    /// Takes one message of `/tf`, or of `/tf_static`.
    pub fn transforms(&mut self, transforms: &[Transform], is_static: bool, now: Time) {
        for transform in transforms {
            (self.senses.frames).update(transform, (!is_static).then_some(now));
        }
    }

    /// Where a lidar with this frame is. It is an error if a scan in that frame would lock.
    pub fn mounting(&self, frame_id: &str, now: Time) -> Result<Mounting> {
        let found = self.senses.mounting(frame_id, &self.settings, now);
        found.map(|it| it.0).map_err(Error::mismatch)
    }

    /// What the properties forbid on the latest scan, if that is fresh and shows anything. This
    /// does not wait for its count.
    pub fn restrictions(&self, now: Time) -> Option<&Restrictions> {
        let sight = self.sight.as_ref();
        let fresh = sight.filter(|it| it.age(now) <= self.settings.scan_timeout)?;
        fresh.restrictions.as_ref().ok()
    }

    /// What to send for a command: see [`Restrictions::shield`]. It is zero without restrictions.
    pub fn shield(&self, command: &Twist, now: Time) -> Twist {
        (self.restrictions(now)).map_or_else(Twist::default, |it| it.shield(command))
    }

    /// Judges any command. `None` if it is finite and there are no restrictions, which locks.
    pub fn judge(&self, command: &Twist, now: Time) -> Option<Judgement> {
        match command.is_finite() {
            true => Some(self.restrictions(now)?.judge(command)),
            false => Some(Judgement::NotFinite),
        }
    }

    /// The work for a scan. `None` if there is nothing to watch, or the scan is refused, which locks.
    pub fn scan(&mut self, scan: LaserScan, now: Time) -> Option<Job> {
        self.accept(&scan, now).ok()?;
        let watch = self.watch.as_ref().ok()?.clone();
        let given = self.senses.given(watch.policy(), &self.settings, now);
        let mounting = self.senses.mounting(&scan.frame_id, &self.settings, now);
        self.mounting = mounting.clone().unwrap_or_default();
        let observed =
            mounting.and_then(|it| watch.layout.observe(&scan, &it.0, &given, &watch.settings));
        let input = observed.as_ref().ok().and_then(|it| it.likeliest.clone());
        let sight = Arc::new(Sight::new(&watch, observed, scan.stamp, now));
        self.sight = Some(sight.clone());
        self.owed_since.get_or_insert(now.steady);
        self.next_job += 1;
        // A stochastic policy's commands need not be its deterministic action.
        let is_comparable = watch.has_velocities() && watch.policy().stochastic_note().is_none();
        Some(Job {
            number: self.next_job - 1,
            sight,
            command: self.answer.take(),
            input: input.filter(|_| is_comparable && self.senses.motion.command.is_some()),
        })
    }

    /// Takes a job's outcome, unless it has been overtaken by a newer one, a swap or a fault.
    pub fn finish(&mut self, mut outcome: Outcome, now: Time) {
        self.advance(now);
        if (self.first_wanted..self.next_job).contains(&outcome.number) {
            self.first_wanted = outcome.number + 1;
            self.owed_since = (self.first_wanted < self.next_job).then_some(now.steady);
            if let (Ok(watch), Some(command)) = (&self.watch, outcome.command) {
                self.comparer.command(watch, command);
            }
            self.comparer
                .scan(outcome.sight.arrival, outcome.outputs.take());
            self.counted = Ok(outcome);
            self.advance(now);
        }
    }

    /// The decision at this time.
    pub fn decide(&mut self, now: Time) -> Status {
        let found = self.advance(now);
        let has_held = |since| now.steady.saturating_sub(since) >= self.settings.lock_hold;
        let is_holding = self.clear_since.is_some_and(|since| !has_held(since));
        let (state, reason) = match (is_holding, &self.last_lock) {
            (true, (state, reason)) => {
                (*state, format!("clear again, but holding after: {reason}"))
            }
            (false, _) => found,
        };
        let fresh = self.fresh(now).ok();
        let risks = fresh.and_then(|outcome| outcome.risks.as_ref().ok());
        let highest = |unknown: f64, of: fn(&Risk) -> f64| {
            risks.map_or(unknown, |risks| risks.iter().map(of).fold(0.0, f64::max))
        };
        let command = self.senses.motion.command;
        let command = command.filter(|it| now.since(it.1) <= self.settings.scan_timeout);
        let (restrictions, agreement) = (self.restrictions(now), self.comparer.agreement());
        let unwatched = self.watch.as_ref().ok().and_then(|it| it.unwatched());
        let differing = agreement.is_broken().then(|| agreement.to_string());
        Status {
            state,
            reason,
            lock: state != State::Clear,
            is_holding,
            rate: Bounds {
                lower: highest(0.0, |risk| risk.certified.lower),
                upper: highest(1.0, |risk| risk.certified.upper),
            },
            estimate: highest(1.0, |risk| risk.estimate),
            stamp: fresh.map(|outcome| outcome.sight.stamp),
            seconds: fresh.map_or(0.0, |outcome| outcome.seconds),
            risks: risks.cloned().unwrap_or_default(),
            applying: restrictions
                .into_iter()
                .flat_map(Restrictions::applying)
                .collect(),
            allowed: restrictions.map(|it| it.allowed().clone()),
            mounting: self.mounting.0,
            mounting_note: self.mounting.1.clone(),
            agreement,
            warnings: unwatched.into_iter().chain(differing).collect(),
            command: command.and_then(|(command, _)| self.judge(&command, now)),
        }
    }

    /// Drops the latest count, and any that is under way.
    fn forget(&mut self, state: State, reason: String) {
        (self.counted, self.sight) = (Err((state, reason)), None);
        (self.first_wanted, self.owed_since) = (self.next_job, None);
    }

    /// Every event passes here, so that a reason to lock restarts the hold even if nobody asked.
    fn advance(&mut self, now: Time) -> Finding {
        let step_back = after(self.latest_ros_time, now.ros);
        if step_back > self.settings.future_tolerance {
            let reason = format!("time jumped back by {:.2} s", step_back.as_secs_f64());
            self.forget(State::Stale, reason);
            self.senses.forget();
            (self.answer, self.last_scan) = (None, None);
            self.latest_ros_time = now.ros;
        }
        self.latest_ros_time = self.latest_ros_time.max(now.ros);
        let found = self.assess(now);
        if found.0 == State::Clear {
            self.clear_since.get_or_insert(now.steady);
        } else {
            (self.last_lock, self.clear_since) = (found.clone(), None);
        }
        found
    }

    fn assess(&self, now: Time) -> Finding {
        let watch = match &self.watch {
            Ok(watch) => watch,
            Err(reason) => return (State::Unknown, reason.clone()),
        };
        if let Some(exceeded) = watch.limit(LimitOutcome::Exceeded) {
            return exceeded;
        }
        let here = self.fresh(now).map_or_else(|stale| stale, Outcome::finding);
        match here.0 {
            State::Clear => watch.limit(LimitOutcome::Undecided).unwrap_or(here),
            _ => here,
        }
    }

    /// The latest count, or why it cannot be trusted now.
    fn fresh(&self, now: Time) -> std::result::Result<&Outcome, Finding> {
        let settings = &self.settings;
        let stale = |what: &str, time: Duration| {
            Err((State::Stale, format!("{what} {:.2} s", time.as_secs_f64())))
        };
        let owed = (self.owed_since).map_or(Duration::ZERO, |it| now.steady.saturating_sub(it));
        if owed > settings.live_deadline + settings.worker_timeout {
            return stale("the live count has stalled for", owed);
        }
        let outcome = self.counted.as_ref().map_err(Finding::clone)?;
        let silence = (self.last_scan).map_or(Duration::ZERO, |it| now.since(it.1));
        let age = outcome.sight.age(now);
        if silence > settings.scan_timeout {
            stale("no scan has arrived for", silence)
        } else if age > settings.scan_timeout {
            stale("the latest counted scan has aged", age)
        } else {
            Ok(outcome)
        }
    }
}
