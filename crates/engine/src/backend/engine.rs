//! What the methods see of a backend.

use std::ops::Range;
use std::sync::Arc;

use safecount_core::number::Interval;

use super::{Bounding, Devices, Frontier, Hits, Program, Rule, Standing, Strata, cpu, cuda};

/// Drawing a coordinate is worth about this many multiplications.
const COORDINATE_WORK: usize = 32;

/// A GPU bounds about this many boxes while the CPU beside it bounds one.
const GPU_SPEED: f64 = 32.0;

/// Threads' scratch space gets a quarter of the memory, or up to three for the sake of this many.
const FEW_WORKERS: usize = 8;

/// Runs one program. No call fails: if a GPU does, the work goes on on the CPU.
pub(crate) struct Engine<'a> {
    devices: &'a Devices,
    program: Arc<Program>,
    rule: Rule,
    frontier_bytes: usize,
    /// How many threads have room to bound boxes.
    workers: usize,
    work: f64,
    /// At most one of the two holds the frontier. Neither does before the cube is bounded.
    cpu_boxes: Option<cpu::Boxes>,
    gpu_boxes: Option<cuda::Boxes<'a>>,
    standing: Standing,
    cpu_sampler: Option<cpu::Sampler>,
    gpu_sampler: Option<cuda::Sampler<'a>>,
    /// False once the GPU has failed this program, or if it is none for the GPU.
    may_use_gpu: bool,
}

const UNBOUNDED: Standing = Standing {
    share: Interval::UNIT,
    open: 1,
    bounded: 0,
};

impl<'a> Engine<'a> {
    pub(super) fn new(
        devices: &'a Devices,
        program: Arc<Program>,
        bounding: Bounding,
        frontier_bytes: usize,
    ) -> Self {
        Self {
            devices,
            may_use_gpu: !program.layers.is_empty() && !program.is_float32,
            program,
            rule: Rule::Worst(bounding),
            frontier_bytes,
            workers: cpu::MOST_WORKERS,
            work: 0.0,
            cpu_boxes: None,
            gpu_boxes: None,
            standing: UNBOUNDED,
            cpu_sampler: None,
            gpu_sampler: None,
        }
    }

    /// Bounds boxes by `rule`, and keeps the open ones and all threads' scratch space within `bytes`
    /// together. The boxes do not depend on how many threads there are.
    pub(crate) fn ruled(self, rule: Rule, bytes: usize) -> Self {
        let scratch = rule.scratch_bytes(&self.program);
        let few = (bytes / 4 * 3 / scratch).min(FEW_WORKERS);
        let workers = (bytes / 4 / scratch).clamp(few, cpu::MOST_WORKERS);
        Self {
            frontier_bytes: self.frontier_bytes.min(bytes - workers * scratch),
            rule,
            workers,
            ..self
        }
    }

    /// Whether the CPU has the memory to bound a box.
    pub(crate) fn has_room(&self) -> bool {
        self.workers > 0
    }

