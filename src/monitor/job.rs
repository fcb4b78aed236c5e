//! The count of one scan against the watched properties.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::freshness::after;
use super::observation::Observation;
use super::status::Finding;
use super::{Restrictions, Risk, State, Time, Twist, Watch};

/// What one scan shows, before any count.
pub(super) struct Sight {
    pub arrival: Time,
    pub stamp: i64,
    /// An error says why it shows nothing.
    pub restrictions: Result<Restrictions, String>,
    /// A feature that the policy is given beyond its range, in words.
    pub stray: Option<String>,
}

/// One scan, ready to be counted on any thread.
pub struct Job {
    pub(super) number: u64,
    pub(super) sight: Arc<Sight>,
    /// The last command since the scan before.
    pub(super) command: Option<(Twist, Time)>,
    /// The policy's likeliest input, if it is known and commands are compared with the network's.
    pub(super) input: Option<Vec<f32>>,
}

/// A counted scan.
pub struct Outcome {
    pub(super) number: u64,
    pub(super) sight: Arc<Sight>,
    pub(super) command: Option<(Twist, Time)>,
    pub(super) outputs: Option<Vec<f32>>,
    pub(super) seconds: f64,
    /// The worst first. An error says why nothing was counted.
    pub(super) risks: Result<Vec<Risk>, String>,
}

impl Sight {
    pub(super) fn new(
        watch: &Arc<Watch>,
        observed: Result<Observation, String>,
        stamp: i64,
        arrival: Time,
    ) -> Self {
        Self {
            arrival,
            stamp,
            stray: observed.as_ref().ok().and_then(|it| it.stray.clone()),
            restrictions: observed.map(|it| Restrictions::new(watch, &it)),
        }
    }

    pub(super) fn age(&self, now: Time) -> Duration {
        now.since(self.arrival).max(after(now.ros, self.stamp))
    }
}

impl Job {
    /// Counts on the current rayon pool, for at most about `live_deadline`.
    pub fn run(self) -> Outcome {
        let (start, mut outputs) = (Instant::now(), None);
        let shown = self.sight.restrictions.as_ref().map_err(String::clone);
        let risks = shown.and_then(
            |Restrictions {
                 watch, applying, ..
             }| {
                outputs = self.input.map(|it| watch.policy().network().forward(&it));
                let risks = watch.count(applying, start).map_err(|it| it.to_string())?;
                match risks.first().zip(self.sight.stray.as_ref()) {
                    Some((worst, stray)) => {
                        Err(format!("{} may apply here, but {stray}", worst.property))
                    }
                    None => Ok(risks),
                }
            },
        );
        Outcome {
            number: self.number,
            sight: self.sight,
            command: self.command,
            outputs,
            risks,
            seconds: start.elapsed().as_secs_f64(),
        }
    }
}

impl Outcome {
    pub(super) fn finding(&self) -> Finding {
        let (risks, restrictions) = match (&self.risks, &self.sight.restrictions) {
            (Err(reason), _) | (_, Err(reason)) => return (State::Unknown, reason.clone()),
            (Ok(risks), Ok(restrictions)) => (risks, restrictions),
        };
        let (state, reason) = match (risks.first(), restrictions.watch.unwatched()) {
            (Some(worst), _) => worst.finding(),
            (None, None) => (State::Clear, "no property applies here".into()),
            (None, Some(_)) => (State::Clear, "no watched property applies here".into()),
        };
        let notes = restrictions
            .unknowns
            .iter()
            .cloned()
            .chain(restrictions.watch.unwatched());
        match Vec::from_iter(notes).join("; ") {
            notes if notes.is_empty() => (state, reason),
            notes => (state, format!("{reason} ({notes})")),
        }
    }
}
