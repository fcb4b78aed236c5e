//! Time, and what has aged too much to be trusted.

use std::collections::HashMap;
use std::time::Duration;

use safecount_core::error::{Error, Result};

use super::Settings;

/// The most features that are remembered. Others have their whole range.
const MOST_FEATURES: usize = 1 << 16;

/// One moment on two clocks. Whatever is too old on either is too old.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Time {
    /// Nanoseconds on the clock of the stamps, which may be simulated, pause and jump.
    pub ros: i64,
    /// Time since any fixed moment, on a clock that does none of that.
    pub steady: Duration,
}

impl Time {
    /// How long this is after another moment, on whichever clock says more.
    pub fn since(self, earlier: Self) -> Duration {
        after(self.ros, earlier.ros).max(self.steady.saturating_sub(earlier.steady))
    }
}

/// How long one stamp is after another; zero if it is not.
pub(super) fn after(late: i64, early: i64) -> Duration {
    Duration::from_nanos(if late > early {
        late.abs_diff(early)
    } else {
        0
    })
}

/// Why a scan's stamp cannot be trusted, given the last one that was.
pub(super) fn stamp_fault(
    stamp: i64,
    last: Option<i64>,
    now: Time,
    settings: &Settings,
) -> Option<String> {
    let (age, lead) = (after(now.ros, stamp), after(stamp, now.ros));
    let hint = || clock_fault(stamp, now.ros).map_or(String::new(), |it| format!(": {it}"));
    if lead > settings.future_tolerance {
        let lead = lead.as_secs_f64();
        Some(format!(
            "the scan is stamped {lead:.2} s in the future{}",
            hint()
        ))
    } else if age > settings.scan_timeout {
        let age = age.as_secs_f64();
        Some(format!(
            "the scan was {age:.2} s old when it arrived{}",
            hint()
        ))
    } else if last == Some(stamp) {
        Some(format!(
            "the scan repeats the stamp of an earlier one{}",
            hint()
        ))
    } else if last > Some(stamp) {
        Some("the scan is stamped before an earlier one".into())
    } else {
        None
    }
}

/// What a stamp and the time say about their clocks, if those seem to be two.
fn clock_fault(stamp: i64, now: i64) -> Option<&'static str> {
    const SECOND: i64 = 1_000_000_000;
    // Simulators count from 0, and the wall clock passed this in 2001.
    let is_wall = |time: i64| time > SECOND * SECOND;
    Some(match (is_wall(stamp), is_wall(now)) {
        _ if now == 0 => "the time is 0, as it is with use_sim_time until /clock is published",
        _ if stamp == 0 => {
            "its stamp is 0, so its publisher sets none, or has use_sim_time and no /clock"
        }
        (false, true) => "it seems to be stamped in simulated time, which needs use_sim_time",
        (true, false) => "it seems to be stamped by the wall clock, while use_sim_time is set",
        _ if stamp.abs_diff(now) > 60 * SECOND.unsigned_abs() => {
            "the clocks differ; synchronise them, or set use_sim_time if a bag is playing"
        }
        _ => return None,
    })
}

/// Each feature's latest value, and when it came.
#[derive(Default)]
pub(super) struct Features(HashMap<String, (f64, Time)>);

impl Features {
    pub(super) fn update(&mut self, names: &[String], values: &[f64], now: Time) -> Result<()> {
        if names.len() != values.len() {
            self.0.clear();
            let (names, values) = (names.len(), values.len());
            let cause = format!("the features have {names} names, but {values} values");
            return Err(Error::invalid(cause));
        }
        if self.0.len() + names.len() > MOST_FEATURES {
            self.0.clear();
        }
        let mut given: HashMap<&String, f64> = HashMap::new();
        for (name, &value) in names.iter().zip(values).take(MOST_FEATURES) {
            // Two values for one name say nothing.
            let known = given.entry(name).or_insert(value);
            *known = if *known == value { value } else { f64::NAN };
        }
        let stamped = |(name, value): (&String, f64)| (name.clone(), (value, now));
        self.0.extend(given.into_iter().map(stamped));
        Ok(())
    }

    /// Forgets the stale ones, and returns the others.
    pub(super) fn fresh(&mut self, now: Time, timeout: Duration) -> HashMap<String, f64> {
        self.0.retain(|_, (_, time)| now.since(*time) <= timeout);
        let values = self.0.iter().map(|(name, it)| (name.clone(), it.0));
        values.collect()
    }
}
