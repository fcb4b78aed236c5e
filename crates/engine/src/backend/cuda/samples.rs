//! Launches the kernels that draw and classify samples.

use std::ops::Range;
use std::sync::Arc;

use safecount_core::number::ROUNDOFF;

use super::device::{Failure, Kernel, MAX_THREADS, Outcome, WARP};
use super::gpu::Gpu;
use super::image::{self, Fields, Parcel, by_column, columns, pair, widest_stage};
use super::scene;
use crate::backend::frontier::{Code, WHOLE, side};
use crate::backend::screen::{Precision, Screen};
use crate::backend::traits::{Abort, Sampler};
use crate::backend::{Backend, Hits, Layer, Program, Strata, cpu};

/// As in `kernels/run.cuh`, `kernels/screen.cu` and `kernels/recheck.cu`.
const SCREEN_TILE: usize = 128;
const SHARED_COLUMNS: usize = 94;
const RUN: usize = 32;
const RECHECK_TILE: usize = 8;

/// What one column of a tile takes.
const SCREEN_BYTES: usize = SCREEN_TILE * size_of::<f32>();
const RECHECK_BYTES: usize = RECHECK_TILE * size_of::<[f64; 2]>();

/// A launch has about this many multiplications for each multiprocessor, so that it ends soon.
const LAUNCH_WORK: usize = 200_000_000;
const MOST_SAMPLES: usize = 1 << 22;

/// The kernels' registers let a multiprocessor hold this many threads.
const RESIDENT_THREADS: usize = 512;

pub(in crate::backend) struct Samples<'a> {
    gpu: &'a Gpu,
    program: Arc<Program>,
    /// The fields of the kernels' `Samples` before the strata, and those that a `Drive` adds.
    network: Option<([Fields<'a>; 3], Option<Fields<'a>>)>,
    strata: Option<(Arc<Strata>, Fields<'a>)>,
    /// It takes those samples of a scene that float32 leaves open.
    cpu: Option<cpu::Samples>,
}

/// Whether the kernels can sample a program.
pub(in crate::backend) fn can_sample(program: &Program) -> bool {
    !program.layers.is_empty()
        && !program.is_float32
        && !program.is_steep()
        && program.caster.as_deref().is_none_or(scene::fits)
}

impl<'a> Samples<'a> {
    pub(in crate::backend) fn new(gpu: &'a Gpu, program: Arc<Program>) -> Self {
        Self {
            gpu,
            cpu: program
                .caster
                .is_some()
                .then(|| cpu::Samples::new(program.clone())),
            program,
            network: None,
            strata: None,
        }
    }

    /// Uploads what is not there yet, and returns the fields that describe it.
    fn prepare(&mut self, strata: &Arc<Strata>) -> Outcome<Vec<u64>> {
        let (memory, program) = (&self.gpu.memory, &*self.program);
        let network = match self.network.take() {
            Some(network) => network,
            None => {
                let drive =
                    (program.caster.as_deref()).and_then(|it| Some((it, it.driver.as_ref()?)));
                let drive = drive.map(|it| scene::upload_drive(memory, program, it));
                let image = image::upload(memory, program)?;
                let scene = scene::upload(memory, program)?;
                (
                    [image, scene, upload_errors(self.gpu, program)?],
                    drive.transpose()?,
                )
            }
        };
        let known = match self.strata.take().filter(|it| Arc::ptr_eq(&it.0, strata)) {
            Some(known) => known,
            None => (strata.clone(), upload_strata(self.gpu, strata)?),
        };
        let fields = self
            .network
            .insert(network)
            .0
            .iter()
            .chain([&self.strata.insert(known).1]);
        Ok(fields.flat_map(|it| it.values.clone()).collect())
    }

    fn drive(&self) -> Option<&Fields<'a>> {
        self.network.as_ref()?.1.as_ref()
    }

    fn batch(&self) -> usize {
        let each = self.program.weights() + 32 * columns(&self.program);
        let each = each.max(self.program.sample_work() * usize::from(self.cpu.is_some()));
        let tiles = (LAUNCH_WORK / each / SCREEN_TILE).max(1) * self.gpu.multiprocessors();
        let room = (self.gpu.memory.limit / 64).clamp(SCREEN_TILE, MOST_SAMPLES);
        room.min(tiles * SCREEN_TILE)
    }

    /// Also returns the samples that are left to the CPU. Indices count from the batch's first sample.
    fn run(&self, mut job: Vec<u64>, count: usize, keep: usize) -> Outcome<(Hits, Vec<u32>)> {
        let (memory, device) = (&self.gpu.memory, self.gpu.device());
        let (columns, widest) = (columns(&self.program), widest_stage(&self.program));
        // Rounding sizes up makes it likely that spare buffers fit.
        let room = count.next_power_of_two().max(SCREEN_TILE);
        let mut counts = [0u32; 3];
        let counters = memory.upload(&counts)?;
        let (violations, unsure) = (
            memory.take(room / 8)?,
            memory.take(room * size_of::<u32>())?,
        );

        let resident = self.gpu.multiprocessors() * RESIDENT_THREADS;
        let screen_threads = (widest / 8 * WARP).clamp(SCREEN_TILE, MAX_THREADS);
        let recheck_threads = widest.next_multiple_of(WARP).min(MAX_THREADS);
        let screen_blocks = (resident / screen_threads).min(room / SCREEN_TILE);
        let recheck_blocks = (resident / recheck_threads).min(room / RECHECK_TILE);
        // The two kernels use the same scratch in turn.
        let (is_narrow, ratio) = (
            columns <= SHARED_COLUMNS && self.drive().is_none(),
            SCREEN_BYTES / RECHECK_BYTES,
        );
        let (scratch, screen, screen_blocks, recheck_blocks) = if is_narrow {
            let (scratch, blocks) = memory.scratch(recheck_blocks, columns * RECHECK_BYTES)?;
            (scratch, Kernel::ScreenNarrow, screen_blocks, blocks)
        } else {
            let (scratch, blocks) = memory.scratch(screen_blocks, columns * SCREEN_BYTES)?;
            (
                scratch,
                Kernel::ScreenWide,
                blocks,
                recheck_blocks.min(blocks * ratio),
            )
        };
        job.extend([
            counters.address,
            violations.address,
            unsure.address,
            scratch.address,
        ]);
        job.extend(self.drive().iter().flat_map(|it| &it.values));
        let screen = self.drive().map_or(screen, |_| Kernel::Drive);
        device.launch(screen, screen_blocks, screen_threads, &job)?;
        if self.cpu.is_none() {
            device.launch(Kernel::Recheck, recheck_blocks, recheck_threads, &job)?;
        }
        counters.read(&mut counts)?;

        let [violating, left, undecided] = counts.map(u64::from);
        let left = if self.cpu.is_some() { left } else { 0 };
        if violating + left + undecided > count as u64 {
            return Err(Failure::Broken("the GPU's samples do not add up".into()));
        }
        let mut left = vec![0u32; left as usize];
        unsure.read(&mut left)?;
        let mut bits = vec![
            0u32;
            if keep > 0 && violating > 0 {
                count.div_ceil(32)
            } else {
                0
            }
        ];
        violations.read(&mut bits)?;
        let set = |(start, &word): (u64, &u32)| {
            (0..32)
                .filter(move |bit| word >> bit & 1 == 1)
                .map(move |bit| start + bit)
        };
        let words = (0..).step_by(32).zip(&bits).filter(|it| *it.1 != 0);
        let hits = Hits {
            violating,
            undecided,
            indices: words.flat_map(set).take(keep).collect(),
        };
        Ok((hits, left))
    }
}

