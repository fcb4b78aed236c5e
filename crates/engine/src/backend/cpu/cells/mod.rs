//! Branch and bound over a scene's parameters. `docs/methods.md` describes it.

mod assess;
mod backward;
mod credit;
mod forward;
mod judge;
mod map;
mod moving;
mod narrow;
mod net;
mod reduce;
mod scan;
mod scores;
mod still;
mod tree;

use std::collections::BinaryHeap;
use std::sync::Arc;

use rayon::prelude::*;
use safecount_core::scene::Caster;

pub(super) use self::assess::Subject;
use self::tree::{Growth, Root};
use crate::backend::frontier::{Code, Record, WHOLE, share};
use crate::backend::traits::Abort;
use crate::backend::{Devices, Frontier, Program, Refinement};

/// A batch has the roots whose peaks are at least this part of the highest, until they last cost this
/// many multiplications and there are this many. It depends on neither the clock nor the threads.
const BATCH_PEAK: u64 = 4;
const BATCH_WORK: usize = 400_000_000;
const BATCH_ROOTS: usize = 16;

/// So many positions of a batch are kept of each kind.
const LEADS: usize = 16;

/// The open cells of one piece of a scene.
pub(crate) struct Cells<'a> {
    devices: &'a Devices,
    subject: Subject,
    roots: BinaryHeap<Root>,
    capacity: usize,
    total: [u64; 2],
    bounded: u64,
    work: usize,
    leads: Vec<Vec<f64>>,
    doubts: Vec<Vec<f64>>,
}

impl<'a> Cells<'a> {
    /// `bytes` is the most that the open cells may take.
    pub(crate) fn new(
        devices: &'a Devices,
        program: Arc<Program>,
        caster: Arc<Caster>,
        bytes: usize,
    ) -> Self {
        let cube = Root {
            peak: WHOLE,
            codes: vec![1; caster.axes.len()],
            share: [0, WHOLE],
            work: 16 * program.sample_work(),
        };
        let constant = program.constant();
        Self {
            devices,
            capacity: bytes / (2 * size_of::<Root>() + size_of::<Code>() * cube.codes.len() + 16),
            total: constant.map_or(cube.share, |violates| [u64::from(violates) * WHOLE; 2]),
            roots: constant.is_none().then_some(cube).into_iter().collect(),
            subject: Subject::new(program, caster),
            bounded: 0,
            work: 0,
            leads: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub(crate) fn refinement(&self) -> Refinement {
        Refinement {
            share: share(self.total),
            open: self.roots.len(),
            bounded: self.bounded,
        }
    }

    /// Roughly the multiplications so far.
    pub(crate) fn work(&self) -> f64 {
        self.work as f64
    }

    /// Positions of the latest batch that are likely to violate, each with any noise after it.
    pub(crate) fn leads(&self) -> &[Vec<f64>] {
        &self.leads
    }

    /// Whether even a single point of the latest batch's open cells is undecided, as noise or a tie
    /// makes it. No halving decides all of them then.
    pub(crate) fn has_floor(&self) -> bool {
        let (subject, mut assessor) = (&self.subject, self.subject.assessor());
        let mut doubts = self.doubts.iter().take(4);
        doubts.any(|position| {
            let cell: Vec<_> = position[..subject.axes()]
                .iter()
                .map(|&it| [it, 0.0])
                .collect();
            subject.call(&mut *assessor, &cell).is_none()
        })
    }

    /// The share of the cube that the open cells take, roughly.
    pub(crate) fn open_share(&self) -> f64 {
        self.roots
            .iter()
            .map(|root| 0.5f64.powi(root.depth() as i32))
            .sum()
    }

    pub(crate) fn frontier(&self) -> Frontier {
        let record = |root: &Root| Record {
            low: root.share[0],
            high: root.share[1],
            depth: root.depth(),
            axis: 0,
        };
        let open = |end: usize| self.roots.iter().map(|root| root.share[end]).sum::<u64>();
        Frontier {
            dimension: self.subject.axes(),
            codes: self
                .roots
                .iter()
                .flat_map(|root| root.codes.clone())
                .collect(),
            records: self.roots.iter().map(record).collect(),
            settled: [0, 1].map(|end| self.total[end] - open(end)),
        }
    }

    /// Grows one batch of roots. Those that `abort` interrupts stay as they were.
    pub(crate) fn refine(&mut self, abort: Abort) {
        let least = self.roots.peek().map_or(0, |top| top.peak / BATCH_PEAK);
        let (mut batch, mut work) = (Vec::new(), 0);
        while (work < BATCH_WORK || batch.len() < BATCH_ROOTS)
            && self.roots.peek().is_some_and(|root| root.peak >= least)
        {
            batch.extend(self.roots.pop().inspect(|root| work += root.work));
        }
        let may_cut = self.roots.len() + 64 * batch.len() < self.capacity;
        let visit = |root: &Root| tree::visit(&self.subject, root, may_cut, abort);
        let growths: Vec<Option<Growth>> = batch.par_iter().with_max_len(1).map(visit).collect();
        let (mut leads, mut doubts) = (Vec::new(), Vec::new());
        for (root, growth) in batch.into_iter().zip(growths) {
            let Some(growth) = growth else {
                self.roots.push(root);
                continue;
            };
            self.total = [0, 1].map(|end| self.total[end] - root.share[end]);
            for part in growth.roots {
                self.total = [0, 1].map(|end| self.total[end] + part.share[end]);
                self.roots.extend((part.peak > 0).then_some(part));
            }
            self.devices.add_work(growth.cells, 0);
            self.bounded += growth.cells;
            self.work += growth.work;
            leads.push(growth.lead);
            doubts.push(growth.doubt);
        }
        (self.leads, self.doubts) = (best(leads), best(doubts));
    }
}

/// The positions with the highest ranks. The default rank has none.
fn best<R: Ord + Default>(mut positions: Vec<(R, Vec<f64>)>) -> Vec<Vec<f64>> {
    positions.retain(|it| it.0 != R::default());
    positions.sort_by(|a, b| b.0.cmp(&a.0));
    positions.into_iter().take(LEADS).map(|it| it.1).collect()
}