    /// The time that its boxes have taken, roughly, in multiplications of the CPU.
    pub(crate) fn work(&self) -> f64 {
        self.work
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// Bounds the cube or, from the second call on, halves one batch of the boxes with the most
    /// undecided volume. `abort` ends a batch early, and loses nothing. The bounds never widen.
    pub(crate) fn refine(&mut self, abort: &(dyn Fn() -> bool + Sync)) -> Standing {
        let standing = (self.refine_on_gpu(abort)).unwrap_or_else(|| self.refine_on_cpu(abort));
        self.devices
            .add_work(standing.bounded.saturating_sub(self.standing.bounded), 0);
        self.standing = Standing {
            share: standing.share.intersect(self.standing.share),
            ..standing
        };
        self.standing
    }

    fn refine_on_cpu(&mut self, abort: &(dyn Fn() -> bool + Sync)) -> Standing {
        if !self.has_room() {
            return Standing {
                open: 0,
                ..self.standing
            };
        }
        let mut boxes = self.take_cpu_boxes();
        let (before, standing) = (boxes.work(), boxes.refine(abort));
        self.work += (boxes.work() - before) as f64;
        self.cpu_boxes = Some(boxes);
        standing
    }

    fn refine_on_gpu(&mut self, abort: &dyn Fn() -> bool) -> Option<Standing> {
        let Rule::Worst(bounding) = self.rule else {
            return None;
        };
        if self.gpu_boxes.is_none() && self.may_use_gpu {
            // As much work is likely to come as has been done, but only while boxes are open.
            let boxes = self.standing.bounded.min(64 * self.standing.open as u64);
            let work = boxes as f64 * self.program.box_work() as f64;
            let (gpu, program) = (self.devices.gpu_for_boxes(work)?, self.program.clone());
            let mut boxes = cuda::Boxes::new(gpu, program, bounding, self.frontier_bytes);
            if let Some(begun) = self.cpu_boxes.take() {
                boxes.resume(begun.into_frontier(), self.standing.bounded);
            }
            self.gpu_boxes = Some(boxes);
        }
        let standing = self.gpu_boxes.as_mut()?.refine(abort);
        self.may_use_gpu &= standing.is_some();
        let boxes = standing?.bounded.saturating_sub(self.standing.bounded);
        self.work += boxes as f64 * self.program.box_work() as f64 / GPU_SPEED;
        standing
    }

    /// The frontier on the CPU, wherever it was.
    fn take_cpu_boxes(&mut self) -> cpu::Boxes {
        self.cpu_boxes.take().unwrap_or_else(|| {
            let (program, workers) = (self.program.clone(), self.workers.max(1));
            let mut boxes = cpu::Boxes::new(program, self.rule, self.frontier_bytes, workers);
            if let Some(begun) = self.gpu_boxes.take().filter(|_| self.standing.bounded > 0) {
                boxes.resume(&begun.into_frontier(), self.standing.bounded);
            }
            boxes
        })
    }

    /// Ends the refining, and returns its state. A later [`Engine::refine`] starts again.
    pub(crate) fn take_frontier(&mut self) -> Frontier {
        self.standing = UNBOUNDED;
        match self.gpu_boxes.take() {
            Some(boxes) => boxes.into_frontier(),
            None => self.take_cpu_boxes().into_frontier(),
        }
    }

    /// The boxes that are undecided now. The refining can go on.
    pub(crate) fn strata(&mut self) -> Option<Strata> {
        let (standing, frontier) = (self.standing, self.take_frontier());
        if standing.bounded > 0 {
            let mut boxes = self.take_cpu_boxes();
            boxes.resume(&frontier, standing.bounded);
            (self.cpu_boxes, self.standing) = (Some(boxes), standing);
        }
        frontier.strata()
    }

    /// Classifies the samples with these indices, and lists the first `keep` that violate.
    /// `None` if `abort` ended that early.
    pub(crate) fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<Hits> {
        let samples = indices.end.saturating_sub(indices.start);
        let (mut hits, mut rest) = (Hits::default(), indices);
        if let Some(sampler) = self.gpu_sampler(samples) {
            while !rest.is_empty() {
                if abort() {
                    return None;
                }
                let wanted = keep - hits.indices.len();
                let Some((done, more)) = sampler.sample(strata, seed, rest.clone(), wanted) else {
                    (self.gpu_sampler, self.may_use_gpu) = (None, false);
                    break;
                };
                rest.start += done;
                add(&mut hits, more);
            }
        }
        if !rest.is_empty() {
            let new = || cpu::Sampler::new(self.program.clone());
            let (sampler, wanted) = (
                self.cpu_sampler.get_or_insert_with(new),
                keep - hits.indices.len(),
            );
            add(
                &mut hits,
                sampler.sample(strata, seed, rest, wanted, abort)?,
            );
        }
        self.devices.add_work(0, samples);
        Some(hits)
    }

    fn gpu_sampler(&mut self, samples: u64) -> Option<&mut cuda::Sampler<'a>> {
        if self.gpu_sampler.is_none() && self.may_use_gpu {
            let each = self.program.weights() + COORDINATE_WORK * self.program.dimension;
            let gpu = self.devices.gpu_for_samples(samples as f64 * each as f64)?;
            self.gpu_sampler = Some(cuda::Sampler::new(gpu, self.program.clone()));
        }
        self.gpu_sampler.as_mut()
    }
}

fn add(hits: &mut Hits, later: Hits) {
    hits.violating += later.violating;
    hits.undecided += later.undecided;
    hits.indices.extend(later.indices);
}
