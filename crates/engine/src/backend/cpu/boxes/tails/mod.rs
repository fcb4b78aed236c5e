//! Bounds boxes by the tails of each activation's error, rather than by its worst case.
//!
//! Over many inputs a neuron rarely comes near the ends of its range. So each value has several
//! levels, and for each a bound on the mean amount by which it is exceeded. `docs/soundness.md` has
//! the argument. A box is halved a few times in a row, each half from its parent's table, so that
//! neurons that have become straight cost nothing.

mod gap;
mod judge;
mod narrow;
mod table;
mod tail;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use fearless_simd::{Level, Simd};
use safecount_core::number::with_simd;

use self::judge::Judge;
use self::narrow::{Failure, Input, Narrower, Part, TILE};
pub(super) use self::table::Table;
use self::tail::Tails;
use super::Bucket;
use crate::backend::Program;
use crate::backend::frontier::{Code, NO_AXIS, Record, WHOLE, side};
use crate::backend::program::PADDING;

/// A box is halved up to this many times in a row, while a half keeps over a sixteenth of its
/// undecided volume.
const HALVINGS: usize = 5;
const KEPT: u64 = 16;

/// About how many boxes are then bounded for each one that is halved.
pub(super) const BOXES: usize = 16;

/// Judging a box is worth about this many multiplications, and this many for each axis.
const JUDGING_WORK: (u64, u64) = (20_000, 500);

/// A multiplication here takes about as long as this many in [`Program::box_work`].
const SLOWNESS: u64 = 2;

/// The scratch space of one thread.
pub(super) struct Descent {
    program: Arc<Program>,
    level: Level,
    narrower: Narrower,
    judge: Judge,
    part: Part,
    /// Those of the box in hand and of its halves so far.
    tables: [Table; HALVINGS + 1],
}

/// What the halvings of one box share.
struct Task<'a> {
    codes: Vec<Code>,
    /// Halves with no more undecided volume than this are left for later.
    floor: u64,
    halves: &'a mut Bucket,
    abort: &'a dyn Fn() -> bool,
}

impl Descent {
    pub(super) fn new(program: Arc<Program>, level: Level) -> Self {
        Self {
            program,
            level,
            narrower: Narrower::default(),
            judge: Judge::default(),
            part: Part::default(),
            tables: Default::default(),
        }
    }

    /// The most memory that one takes, together with the cube's table.
    pub(super) fn bytes(program: &Program) -> usize {
        let terms = Table::stages(program)
            .last()
            .map_or(0, |it| it.end() + TILE * it.stride);
        let each = 2 * (size_of::<Input>() + size_of::<Tails>() + 512);
        terms.saturating_mul((HALVINGS + 3) * size_of::<f64>()) + program.columns() * each
    }

    /// Roughly the multiplications that bounding the cube is worth. No later box costs much more.
    pub(super) fn cube_work(program: &Program) -> f64 {
        SLOWNESS as f64 * Narrower::most_work(&Table::stages(program))
    }

    /// The multiplications that it has done since this was last asked.
    pub(super) fn take_work(&mut self) -> u64 {
        SLOWNESS * std::mem::take(&mut self.narrower.work)
    }

    /// The cube's table and record. `None` if `abort` ends that early.
    pub(super) fn cube(&mut self, abort: &dyn Fn() -> bool) -> Option<(Table, Record)> {
        let (whole, codes) = (Table::new(&self.program), vec![1; self.program.dimension]);
        let outcome = with_simd!(self.level, simd => {
            let outcome = self.enter(simd, &whole, &codes, abort);
            self.record(simd, outcome, 0, (&codes, 0))
        });
        Some((std::mem::take(&mut self.tables[0]), outcome?))
    }

    /// Adds a box's parts to `halves`, or the box itself if `abort` ends that early.
    pub(super) fn halve(
        &mut self,
        cube: &Table,
        (codes, record): (&[Code], Record),
        halves: &mut Bucket,
        abort: &dyn Fn() -> bool,
    ) {
        let known = halves.records.len();
        let mut task = Task {
            codes: codes.to_vec(),
            floor: (record.high - record.low) / KEPT,
            halves,
            abort,
        };
        let (done, axis) = with_simd!(self.level, simd => match self.enter(simd, cube, codes, abort) {
            Ok(()) => (self.descend(simd, 0, record, &mut task), record.axis),
            Err(Failure::Aborted) => (None, record.axis),
            Err(Failure::Overflow) => (None, NO_AXIS),
        });
        if done.is_none() {
            halves.records.truncate(known);
            halves.codes.truncate(known * codes.len());
            halves.push(codes, Record { axis, ..record });
        }
    }

    /// Narrows a table of the cube to a box, as the first of `tables`.
    fn enter<S: Simd>(
        &mut self,
        simd: S,
        cube: &Table,
        codes: &[Code],
        abort: &dyn Fn() -> bool,
    ) -> Result<(), Failure> {
        self.part.set(codes.iter().copied());
        (self.narrower).narrow(simd, (cube, &mut self.tables[0]), &self.part, abort)
    }

    /// Halves the box whose table is at `step`. `None` if that was aborted.
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        step: usize,
        parent: Record,
        task: &mut Task,
    ) -> Option<()> {
        let (axis, dimension) = (parent.axis as usize, task.codes.len());
        let code = task.codes[axis];
        for upper in 0..2 {
            (!(task.abort)()).then_some(())?;
            task.codes[axis] = 2 * code + upper;
            let half = (0..dimension).map(|it| if it == axis { 2 + upper } else { 1 });
            self.part.set(half);
            let (wider, narrower) = self.tables.split_at_mut(step + 1);
            let tables = (&wider[step], &mut narrower[0]);
            let outcome = self.narrower.narrow(simd, tables, &self.part, task.abort);
            let record = self.record(simd, outcome, step + 1, (&task.codes, parent.depth + 1))?;
            let is_worthwhile = record.axis != NO_AXIS && record.high - record.low > task.floor;
            if is_worthwhile && step + 1 < HALVINGS {
                self.descend(simd, step + 1, record, task)?;
            } else {
                task.halves.push(&task.codes, record);
            }
        }
        task.codes[axis] = code;
        Some(())
    }

    /// The record of the box whose table has just been put at `step`. `None` if that was aborted.
    fn record<S: Simd>(
        &mut self,
        simd: S,
        outcome: Result<(), Failure>,
        step: usize,
        (codes, depth): (&[Code], u32),
    ) -> Option<Record> {
        self.narrower.work += JUDGING_WORK.0 + JUDGING_WORK.1 * codes.len() as u64;
        let found = (&self.tables[step], &self.narrower);
        match outcome {
            Ok(()) => Some(
                self.judge
                    .record(simd, &self.program, found, (codes, depth)),
            ),
            Err(Failure::Aborted) => None,
            Err(Failure::Overflow) => Some(Record {
                low: 0,
                high: WHOLE >> depth,
                depth,
                axis: NO_AXIS,
            }),
        }
    }
}

impl Part {
    fn set(&mut self, codes: impl Iterator<Item = Code>) {
        self.centres.clear();
        self.reaches.clear();
        for [centre, reach] in codes.map(side) {
            self.centres.push(centre);
            self.reaches.push(reach);
        }
        let padded = self.centres.len().next_multiple_of(PADDING);
        self.centres.resize(padded, 0.0);
        self.reaches.resize(padded, 0.0);
    }
}