/// The screen's bound and, for a box, the program in float64.
fn upload_errors<'a>(gpu: &'a Gpu, program: &Program) -> Outcome<Fields<'a>> {
    let additions = |layer: &Layer| RUN + layer.reads.len().div_ceil(RUN) + 1;
    let screen = Screen::for_shallow_sums(program, Precision::SINGLE, additions);
    let floats = |values: &[f64]| Vec::from_iter(values.iter().map(|&it| it as f32));
    let layers = program.layers.iter().filter(|_| program.caster.is_none());
    let weights: Vec<f64> = layers.flat_map(|it| it.weights.iter().copied()).collect();
    let mut fields = Parcel::default()
        .with(&floats(&screen.gains))
        .with(&floats(&screen.reaches))
        .with(&weights)
        .with(&by_column(program, |layer, at| layer.bias[at]))
        .with(&by_column(program, |layer, at| layer.error[at]))
        .send(&gpu.memory)?;
    // Of the four parts, two cover a layer's weights and sum, and two the sum of the radii.
    let rounding = program.layers.iter().map(|it| 4.0 * it.rounding(ROUNDOFF));
    fields.values.insert(2, pair([screen.constant as f32, 0.0]));
    fields.values.push(rounding.fold(0.0, f64::max).to_bits());
    Ok(fields)
}

/// The sides of a frontier's boxes go as codes, which take a quarter of the memory.
fn upload_strata<'a>(gpu: &'a Gpu, strata: &Strata) -> Outcome<Fields<'a>> {
    let encode = |&[centre, reach]: &[f64; 2]| {
        let code = ((centre - reach + 3.0) / (2.0 * reach)) as Code;
        (code > 0 && side(code) == [centre, reach]).then_some(code)
    };
    let codes: Option<Vec<Code>> = strata.sides.iter().map(encode).collect();
    let in_units = strata
        .sides
        .as_flattened()
        .iter()
        .map(|it| (it * WHOLE as f64) as i64);
    let parcel = Parcel::default().with(&strata.ends);
    let parcel = match &codes {
        Some(codes) => parcel.with(codes),
        None => parcel.with(&in_units.collect::<Vec<_>>()),
    };
    let mut fields = parcel.send(&gpu.memory)?;
    fields.values.insert(1 + usize::from(codes.is_some()), 0);
    Ok(fields.after(&[strata.dimension, strata.ends.len()]))
}

impl Sampler for Samples<'_> {
    fn backend(&self) -> Backend {
        Backend::Cuda
    }

    fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: Abort,
    ) -> Option<(u64, Hits)> {
        let count = (indices.end - indices.start).min(self.batch() as u64);
        let (mut hits, left) = self.gpu.attempt(|| {
            let mut job = self.prepare(strata)?;
            job.extend([seed, indices.start, count]);
            self.run(job, count as usize, keep)
        })?;
        hits.indices.iter_mut().for_each(|it| *it += indices.start);
        if let Some(cpu) = &self.cpu {
            #[cfg(test)]
            (self.gpu.rechecked).fetch_add(left.len(), std::sync::atomic::Ordering::Relaxed);
            // One by one, the CPU is slower than it would be with them all.
            (4 * left.len() <= SCREEN_TILE + count as usize).then_some(())?;
            let left: Vec<u64> = left
                .iter()
                .map(|&it| indices.start + u64::from(it))
                .collect();
            hits = hits.then(cpu.classify_each(strata, seed, &left, abort)?, usize::MAX);
            hits.indices.sort_unstable();
            hits.indices.truncate(keep);
        }
        Some((count, hits))
    }
}
