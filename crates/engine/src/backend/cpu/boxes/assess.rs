//! Turns a box's bounds into the share of it that violates, and picks the axis to halve it along.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::uniform_sum::UniformSum;
use super::zonotope::Zonotope;
use crate::backend::cpu::combine::{Chance, Combiner, Comparisons, open_record};
use crate::backend::frontier::{Code, Record, side};
use crate::backend::{Bounding, Program, Propagation, single};

/// The scratch space of one thread.
pub(super) struct Assessor {
    zonotope: Zonotope,
    sum: UniformSum,
    factors: Vec<f64>,
    combiner: Combiner,
    influences: Vec<f64>,
    scores: Vec<f64>,
    fits_float32: bool,
}

struct View<'a, S> {
    simd: S,
    zonotope: &'a Zonotope,
    /// The column of the first comparison.
    first: usize,
    sum: &'a mut UniformSum,
    factors: &'a mut Vec<f64>,
}

impl Assessor {
    pub(super) fn new(program: &Program, bounding: Bounding) -> Self {
        Self {
            zonotope: Zonotope::new(program, bounding.propagation),
            sum: UniformSum::default(),
            factors: Vec::new(),
            combiner: Combiner::default(),
            influences: program.influences(),
            scores: Vec::new(),
            fits_float32: bounding.propagation == Propagation::Affine && single::fits(program),
        }
    }

    /// If a box is `rough`, float32 is tried first.
    pub(super) fn assess<S: Simd>(
        &mut self,
        simd: S,
        program: &Program,
        bounding: Bounding,
        codes: &[Code],
        (depth, is_rough): (u32, bool),
    ) -> Record {
        self.zonotope.may_narrow = is_rough && self.fits_float32;
        let is_bounded = self.zonotope.propagate(simd, program, codes);
        let first = program.layers.last().map_or(0, |layer| layer.writes.start);
        let mut view = View {
            simd,
            zonotope: &self.zonotope,
            first,
            sum: &mut self.sum,
            factors: &mut self.factors,
        };
        let known = is_bounded.then_some(&view);
        if let Some(record) = self.combiner.decide(program, known, depth) {
            return record;
        }

        let mut open = (first..)
            .zip(&self.combiner.truths)
            .filter(|it| it.1.is_none());
        if view.zonotope.is_narrow && open.any(|it| view.zonotope.is_rounded(it.0)) {
            return self.assess(simd, program, bounding, codes, (depth, false));
        }
        let is_affine = is_bounded && bounding.propagation == Propagation::Affine;
        let chance = if is_bounded && !bounding.whole_boxes && self.zonotope.axes > 0 {
            self.combiner.chance(&program.formula, &mut view, is_affine)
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
        open_record(chance, codes, depth, &self.scores)
    }

    /// Shares out what is undecided among the axes. An open ReLU's error goes to the axes that its
    /// input varies along, and what no error explains to those that the comparisons vary along.
    fn score_axes(&mut self, first: usize, whole_boxes: bool) {
        let Self {
            zonotope, scores, ..
        } = self;
        let Combiner { truths, chances } = &self.combiner;
        let matters =
            |index: &usize| truths[*index].is_none() && (whole_boxes || chances[*index].is_some());
        let open: Vec<usize> = (0..truths.len())
            .filter(matters)
            .map(|index| first + index)
            .collect();
        // The weighted widths stay in, too small to do more than break ties.
        scores.iter_mut().for_each(|score| *score *= 1e-30);
        let mut share_out = |column: usize, blame: f64| {
            let along = |axis: usize| zonotope.middle(1 + axis, column).abs();
            let total: f64 = (0..zonotope.axes).map(along).sum();
            if total > 0.0 {
                scores
                    .iter_mut()
                    .enumerate()
                    .for_each(|(axis, score)| *score += blame * along(axis) / total);
            }
        };
        for (row, &origin) in (1 + zonotope.axes..).zip(&zonotope.origins) {
            share_out(
                origin,
                open.iter()
                    .map(|&column| zonotope.middle(row, column).abs())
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
            let swing: f64 = (1..=zonotope.axes)
                .map(|row| zonotope.middle(row, column).abs())
                .sum();
            share_out(column, weight * swing + zonotope.slack(column));
        }
    }
}

impl<S: Simd> Comparisons for View<'_, S> {
    fn range(&self, index: usize) -> (f64, f64) {
        self.zonotope.range(self.first + index)
    }

    fn exceeds(&self, a: usize, b: usize) -> bool {
        let (zonotope, a, b) = (self.zonotope, self.first + a, self.first + b);
        let swing: f64 = (1..zonotope.rows)
            .map(|row| (zonotope.middle(row, a) - zonotope.middle(row, b)).abs())
            .sum();
        zonotope.middle(0, a) - zonotope.middle(0, b)
            > swing + zonotope.slack(a) + zonotope.slack(b)
    }

    fn chance(&mut self, index: usize) -> Chance {
        between_half_spaces(self.simd, self, self.first + index)
    }
}

/// A comparison lies between two parallel linear functions, so its chance between two half-spaces'.
#[simd]
fn between_half_spaces<S: Simd>(simd: S, view: &mut View<S>, column: usize) -> Chance {
    let zonotope = view.zonotope;
    let errors: f64 = (1 + zonotope.axes..zonotope.rows)
        .map(|row| zonotope.middle(row, column).abs())
        .sum();
    let reach = errors + zonotope.slack(column);
    let limits = [
        zonotope.middle(0, column) - reach,
        zonotope.middle(0, column) + reach,
    ];
    view.factors.clear();
    (view.factors).extend((1..=zonotope.axes).map(|row| zonotope.middle(row, column)));
    view.sum.chances(simd, view.factors, limits)
}
