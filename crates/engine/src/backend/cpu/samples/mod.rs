//! Classifies random points: in float32 where its error bound decides, and otherwise in float64.

mod curves;
mod double;
mod drives;
mod single;
#[cfg(test)]
mod tests;
mod tiles;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use fearless_simd::Level;
use rayon::prelude::*;
use safecount_core::number::with_simd;

use self::double::Double;
use self::single::Single;
use super::cells::Subject;
use super::line::Line;
use crate::backend::traits::{Abort, Sampler};
use crate::backend::{Backend, Hits, Program, Strata};

/// A batch shares each tile of weights. It has this many samples, unless that is more than this work.
const BATCH_SAMPLES: usize = 128;
const BATCH_WORK: usize = 1 << 28;

/// A task is as many batches as take about this many multiplications, and at least one.
const TASK_WORK: usize = 1 << 24;

/// This many samples are run together in float64.
const GROUP: usize = 16;

/// From this many weights on, that takes far longer than asking whether to abort.
const SLOW_WEIGHTS: usize = 1 << 16;

pub(in crate::backend) struct Samples {
    program: Arc<Program>,
    level: Level,
    single: OnceLock<Single>,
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
struct Scratch {
    lines: Vec<Line>,
    calls: Vec<Option<bool>>,
    doubles: Vec<Double>,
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
        let scratch = || Scratch {
            lines: Vec::new(),
            calls: Vec::new(),
            doubles: Vec::new(),
        };
        let run = |scratch: &mut Scratch, number: u64| {
            let start = indices.start + number * task;
            let end = start.saturating_add(task).min(indices.end);
            self.task(&request, start..end, batch, scratch)
        };
        (0..count.div_ceil(task))
            .into_par_iter()
            .map_init(scratch, run)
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

    fn single(&self) -> &Single {
        (self.single).get_or_init(|| Single::new(&self.program, self.level))
    }

    /// Calls samples of a drive, or of a scene with noise.
    fn bound(
        &self,
        subject: &Subject,
        request: &Request,
        first: u64,
        lines: &mut Vec<Line>,
        calls: &mut [Option<bool>],
    ) -> Option<()> {
        let (caster, cell) = (&*subject.caster, |index| {
            request.strata.cell(request.seed, index)
        });
        if let Some(driver) = caster.driver.as_ref().filter(|_| !caster.is_noisy()) {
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

    /// Tasks depend on the indices alone, so the choice of arithmetic does not depend on the threads.
    fn task(
        &self,
        request: &Request,
        indices: Range<u64>,
        batch: usize,
        scratch: &mut Scratch,
    ) -> Option<Hits> {
        let (program, strata, seed) = (&*self.program, request.strata, request.seed);
        let Scratch {
            lines,
            calls,
            doubles,
        } = scratch;
        let is_slow = program.weights() >= SLOW_WEIGHTS;
        let (mut hits, mut is_screened) = (Hits::default(), true);
        for start in indices.clone().step_by(batch) {
            if (request.abort)() {
                return None;
            }
            calls.clear();
            calls.resize((indices.end - start).min(batch as u64) as usize, None);
            if let Some(subject) = &self.subject {
                self.bound(subject, request, start, lines, calls)?;
            } else if is_screened {
                let single = self.single();
                with_simd!(self.level, simd => single.classify(simd, program, strata, seed, start, lines, calls));
                is_screened = 2 * calls.iter().flatten().count() > calls.len();
            }
            let open: Vec<usize> = (0..calls.len())
                .filter(|&at| calls[at].is_none() && self.subject.is_none())
                .collect();
            for group in open.chunks(GROUP) {
                if is_slow && (request.abort)() {
                    return None;
                }
                doubles.resize_with(doubles.len().max(group.len()), || Double::new(program));
                for (double, &at) in doubles.iter_mut().zip(group) {
                    double.start(program, strata, seed, start + at as u64);
                }
                with_simd!(self.level, simd => Double::run(simd, program, &mut doubles[..group.len()]));
                for (double, &at) in doubles.iter().zip(group) {
                    calls[at] = double.truth(program, &program.formula);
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
