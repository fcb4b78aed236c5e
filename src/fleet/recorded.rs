//! Counts every pair over a recording, for as many policies at once as the memory limit allows.

use rayon::prelude::*;
use safecount_core::error::Result;

use super::first_round::{Notices, Outcome, WORKER_STACK, entry, record};
use super::task::{Job, Task};
use super::threads::cannot_start;
use super::{Progress, Ranking, Scans};
use crate::recording::{self, Recording, Subject};
use crate::{Cancel, Options};

pub struct Round<'a> {
    pub task: &'a Task,
    pub recording: &'a Recording,
    pub options: &'a Options,
    pub threads: usize,
    pub cancel: &'a Cancel,
    pub progress: &'a (dyn Fn(&Progress) + Sync),
}

/// Policies that share the readings of the bag.
#[derive(Default)]
struct Group<'a> {
    jobs: Vec<&'a Job>,
    subjects: Vec<Subject>,
    bytes: usize,
}

impl Round<'_> {
    pub fn run(&self, ranking: &mut Ranking) -> Result<()> {
        self.recording.check(self.options)?;
        ranking.run.scans = Some(Scans {
            path: self.recording.bag.display().to_string(),
            fingerprint: self.recording.fingerprint(self.cancel)?,
        });
        let pool = rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK);
        let pool = (pool.num_threads(self.threads).build()).map_err(cannot_start)?;
        let (mut group, notices) = (Group::default(), Notices::default());
        for jobs in self.task.jobs.chunks(self.threads) {
            let prepare = |job| (!self.cancel.is_cancelled()).then(|| self.prepare(job));
            let prepared: Vec<_> = pool.install(|| jobs.par_iter().map(prepare).collect());
            for (job, prepared) in jobs.iter().zip(prepared) {
                match prepared {
                    None => record([(job, Outcome::Interrupted)], ranking),
                    Some(Err(error)) => record([(job, Outcome::Failed(error))], ranking),
                    Some(Ok(subject)) => {
                        (subject.watch.problems()).for_each(|it| notices.warn_once(it));
                        if group.bytes.saturating_add(subject.bytes()) > self.options.memory_limit {
                            self.count(std::mem::take(&mut group), ranking)?;
                        }
                        group.bytes += subject.bytes();
                        group.jobs.push(job);
                        group.subjects.push(subject);
                    }
                }
            }
        }
        self.count(group, ranking)
    }

    fn prepare(&self, job: &Job) -> Result<Subject> {
        let policy = self.task.load(&job.candidate)?;
        (self.recording).subject(&policy, &Vec::from_iter(&self.task.properties))
    }

    fn count(&self, Group { jobs, subjects, .. }: Group, ranking: &mut Ranking) -> Result<()> {
        let Some(first) = subjects.first() else {
            return Ok(());
        };
        let progress = |it: &recording::Progress| {
            (self.progress)(&Progress {
                round: it.round,
                done: it.done as usize,
                pairs: it.scans as usize,
                policy: first.watch.policy().name(),
                property: self.task.properties[0].name(),
            });
        };
        let (options, threads) = (self.options, self.threads);
        let all =
            (self.recording).count_all(&subjects, options, threads, self.cancel, &progress)?;
        for ((job, subject), reports) in jobs.into_iter().zip(&subjects).zip(all) {
            let mut entry = entry(job, subject.watch.policy(), reports.len());
            ranking.run.counts.made += reports.len();
            for report in reports {
                entry.push(report, &ranking.spool)?;
            }
            record([(job, Outcome::Counted(entry.into()))], ranking);
        }
        Ok(())
    }
}
