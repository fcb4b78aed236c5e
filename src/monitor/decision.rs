//! The one path from events and the time to a state, a reason and the lock.

use std::sync::Arc;
use std::time::Duration;

use safecount_core::error::Result;

use super::freshness::{Features, after, stamp_fault};
use super::scan::Rays;
use super::status::Finding;
use super::{
    Job, Judgement, LaserScan, Outcome, Restrictions, Risk, Settings, State, Status, Time, Twist,
    Watch,
};
use crate::count::{Bounds, LimitOutcome};

/// Remembers what has happened, and decides from that and the time alone.
pub struct Monitor {
    settings: Settings,
    /// An error says why there is nothing to watch.
    watch: std::result::Result<Arc<Watch>, String>,
    /// The latest count. An error says why there is none.
    counted: std::result::Result<Outcome, Finding>,
    features: Features,
    command: Option<(Twist, Time)>,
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
            features: Features::default(),
            command: None,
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
        self.watch = Err(reason.to_string());
        self.forget(State::Unknown, reason.to_string());
        self.advance(now);
    }

    /// Swaps the policy and the properties, which locks until a new scan is counted for them.
    pub fn watch(&mut self, watch: Arc<Watch>, now: Time) {
        let reason = format!("no scan has been counted for {} yet", watch.policy().name());
        self.watch = Ok(watch);
        self.forget(State::Stale, reason);
        self.advance(now);
    }

    /// Takes values in the description's units. If the lengths differ, all features are forgotten.
    pub fn features(&mut self, names: &[String], values: &[f64], now: Time) -> Result<()> {
        self.advance(now);
        self.features.update(names, values, now)
    }

    /// Takes the commanded velocity.
    pub fn command(&mut self, command: Twist, now: Time) {
        self.advance(now);
        self.command = Some((command, now));
    }

    /// What the properties forbid on the latest counted scan, if that is fresh and shows anything.
    pub fn restrictions(&self, now: Time) -> Option<&Restrictions> {
        self.fresh(now).ok()?.restrictions.as_ref()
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
        self.advance(now);
        let last = self.last_scan.map(|(stamp, _)| stamp);
        let stale = stamp_fault(scan.stamp, last, now, &self.settings).map(|it| (State::Stale, it));
        if let Some((state, reason)) =
            stale.or(Rays(&scan).fault().map(|it| (State::Unknown, it.into())))
        {
            self.forget(state, reason);
            self.advance(now);
            return None;
        }
        self.last_scan = Some((scan.stamp, now));
        let watch = self.watch.as_ref().ok()?.clone();
        self.owed_since.get_or_insert(now.steady);
        self.next_job += 1;
        Some(Job {
            watch,
            number: self.next_job - 1,
            arrival: now,
            scan,
            features: self.features.fresh(now, self.settings.feature_timeout),
        })
    }

    /// Takes a job's outcome, unless it has been overtaken by a newer one, a swap or a fault.
    pub fn finish(&mut self, outcome: Outcome, now: Time) {
        self.advance(now);
        if (self.first_wanted..self.next_job).contains(&outcome.number) {
            self.first_wanted = outcome.number + 1;
            self.owed_since = (self.first_wanted < self.next_job).then_some(now.steady);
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
        let command = (self.command).filter(|it| now.since(it.1) <= self.settings.scan_timeout);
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
            stamp: fresh.map(|outcome| outcome.stamp),
            seconds: fresh.map_or(0.0, |outcome| outcome.seconds),
            risks: risks.cloned().unwrap_or_default(),
            applying: (self.restrictions(now).into_iter())
                .flat_map(Restrictions::applying)
                .collect(),
            command: command.and_then(|(command, _)| self.judge(&command, now)),
        }
    }

    /// Drops the latest count, and any that is under way.
    fn forget(&mut self, state: State, reason: String) {
        self.counted = Err((state, reason));
        (self.first_wanted, self.owed_since) = (self.next_job, None);
    }

    /// Every event passes here, so that a reason to lock restarts the hold even if nobody asked.
    fn advance(&mut self, now: Time) -> Finding {
        let step_back = after(self.latest_ros_time, now.ros);
        if step_back > self.settings.future_tolerance {
            let reason = format!("time jumped back by {:.2} s", step_back.as_secs_f64());
            self.forget(State::Stale, reason);
            (self.features, self.command, self.last_scan) = Default::default();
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
        let here = self.fresh(now).map_or_else(|stale| stale, finding);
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
        let age = now
            .since(outcome.arrival)
            .max(after(now.ros, outcome.stamp));
        if silence > settings.scan_timeout {
            stale("no scan has arrived for", silence)
        } else if age > settings.scan_timeout {
            stale("the latest counted scan has aged", age)
        } else {
            Ok(outcome)
        }
    }
}

fn finding(outcome: &Outcome) -> Finding {
    let (state, reason) = match outcome.risks.as_deref() {
        Err(reason) => return (State::Unknown, reason.clone()),
        Ok([]) => (State::Clear, "no property applies here".into()),
        Ok([worst, ..]) => worst.finding(),
    };
    match outcome.unknowns.is_empty() {
        true => (state, reason),
        false => (state, format!("{reason} ({})", outcome.unknowns.join("; "))),
    }
}
