//! Turns a box's bounds into the share of it that violates, and picks the axis to halve it along.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::propagate::Forms;
use super::uniform_sum::UniformSum;
use crate::backend::frontier::{Code, MAX_DEPTH, NO_AXIS, Record, WHOLE, side};
use crate::backend::{Bounding, Program, Propagation};
use crate::property::Formula;

/// With more open comparisons than this, they are not compared in pairs.
const MAX_PAIRED: usize = 12;

/// Bounds on the share of a box where something holds.
type Chance = [f64; 2];

/// The scratch space of one thread.
pub(super) struct Assessor {
    forms: Forms,
    sum: UniformSum,
    factors: Vec<f64>,
    /// For each comparison, its truth if that is the same throughout the box.
    truths: Vec<Option<bool>>,
    /// For each open comparison, its chance once that has been needed.
    chances: Vec<Option<Chance>>,
    influences: Vec<f64>,
    scores: Vec<f64>,
}

impl Assessor {
    pub(super) fn new(program: &Program, bounding: Bounding) -> Self {
        Self {
            forms: Forms::new(program, bounding.propagation),
            sum: UniformSum::default(),
            factors: Vec::new(),
            truths: Vec::new(),
            chances: Vec::new(),
            influences: program.influences(),
            scores: Vec::new(),
        }
    }

    pub(super) fn assess<S: Simd>(
        &mut self,
        simd: S,
        program: &Program,
        bounding: Bounding,
        codes: &[Code],
        depth: u32,
    ) -> Record {
        let units = WHOLE >> depth;
        let is_bounded = self.forms.propagate(simd, program, codes);
        let first = program.layers.last().map_or(0, |layer| layer.writes.start);
        let truth = |(index, &strict): (usize, &bool)| {
            let (low, high) = self.forms.range(first + index);
            let (is_true, is_false) = if strict {
                (low > 0.0, high <= 0.0)
            } else {
                (low >= 0.0, high < 0.0)
            };
            (is_bounded && (is_true || is_false)).then_some(is_true)
        };
        self.truths.clear();
        self.truths
            .extend(program.strict.iter().enumerate().map(truth));
        if let Some(violates) = self.truth(&program.formula) {
            let share = if violates { units } else { 0 };
            return Record {
                low: share,
                high: share,
                depth,
                axis: NO_AXIS,
            };
        }

        self.chances.clear();
        self.chances.resize(self.truths.len(), None);
        let is_affine = is_bounded && bounding.propagation == Propagation::Affine;
        let [low, high] = if is_bounded && !bounding.whole_boxes && self.forms.axes > 0 {
            self.chance(simd, &program.formula, first, is_affine)
        } else {
            [0.0, 1.0]
        };
        self.scores.clear();
        let sides = codes.iter().zip(&self.influences);
        self.scores
            .extend(sides.map(|(&code, influence)| side(code)[1] * influence));
        if is_affine {
            self.score_axes(first, bounding.whole_boxes);
        }
        let halvable = (0..codes.len())
            .rev()
            .filter(|&axis| codes[axis] >> 31 == 0 && depth < MAX_DEPTH);
        let axis = halvable.max_by(|&a, &b| self.scores[a].total_cmp(&self.scores[b]));
        Record {
            low: (low * units as f64) as u64,
            high: ((high * units as f64).ceil() as u64).clamp(1, units),
            depth,
            axis: axis.map_or(NO_AXIS, |axis| axis as u32),
        }
    }

    fn truth(&self, formula: &Formula<usize>) -> Option<bool> {
        formula.truth(&mut |&index| self.truths[index])
    }

