//! The part of the frontier that is in device memory, in the slots of `kernels/frontier.cu`.

use super::bound::{BoundKernel, Places, Round};
use super::device::{Failure, Kernel, MAX_THREADS, Outcome, WARP};
use super::gpu::Gpu;
use super::memory::Buffer;
use super::reserve::{SHELVES, bucket};
use crate::backend::Frontier;
use crate::backend::frontier::{Record, WHOLE};

/// The most boxes that one round halves.
pub(super) const MOST_PARENTS: usize = 1 << 16;

/// The most blocks that share the slots.
const MOST_BLOCKS: usize = 512;

/// A record with this depth is no box.
const VACANT: Record = Record {
    low: 0,
    high: 0,
    depth: u32::MAX,
    axis: u32::MAX,
};

pub(super) struct Resident<'a> {
    gpu: &'a Gpu,
    dimension: usize,
    pub slots: usize,
    /// Later slots have never been written.
    pub used: usize,
    records: Buffer<'a>,
    codes: Buffer<'a>,
    census: Census,
    /// Bounds on the violating share of the boxes that were closed here.
    settled: [u64; 2],
    /// A round has begun to change the slots, and has not been surveyed.
    is_torn: bool,
}

/// The open boxes, in sum.
#[derive(PartialEq)]
struct Census {
    share: [u64; 2],
    volume: u64,
    buckets: [u64; SHELVES],
}

impl Census {
    fn of(records: &[Record]) -> Self {
        let mut census = Self {
            share: [0, 0],
            volume: 0,
            buckets: [0; SHELVES],
        };
        for record in records {
            let [low, high] = census.share;
            census.share = [
                low.saturating_add(record.low),
                high.saturating_add(record.high),
            ];
            census.volume = census
                .volume
                .saturating_add(WHOLE.unbounded_shr(record.depth));
            census.buckets[bucket(record)] += 1;
        }
        census
    }
}

fn astray() -> Failure {
    Failure::Broken("the GPU's boxes do not add up".into())
}

impl<'a> Resident<'a> {
    /// `boxes` has nothing settled.
    pub(super) fn upload(gpu: &'a Gpu, boxes: &Frontier, slots: usize) -> Outcome<Self> {
        let records = gpu.memory.take(slots * size_of::<Record>())?;
        let codes = gpu
            .memory
            .take(slots * boxes.dimension * size_of::<u32>())?;
        records.write(&boxes.records)?;
        codes.write(&boxes.codes)?;
        Ok(Self {
            gpu,
            dimension: boxes.dimension,
            slots,
            used: boxes.records.len(),
            records,
            codes,
            census: Census::of(&boxes.records),
            settled: [0, 0],
            is_torn: false,
        })
    }

    /// What has become of the uploaded boxes.
    pub(super) fn download(&self) -> Outcome<Frontier> {
        if self.is_torn {
            return Err(astray());
        }
        let (dimension, used) = (self.dimension, if self.open() == 0 { 0 } else { self.used });
        let (mut records, mut codes) = (vec![VACANT; used], vec![0u32; used * dimension]);
        self.records.read(&mut records)?;
        self.codes.read(&mut codes)?;
        let open = (0..used).filter(|&slot| records[slot].depth != VACANT.depth);
        for (index, slot) in open.enumerate() {
            codes.copy_within(slot * dimension..(slot + 1) * dimension, index * dimension);
        }
        records.retain(|record| record.depth != VACANT.depth);
        codes.truncate(records.len() * dimension);
        if Census::of(&records) != self.census || codes.contains(&0) {
            return Err(astray());
        }
        Ok(Frontier {
            dimension,
            codes,
            records,
            settled: self.settled,
        })
    }

    pub(super) fn open(&self) -> usize {
        self.census.buckets.iter().sum::<u64>() as usize
    }

    pub(super) fn top_bucket(&self) -> Option<usize> {
        self.census.buckets.iter().rposition(|&count| count > 0)
    }

    /// Bounds on the violating share of all that was uploaded.
    pub(super) fn total(&self) -> [u64; 2] {
        [0, 1].map(|end| self.settled[end] + self.census.share[end])
    }

