//! Halves one open cell depth first, until no part of it has much undecided volume.
//!
//! Depth first, each reduced net serves a whole subtree and is then dropped. The leaves are not kept
//! either, only the roots of subtrees that are cheap to grow again.

use super::assess::{Assessor, Subject};
use super::net::Net;
use crate::backend::cpu::combine::open_record;
use crate::backend::frontier::{Code, NO_AXIS, Record, WHOLE, side};
use crate::backend::traits::Abort;

/// A visit leaves at most this part of a root's peak undecided in any leaf.
const STEP: u64 = 16;

/// A subtree is grown again as a whole while it costs at most this many times its root alone, or
/// this many multiplications.
const REGROWTH: usize = 4;
const SMALL_WORK: usize = 1 << 20;

/// A visit stops halving once it has cost this many times the previous one.
const MOST_GROWTH: usize = 64;

/// A side that is this many times narrower than the widest scores less. A silhouette scores alike at any
/// scale, and would otherwise keep an axis that also matters from ever being halved.
const THIN: f64 = 1024.0;

/// An open cell, and the subtree that was last grown from it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Root {
    /// The most undecided volume in a leaf that can be halved.
    pub peak: u64,
    pub codes: Vec<Code>,
    pub share: [u64; 2],
    pub work: usize,
}

/// What a visit makes of a root.
#[derive(Default)]
pub(super) struct Growth {
    /// They cover the cell. Those without a peak are settled.
    pub roots: Vec<Root>,
    pub cells: u64,
    pub work: usize,
    /// A likely violation in the leaf with the most violating volume, or else the most undecided.
    pub lead: ([u64; 2], Vec<f64>),
    /// The same in the leaf with the most undecided volume.
    pub doubt: (u64, Vec<f64>),
}

struct Visit<'a> {
    assessor: Box<dyn Assessor + 'a>,
    codes: Vec<Code>,
    cell: Vec<[f64; 2]>,
    scores: Vec<f64>,
    threshold: u64,
    /// The most work in one root's subtree, once that is known, and in all.
    root_work: Option<usize>,
    most_work: usize,
    abort: Abort<'a>,
    /// The work after which to ask it again.
    next_look: usize,
    growth: Growth,
}

/// The bounds and the peak of a subtree, unless it has been cut into roots.
type Subtree = Option<([u64; 2], u64)>;

/// Without `may_cut`, the cell stays one root. `None` after `abort`.
pub(super) fn visit(subject: &Subject, root: &Root, may_cut: bool, abort: Abort) -> Option<Growth> {
    let mut visit = Visit {
        assessor: subject.assessor(),
        codes: root.codes.clone(),
        cell: root.codes.iter().map(|&code| side(code)).collect(),
        scores: Vec::new(),
        threshold: root.peak / STEP,
        root_work: (!may_cut).then_some(usize::MAX),
        most_work: MOST_GROWTH * root.work.max(SMALL_WORK),
        abort,
        next_look: 0,
        growth: Growth::default(),
    };
    let subtree = visit.grow(&subject.net, root.depth())?;
    visit.growth.work = visit.assessor.work();
    visit.keep(subtree, visit.growth.work);
    Some(visit.growth)
}

impl Root {
    pub(super) fn depth(&self) -> u32 {
        self.codes.iter().map(|code| code.ilog2()).sum()
    }
}

impl Visit<'_> {
    fn grow(&mut self, net: &Net, depth: u32) -> Option<Subtree> {
        let before = self.assessor.work();
        if before >= self.next_look {
            self.next_look = before + SMALL_WORK;
            (!(self.abort)()).then_some(())?;
        }
        let own = self.assess(net, depth);
        let peak = if own.axis == NO_AXIS {
            0
        } else {
            (own.high - own.low).max(1)
        };
        if peak <= self.threshold || before > self.most_work {
            self.note_leaf(own);
            return Some(Some(([own.low, own.high], peak)));
        }
        // A small net repays its reduction only over many cells.
        let repays = peak / 4 > self.threshold || self.assessor.work() - before > SMALL_WORK;
        let reduced = repays
            .then(|| self.assessor.reduce(net, &self.cell))
            .flatten();
        let first_work = (REGROWTH * self.assessor.work()).max(SMALL_WORK);
        let root_work = *self.root_work.get_or_insert(first_work);
        let axis = own.axis as usize;
        let (code, mut halves) = (self.codes[axis], [(None, 0); 2]);
        for (half, code) in halves.iter_mut().zip([2 * code, 2 * code + 1]) {
            (self.codes[axis], self.cell[axis]) = (code, side(code));
            let start = self.assessor.work();
            let subtree = self.grow(reduced.as_ref().unwrap_or(net), depth + 1)?;
            *half = (subtree, self.assessor.work() - start);
        }
        let whole = match halves {
            [(Some((a, a_peak)), _), (Some((b, b_peak)), _)]
                if self.assessor.work() - before <= root_work =>
            {
                let share = [own.low.max(a[0] + b[0]), own.high.min(a[1] + b[1])];
                Some((share, a_peak.max(b_peak)))
            }
            _ => None,
        };
        if whole.is_none() {
            for ((subtree, work), code) in halves.into_iter().zip([2 * code, 2 * code + 1]) {
                self.codes[axis] = code;
                self.keep(subtree, work);
            }
        }
        (self.codes[axis], self.cell[axis]) = (code, side(code));
        Some(whole)
    }

    fn assess(&mut self, net: &Net, depth: u32) -> Record {
        self.growth.cells += 1;
        match self.assessor.assess(net, &self.cell) {
            [low, high] if high == 0.0 || low == 1.0 => {
                let share = u64::from(low == 1.0) * (WHOLE >> depth);
                Record {
                    low: share,
                    high: share,
                    depth,
                    axis: NO_AXIS,
                }
            }
            chance => {
                let widest = self.cell.iter().map(|side| side[1]).fold(0.0, f64::max);
                let scores = self.assessor.scores().iter().zip(&self.cell);
                self.scores.clear();
                (self.scores)
                    .extend(scores.map(|(score, side)| score * (THIN * side[1] / widest).min(1.0)));
                open_record(chance, &self.codes, depth, &self.scores)
            }
        }
    }

    fn note_leaf(&mut self, leaf: Record) {
        let Growth { lead, doubt, .. } = &mut self.growth;
        if [leaf.low, leaf.high] > lead.0 {
            *lead = ([leaf.low, leaf.high], self.assessor.lead(&self.cell));
        }
        if leaf.high - leaf.low > doubt.0 {
            *doubt = (leaf.high - leaf.low, self.assessor.lead(&self.cell));
        }
    }

    fn keep(&mut self, subtree: Subtree, work: usize) {
        self.growth.roots.extend(subtree.map(|(share, peak)| Root {
            peak,
            codes: self.codes.clone(),
            share,
            work,
        }));
    }
}