    /// The chance of an undecided formula, from its parts' by Frechet's inequalities.
    fn chance<S: Simd>(
        &mut self,
        simd: S,
        formula: &Formula<usize>,
        first: usize,
        is_affine: bool,
    ) -> Chance {
        let (parts, is_all) = match formula {
            Formula::Atom(index) => return self.comparison(simd, *index, first),
            Formula::All(parts) => (parts, true),
            Formula::Any(parts) => (parts, false),
        };
        let mut open: Vec<&Formula<usize>> = parts
            .iter()
            .filter(|part| self.truth(part).is_none())
            .collect();
        if is_affine && open.len() <= MAX_PAIRED {
            self.drop_implied(&mut open, first, is_all);
        }
        let mut whole: Chance = if is_all { [1.0, 1.0] } else { [0.0, 0.0] };
        for part in open {
            let [low, high] = self.chance(simd, part, first, is_affine);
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

    /// Of two comparisons where one is the larger throughout, only one matters.
    fn drop_implied(&self, open: &mut Vec<&Formula<usize>>, first: usize, is_all: bool) {
        for index in (0..open.len()).rev() {
            let Formula::Atom(own) = open[index] else {
                continue;
            };
            let replaces = |other: &&Formula<usize>| match other {
                Formula::Atom(other) if is_all => self.exceeds(first + own, first + other),
                Formula::Atom(other) => self.exceeds(first + other, first + own),
                _ => false,
            };
            if open.iter().any(replaces) {
                open.remove(index);
            }
        }
    }

    /// Whether one column is above another throughout the box.
    fn exceeds(&self, a: usize, b: usize) -> bool {
        let forms = &self.forms;
        let swing: f64 = (1..forms.rows)
            .map(|row| (forms.middle(row, a) - forms.middle(row, b)).abs())
            .sum();
        forms.middle(0, a) - forms.middle(0, b) > swing + forms.slack(a) + forms.slack(b)
    }

    /// A comparison lies between two parallel linear functions, so its chance between two half-spaces'.
    #[simd]
    fn comparison<S: Simd>(&mut self, simd: S, index: usize, first: usize) -> Chance {
        if let Some(known) = self.chances[index] {
            return known;
        }
        let Self {
            forms,
            factors,
            sum,
            ..
        } = self;
        let column = first + index;
        let errors: f64 = (1 + forms.axes..forms.rows)
            .map(|row| forms.middle(row, column).abs())
            .sum();
        let reach = errors + forms.slack(column);
        let limits = [
            forms.middle(0, column) - reach,
            forms.middle(0, column) + reach,
        ];
        factors.clear();
        factors.extend((1..=forms.axes).map(|row| forms.middle(row, column)));
        let chance = sum.chances(simd, factors, limits);
        self.chances[index] = Some(chance);
        chance
    }

    /// Shares out what is undecided among the axes. An open ReLU's error goes to the axes that its
    /// input varies along, and what no error explains to those that the comparisons vary along.
    fn score_axes(&mut self, first: usize, whole_boxes: bool) {
        let Self { forms, scores, .. } = self;
        let matters = |index: &usize| {
            self.truths[*index].is_none() && (whole_boxes || self.chances[*index].is_some())
        };
        let open: Vec<usize> = (0..self.truths.len())
            .filter(matters)
            .map(|index| first + index)
            .collect();
        // The weighted widths stay in, too small to do more than break ties.
        scores.iter_mut().for_each(|score| *score *= 1e-30);
        let mut share_out = |column: usize, blame: f64| {
            let along = |axis: usize| forms.middle(1 + axis, column).abs();
            let total: f64 = (0..forms.axes).map(along).sum();
            if total > 0.0 {
                scores
                    .iter_mut()
                    .enumerate()
                    .for_each(|(axis, score)| *score += blame * along(axis) / total);
            }
        };
        for (row, &origin) in (1 + forms.axes..).zip(&forms.origins) {
            share_out(
                origin,
                open.iter()
                    .map(|&column| forms.middle(row, column).abs())
                    .sum(),
            );
        }
        let weight = if whole_boxes {
            1.0
        } else if open.len() > 1 {
            0.1
        } else {
            1e-3
        };
        for &column in &open {
            let swing: f64 = (1..=forms.axes)
                .map(|row| forms.middle(row, column).abs())
                .sum();
            share_out(column, weight * swing + forms.slack(column));
        }
    }
}
