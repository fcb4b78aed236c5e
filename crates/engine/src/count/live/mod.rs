//! Counts within a deadline of milliseconds, in the part of each property's region that a box holds.

mod part;
mod prepared;
mod task;

use std::time::Instant;

use safecount_core::error::Result;
use safecount_core::number::Interval;

pub use self::prepared::{Overlap, Prepared};
use self::task::Task;
use super::Counterexample;
use crate::backend::{Backend, Devices};

/// When to stop.
pub struct Goal {
    /// A rate is decided once it is known to be within this or above it.
    pub limit: f64,
    /// A decided rate is narrowed until its bounds are this close.
    pub tolerance: f64,
    pub end: Instant,
}

/// What was found for one property.
#[derive(Clone, Debug)]
pub struct Live {
    pub overlaps: Vec<Overlap>,
    /// Certified. The upper bound is 0 only if no point of any overlap violates.
    pub rate: Interval,
    pub estimate: f64,
    /// Whether some point is known to violate.
    pub violates: bool,
    pub counterexample: Option<Counterexample>,
}

/// Counts each property in the finite box `seen`, on the current rayon pool. Beside each property is
/// whether its whole region is known to be safe.
pub fn count<'a>(
    properties: impl IntoIterator<Item = (&'a Prepared, bool)>,
    seen: &[Interval],
    goal: &Goal,
) -> Result<Vec<Live>> {
    let devices = Devices::open(Some(Backend::Cpu), 0)?;
    let mut tasks: Vec<Task> = Vec::new();
    for property in properties {
        tasks.push(Task::new(&devices, property, seen, goal.end));
    }
    let mut turns: Vec<_> = tasks.iter().map(|task| task.turn(goal)).collect();
    while Instant::now() < goal.end {
        let waiting = turns.iter().zip(0..);
        let Some(((is_decided, _), next)) = waiting.filter_map(|it| Some(((*it.0)?, it.1))).min()
        else {
            break;
        };
        if is_decided {
            tasks[next].replay(goal.end);
        }
        tasks[next].step(goal.end);
        turns[next] = tasks[next].turn(goal);
    }
    tasks.iter_mut().for_each(|task| task.replay(goal.end));
    Ok(tasks.into_iter().map(Task::finish).collect())
}
