//! Classifies random points: in float32 where a bound on its error decides, then likewise in float64,
//! and last with a radius for each value.

mod curves;
mod drives;
mod enclosed;
mod screened;
#[cfg(test)]
mod tests;
mod tiles;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use fearless_simd::Level;
use rayon::prelude::*;
use safecount_core::number::with_simd;

use self::enclosed::Enclosed;
use self::screened::{Rows, Screened};
use super::cells::Subject;
use crate::backend::traits::{Abort, Sampler};
use crate::backend::{Backend, Hits, Program, Strata};

/// A batch has this many samples, unless that is more than this work.
const BATCH_SAMPLES: usize = 128;
const BATCH_WORK: usize = 1 << 28;

/// A task is as many batches as take about this many multiplications, and at least one.
const TASK_WORK: usize = 1 << 24;

/// This many samples are enclosed together. With fewer open, the screen in float64 does not repay.
const GROUP: usize = 16;

/// From this many weights on, that takes far longer than asking whether to abort.
const SLOW_WEIGHTS: usize = 1 << 16;

pub(in crate::backend) struct Samples {
    program: Arc<Program>,
    level: Level,
    single: OnceLock<Screened<f32>>,
    double: OnceLock<Screened<f64>>,
    /// Whether float32 has left most of a batch open. It only saves time.
    is_deep: AtomicBool,
    /// Where one run cannot decide a sample, what is left open is bounded as a minute cell.
    subject: Option<Subject>,
}

/// The arguments of one call of [`Samples::sample`].
struct Request<'a> {
    strata: &'a Strata,
    seed: u64,
    keep: usize,
    abort: &'a (dyn Fn() -> bool + Sync),
}

/// The memory of one thread.
#[derive(Default)]
struct Scratch {
    singles: Rows<f32>,
    doubles: Rows<f64>,
    calls: Vec<Option<bool>>,
    enclosed: Vec<Enclosed>,
}

impl Samples {
    pub(in crate::backend) fn new(program: Arc<Program>) -> Self {
        let caster = program.caster.clone();
        let caster = caster.filter(|it| it.is_noisy() || it.driver.is_some());
        Self {
            subject: caster.map(|caster| Subject::new(program.clone(), caster)),
            program,
            level: Level::new(),
            single: OnceLock::new(),
            double: OnceLock::new(),
            is_deep: false.into(),
        }
    }

