//! A tree of boxes that remembers the decided ones, which the frontier only adds up.

use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;
use safecount_core::number::with_simd;

use super::assess::Assessor;
use super::zonotope::Zonotope;
use crate::backend::frontier::{Code, NO_AXIS, side};
use crate::backend::{Bounding, Program, Propagation};

const BOUNDING: Bounding = Bounding {
    propagation: Propagation::Affine,
    whole_boxes: true,
};

/// The most boxes that are halved between two looks at the clock.
const BATCH: usize = 1024;

pub(crate) struct Tiling {
    program: Arc<Program>,
    level: Level,
    /// The cube comes first. Halves are neighbours, and come after their parent.
    nodes: Vec<Node>,
    capacity: usize,
    /// The most threads whose scratch space fits.
    workers: usize,
    /// No earlier node can be halved.
    next: usize,
}

/// A closed box of the cube, on all of which the program's formula has one truth.
pub(crate) struct Tile {
    /// How often the cube was halved for it.
    pub depth: u32,
    /// The axis and the exact ends of each side that is not the cube's.
    pub sides: Vec<(usize, [f64; 2])>,
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// The index of its lower half, or 0.
    halves: u32,
    axis: u32,
    depth: u8,
    truth: Option<bool>,
}

impl Node {
    fn is_open(&self) -> bool {
        self.halves == 0 && self.axis != NO_AXIS
    }
}

impl Tiling {
    /// Bounds the cube. The tree will take at most about `bytes`, and the threads as much again.
    pub(crate) fn new(program: Arc<Program>, bytes: usize) -> Self {
        let mut tiling = Self {
            workers: (bytes / Zonotope::bytes(&program, BOUNDING.propagation)).max(1),
            program,
            level: Level::new(),
            nodes: Vec::new(),
            capacity: (bytes / (2 * size_of::<Node>())).min(u32::MAX as usize),
            next: 0,
        };
        let mut assessor = Assessor::new(&tiling.program, BOUNDING);
        let cube = vec![1; tiling.program.dimension];
        tiling.nodes.push(tiling.assess(&mut assessor, &cube, 0, 0));
        tiling
    }

    /// Whether no box can be halved.
    pub(crate) fn is_finished(&self) -> bool {
        !self.nodes[self.next..].iter().any(Node::is_open)
    }

    /// Halves the oldest open boxes, which are the largest. False if there is none, or no room.
    pub(crate) fn widen(&mut self, abort: &(dyn Fn() -> bool + Sync)) -> bool {
        let mut open = (self.next..self.nodes.len()).filter(|&at| self.nodes[at].is_open());
        let batch: Vec<usize> = open.by_ref().take(BATCH).collect();
        self.next = batch.first().copied().unwrap_or(self.nodes.len());
        self.halve(&batch, abort)
    }

    /// Halves the open boxes that hold these points. False if there is none, or no room.
    pub(crate) fn deepen(
        &mut self,
        points: &[Vec<f64>],
        abort: &(dyn Fn() -> bool + Sync),
    ) -> bool {
        let mut batch: Vec<usize> = points.iter().map(|point| self.leaf(point)).collect();
        batch.retain(|&at| self.nodes[at].is_open());
        batch.sort_unstable();
        batch.dedup();
        self.halve(&batch, abort)
    }

    /// The largest boxes with this truth. Two halves that have it count as their whole.
    pub(crate) fn largest(&mut self, truth: bool, most: usize) -> Vec<Tile> {
        for at in (0..self.nodes.len()).rev() {
            let lower = self.nodes[at].halves as usize;
            if lower != 0 && self.nodes[lower].truth == self.nodes[lower + 1].truth {
                self.nodes[at].truth = self.nodes[lower].truth;
            }
        }
        let has_truth = |at: usize| self.nodes[at].truth == Some(truth);
        let mut found: Vec<usize> = (0..self.nodes.len())
            .filter(|&at| has_truth(at) && (at == 0 || !has_truth(self.nodes[at].parent as usize)))
            .collect();
        found.sort_by_key(|&at| self.nodes[at].depth);
        let tile = |at: usize| {
            let halved = self.codes(at).into_iter().enumerate().filter(|it| it.1 > 1);
            let ends = |[centre, reach]: [f64; 2]| [centre - reach, centre + reach];
            Tile {
                depth: self.nodes[at].depth.into(),
                sides: halved.map(|(axis, it)| (axis, ends(side(it)))).collect(),
            }
        };
        found.into_iter().take(most).map(tile).collect()
    }

    fn halve(&mut self, batch: &[usize], abort: &(dyn Fn() -> bool + Sync)) -> bool {
        if batch.is_empty() || self.nodes.len() + 2 * batch.len() > self.capacity {
            return false;
        }
        let halve = |assessor: &mut Assessor, &at: &usize| {
            let Node { axis, depth, .. } = self.nodes[at];
            let mut codes = self.codes(at);
            let code = codes[axis as usize];
            (!abort()).then(|| {
                [0, 1].map(|upper| {
                    codes[axis as usize] = 2 * code + upper;
                    self.assess(assessor, &codes, at, depth + 1)
                })
            })
        };
        let halves: Vec<_> = batch
            .par_iter()
            .with_min_len(batch.len().div_ceil(self.workers))
            .map_init(|| Assessor::new(&self.program, BOUNDING), halve)
            .collect();
        for (&at, halves) in batch.iter().zip(halves) {
            if let Some(halves) = halves {
                self.nodes[at].halves = self.nodes.len() as u32;
                self.nodes.extend(halves);
            }
        }
        true
    }

    fn assess(&self, assessor: &mut Assessor, codes: &[Code], parent: usize, depth: u8) -> Node {
        let record = with_simd!(self.level, simd => assessor.assess(simd, &self.program, BOUNDING, codes, (depth.into(), false)));
        Node {
            parent: parent as u32,
            halves: 0,
            axis: record.axis,
            depth,
            truth: (record.low == record.high).then_some(record.low > 0),
        }
    }

    fn codes(&self, at: usize) -> Vec<Code> {
        let parent = |&at: &usize| (at != 0).then(|| self.nodes[at].parent as usize);
        let path: Vec<usize> = std::iter::successors(Some(at), parent).collect();
        let mut codes = vec![1; self.program.dimension];
        for step in path.windows(2).rev() {
            let parent = &self.nodes[step[1]];
            let code = &mut codes[parent.axis as usize];
            *code = 2 * *code + (step[0] as u32 - parent.halves);
        }
        codes
    }

    fn leaf(&self, point: &[f64]) -> usize {
        let (mut at, mut codes) = (0, vec![1; self.program.dimension]);
        while self.nodes[at].halves != 0 {
            let axis = self.nodes[at].axis as usize;
            let upper = u32::from(point[axis] > side(codes[axis])[0]);
            codes[axis] = 2 * codes[axis] + upper;
            at = (self.nodes[at].halves + upper) as usize;
        }
        at
    }
}
