//! Launches the kernel that bounds boxes and the cells of scenes.

use safecount_core::scene::Outline;

use super::device::{Address, Kernel, MAX_THREADS, Outcome};
use super::gpu::Gpu;
use super::image::{self, Fields, Parcel, columns};
use super::{formula, scene};
use crate::backend::frontier::Record;
use crate::backend::single::{self, narrow};
use crate::backend::{Bounding, Program, Propagation};

/// As in `kernels/tile.cuh` and `kernels/scene.cuh`.
const ROWS: usize = 8;
const LINEAR: usize = 6;
const ACROSS: (usize, usize) = (8, 32);
const SCENE_AXES: usize = 5;

const MOST_BACK_GROUPS: usize = 4;

/// A launch has about this many multiplications for each multiprocessor, so that it ends soon.
const LAUNCH_WORK: usize = 100_000_000;

/// The kernel's registers let a multiprocessor hold this many blocks.
const RESIDENT_BLOCKS: usize = 2;

pub(super) struct BoundKernel<'a> {
    gpu: &'a Gpu,
    /// The job's first fields, in order.
    fields: [Fields<'a>; 3],
    cases: usize,
    cells: usize,
    slot_words: usize,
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

/// What one round has done.
pub(super) struct Round {
    pub parents: usize,
    /// Whether rounding makes up most of what it left undecided.
    pub is_coarse: bool,
}

/// Whether the kernel can bound a program.
pub(in crate::backend) fn can_bound(program: &Program) -> bool {
    let is_castable = program.caster.as_ref().is_none_or(|caster| {
        caster.driver.is_none() && caster.axes.len() <= SCENE_AXES && scene::fits(caster)
    });
    !program.layers.is_empty() && program.axes() > 0 && is_castable && single::fits(program)
}

/// The weights output by output, and the guides for halving.
fn upload_guides<'a>(gpu: &'a Gpu, program: &Program) -> Outcome<Fields<'a>> {
    let (mut transposed, mut starts) = (Vec::new(), Vec::new());
    for layer in &program.layers {
        starts.push(transposed.len() as u64);
        for output in 0..layer.writes.len() {
            transposed.extend(layer.reads.clone().map(|it| narrow(layer.row(it)[output])));
            transposed.resize(transposed.len().next_multiple_of(8), 0.0);
        }
    }
    let influences: Vec<f32> = program.influences().into_iter().map(narrow).collect();
    let moves_shapes = match &program.caster {
        Some(caster) => caster.shapes_axes.iter().map(|&it| it.into()).collect(),
        None => vec![0u8; program.dimension],
    };
    let parcel = Parcel::default().with(&transposed).with(&starts);
    parcel
        .with(&influences)
        .with(&moves_shapes)
        .send(&gpu.memory)
}

impl<'a> BoundKernel<'a> {
    pub(super) fn new(gpu: &'a Gpu, program: &Program, bounding: Bounding) -> Outcome<Self> {
        let (axes, columns) = (program.axes(), columns(program));
        let (slopes, has_slopes) = match bounding.propagation {
            Propagation::Interval => (0, false),
            Propagation::Symbolic => (axes, false),
            Propagation::Slr | Propagation::Affine => (axes, true),
        };
        let groups = (1 + slopes).div_ceil(LINEAR);
        let back_groups = groups.min(MOST_BACK_GROUPS);
        let mut outlines = program.caster.iter().flat_map(|it| &it.outlines);
        let cases =
            1 + usize::from(outlines.any(|it| !matches!(it, Outline::Line { gap: None, .. })));
        // These are the arrays of `Slot` in kernels/tile.cuh.
        let verdicts = program.strict.len() + formula::nodes(&program.formula).len();
        let slot_words =
            (ROWS * (groups + back_groups) + 6) * columns + 5 + 5 * axes + 4 * verdicts;
        let slot_words = slot_words.next_multiple_of(4);
        // The narrower the layers, the more cells it takes to keep a block's threads busy.
        let reads: usize = program.layers.iter().map(|it| it.reads.len()).sum();
        let across = (program.weights() / reads.max(1) / 4).next_power_of_two();
        let across = across.clamp(ACROSS.0, ACROSS.1);
        let room = gpu.memory.limit / 4 / (cases * slot_words * size_of::<f32>());
        let cells = (MAX_THREADS / across / groups / cases).min(room).max(1);
        let settings = [
            axes,
            slopes,
            has_slopes.into(),
            (bounding.propagation == Propagation::Affine).into(),
            bounding.whole_boxes.into(),
            groups,
            back_groups,
            cases,
            cells,
            across,
        ];
        Ok(Self {
            gpu,
            fields: [
                image::upload(&gpu.memory, program)?,
                scene::upload(&gpu.memory, program)?,
                upload_guides(gpu, program)?.after(&settings),
            ],
            cases,
            cells,
            slot_words,
            box_work: cases * program.box_work(),
        })
    }

    /// Bounds both halves of `parents` boxes, or of as many as `abort` allows.
    pub(super) fn run(
        &self,
        places: &Places,
        parents: usize,
        abort: &dyn Fn() -> bool,
    ) -> Outcome<Round> {
        let (device, multiprocessors) = (self.gpu.device(), self.gpu.multiprocessors());
        let (mut doubts, is_cube) = ([0u64; 2], places.parents == 0);
        let sums = self.gpu.memory.upload(&doubts)?;
        // Rounding the count up makes it likely that a spare buffer fits.
        let wanted = (2 * parents).div_ceil(self.cells).next_power_of_two();
        let bytes = self.cells * self.cases * self.slot_words * size_of::<f32>();
        let (scratch, blocks) =
            (self.gpu.memory).scratch(wanted.min(multiprocessors * RESIDENT_BLOCKS), bytes)?;
        // A launch is a whole number of tiles for every block.
        let wave = blocks * self.cells;
        let each = (multiprocessors * LAUNCH_WORK / self.box_work / wave).max(1) * wave;
        let mut done = 0;
        while done < parents && !abort() {
            if done > 0 {
                device.wait()?;
            }
            let count = each.div_ceil(2).min(parents - done);
            let halves = if is_cube { 1 } else { 2 * count };
            let mut job: Vec<u64> = self
                .fields
                .iter()
                .flat_map(|it| it.values.clone())
                .collect();
            job.extend([
                places.records,
                places.codes,
                places.parents + (done * size_of::<u32>()) as u64,
                halves as u64,
                places.halves + (2 * done * size_of::<Record>()) as u64,
                sums.address,
                scratch.address,
                self.slot_words as u64,
            ]);
            device.launch(
                Kernel::Bound,
                blocks.min(halves.div_ceil(self.cells)),
                MAX_THREADS,
                &job,
            )?;
            done += count;
        }
        sums.read(&mut doubts)?;
        Ok(Round {
            parents: done,
            is_coarse: doubts[1] > doubts[0] / 2,
        })
    }
}
