//! Turns a narrowed table into the share of its box that violates, and the axis to halve next.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{TINY, inflate};

use super::super::uniform_sum::UniformSum;
use super::narrow::{Input, Narrower, load};
use super::table::Table;
use super::tail::{Norms, Tail, WORST};
use crate::backend::Program;
use crate::backend::cpu::combine::{Chance, Combiner, Comparisons, open_record};
use crate::backend::frontier::{Code, Record, side};
use crate::backend::program::PADDING;

/// How many widths of the ramp are tried, and the ratio of one to the one before.
const RAMPS: usize = 14;
const RAMP_RATIO: f64 = 0.55;

#[derive(Default)]
pub(super) struct Judge {
    combiner: Combiner,
    sum: UniformSum,
    factors: Vec<f64>,
    /// For each gap, how much of what is undecided each unit of it causes.
    harms: Vec<f64>,
    scores: Vec<f64>,
}

struct View<'a, S> {
    simd: S,
    table: &'a Table,
    found: &'a Narrower,
    sum: &'a mut UniformSum,
    factors: &'a mut Vec<f64>,
}

impl Judge {
    /// `found` has just made `table`, for the box with these sides.
    pub(super) fn record<S: Simd>(
        &mut self,
        simd: S,
        program: &Program,
        (table, found): (&Table, &Narrower),
        (codes, depth): (&[Code], u32),
    ) -> Record {
        let mut view = View {
            simd,
            table,
            found,
            sum: &mut self.sum,
            factors: &mut self.factors,
        };
        if let Some(record) = self.combiner.decide(program, Some(&view), depth) {
            return record;
        }
        let chance = self.combiner.chance(&program.formula, &mut view, true);
        self.score_axes(simd, table, found, codes);
        open_record(chance, codes, depth, &self.scores)
    }

    /// Passes what is undecided back from the comparisons. A gap's part of it is shared between the
    /// axes and the earlier gaps, by how much each moves the neuron's input.
    #[simd]
    fn score_axes<S: Simd>(&mut self, simd: S, table: &Table, found: &Narrower, codes: &[Code]) {
        // The sides' lengths stay in, too small to do more than break ties.
        self.scores.clear();
        (self.scores).extend(codes.iter().map(|&code| 1e-30 * side(code)[1]));
        self.scores.resize(table.axes, 0.0);
        self.harms.clear();
        self.harms.resize(table.neurons.len() + PADDING, 0.0);
        let chances = &self.combiner.chances;
        // Without any gap, only a smaller box tells several comparisons apart.
        let own_part = [1e-3, 0.1][usize::from(chances.iter().flatten().count() > 1)];
        for stage in table.stages.iter().rev() {
            for neuron in stage.neurons.clone() {
                let Input { norms, rest, whole } = &found.inputs[neuron];
                let usual = whole[0].usual() + whole[1].usual();
                let linear = usual - rest[0].usual() - rest[1].usual();
                let (harm, part) = match found.gaps.get(neuron) {
                    Some([up, down]) => (self.harms[neuron] * (up.usual() + down.usual()), 1.0),
                    None => match chances[neuron - found.gaps.len()] {
                        Some([low, high]) => (high - low + 1e-9, own_part),
                        None => continue,
                    },
                };
                let harm = harm / (usual + TINY);
                let along = part * harm * linear / (norms.squares + TINY * TINY);
                let (factors, weights) = table.terms[stage.row(neuron)].split_at(table.axes);
                for at in (0..factors.len()).step_by(PADDING) {
                    let factor = load(simd, factors, at);
                    let score = (factor * factor).mul_add(along, load(simd, &self.scores, at));
                    score.store_slice(&mut self.scores[at..at + PADDING]);
                }
                for at in (0..weights.len()).step_by(PADDING) {
                    let weight = load(simd, weights, at).abs();
                    let sum = weight.mul_add(harm, load(simd, &self.harms, at));
                    sum.store_slice(&mut self.harms[at..at + PADDING]);
                }
            }
        }
    }
}

