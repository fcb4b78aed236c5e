//! The first look at every pair. Each lane holds one policy at a time.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use safecount::{Error, ErrorKind, Options, Policy, Problem, Stop};

use super::counter::Counter;
use super::fleet::{Entry, Failure, Fleet, Identity};
use super::progress::Progress;
use super::spool::Spool;
use super::task::{Job, Task};
use crate::Result;

enum Outcome {
    Counted(Box<Entry>),
    Failed(Error),
    Interrupted,
}

struct Survey<'a> {
    task: &'a Task,
    counter: &'a Counter,
    options: &'a Options,
    spool: &'a Spool,
    progress: Progress,
    next: AtomicUsize,
    noticed: Mutex<HashSet<String>>,
}

pub fn run(task: &Task, counter: &Counter, options: &Options, fleet: &mut Fleet) -> Result<()> {
    let survey = Survey {
        task,
        counter,
        options,
        spool: &fleet.spool,
        progress: Progress::start("pairs", task.jobs.len() * task.properties.len())?,
        next: AtomicUsize::new(0),
        noticed: Mutex::default(),
    };
    let lanes = thread::scope(|scope| {
        // One lane's error ends the others too.
        let lane = || survey.lane().inspect_err(|_| counter.cancel.cancel());
        let start = |_| {
            thread::Builder::new()
                .stack_size(LANE_STACK)
                .spawn_scoped(scope, lane)
        };
        let lanes: Vec<_> = (0..counter.cores.lanes).map(start).collect();
        let join = |lane: std::io::Result<thread::ScopedJoinHandle<_>>| {
            let lane = lane.map_err(|error| format!("cannot start the threads: {error}"))?;
            (lane.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        lanes.into_iter().map(join).collect::<Result<Vec<_>>>()
    })?;
    for (job, outcome) in lanes.into_iter().flatten() {
        let path = || job.candidate.path.display().to_string();
        match outcome {
            Outcome::Counted(entry) => {
                let mut stops = entry.reports.iter().map(|report| report.stopped);
                if stops.any(|stop| stop == Some(Stop::Cancelled)) {
                    fleet.run.interrupted.push(path());
                }
                fleet.entries.push(*entry);
            }
            Outcome::Failed(error) => fleet.failed.push(Failure::new(&job.candidate, error)),
            Outcome::Interrupted => fleet.run.interrupted.push(path()),
        }
    }
    fleet.run.interrupted.sort();
    Ok(())
}

/// That of the main thread, on which the other subcommands load their files.
const LANE_STACK: usize = 8 << 20;

impl<'a> Survey<'a> {
    fn lane(&self) -> Result<Vec<(&'a Job, Outcome)>> {
        let jobs = std::iter::from_fn(|| self.task.jobs.get(self.next.fetch_add(1, Relaxed)));
        jobs.map(|job| Ok((job, self.count(job)?))).collect()
    }

    fn count(&self, job: &Job) -> Result<Outcome> {
        if self.counter.cancel.is_cancelled() {
            return Ok(Outcome::Interrupted);
        }
        let mut step = self.progress.step(self.task.properties.len());
        let (policy, problems) = match self.prepare(job) {
            Ok(prepared) => prepared,
            Err(error) => return Ok(Outcome::Failed(error)),
        };
        let mut entry = entry(job, &policy, problems.len());
        for problem in &problems {
            self.warn_once(problem);
            step.begin(policy.name(), problem.name());
            match self.counter.count(problem, self.options, false)? {
                Ok(report) => entry.push(report, self.spool)?,
                Err(error) if error.kind() == ErrorKind::Settings => return Err(error.into()),
                Err(error) => return Ok(Outcome::Failed(error)),
            }
        }
        Ok(Outcome::Counted(entry.into()))
    }

    fn prepare(&self, job: &Job) -> std::result::Result<(Policy, Vec<Problem>), Error> {
        let policy = self.task.load(&job.candidate)?;
        let problems = self.task.properties.iter().map(|it| it.resolve(&policy));
        let problems = problems.collect::<std::result::Result<_, _>>()?;
        Ok((policy, problems))
    }

    /// Most notices are the same for every policy.
    fn warn_once(&self, problem: &Problem) {
        let mut noticed = self.noticed.lock().unwrap_or_else(PoisonError::into_inner);
        for notice in problem.notices() {
            let notice = format!("property `{}`: {notice}", problem.name());
            if !noticed.contains(&notice) {
                log::warn!("{notice}");
                noticed.insert(notice);
            }
        }
    }
}

fn entry(job: &Job, policy: &Policy, properties: usize) -> Entry {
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
