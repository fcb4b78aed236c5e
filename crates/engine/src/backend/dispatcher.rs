//! Gives one program's work to the backend that suits it.

use std::ops::Range;
use std::sync::Arc;

use super::traits::{Abort, Bounder, Sampler};
use super::{
    Backend, Bounding, Devices, Frontier, Hits, Program, Refinement, Rule, Strata, cpu, cuda,
};

/// Drawing a coordinate is worth about this many multiplications.
const COORDINATE_WORK: usize = 32;

/// Threads' scratch space gets a quarter of the memory, or up to three for the sake of this many.
const FEW_WORKERS: usize = 8;

/// Runs one program. No call fails: if a GPU does, the work goes on on the CPU.
pub(crate) struct Dispatcher<'a> {
    devices: &'a Devices,
    program: Arc<Program>,
    rule: Rule,
    frontier_bytes: usize,
    /// How many threads have room to bound boxes.
    workers: usize,
    work: f64,
    /// `None` before the cube is bounded.
    bounder: Option<Box<dyn Bounder + 'a>>,
    refinement: Refinement,
    sampler: Option<Box<dyn Sampler + 'a>>,
    /// False once the GPU has failed this program's boxes, or is too coarse for them.
    gpu_may_bound: bool,
    gpu_may_sample: bool,
}

impl<'a> Dispatcher<'a> {
    pub(super) fn new(
        devices: &'a Devices,
        program: Arc<Program>,
        bounding: Bounding,
        frontier_bytes: usize,
    ) -> Self {
        Self {
            devices,
            gpu_may_bound: true,
            gpu_may_sample: true,
            program,
            rule: Rule::Worst(bounding),
            frontier_bytes,
            workers: cpu::MOST_WORKERS,
            work: 0.0,
            bounder: None,
            refinement: Refinement::UNBOUNDED,
            sampler: None,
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
    pub(crate) fn refine(&mut self, abort: Abort) -> Refinement {
        let (refinement, work) = loop {
            self.choose_bounder();
            let is_cpu = self.bounds_on() != Some(Backend::Cuda);
            let Some(bounder) = self
                .bounder
                .as_mut()
                .filter(|_| !is_cpu || self.workers > 0)
            else {
                break (
                    Refinement {
                        open: 0,
                        ..self.refinement
                    },
                    0.0,
                );
            };
            match bounder.refine(abort) {
                Some(step) => {
                    self.gpu_may_bound &= !bounder.needs_float64();
                    break step;
                }
                None => self.gpu_may_bound = false,
            }
        };
        self.work += work;
        (self.devices).add_work(
            refinement.bounded.saturating_sub(self.refinement.bounded),
            0,
        );
        self.refinement = Refinement {
            share: refinement.share.intersect(self.refinement.share),
            ..refinement
        };
        self.refinement
    }

    fn bounds_on(&self) -> Option<Backend> {
        self.bounder.as_ref().map(|bounder| bounder.backend())
    }

    /// Moves the open boxes to the GPU once they are worth it, and back if it is of no more use.
    fn choose_bounder(&mut self) {
        if self.gpu_may_bound && self.bounds_on() == Some(Backend::Cuda) {
            return;
        }
        // As much work is likely to come as has been done, but only while boxes are open.
        let boxes = self
            .refinement
            .bounded
            .min(64 * self.refinement.open as u64);
        let work = boxes as f64 * self.program.box_work() as f64;
        if let (Rule::Worst(bounding), true) = (self.rule, self.gpu_may_bound)
            && let Some(gpu) = self.devices.gpu_for(work)
            && cuda::can_bound(&self.program)
        {
            let program = self.program.clone();
            self.move_to(Box::new(cuda::Boxes::new(
                gpu,
                program,
                bounding,
                self.frontier_bytes,
            )));
        } else if self.bounds_on() != Some(Backend::Cpu) {
            self.move_to(self.cpu_bounder());
        }
    }

    fn cpu_bounder(&self) -> Box<dyn Bounder> {
        let (program, workers) = (self.program.clone(), self.workers.max(1));
        Box::new(cpu::Boxes::new(
            program,
            self.rule,
            self.frontier_bytes,
            workers,
        ))
    }

    fn move_to(&mut self, mut bounder: Box<dyn Bounder + 'a>) {
        if let Some(begun) = self.bounder.take().filter(|_| self.refinement.bounded > 0) {
            bounder.resume(begun.into_frontier(), self.refinement.bounded);
        }
        self.bounder = Some(bounder);
    }

    /// Ends the refining, and returns its state. A later [`Dispatcher::refine`] starts again.
    pub(crate) fn take_frontier(&mut self) -> Frontier {
        self.refinement = Refinement::UNBOUNDED;
        let whole = || Frontier::whole(self.program.dimension);
        self.bounder
            .take()
            .map_or_else(whole, |bounder| bounder.into_frontier())
    }

    /// The boxes that are undecided now. The refining can go on.
    pub(crate) fn strata(&mut self) -> Option<Strata> {
        let (refinement, frontier) = (self.refinement, self.take_frontier());
        let strata = frontier.strata();
        if refinement.bounded > 0 {
            let mut bounder = self.cpu_bounder();
            bounder.resume(frontier, refinement.bounded);
            (self.bounder, self.refinement) = (Some(bounder), refinement);
        }
        strata
    }

    /// Classifies the samples with these indices, and lists the first `keep` that violate.
    /// `None` if `abort` ended that early.
    pub(crate) fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: Abort,
    ) -> Option<Hits> {
        let samples = indices.end.saturating_sub(indices.start);
        let (mut hits, mut rest) = (Hits::default(), indices);
        while !rest.is_empty() {
            let (sampler, wanted) = (self.choose_sampler(samples), keep - hits.indices.len());
            let is_gpu = sampler.backend() == Backend::Cuda;
            if is_gpu && abort() {
                return None;
            }
            match sampler.sample(strata, seed, rest.clone(), wanted, abort) {
                Some((done, more)) => {
                    rest.start += done;
                    hits = hits.then(more, keep);
                }
                None if is_gpu && !abort() => (self.sampler, self.gpu_may_sample) = (None, false),
                None => return None,
            }
        }
        self.devices.add_work(0, samples);
        Some(hits)
    }

    fn choose_sampler(&mut self, samples: u64) -> &mut (dyn Sampler + 'a) {
        let is_cpu = (self.sampler.as_ref()).is_none_or(|it| it.backend() == Backend::Cpu);
        let each = match self.program.caster {
            Some(_) => self.program.sample_work(),
            None => self.program.weights() + COORDINATE_WORK * self.program.dimension,
        };
        if is_cpu
            && self.gpu_may_sample
            && cuda::can_sample(&self.program)
            && let Some(gpu) = self.devices.gpu_for(samples as f64 * each as f64)
        {
            self.sampler = Some(Box::new(cuda::Samples::new(gpu, self.program.clone())));
        }
        let on_cpu = || Box::new(cpu::Samples::new(self.program.clone())) as _;
        self.sampler.get_or_insert_with(on_cpu).as_mut()
    }
}