impl<'a, S: Simd> View<'a, S> {
    fn input(&self, index: usize) -> &'a Input {
        &self.found.inputs[self.found.gaps.len() + index]
    }

    /// A comparison's factors of the coordinates, and its weights of the gaps.
    fn row(&self, index: usize) -> (&'a [f64], &'a [f64]) {
        let stage = &self.table.stages[self.table.stages.len() - 1];
        self.table.terms[stage.row(stage.neurons.start + index)].split_at(self.table.axes)
    }
}

impl<S: Simd> Comparisons for View<'_, S> {
    fn range(&self, index: usize) -> (f64, f64) {
        let [up, down] = &self.input(index).whole;
        (-down.level[WORST], up.level[WORST])
    }

    fn exceeds(&self, a: usize, b: usize) -> bool {
        let ((factors, weights), others) = (self.row(a), self.row(b));
        let apart = factors.iter().zip(others.0).map(|(a, b)| (a - b).abs());
        let shortfall = |((a, b), [up, down]): ((&f64, &f64), &[Tail; 2])| {
            ((a - b) * down.level[WORST]).max((b - a) * up.level[WORST])
        };
        let gaps = weights.iter().zip(others.1).zip(&self.found.gaps);
        let swing: f64 = apart.chain(gaps.map(shortfall)).sum();
        let [a, b] = [a, b].map(|it| &self.table.neurons[self.found.gaps.len() + it]);
        a.constant - b.constant > swing + a.slack + b.slack
    }

    fn chance(&mut self, index: usize) -> Chance {
        let (input, factors) = (self.input(index), self.row(index).0);
        self.factors.clear();
        (self.factors).extend(factors.iter().filter(|&&factor| factor != 0.0));
        ramped(self.simd, input, self.factors, self.sum)
    }
}

/// A step at 0 lies under a ramp that rises to it, and a ramp of width `w` gains at most `1 / w` for
/// each unit of excess. The ramp's mean is the chance of the sum with one more uniform term.
#[simd]
fn ramped<S: Simd>(simd: S, input: &Input, factors: &mut Vec<f64>, sum: &mut UniformSum) -> Chance {
    let [up, down] = &input.rest;
    let widest = (up.level[0] - down.level[0]).abs() / 2.0 + input.norms.squares.sqrt() + TINY;
    let (mut width, mut best) = (widest, (f64::INFINITY, widest, [WORST; 2]));
    for ramp in 0..=RAMPS {
        // The last is as good as a step.
        width *= if ramp < RAMPS { 1.0 } else { 1e-6 };
        let above = best_lane(simd, up, &input.norms, width);
        let below = best_lane(simd, down, &input.norms, width);
        if above.0 + below.0 <= best.0 {
            best = (above.0 + below.0, width, [above.1, below.1]);
        }
        width *= RAMP_RATIO;
    }
    let (_, width, [above, below]) = best;
    factors.push(width / 2.0);
    let limits = [
        -down.level[below] - width / 2.0,
        up.level[above] + width / 2.0,
    ];
    let [low, high] = sum.chances(simd, factors, limits);
    [
        (low - inflate(down.excess[below] / width))
            .next_down()
            .max(0.0),
        (high + inflate(up.excess[above] / width))
            .next_up()
            .min(1.0),
    ]
}

/// A guess at the least bound that a tail gives with this ramp, and its lane.
#[inline(always)]
fn best_lane<S: Simd>(simd: S, tail: &Tail, norms: &Norms, width: f64) -> (f64, usize) {
    let (level, excess) = tail.lanes(simd);
    let limit = level + width / 2.0;
    let deviation = (norms.squares / 3.0 + width * width / 12.0).sqrt();
    let far = (limit.abs() * deviation.recip()).min(30.0);
    // Half of this to the power of -4 is close to a normal tail.
    let root = (far * far).mul_add((far * far).mul_add(0.02, 0.115), far.mul_add(0.197, 1.0));
    let beyond = f64x8::splat(simd, 0.5) / ((root * root) * (root * root));
    let zero = f64x8::splat(simd, 0.0);
    let beyond = (limit.abs().simd_ge(norms.sum + width / 2.0)).select(zero, beyond);
    let chance = limit.simd_gt(0.0).select(-beyond + 1.0, beyond);
    let bounds = excess.mul_add(width.recip(), chance);
    let least = bounds.reduce_min();
    let lane = bounds.simd_le(least).to_bitmask().trailing_zeros() as usize;
    (least, lane.min(WORST))
}
