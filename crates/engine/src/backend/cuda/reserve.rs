//! The part of the frontier that waits in host memory, because the device has no room for it.

use crate::backend::Frontier;
use crate::backend::frontier::{Code, NO_AXIS, Record};

pub(super) const SHELVES: usize = 64;

/// The binary logarithm of a box's undecided share.
pub(super) fn bucket(record: &Record) -> usize {
    record.high.saturating_sub(record.low).max(1).ilog2() as usize
}

pub(super) struct Reserve {
    dimension: usize,
    buckets: [(Vec<Code>, Vec<Record>); SHELVES],
    settled: [u64; 2],
    /// Bounds on the violating share of all that is here, open or settled.
    pub total: [u64; 2],
}

impl Reserve {
    pub(super) fn new(dimension: usize) -> Self {
        Self {
            dimension,
            buckets: std::array::from_fn(|_| Default::default()),
            settled: [0, 0],
            total: [0, 0],
        }
    }

    pub(super) fn open(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.1.len()).sum()
    }

    pub(super) fn top_bucket(&self) -> Option<usize> {
        self.buckets.iter().rposition(|bucket| !bucket.1.is_empty())
    }

    pub(super) fn absorb(&mut self, boxes: Frontier) {
        add(&mut self.total, boxes.total());
        add(&mut self.settled, boxes.settled);
        let mut counts = [0; SHELVES];
        boxes
            .records
            .iter()
            .for_each(|record| counts[bucket(record)] += 1);
        for ((codes, records), count) in self.buckets.iter_mut().zip(counts) {
            codes.reserve_exact(count * self.dimension);
            records.reserve_exact(count);
        }
        for (index, record) in boxes.records.iter().enumerate() {
            if record.axis == NO_AXIS {
                add(&mut self.settled, [record.low, record.high]);
            } else {
                let (codes, records) = &mut self.buckets[bucket(record)];
                codes.extend_from_slice(&boxes.codes[index * self.dimension..][..self.dimension]);
                records.push(*record);
            }
        }
    }

    /// Hands out up to `count` boxes, those with the most undecided volume.
    pub(super) fn lend(&mut self, count: usize) -> Frontier {
        let boxes = self.remove(count, (0..SHELVES).rev());
        let [low, high] = boxes.total();
        self.total = [self.total[0] - low, self.total[1] - high];
        boxes
    }

    /// Gives up the boxes with the least undecided volume. It stays between the bounds.
    pub(super) fn shrink_to(&mut self, count: usize) {
        let retired = self.remove(self.open().saturating_sub(count), 0..SHELVES);
        add(&mut self.settled, retired.total());
    }

    pub(super) fn into_frontier(mut self) -> Frontier {
        Frontier {
            settled: self.settled,
            ..self.lend(usize::MAX)
        }
    }

    fn remove(&mut self, count: usize, order: impl Iterator<Item = usize>) -> Frontier {
        let count = count.min(self.open());
        let mut boxes = Frontier {
            dimension: self.dimension,
            codes: Vec::with_capacity(count * self.dimension),
            records: Vec::with_capacity(count),
            settled: [0, 0],
        };
        for index in order {
            let (codes, records) = &mut self.buckets[index];
            let keep = records.len().saturating_sub(count - boxes.records.len());
            boxes.codes.extend(codes.drain(keep * self.dimension..));
            boxes.records.extend(records.drain(keep..));
            codes.shrink_to_fit();
            records.shrink_to_fit();
        }
        boxes
    }
}

fn add(sum: &mut [u64; 2], [low, high]: [u64; 2]) {
    *sum = [sum[0] + low, sum[1] + high];
}
