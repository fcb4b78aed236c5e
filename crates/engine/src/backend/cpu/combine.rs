//! Turns what is known about a box's comparisons into the share of it that violates.

use safecount_core::query::Formula;

use crate::backend::Program;
use crate::backend::frontier::{Code, MAX_DEPTH, NO_AXIS, Record, WHOLE};

/// With more open comparisons than this, they are not compared in pairs.
const MAX_PAIRED: usize = 12;

/// Bounds on the share of a box where something holds.
pub(super) type Chance = [f64; 2];

/// A program's comparisons over one box.
pub(super) trait Comparisons {
    fn range(&self, index: usize) -> (f64, f64);

    /// True only if `a` is above `b` throughout the box.
    fn exceeds(&self, a: usize, b: usize) -> bool;

    fn chance(&mut self, index: usize) -> Chance;
}

#[derive(Default)]
pub(super) struct Combiner {
    /// For each comparison, its truth if that is the same throughout the box.
    pub truths: Vec<Option<bool>>,
    /// For each open comparison, its chance once that has been needed.
    pub chances: Vec<Option<Chance>>,
}

impl Combiner {
    /// Starts on a box, and gives its record if all of it is decided. `known` is `None` if the box
    /// could not be bounded.
    pub(super) fn decide(
        &mut self,
        program: &Program,
        known: Option<&impl Comparisons>,
        depth: u32,
    ) -> Option<Record> {
        let truth = |(index, &strict): (usize, &bool)| {
            let (low, high) = known?.range(index);
            let (is_true, is_false) = if strict {
                (low > 0.0, high <= 0.0)
            } else {
                (low >= 0.0, high < 0.0)
            };
            (is_true || is_false).then_some(is_true)
        };
        self.truths.clear();
        self.truths
            .extend(program.strict.iter().enumerate().map(truth));
        self.chances.clear();
        self.chances.resize(self.truths.len(), None);
        let share = u64::from(self.truth(&program.formula)?) * (WHOLE >> depth);
        Some(Record {
            low: share,
            high: share,
            depth,
            axis: NO_AXIS,
        })
    }

    pub(super) fn truth(&self, formula: &Formula<usize>) -> Option<bool> {
        formula.truth(&mut |&index| self.truths[index])
    }

    /// The chance of an undecided formula, from its parts' by Frechet's inequalities. With `pairs`,
    /// comparisons are first compared with each other.
    pub(super) fn chance(
        &mut self,
        formula: &Formula<usize>,
        known: &mut impl Comparisons,
        pairs: bool,
    ) -> Chance {
        let (parts, is_all) = match formula {
            Formula::Atom(index) => {
                return *self.chances[*index].get_or_insert_with(|| known.chance(*index));
            }
            Formula::All(parts) => (parts, true),
            Formula::Any(parts) => (parts, false),
        };
        let mut open: Vec<&Formula<usize>> = parts
            .iter()
            .filter(|part| self.truth(part).is_none())
            .collect();
        if pairs && open.len() <= MAX_PAIRED {
            drop_implied(&mut open, known, is_all);
        }
        let mut whole: Chance = if is_all { [1.0, 1.0] } else { [0.0, 0.0] };
        for part in open {
            let [low, high] = self.chance(part, known, pairs);
            whole = if is_all {
                [
                    (whole[0] + low - 1.0 - f64::EPSILON).max(0.0),
                    whole[1].min(high),
                ]
            } else {
                [whole[0].max(low), (whole[1] + high + f64::EPSILON).min(1.0)]
            };
        }
        whole
    }
}

/// Of two comparisons where one is the larger throughout, only one matters.
fn drop_implied(open: &mut Vec<&Formula<usize>>, known: &impl Comparisons, is_all: bool) {
    for index in (0..open.len()).rev() {
        let Formula::Atom(own) = open[index] else {
            continue;
        };
        let replaces = |other: &&Formula<usize>| match other {
            Formula::Atom(other) if is_all => known.exceeds(*own, *other),
            Formula::Atom(other) => known.exceeds(*other, *own),
            _ => false,
        };
        if open.iter().any(replaces) {
            open.remove(index);
        }
    }
}

/// The record of an undecided box, to be halved along the axis with the best score.
pub(super) fn open_record(
    [low, high]: Chance,
    codes: &[Code],
    depth: u32,
    scores: &[f64],
) -> Record {
    let units = WHOLE >> depth;
    let halvable = (0..codes.len())
        .rev()
        .filter(|&axis| codes[axis] >> 31 == 0 && depth < MAX_DEPTH);
    let axis = halvable.max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    Record {
        low: (low * units as f64) as u64,
        high: ((high * units as f64).ceil() as u64).clamp(1, units),
        depth,
        axis: axis.map_or(NO_AXIS, |axis| axis as u32),
    }
}