    /// Bounds the cube, which is the only box.
    pub(super) fn bound_cube(&mut self, kernel: &BoundKernel) -> Outcome<Round> {
        let places = Places {
            records: self.records.address,
            codes: self.codes.address,
            parents: 0,
            halves: self.records.address,
        };
        self.is_torn = true;
        let round = kernel.run(&places, 1, &|| false)?;
        self.survey().map(|()| round)
    }

    /// Halves the `count` boxes with the most undecided volume, or as many as `abort` allows.
    /// That many are open, and that many slots are not.
    pub(super) fn halve(
        &mut self,
        kernel: &BoundKernel,
        count: usize,
        abort: &dyn Fn() -> bool,
    ) -> Outcome<Round> {
        let (memory, room) = (&self.gpu.memory, count.next_power_of_two());
        let parents = memory.take(room * size_of::<u32>())?;
        let vacancies = memory.take(room * size_of::<u32>())?;
        let halves = memory.take(2 * room * size_of::<Record>())?;
        let extent = self.used.max(self.open() + count);
        self.choose(count, extent, &parents, &vacancies)?;
        let places = Places {
            records: self.records.address,
            codes: self.codes.address,
            parents: parents.address,
            halves: halves.address,
        };
        let round = kernel.run(&places, count, abort)?;
        let done = round.parents;
        if done > 0 {
            let (dimension, blocks) = (self.dimension as u64, (done * WARP).div_ceil(MAX_THREADS));
            let job = [
                places.records,
                places.codes,
                dimension,
                done as u64,
                places.parents,
                vacancies.address,
                places.halves,
            ];
            (self.used, self.is_torn) = (extent, true);
            self.gpu
                .device()
                .launch(Kernel::Split, blocks, MAX_THREADS, &job)?;
            self.survey()?;
        }
        Ok(round)
    }

    fn choose(
        &self,
        count: usize,
        extent: usize,
        parents: &Buffer,
        vacancies: &Buffer,
    ) -> Outcome<()> {
        let (mut bucket, mut quota) = (SHELVES - 1, count as u64);
        while bucket > 0 && self.census.buckets[bucket] < quota {
            quota -= self.census.buckets[bucket];
            bucket -= 1;
        }
        let span = extent
            .div_ceil(MOST_BLOCKS)
            .next_multiple_of(2 * MAX_THREADS);
        let blocks = extent.div_ceil(span);
        let tallies = self
            .gpu
            .memory
            .take(3 * blocks.next_power_of_two() * size_of::<u32>())?;
        let job = [
            self.records.address,
            self.used as u64,
            extent as u64,
            span as u64,
            bucket as u64,
            quota,
            count as u64,
            tallies.address,
            parents.address,
            vacancies.address,
        ];
        let device = self.gpu.device();
        device.launch(Kernel::Tally, blocks, MAX_THREADS, &job)?;
        device.launch(Kernel::Choose, blocks, MAX_THREADS, &job)
    }

    /// Reads the totals, and checks that no volume has appeared or vanished.
    fn survey(&mut self) -> Outcome<()> {
        let mut totals = [0u64; 6 + SHELVES];
        let buffer = self.gpu.memory.upload(&totals)?;
        let blocks = self.used.div_ceil(2 * MAX_THREADS).min(MOST_BLOCKS);
        let job = [self.records.address, self.used as u64, buffer.address];
        self.gpu
            .device()
            .launch(Kernel::Survey, blocks, MAX_THREADS, &job)?;
        buffer.read(&mut totals)?;

        let [
            low,
            high,
            volume,
            closed_low,
            closed_high,
            closed_volume,
            buckets @ ..,
        ] = totals;
        let open = buckets
            .iter()
            .fold(0, |sum: u64, &count| sum.saturating_add(count));
        let is_whole = volume.checked_add(closed_volume) == Some(self.census.volume);
        let is_ordered =
            [low, high, volume].is_sorted() && [closed_low, closed_high, closed_volume].is_sorted();
        if !is_whole || !is_ordered || open > self.used as u64 {
            return Err(astray());
        }
        self.settled = [self.settled[0] + closed_low, self.settled[1] + closed_high];
        self.census = Census {
            share: [low, high],
            volume,
            buckets,
        };
        self.is_torn = false;
        Ok(())
    }
}
