//! The first count of every pair. Each worker holds one policy at a time.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use safecount_core::error::{Error, ErrorKind, Result};

use super::counter::Counter;
use super::spool::Spool;
use super::task::{Job, Task};
use super::threads::cannot_start;
use super::{Entry, Failure, Identity, Progress, Ranking};
use crate::{Options, Policy, Problem, Stop};

pub enum Outcome {
    Counted(Box<Entry>),
    Failed(Error),
    Interrupted,
}

struct Round<'t, 'a> {
    task: &'t Task,
    counter: &'a Counter<'a>,
    options: &'a Options,
    spool: &'a Spool,
    pairs_begun: AtomicUsize,
    next_job: AtomicUsize,
    notices: Notices,
}

pub fn run(task: &Task, counter: &Counter, options: &Options, ranking: &mut Ranking) -> Result<()> {
    let round = Round {
        task,
        counter,
        options,
        spool: &ranking.spool,
        pairs_begun: AtomicUsize::new(0),
        next_job: AtomicUsize::new(0),
        notices: Notices::default(),
    };
    let workers = thread::scope(|scope| {
        // One worker's error ends the others too.
        let worker = || round.worker().inspect_err(|_| counter.cancel.cancel());
        let start = |_| {
            thread::Builder::new()
                .stack_size(WORKER_STACK)
                .spawn_scoped(scope, worker)
        };
        let workers: Vec<_> = (0..counter.threads.workers).map(start).collect();
        let join = |worker: std::io::Result<thread::ScopedJoinHandle<_>>| {
            let worker = worker.map_err(cannot_start)?;
            (worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        workers.into_iter().map(join).collect::<Result<Vec<_>>>()
    })?;
    record(workers.into_iter().flatten(), ranking);
    Ok(())
}

pub fn record<'a>(outcomes: impl IntoIterator<Item = (&'a Job, Outcome)>, ranking: &mut Ranking) {
    for (job, outcome) in outcomes {
        let path = || job.candidate.path.display().to_string();
        match outcome {
            Outcome::Counted(entry) => {
                let mut stops = entry.reports.iter().map(|report| report.stopped);
                if stops.any(|stop| stop == Some(Stop::Cancelled)) {
                    ranking.run.interrupted.push(path());
                }
                ranking.entries.push(*entry);
            }
            Outcome::Failed(error) => ranking.failed.push(Failure::new(&job.candidate, error)),
            Outcome::Interrupted => ranking.run.interrupted.push(path()),
        }
    }
    ranking.run.interrupted.sort();
}

/// That of the main thread, on which programs load single policies.
pub const WORKER_STACK: usize = 8 << 20;

impl<'t> Round<'t, '_> {
    fn worker(&self) -> Result<Vec<(&'t Job, Outcome)>> {
        let jobs = std::iter::from_fn(|| self.task.jobs.get(self.next_job.fetch_add(1, Relaxed)));
        jobs.map(|job| Ok((job, self.count(job)?))).collect()
    }

    fn count(&self, job: &Job) -> Result<Outcome> {
        if self.counter.cancel.is_cancelled() {
            return Ok(Outcome::Interrupted);
        }
        let (policy, problems) = match self.prepare(job) {
            Ok(prepared) => prepared,
            Err(error) => {
                (self.pairs_begun).fetch_add(self.task.properties.len(), Relaxed);
                return Ok(Outcome::Failed(error));
            }
        };
        let mut entry = entry(job, &policy, problems.len());
        for problem in &problems {
            self.notices.warn_once(problem);
            (self.counter.progress)(&Progress {
                round: 0,
                done: self.pairs_begun.fetch_add(1, Relaxed),
                pairs: self.task.pairs(),
                policy: policy.name(),
                property: problem.name(),
            });
            match self.counter.count(problem, self.options, false)? {
                Ok(report) => entry.push(report, self.spool)?,
                Err(error) if error.kind() == ErrorKind::Settings => return Err(error),
                Err(error) => return Ok(Outcome::Failed(error)),
            }
        }
        Ok(Outcome::Counted(entry.into()))
    }

    fn prepare(&self, job: &Job) -> Result<(Policy, Vec<Problem>)> {
        let policy = self.task.load(&job.candidate)?;
        let problems = self.task.properties.iter().map(|it| it.resolve(&policy));
        let problems = problems.collect::<Result<_>>()?;
        Ok((policy, problems))
    }
}

/// Those that have been logged. Most are the same for every policy.
#[derive(Default)]
pub struct Notices(Mutex<HashSet<String>>);

impl Notices {
    pub fn warn_once(&self, problem: &Problem) {
        let mut noticed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for notice in problem.notices() {
            let notice = format!("property `{}`: {notice}", problem.name());
            if !noticed.contains(&notice) {
                log::warn!("{notice}");
                noticed.insert(notice);
            }
        }
    }
}

pub fn entry(job: &Job, policy: &Policy, properties: usize) -> Entry {
    Entry {
        policy: Identity {
            name: policy.name().into(),
            sha256: policy.sha256().into(),
            fingerprint: policy.fingerprint().into(),
            path: job.candidate.path.display().to_string(),
            label: String::new(),
            note: policy.stochastic_note().map(String::from),
        },
        source: Some(job.candidate.clone()),
        reports: Vec::with_capacity(properties),
        examples: Vec::with_capacity(properties),
        is_baseline: job.is_baseline,
        is_gated: job.is_gated,
    }
}
