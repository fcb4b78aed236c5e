//! Keeps the frontier, and halves its boxes in batches.

mod assess;
mod product;
mod propagate;
mod tiling;
mod uniform_sum;

use std::sync::{Arc, Mutex, PoisonError};

use fearless_simd::Level;
use rayon::prelude::*;

use self::assess::Assessor;
pub(crate) use self::tiling::{Tile, Tiling};
use crate::backend::frontier::{Code, NO_AXIS, Record, WHOLE, share};
use crate::backend::{Bounding, Frontier, Program, Standing};
use crate::number::with_simd;

/// A batch costs about this many multiplications, and has at least and at most this many boxes.
/// It depends on neither the clock nor the threads, so that the frontier does not.
const BATCH_WORK: usize = 400_000_000;
const BATCH_BOXES: (usize, usize) = (8, 2048);

pub(in crate::backend) struct Boxes {
    program: Arc<Program>,
    bounding: Bounding,
    level: Level,
    /// The most open boxes.
    capacity: usize,
    /// The open boxes, by the binary logarithm of their undecided share.
    shelves: [Shelf; 64],
    settled: [u64; 2],
    total: [u64; 2],
    /// The cube itself has yet to be bounded.
    is_fresh: bool,
    bounded: u64,
    assessors: Mutex<Vec<Assessor>>,
}

#[derive(Default)]
struct Shelf {
    codes: Vec<Code>,
    records: Vec<Record>,
}

impl Shelf {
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

    /// Moves up to `count` boxes to another shelf.
    fn give(&mut self, count: usize, dimension: usize, to: &mut Shelf) {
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
    pub(in crate::backend) fn new(program: Arc<Program>, bounding: Bounding, bytes: usize) -> Self {
        Self {
            capacity: (bytes / 2 / Frontier::box_bytes(program.dimension)).max(2),
            program,
            bounding,
            level: Level::new(),
            shelves: std::array::from_fn(|_| Shelf::default()),
            settled: [0, 0],
            total: [0, WHOLE],
            is_fresh: true,
            bounded: 0,
            assessors: Mutex::default(),
        }
    }

    /// Goes on from a frontier that was refined elsewhere.
    pub(in crate::backend) fn resume(&mut self, frontier: &Frontier, bounded: u64) {
        self.shelves.fill_with(Shelf::default);
        (self.settled, self.total) = (frontier.settled, frontier.total());
        (self.is_fresh, self.bounded) = (false, bounded);
        for (index, &record) in frontier.records.iter().enumerate() {
            self.shelve(
                &frontier.codes[index * frontier.dimension..][..frontier.dimension],
                record,
            );
        }
        self.make_room();
    }

    pub(in crate::backend) fn into_frontier(self) -> Frontier {
        let dimension = self.program.dimension;
        let mut frontier = Frontier {
            dimension,
            codes: Vec::new(),
            records: Vec::new(),
            settled: self.settled,
        };
        if self.is_fresh {
            frontier.codes = vec![1; dimension];
            frontier.records.push(Record {
                low: 0,
                high: WHOLE,
                depth: 0,
                axis: if dimension == 0 { NO_AXIS } else { 0 },
            });
        }
        for shelf in self.shelves.into_iter().rev() {
            frontier.codes.extend(shelf.codes);
            frontier.records.extend(shelf.records);
        }
        frontier
    }

    pub(in crate::backend) fn refine(&mut self, abort: &(dyn Fn() -> bool + Sync)) -> Standing {
        if std::mem::take(&mut self.is_fresh) {
            let cube = vec![1; self.program.dimension];
            let record = self.with_assessor(|assessor| self.assess(assessor, &cube, 0));
            (self.total, self.bounded) = ([record.low, record.high], 1);
            self.shelve(&cube, record);
        } else {
            self.halve_batch(abort);
            self.make_room();
        }
        Standing {
            share: share(self.total),
            open: self.open(),
            bounded: self.bounded,
        }
    }

    fn open(&self) -> usize {
        self.shelves.iter().map(|shelf| shelf.records.len()).sum()
    }

    fn halve_batch(&mut self, abort: &(dyn Fn() -> bool + Sync)) {
        let dimension = self.program.dimension;
        let size = (BATCH_WORK / self.program.box_work())
            .clamp(BATCH_BOXES.0, BATCH_BOXES.1)
            .min(self.open() / 2 + 1);
        let mut batch = Shelf::default();
        for shelf in self.shelves.iter_mut().rev() {
            shelf.give(size - batch.records.len(), dimension, &mut batch);
        }
        if batch.records.is_empty() {
            return;
        }

        let chunk = size.div_ceil(128);
        let chunks = batch
            .records
            .par_chunks(chunk)
            .zip(batch.codes.par_chunks(chunk * dimension));
        let halve_all = |(records, codes): (&[Record], &[Code])| {
            let mut halves = Shelf::default();
            self.with_assessor(|assessor| {
                for (&record, codes) in records.iter().zip(codes.chunks_exact(dimension)) {
                    if abort() {
                        halves.push(codes, record);
                    } else {
                        self.halve(assessor, codes, record, &mut halves);
                    }
                }
            });
            halves
        };
        let results: Vec<Shelf> = chunks.with_max_len(1).map(halve_all).collect();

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
                self.shelve(codes, record);
            }
        }
    }

    fn halve(&self, assessor: &mut Assessor, codes: &[Code], record: Record, halves: &mut Shelf) {
        let mut half = codes.to_vec();
        for upper in 0..2 {
            half[record.axis as usize] = 2 * codes[record.axis as usize] + upper;
            halves.push(&half, self.assess(assessor, &half, record.depth + 1));
        }
    }

    fn assess(&self, assessor: &mut Assessor, codes: &[Code], depth: u32) -> Record {
        with_simd!(self.level, simd => assessor.assess(simd, &self.program, self.bounding, codes, depth))
    }

    fn with_assessor<T>(&self, work: impl FnOnce(&mut Assessor) -> T) -> T {
        let pool = || {
            self.assessors
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let spare = pool().pop();
        let mut assessor = spare.unwrap_or_else(|| Assessor::new(&self.program, self.bounding));
        let result = work(&mut assessor);
        pool().push(assessor);
        result
    }

    fn shelve(&mut self, codes: &[Code], record: Record) {
        if record.axis == NO_AXIS {
            self.settled = [self.settled[0] + record.low, self.settled[1] + record.high];
        } else {
            self.shelves[(record.high - record.low).max(1).ilog2() as usize].push(codes, record);
        }
    }

    /// Gives up the boxes with the least undecided volume. It stays between the bounds.
    fn make_room(&mut self) {
        let excess = self.open().saturating_sub(self.capacity);
        let mut retired = Shelf::default();
        for shelf in self.shelves.iter_mut().filter(|_| excess > 0) {
            shelf.give(
                excess - retired.records.len(),
                self.program.dimension,
                &mut retired,
            );
        }
        for record in retired.records {
            self.shelve(
                &[],
                Record {
                    axis: NO_AXIS,
                    ..record
                },
            );
        }
    }
}