    fn classify(
        &self,
        strata: &Strata,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<Hits> {
        let count = indices.end.saturating_sub(indices.start);
        if let Some(violates) = self.program.constant() {
            return Some(Hits {
                violating: if violates { count } else { 0 },
                undecided: 0,
                indices: indices.take(if violates { keep } else { 0 }).collect(),
            });
        }
        let request = Request {
            strata,
            seed,
            keep,
            abort,
        };
        let work = self.program.sample_work();
        let batch = (BATCH_WORK / work).clamp(1, BATCH_SAMPLES);
        let task = (batch * (TASK_WORK / (batch * work)).max(1)) as u64;
        let run = |scratch: &mut Scratch, number: u64| {
            let start = indices.start + number * task;
            let end = start.saturating_add(task).min(indices.end);
            self.task(&request, start..end, batch, scratch)
        };
        (0..count.div_ceil(task))
            .into_par_iter()
            .map_init(Scratch::default, run)
            .try_reduce(Hits::default, |a, b| Some(a.then(b, keep)))
    }

    /// The same for scattered indices, which lists all that violate.
    pub(in crate::backend) fn classify_each(
        &self,
        strata: &Strata,
        seed: u64,
        indices: &[u64],
        abort: Abort,
    ) -> Option<Hits> {
        let each = |&index: &u64| self.classify(strata, seed, index..index + 1, 1, abort);
        (indices.par_iter().map(each)).try_reduce(Hits::default, |a, b| Some(a.then(b, usize::MAX)))
    }

    fn single(&self) -> &Screened<f32> {
        (self.single).get_or_init(|| Screened::new(&self.program, self.level))
    }

    /// Calls samples of a drive, or of a scene with noise.
    fn bound(
        &self,
        subject: &Subject,
        request: &Request,
        first: u64,
        lines: &mut Rows<f32>,
        calls: &mut [Option<bool>],
    ) -> Option<()> {
        let (caster, cell) = (&*subject.caster, |index| {
            request.strata.cell(request.seed, index)
        });
        if let Some(driver) = caster
            .driver
            .as_ref()
            .filter(|_| !caster.is_noisy() && !self.program.is_steep())
        {
            let (starts, single) = (
                (first..).take(calls.len()).map(cell).collect(),
                self.single(),
            );
            with_simd!(self.level, simd => drives::classify(simd, (&self.program, single), (caster, driver), starts, lines, calls));
        }
        let mut assessor = None;
        for (call, index) in calls.iter_mut().zip(first..).filter(|it| it.0.is_none()) {
            (!(request.abort)()).then_some(())?;
            *call = subject.call(
                &mut **assessor.get_or_insert_with(|| subject.assessor()),
                &cell(index),
            );
        }
        Some(())
    }

    /// Calls the samples that a bound on the error of a whole run decides.
    fn screen(&self, draws: (&Strata, u64, u64), scratch: &mut Scratch) {
        let (program, calls) = (&*self.program, &mut scratch.calls[..]);
        if program.is_steep() {
            return;
        }
        if !self.is_deep.load(Relaxed) {
            let single = self.single();
            with_simd!(self.level, simd => single.classify(simd, program, draws, &mut scratch.singles, calls));
        }
        let open = calls.iter().filter(|it| it.is_none()).count();
        if open >= GROUP || self.is_deep.load(Relaxed) {
            self.is_deep.fetch_or(2 * open > calls.len(), Relaxed);
            let double = (self.double).get_or_init(|| Screened::new(program, self.level));
            with_simd!(self.level, simd => double.classify(simd, program, draws, &mut scratch.doubles, calls));
        }
    }

    fn task(
        &self,
        request: &Request,
        indices: Range<u64>,
        batch: usize,
        scratch: &mut Scratch,
    ) -> Option<Hits> {
        let (program, strata, seed) = (&*self.program, request.strata, request.seed);
        let is_slow = program.weights() >= SLOW_WEIGHTS;
        let mut hits = Hits::default();
        for start in indices.clone().step_by(batch) {
            if (request.abort)() {
                return None;
            }
            scratch.calls.clear();
            (scratch.calls).resize((indices.end - start).min(batch as u64) as usize, None);
            match &self.subject {
                Some(subject) => self.bound(
                    subject,
                    request,
                    start,
                    &mut scratch.singles,
                    &mut scratch.calls,
                )?,
                None => self.screen((strata, seed, start), scratch),
            }
            let Scratch {
                calls, enclosed, ..
            } = scratch;
            let open: Vec<usize> = (0..calls.len())
                .filter(|&at| calls[at].is_none() && self.subject.is_none())
                .collect();
            for group in open.chunks(GROUP) {
                if is_slow && (request.abort)() {
                    return None;
                }
                enclosed.resize_with(enclosed.len().max(group.len()), || Enclosed::new(program));
                for (own, &at) in enclosed.iter_mut().zip(group) {
                    own.start(program, strata, seed, start + at as u64);
                }
                with_simd!(self.level, simd => Enclosed::run(simd, program, &mut enclosed[..group.len()]));
                for (own, &at) in enclosed.iter().zip(group) {
                    calls[at] = own.truth(program, &program.formula);
                }
            }
            for (&call, index) in calls.iter().zip(start..) {
                hits.add(index, call, request.keep);
            }
        }
        Some(hits)
    }
}

impl Sampler for Samples {
    fn backend(&self) -> Backend {
        Backend::Cpu
    }

    fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: Abort,
    ) -> Option<(u64, Hits)> {
        let count = indices.end - indices.start;
        Some((count, self.classify(strata, seed, indices, keep, abort)?))
    }
}
