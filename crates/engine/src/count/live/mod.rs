//! Counts within a deadline of milliseconds, in the part of each property's region that a box holds.

mod measure;
mod part;
mod prepared;
mod splitting;
mod task;

use std::time::{Duration, Instant};

use safecount_core::error::Result;
use safecount_core::number::Interval;

pub use self::measure::{Effort, Measured, measure};
pub use self::prepared::{Overlap, Prepared};
use self::task::Task;
use super::Counterexample;
use crate::backend::{Backend, Devices};

/// One property, in the part of its region that a finite box holds.
pub struct Question<'a> {
    pub prepared: &'a Prepared,
    /// Those to count, such as the ones that are [near](Prepared::near).
    pub pieces: &'a [usize],
    pub seen: &'a [Interval],
    /// Whether the whole region is known to be safe.
    pub is_safe: bool,
}

/// When to stop.
pub struct Goal {
    /// A rate is decided once it is known to be within this or above it.
    pub limit: f64,
    /// A decided rate is narrowed until its bounds are this close.
    pub tolerance: f64,
    /// How long that may hold up the answer, once all rates are decided.
    pub narrowing: Duration,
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

/// Counts each question on the current rayon pool.
pub fn count<'a>(
    questions: impl IntoIterator<Item = Question<'a>>,
    goal: &Goal,
) -> Result<Vec<Live>> {
    let devices = Devices::open(Some(Backend::Cpu), 0)?;
    let mut tasks: Vec<Task> = Vec::new();
    for question in questions {
        tasks.push(Task::new(&devices, &question, goal.end));
    }
    let mut turns: Vec<_> = tasks.iter().map(|task| task.turn(goal)).collect();
    let mut end = goal.end;
    while Instant::now() < end {
        let waiting = turns.iter().zip(0..);
        let Some(((is_decided, _), next)) = waiting.filter_map(|it| Some(((*it.0)?, it.1))).min()
        else {
            break;
        };
        if is_decided {
            end = end.min(Instant::now() + goal.narrowing);
            tasks[next].replay(goal.end);
        }
        tasks[next].step(end);
        turns[next] = tasks[next].turn(goal);
    }
    tasks.iter_mut().for_each(|task| task.replay(goal.end));
    Ok(tasks.into_iter().map(Task::finish).collect())
}

/// Whether splitting on neurons alone proves the first piece safe.
#[cfg(test)]
pub(super) fn splits_to_safety(query: &safecount_core::query::Query) -> bool {
    use self::splitting::{Finding, Splitting};
    let prepared = Prepared::all(&query.network, vec![query.clone()]).unwrap();
    let whole = &prepared[0].pieces[0].forbidden.program;
    let program = whole.restrict(&query.pieces[0].sides).unwrap();
    let end = Instant::now() + Duration::from_secs(60);
    Splitting::new(&program).is_some_and(|mut splitting| {
        // Going on past candidates puts every case to the certificate.
        let mut findings = std::iter::repeat_with(|| splitting.search(&program, end));
        matches!(
            findings.find(|it| !matches!(it, Finding::Candidate(_))),
            Some(Finding::Safe)
        )
    })
}
