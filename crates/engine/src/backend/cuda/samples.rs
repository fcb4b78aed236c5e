//! Launches the kernels that draw and classify samples.

use std::ops::Range;
use std::sync::Arc;

use safecount_core::number::ROUNDOFF;

use super::device::{Failure, Kernel, MAX_THREADS, Outcome, WARP};
use super::gpu::Gpu;
use super::image::{Image, Parcel, by_column, columns, widest_stage};
use super::memory::Buffer;
use crate::backend::frontier::{Code, side};
use crate::backend::screen::Screen;
use crate::backend::traits::{Abort, Sampler};
use crate::backend::{Backend, Hits, Program, Strata};

/// As in `kernels/screen.cu` and `kernels/recheck.cu`.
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
    network: Option<(Image<'a>, Fields<'a>)>,
    strata: Option<(Arc<Strata>, Fields<'a>)>,
}

/// Consecutive fields of the kernels' `Samples`, and the memory that they point to.
struct Fields<'a> {
    _buffer: Buffer<'a>,
    values: Vec<u64>,
}

impl<'a> Samples<'a> {
    pub(in crate::backend) fn new(gpu: &'a Gpu, program: Arc<Program>) -> Self {
        Self {
            gpu,
            program,
            network: None,
            strata: None,
        }
    }

    /// Uploads what is not there yet, and returns the fields that describe it.
    fn prepare(&mut self, strata: &Arc<Strata>) -> Outcome<Vec<u64>> {
        let network = match self.network.take() {
            Some(network) => network,
            None => (
                Image::new(&self.gpu.memory, &self.program)?,
                float32(self.gpu, &self.program)?,
            ),
        };
        let (image, single) = self.network.insert(network);
        let known = match self.strata.take().filter(|it| Arc::ptr_eq(&it.0, strata)) {
            Some(known) => known,
            None => (strata.clone(), upload_strata(self.gpu, strata)?),
        };
        Ok([
            &image.fields[..],
            &single.values,
            &self.strata.insert(known).1.values,
        ]
        .concat())
    }

    fn batch(&self) -> usize {
        let each = self.program.weights() + 32 * columns(&self.program);
        let tiles = (LAUNCH_WORK / each / SCREEN_TILE).max(1) * self.gpu.multiprocessors();
        let room = (self.gpu.memory.limit / 64).clamp(SCREEN_TILE, MOST_SAMPLES);
        room.min(tiles * SCREEN_TILE)
    }

    /// The indices that it returns count from the batch's first sample.
    fn run(&self, mut job: Vec<u64>, count: usize, keep: usize) -> Outcome<Hits> {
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
        let (is_narrow, ratio) = (columns <= SHARED_COLUMNS, SCREEN_BYTES / RECHECK_BYTES);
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
        device.launch(screen, screen_blocks, screen_threads, &job)?;
        device.launch(Kernel::Recheck, recheck_blocks, recheck_threads, &job)?;
        counters.read(&mut counts)?;

        let [violating, _, undecided] = counts.map(u64::from);
        if violating + undecided > count as u64 {
            return Err(Failure::Broken("the GPU's samples do not add up".into()));
        }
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
        Ok(Hits {
            violating,
            undecided,
            indices: words.flat_map(set).take(keep).collect(),
        })
    }
}

fn float32<'a>(gpu: &'a Gpu, program: &Program) -> Outcome<Fields<'a>> {
    let screen =
        Screen::for_shallow_sums(program, |layer| RUN + layer.reads.len().div_ceil(RUN) + 1);
    let weights = program.layers.iter().flat_map(|layer| &layer.weights);
    let (buffer, mut values) = Parcel::default()
        .with(&weights.map(|&weight| weight as f32).collect::<Vec<_>>())
        .with(&by_column(program, |layer, at| layer.bias[at] as f32))
        .with(&screen.gains)
        .send(&gpu.memory)?;
    // Of the four parts, two cover a layer's weights and sum, and two the sum of the radii.
    let rounding = program
        .layers
        .iter()
        .map(|layer| 4.0 * layer.rounding(ROUNDOFF));
    values.extend([f64::from(screen.constant), rounding.fold(0.0, f64::max)].map(f64::to_bits));
    Ok(Fields {
        _buffer: buffer,
        values,
    })
}

/// The sides of a frontier's boxes go as codes, which take a quarter of the memory.
fn upload_strata<'a>(gpu: &'a Gpu, strata: &Strata) -> Outcome<Fields<'a>> {
    let encode = |&[centre, reach]: &[f64; 2]| {
        let code = ((centre - reach + 3.0) / (2.0 * reach)) as Code;
        (code > 0 && side(code) == [centre, reach]).then_some(code)
    };
    let codes: Option<Vec<Code>> = strata.sides.iter().map(encode).collect();
    let parcel = Parcel::default().with(&strata.ends);
    let parcel = match &codes {
        Some(codes) => parcel.with(codes),
        None => parcel.with(strata.sides.as_flattened()),
    };
    let (buffer, at) = parcel.send(&gpu.memory)?;
    let [codes, sides] = if codes.is_some() {
        [at[1], 0]
    } else {
        [0, at[1]]
    };
    Ok(Fields {
        _buffer: buffer,
        values: vec![strata.ends.len() as u64, at[0], codes, sides],
    })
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
        _: Abort,
    ) -> Option<(u64, Hits)> {
        self.gpu.attempt(|| {
            let mut job = self.prepare(strata)?;
            let count = (indices.end - indices.start).min(self.batch() as u64);
            job.extend([seed, indices.start, count]);
            let mut hits = self.run(job, count as usize, keep)?;
            hits.indices
                .iter_mut()
                .for_each(|index| *index += indices.start);
            Ok((count, hits))
        })
    }
}
