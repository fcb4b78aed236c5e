//! The two ways to bound a box, and the memory that each thread needs for them.

use std::sync::Arc;

use fearless_simd::Level;
use safecount_core::number::with_simd;

use super::Bucket;
use super::assess::Assessor;
use super::tails::{self, Descent, Table};
use super::zonotope::Zonotope;
use crate::backend::frontier::{Code, Record, WHOLE};
use crate::backend::{Bounding, Program};

/// Float32 is tried on the halves of a box of which more than one part in this many is undecided.
const ROUGH: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// Each activation's error counts at its worst. A GPU does the same.
    Worst(Bounding),
    /// Errors count by how often they are large. Only the CPU does that.
    Tails,
}

impl Rule {
    /// The memory that one thread needs.
    pub(crate) fn scratch_bytes(self, program: &Program) -> usize {
        match self {
            Self::Worst(bounding) => Zonotope::bytes(program, bounding.propagation),
            Self::Tails => Descent::bytes(program),
        }
    }

    /// Roughly the multiplications that bounding the cube is worth.
    pub(crate) fn cube_work(self, program: &Program) -> f64 {
        match self {
            Self::Worst(_) => program.box_work() as f64,
            Self::Tails => Descent::cube_work(program),
        }
    }

    /// How many times as many boxes one halving bounds as by [`Rule::Worst`].
    pub(super) fn reach(self) -> usize {
        match self {
            Self::Worst(_) => 1,
            Self::Tails => tails::BOXES / 2,
        }
    }
}

/// The scratch space of one thread.
pub(super) enum Worker {
    Worst(Box<Halver>),
    Tails(Box<Descent>),
}

pub(super) struct Halver {
    program: Arc<Program>,
    bounding: Bounding,
    level: Level,
    assessor: Assessor,
    boxes: u64,
}

impl Worker {
    pub(super) fn new(program: Arc<Program>, rule: Rule, level: Level) -> Self {
        match rule {
            Rule::Worst(bounding) => Self::Worst(Box::new(Halver {
                assessor: Assessor::new(&program, bounding),
                program,
                bounding,
                level,
                boxes: 0,
            })),
            Rule::Tails => Self::Tails(Box::new(Descent::new(program, level))),
        }
    }

    /// The cube's record, and what [`Worker::halve`] needs to know of it. `None` if it was aborted.
    pub(super) fn cube(&mut self, abort: &dyn Fn() -> bool) -> Option<(Table, Record)> {
        match self {
            Self::Worst(own) => {
                let codes = vec![1; own.program.dimension];
                Some((Table::default(), own.assess(&codes, (0, true))))
            }
            Self::Tails(own) => own.cube(abort),
        }
    }

    /// Adds a box's parts to `halves`, or the box itself if `abort` comes first.
    pub(super) fn halve(
        &mut self,
        cube: &Table,
        (codes, record): (&[Code], Record),
        halves: &mut Bucket,
        abort: &dyn Fn() -> bool,
    ) {
        match self {
            _ if abort() => halves.push(codes, record),
            Self::Worst(own) => {
                let mut half = codes.to_vec();
                let is_rough = record.high - record.low > (WHOLE >> record.depth) / ROUGH;
                for upper in 0..2 {
                    half[record.axis as usize] = 2 * codes[record.axis as usize] + upper;
                    halves.push(&half, own.assess(&half, (record.depth + 1, is_rough)));
                }
            }
            Self::Tails(own) => own.halve(cube, (codes, record), halves, abort),
        }
    }

    /// Roughly the multiplications that it has done since this was last asked.
    pub(super) fn take_work(&mut self) -> u64 {
        match self {
            Self::Worst(own) => std::mem::take(&mut own.boxes) * own.program.box_work() as u64,
            Self::Tails(own) => own.take_work(),
        }
    }
}

impl Halver {
    fn assess(&mut self, codes: &[Code], depth: (u32, bool)) -> Record {
        self.boxes += 1;
        with_simd!(self.level, simd => self.assessor.assess(simd, &self.program, self.bounding, codes, depth))
    }
}
