//! Launches the kernel that bounds boxes.

use super::device::{Address, Kernel, MAX_THREADS, Outcome, WARP};
use super::gpu::Gpu;
use super::image::{Image, columns, widest};
use crate::backend::frontier::Record;
use crate::backend::program::Layer;
use crate::backend::{Bounding, Program, Propagation};

/// The most error rows. The errors of further open ReLUs go into the spread, and cannot cancel.
const MAX_ERRORS: usize = 256;

/// A launch has about this many multiplications for each multiprocessor, so that it ends soon.
const LAUNCH_WORK: usize = 100_000_000;

/// The kernel's registers let a multiprocessor hold this many threads.
const RESIDENT_THREADS: usize = 512;

pub(super) struct BoundKernel<'a> {
    gpu: &'a Gpu,
    image: Image<'a>,
    settings: [u64; 5],
    /// It orders the sums, so it depends on the program alone.
    threads: usize,
    /// The doubles of one block's vectors, and of those and its rows.
    vector_words: usize,
    scratch_words: usize,
    box_work: usize,
}

/// Where the boxes are, and where their halves' records go.
pub(super) struct Places {
    pub records: Address,
    pub codes: Address,
    /// 0 stands for the cube in the first slot, which is bounded whole.
    pub parents: Address,
    pub halves: Address,
}

impl<'a> BoundKernel<'a> {
    pub(super) fn new(gpu: &'a Gpu, program: &Program, bounding: Bounding) -> Outcome<Self> {
        let image = Image::new(&gpu.memory, program)?;
        let (dimension, columns) = (program.dimension, columns(program));
        let activated = |layer: &Layer| match layer.curve {
            Some(_) => layer.writes.len(),
            None => layer.rectified.iter().filter(|&&it| it).count(),
        };
        let neurons: usize = program.layers.iter().map(activated).sum();
        let (axes, errors, has_slopes) = match bounding.propagation {
            Propagation::Interval => (0, 0, false),
            Propagation::Symbolic => (dimension, 0, false),
            Propagation::Slr => (dimension, 0, true),
            Propagation::Affine => (dimension, neurons.min(MAX_ERRORS), true),
        };
        let is_affine = bounding.propagation == Propagation::Affine;
        // These are the arrays of `lay_out` in kernels/boxes.cu.
        let parts = program.strict.len() + image.nodes;
        let doubles = 4 * columns + 3 * dimension + 2 * parts;
        let vector_words = doubles + (columns + errors + 2 * parts).div_ceil(2);
        // A thread takes four rows of four outputs, and about a quarter of the ReLUs are open.
        let tiles = (axes + errors.min(widest(program)) / 4).div_ceil(4) * widest(program) / 4;
        let threads = tiles.max(widest(program) / 2).next_power_of_two();
        Ok(Self {
            gpu,
            image,
            settings: [
                axes as u64,
                errors as u64,
                has_slopes.into(),
                is_affine.into(),
                bounding.whole_boxes.into(),
            ],
            threads: threads.clamp(WARP, MAX_THREADS),
            vector_words,
            scratch_words: (vector_words + (axes + errors) * (columns - dimension))
                .next_multiple_of(16),
            box_work: program.box_work(),
        })
    }

    /// Bounds both halves of `parents` boxes, and returns of how many before `abort` said to stop.
    pub(super) fn run(
        &self,
        places: &Places,
        parents: usize,
        abort: &dyn Fn() -> bool,
    ) -> Outcome<usize> {
        let (device, multiprocessors) = (self.gpu.device(), self.gpu.multiprocessors());
        let is_cube = places.parents == 0;
        let most_blocks = multiprocessors * RESIDENT_THREADS / self.threads;
        // Rounding the count up makes it likely that a spare buffer fits.
        let wanted = if is_cube {
            1
        } else {
            most_blocks.min((2 * parents).next_power_of_two())
        };
        let (scratch, blocks) = self
            .gpu
            .memory
            .scratch(wanted, self.scratch_words * size_of::<f64>())?;
        // A launch is a whole number of boxes for every block.
        let waves = (multiprocessors * LAUNCH_WORK / self.box_work / blocks).max(1);
        let mut done = 0;
        while done < parents && !abort() {
            if done > 0 {
                device.wait()?;
            }
            let count = (waves * blocks).div_ceil(2).min(parents - done);
            let halves = if is_cube { 1 } else { 2 * count };
            let job = [
                places.records,
                places.codes,
                places.parents + (done * size_of::<u32>()) as u64,
                halves as u64,
                places.halves + (2 * done * size_of::<Record>()) as u64,
                scratch.address,
                self.vector_words as u64,
                self.scratch_words as u64,
            ];
            let job = [&self.image.fields[..], &self.settings, &job].concat();
            device.launch(Kernel::Bound, blocks.min(halves), self.threads, &job)?;
            done += count;
        }
        Ok(done)
    }
}
