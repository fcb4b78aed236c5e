//! One round: a reader hands the scans to workers, each of which counts one at a time.
//!
//! A worker has a rayon pool of one thread. In a shared pool, a thread that waits within one count
//! would take up another, while the first one's time runs out.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use safecount_core::error::Result;
use safecount_core::number::Interval;

use super::pair::{LONGEST, Pair};
use super::reader::{self, Survey};
use super::{Progress, Recording, Subject};
use crate::count::live::{self, Effort, Measured};
use crate::fleet::cannot_start;
use crate::monitor::{Circumstances, LaserScan, View};
use crate::replay::seconds;
use crate::{Cancel, Options};

/// How many scans wait for each worker.
const QUEUED: usize = 4;

pub struct Run<'a> {
    pub recording: &'a Recording,
    pub subjects: &'a [Subject],
    pub survey: &'a Survey,
    pub options: &'a Options,
    pub threads: usize,
    pub cancel: &'a Cancel,
}

/// One scan for one policy.
struct Job<'a> {
    subject: &'a Subject,
    round: u32,
    position: u64,
    recorded: i64,
    scan: Arc<LaserScan>,
    circumstances: Circumstances,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Run<'a> {
    /// Each pair's time, in seconds of one thread.
    pub fn budget(&self) -> f64 {
        self.options.time_limit.as_secs_f64() * self.threads as f64
    }

    pub fn round(&self, round: u32, progress: &dyn Fn(&Progress)) -> Result<()> {
        for subject in self.subjects {
            let pairs = subject.pairs.iter().zip(subject.watch.problems());
            pairs.for_each(|(pair, problem)| lock(pair).begin(problem, self));
        }
        let pairs = || self.subjects.iter().flat_map(|it| &it.pairs);
        if pairs().any(|pair| lock(pair).is_active) && !self.cancel.is_cancelled() {
            self.share_out(round, progress)?;
        }
        pairs().for_each(|pair| lock(pair).end(self));
        Ok(())
    }

    fn share_out(&self, round: u32, progress: &dyn Fn(&Progress)) -> Result<()> {
        thread::scope(|scope| {
            let (sender, receiver) = sync_channel(QUEUED * self.threads);
            // Only the workers hold the receiver, so the reader never waits for ones that have ended.
            let workers = std::iter::repeat_n(Arc::new(Mutex::new(receiver)), self.threads)
                .map(|jobs| thread::Builder::new().spawn_scoped(scope, move || self.work(&jobs)));
            let workers = workers.collect::<std::io::Result<Vec<_>>>();
            let workers = workers.map_err(cannot_start)?;
            let played = self.play(round, sender, progress);
            for worker in workers {
                (worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            played
        })
    }

    fn play(
        &self,
        round: u32,
        jobs: SyncSender<Job<'a>>,
        progress: &dyn Fn(&Progress),
    ) -> Result<()> {
        let (scans, mut fresh) = (self.survey.scans, self.survey.fresh());
        let (recording, subjects) = (self.recording, self.subjects);
        let read = reader::read(recording, subjects, self.cancel, &mut |it, monitor| {
            let (position, recorded) = (it.position, it.recorded);
            progress(&Progress {
                round,
                done: position,
                scans,
            });
            // A bag that is still being recorded has grown since the survey.
            let Some(scan) = it.scan.ok().filter(|_| fresh > 0).map(Arc::new) else {
                return fresh > 0;
            };
            fresh -= 1;
            let is_due = |it: &&Subject| it.pairs.iter().any(|it| lock(it).is_due(position, self));
            subjects.iter().filter(is_due).all(|subject| {
                let job = Job {
                    subject,
                    round,
                    position,
                    recorded,
                    scan: scan.clone(),
                    circumstances: monitor.circumstances(subject.watch.policy(), it.now),
                };
                jobs.send(job).is_ok()
            })
        });
        read.map(drop)
    }

    fn work(&self, jobs: &Mutex<Receiver<Job<'a>>>) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().stack_size(8 << 20);
        let pool = pool.num_threads(1).build().map_err(cannot_start)?;
        let next = || lock(jobs).recv().ok();
        pool.install(|| std::iter::from_fn(next).try_for_each(|job| self.judge(&job)))
    }

    fn judge(&self, job: &Job) -> Result<()> {
        let (start, pairs) = (Instant::now(), job.subject.pairs.iter().enumerate());
        let due = Vec::from_iter(pairs.filter(|it| lock(it.1).is_due(job.position, self)));
        if due.is_empty() || self.cancel.is_cancelled() {
            return Ok(());
        }
        let view = job.subject.watch.view(&job.scan, &job.circumstances);
        let each = start.elapsed().as_secs_f64() / due.len() as f64;
        for (property, pair) in due {
            lock(pair).charge(each);
            match &view {
                Ok(view) if view.may_apply(property) => self.count(job, view, property, pair)?,
                Ok(_) => lock(pair).sums().elsewhere += 1,
                Err(reason) => blind(&mut lock(pair), job, reason),
            }
        }
        Ok(())
    }

    fn count(&self, job: &Job, view: &View, property: usize, pair: &Mutex<Pair>) -> Result<()> {
        let (start, watch, mut lot) = (Instant::now(), &job.subject.watch, DefaultHasher::new());
        (self.options.seed, job.position).hash(&mut lot);
        let (lot, questions) = (lot.finish(), watch.questions(view, property));
        let (turn, mut found) = (lock(pair).turn(lot, self), None);
        for (number, question) in (1..).zip(&questions) {
            let narrowing = turn.narrowing * number as f64 / questions.len() as f64;
            let effort = Effort {
                narrowing_end: start + Duration::from_secs_f64(narrowing),
                tolerance: turn.tolerance,
                samples: turn.samples,
                seed: [self.options.seed, job.round.into(), job.position, number],
                wants_counterexample: turn.wants_counterexample,
                end: start + Duration::from_secs_f64(narrowing + self.budget().clamp(1.0, LONGEST)),
                cancel: self.cancel,
            };
            let measured = live::measure(question, &effort)?;
            found = found.into_iter().chain(measured).reduce(worse);
        }
        let pair = &mut *lock(pair);
        pair.charge(start.elapsed().as_secs_f64() - turn.narrowing);
        match (found, &view.stray) {
            (None, _) => pair.sums().elsewhere += 1,
            (Some(_), Some(stray)) => blind(pair, job, stray),
            (Some(mut found), None) => {
                if let Some(example) = &mut found.counterexample {
                    example.input.truncate(watch.policy().network().inputs());
                    example.time_s = Some(seconds(self.survey.start, job.recorded));
                }
                if let Some(missing) = view.missing.as_ref().filter(|_| job.round == 0) {
                    pair.remarks.lacking += 1;
                    pair.remarks.missing.note(job.position, missing);
                }
                pair.add(found, lot, self);
            }
        }
        Ok(())
    }
}

fn blind(pair: &mut Pair, job: &Job, reason: &str) {
    pair.sums().blind += 1;
    pair.remarks.blind.note(job.position, reason);
}

/// Where a scan is read in two ways, the higher rate counts. The higher of two sampled lower ends
/// would be biased, so the first stands.
fn worse(mut first: Measured, second: Measured) -> Measured {
    let (a, b) = (first.rate, second.rate);
    first.rate = Interval::new(a.low.max(b.low), a.high.max(b.high));
    first.sampled.high = first.sampled.high.max(second.sampled.high);
    first.surely_applies |= second.surely_applies;
    first.estimate = (first.estimate.zip(second.estimate)).map(|(a, b)| a.max(b));
    first.counterexample = first.counterexample.or(second.counterexample);
    first.work.boxes += second.work.boxes;
    first.work.samples += second.work.samples;
    first.work.nodes += second.work.nodes;
    first
}
