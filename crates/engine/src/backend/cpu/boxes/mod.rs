//! Keeps the frontier, and halves its boxes in batches.

mod assess;
mod outline;
mod product;
mod tails;
mod tiling;
mod uniform_sum;
mod worker;
mod zonotope;

use std::sync::{Arc, Mutex, PoisonError};

use fearless_simd::Level;
use rayon::prelude::*;

pub(crate) use self::outline::Outline;
use self::tails::Table;
pub(crate) use self::tiling::{Tile, Tiling};
pub(crate) use self::worker::Rule;
use self::worker::Worker;
use crate::backend::frontier::{Code, NO_AXIS, Record, WHOLE, share};
use crate::backend::traits::{Abort, Bounder};
use crate::backend::{Backend, Frontier, Program, Refinement};

/// A batch costs about this many multiplications, and halves at least and at most this many boxes.
/// It depends on neither the clock nor the threads, so that the frontier does not.
const BATCH_WORK: usize = 800_000_000;
const BATCH_BOXES: (usize, usize) = (8, 2048);

/// A batch is shared out in at most this many chunks.
pub(in crate::backend) const MOST_WORKERS: usize = 128;

pub(in crate::backend) struct Boxes {
    program: Arc<Program>,
    rule: Rule,
    level: Level,
    /// The most open boxes.
    capacity: usize,
    /// The most threads at work, from 1 to [`MOST_WORKERS`]. The frontier does not depend on it.
    most_workers: usize,
    /// The open boxes, by the binary logarithm of their undecided share.
    buckets: [Bucket; 64],
    settled: [u64; 2],
    total: [u64; 2],
    /// The cube itself has yet to be bounded.
    is_fresh: bool,
    bounded: u64,
    /// Roughly the multiplications so far, and those of one halving in the latest batch.
    work: u64,
    halving_work: usize,
    cube: Table,
    workers: Mutex<Vec<Worker>>,
}

#[derive(Default)]
struct Bucket {
    codes: Vec<Code>,
    records: Vec<Record>,
}

impl Bucket {
    fn push(&mut self, codes: &[Code], record: Record) {
        // Growing by a quarter rather than by doubling keeps the memory near the cap.
        if self.records.len() == self.records.capacity() {
            let more = self.records.len() / 4 + 16;
            self.records.reserve_exact(more);
            self.codes.reserve_exact(more * codes.len());
        }
        self.codes.extend_from_slice(codes);
        self.records.push(record);
    }

    /// Moves up to `count` boxes to another bucket.
    fn give(&mut self, count: usize, dimension: usize, to: &mut Bucket) {
        let keep = self.records.len().saturating_sub(count);
        to.codes.extend(self.codes.drain(keep * dimension..));
        to.records.extend(self.records.drain(keep..));
        if 3 * keep < 2 * self.records.capacity() {
            self.codes.shrink_to_fit();
            self.records.shrink_to_fit();
        }
    }
}

impl Boxes {
    pub(in crate::backend) fn new(
        program: Arc<Program>,
        rule: Rule,
        bytes: usize,
        most_workers: usize,
    ) -> Self {
        Self {
            capacity: (bytes / 2 / Frontier::box_bytes(program.dimension)).max(2),
            halving_work: 2 * program.box_work(),
            most_workers,
            program,
            rule,
            level: Level::new(),
            buckets: std::array::from_fn(|_| Bucket::default()),
            settled: [0, 0],
            total: [0, WHOLE],
            is_fresh: true,
            bounded: 0,
            work: 0,
            cube: Table::default(),
            workers: Mutex::default(),
        }
    }

    fn collect_work(&mut self) -> u64 {
        let workers = (self.workers.get_mut()).unwrap_or_else(PoisonError::into_inner);
        let work = workers.iter_mut().map(Worker::take_work).sum();
        self.work += work;
        work
    }

