//! A live rate as one term of a mean: with samples of its own, so that their errors average out.

use std::time::Instant;

use safecount_core::error::Result;
use safecount_core::number::Interval;

use super::part::Part;
use super::task::{Cell, Task, rate};
use super::{Goal, Question};
use crate::backend::{Backend, Devices, Strata, Work};
use crate::count::{Cancel, Counterexample};

/// Samples add nothing to bounds that are this close.
const CLOSE: f64 = 1e-6;

/// What to spend on one rate.
pub struct Effort<'a> {
    /// The bounds are narrowed until then, or until they are within `tolerance` and decide the verdict.
    pub narrowing_end: Instant,
    pub tolerance: f64,
    /// How many samples each overlap gets after that. There must be some.
    pub samples: u64,
    /// Rates that differ in any of these numbers have independent samples.
    pub seed: [u64; 4],
    pub wants_counterexample: bool,
    /// All work stops then.
    pub end: Instant,
    pub cancel: &'a Cancel,
}

/// One live rate.
#[derive(Clone, Debug)]
pub struct Measured {
    /// False if the box may turn out to miss the region.
    pub surely_applies: bool,
    /// Certified. The upper bound is 0 only if no point violates.
    pub rate: Interval,
    /// The lower end is a certified bound, or a weighted mean of the overlaps' shares of violating
    /// samples whose expectation is at most the rate. The upper end is at least such a mean whose
    /// expectation is at least the rate.
    pub sampled: Interval,
    /// `None` without samples or close bounds. It may lie outside the bounds, which keeps it unbiased.
    pub estimate: Option<f64>,
    pub counterexample: Option<Counterexample>,
    pub work: Work,
}

/// `None` if the box misses the region.
pub fn measure(question: &Question, effort: &Effort) -> Result<Option<Measured>> {
    let devices = Devices::open(Some(Backend::Cpu), 0)?;
    let mut task = Task::new(&devices, question, effort.end);
    narrow(&mut task, effort);
    if task.cells.is_empty() && task.is_listed {
        return Ok(None);
    }
    let is_inside = |cell: &Cell| cell.within.as_ref().is_none_or(Part::is_met);
    let certified = task.rate(|part| part.share);
    let surely_applies = certified.low > 0.0 || task.cells.iter().any(is_inside);
    let replay = |task: &mut Task| {
        if effort.wants_counterexample && task.counterexample.is_none() {
            task.has_replayed = false;
            task.replay(effort.end);
        }
    };
    replay(&mut task);
    let (mut sampled, mut estimate) = (certified, None);
    if certified.width() <= CLOSE {
        estimate = Some(certified.low.midpoint(certified.high));
    } else if task.is_listed && draw(&mut task, effort) {
        replay(&mut task);
        let guess = task.rate(|part| Interval::point(shares(part).high));
        estimate = Some(guess.low.midpoint(guess.high));
        sampled = unbiased(&task).unwrap_or(certified);
    }
    Ok(Some(Measured {
        surely_applies,
        rate: certified,
        sampled,
        estimate,
        counterexample: task.counterexample.take(),
        work: devices.work(),
    }))
}

fn narrow(task: &mut Task, effort: &Effort) {
    // A box and some samples cost next to nothing here, and mostly tell whether the region is met.
    for cell in &mut task.cells {
        for _ in 0..2 {
            if let Some(within) = cell.within.as_mut().filter(|it| !it.is_done) {
                within.step(&cell.overlap.sides, false, effort.end);
            }
        }
    }
    (task.cells).retain(|cell| cell.within.as_ref().is_none_or(|it| it.share.high > 0.0));
    let end = effort.narrowing_end;
    let goal = Goal {
        limit: 0.0,
        tolerance: effort.tolerance,
        narrowing: Default::default(),
        end,
    };
    while Instant::now() < end && !effort.cancel.is_cancelled() && task.turn(&goal).is_some() {
        task.step(end);
    }
}

/// Whether every overlap got its samples. Its two conditions share theirs, which steadies their ratio.
fn draw(task: &mut Task, effort: &Effort) -> bool {
    let abort = || effort.cancel.is_cancelled() || Instant::now() >= effort.end;
    let seed = effort.seed.into_iter().fold(0, Strata::derive);
    task.cells.iter_mut().all(|cell| {
        let seed = Strata::derive(seed, cell.overlap.piece as u64);
        let mut parts = std::iter::once(&mut cell.forbidden).chain(&mut cell.within);
        parts.all(|part| {
            part.draw(&cell.overlap.sides, effort.samples, seed, &abort);
            part.samples.is_some()
        })
    })
}

/// The shares of the samples that surely meet the condition, and that may.
fn shares(part: &Part) -> Interval {
    let samples = part.samples.as_ref().filter(|_| part.share.low < 1.0);
    samples.map_or(part.share, |it| {
        Interval::new((it.share - it.undecided).max(0.0), it.share)
    })
}

/// `None` if the region cuts through an overlap, since a ratio of samples is biased. So is the highest
/// of several rates, which is why the lower end is that of the overlaps with the most free inputs.
fn unbiased(task: &Task) -> Option<Interval> {
    let is_whole = |cell: &Cell| cell.within.as_ref().is_none_or(|it| it.share.low >= 1.0);
    let mut groups = task.cells.chunk_by(|a, b| a.free_inputs == b.free_inputs);
    let widest = groups.next_back()?;
    (task.cells.iter().all(is_whole))
        .then(|| Interval::new(rate(widest, &shares).low, task.rate(shares).high))
}