    fn open(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.records.len()).sum()
    }

    fn halve_batch(&mut self, abort: &(dyn Fn() -> bool + Sync)) {
        let dimension = self.program.dimension;
        let size = (BATCH_WORK / self.halving_work)
            .clamp(BATCH_BOXES.0, BATCH_BOXES.1)
            .min(self.open() / (2 * self.rule.reach()) + 1);
        let mut batch = Bucket::default();
        for bucket in self.buckets.iter_mut().rev() {
            bucket.give(size - batch.records.len(), dimension, &mut batch);
        }
        if batch.records.is_empty() {
            return;
        }

        let chunk = size.div_ceil(self.most_workers);
        let chunks = batch
            .records
            .par_chunks(chunk)
            .zip(batch.codes.par_chunks(chunk * dimension));
        let halve_all = |(records, codes): (&[Record], &[Code])| {
            let mut halves = Bucket::default();
            self.with_worker(|worker| {
                for (&record, codes) in records.iter().zip(codes.chunks_exact(dimension)) {
                    worker.halve(&self.cube, (codes, record), &mut halves, abort);
                }
            });
            halves
        };
        let results: Vec<Bucket> = chunks.with_max_len(1).map(halve_all).collect();
        let work = self.collect_work() as usize;
        if work > 0 {
            self.halving_work = work.div_ceil(batch.records.len());
        }

        for record in &batch.records {
            self.total = [self.total[0] - record.low, self.total[1] - record.high];
        }
        let halves: usize = results.iter().map(|halves| halves.records.len()).sum();
        self.bounded += 2 * (halves - batch.records.len()) as u64;
        for halves in results {
            for (&record, codes) in halves
                .records
                .iter()
                .zip(halves.codes.chunks_exact(dimension))
            {
                self.total = [self.total[0] + record.low, self.total[1] + record.high];
                self.insert(codes, record);
            }
        }
    }

    fn with_worker<T>(&self, work: impl FnOnce(&mut Worker) -> T) -> T {
        let pool = || self.workers.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = pool().pop();
        let new = || Worker::new(self.program.clone(), self.rule, self.level);
        let mut worker = spare.unwrap_or_else(new);
        let result = work(&mut worker);
        pool().push(worker);
        result
    }

    fn insert(&mut self, codes: &[Code], record: Record) {
        if record.axis == NO_AXIS {
            self.settled = [self.settled[0] + record.low, self.settled[1] + record.high];
        } else {
            self.buckets[(record.high - record.low).max(1).ilog2() as usize].push(codes, record);
        }
    }

    /// Gives up the boxes with the least undecided volume. It stays between the bounds.
    fn make_room(&mut self) {
        let excess = self.open().saturating_sub(self.capacity);
        let mut retired = Bucket::default();
        for bucket in self.buckets.iter_mut().filter(|_| excess > 0) {
            bucket.give(
                excess - retired.records.len(),
                self.program.dimension,
                &mut retired,
            );
        }
        for record in retired.records {
            self.insert(
                &[],
                Record {
                    axis: NO_AXIS,
                    ..record
                },
            );
        }
    }
}

impl Bounder for Boxes {
    fn backend(&self) -> Backend {
        Backend::Cpu
    }

    fn resume(&mut self, frontier: Frontier, bounded: u64) {
        self.buckets.fill_with(Bucket::default);
        (self.settled, self.total) = (frontier.settled, frontier.total());
        (self.is_fresh, self.bounded) = (false, bounded);
        for (index, &record) in frontier.records.iter().enumerate() {
            self.insert(
                &frontier.codes[index * frontier.dimension..][..frontier.dimension],
                record,
            );
        }
        self.make_room();
    }

    fn refine(&mut self, abort: Abort) -> Option<(Refinement, f64)> {
        let before = self.work;
        if !self.is_fresh {
            self.halve_batch(abort);
            self.make_room();
        } else if let Some((table, record)) = self.with_worker(|worker| worker.cube(abort)) {
            (self.is_fresh, self.cube) = (false, table);
            (self.total, self.bounded) = ([record.low, record.high], 1);
            self.insert(&vec![1; self.program.dimension], record);
            self.collect_work();
        }
        let refinement = Refinement {
            share: share(self.total),
            open: self.open() + usize::from(self.is_fresh),
            bounded: self.bounded,
        };
        Some((refinement, (self.work - before) as f64))
    }

    fn into_frontier(self: Box<Self>) -> Frontier {
        let dimension = self.program.dimension;
        if self.is_fresh {
            return Frontier::whole(dimension);
        }
        drop((self.workers, self.cube));
        let mut frontier = Frontier {
            dimension,
            codes: Vec::new(),
            records: Vec::new(),
            settled: self.settled,
        };
        for bucket in self.buckets.into_iter().rev() {
            frontier.codes.extend(bucket.codes);
            frontier.records.extend(bucket.records);
        }
        frontier
    }
}
