//! Back-substitution with optimised slopes and split multipliers.
//!
//! Each neuron's input `z` is known to lie in a range, and its output between two lines. For any
//! multipliers `m`, wherever the ranges hold,
//!
//! ```text
//! 0 <= sum(m (z - low) where m > 0) + sum(m (z - high) where m < 0).
//! ```
//!
//! Going backwards, each output is replaced by the line that can only raise this sum, and each input
//! by its weights. That leaves a linear function of the cube, whose maximum is the *bound*. A bound
//! below 0 shows that the ranges hold nowhere. A comparison that holds is a range from 0 upwards,
//! and a multiplier on a range of just 0 makes the bound one on `m z` itself.

use fearless_simd::{Level, Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::network::Activation;
use safecount_core::number::{Interval, TINY, inflate, with_simd};

use super::net::{LANES, Lanes, Net, Neuron, Tile};
use crate::relax::ReluLines;

/// Adam's step for slopes, and for multipliers as a share of their tile's factors. Each is smaller
/// than the one before by the last number.
const SLOPE_STEP: f64 = 0.3;
const MULTIPLIER_STEP: f64 = 0.1;
const SHRINK: f64 = 0.96;

/// Weights that take as long as one neuron does.
const NEURON_WORK: usize = 20;

/// What is known of one column throughout the cube.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fact {
    /// Before the activation.
    pub range: Interval,
    /// Times the magnitude of the neuron's factor, this covers the error of its weights, and all
    /// rounding that the factor takes part in.
    pub slack: f64,
}

/// One neuron in every lane.
#[derive(Clone, Copy, Default)]
struct Cell {
    range: [Lanes; 2],
    /// A slope and an offset.
    upper: [Lanes; 2],
    lower: [Lanes; 2],
    multiplier: Lanes,
    /// 1 where the setting that is tuned is the lower slope, and 0 where it is the multiplier.
    is_open: Lanes,
    /// The least and the greatest setting.
    limits: [Lanes; 2],
    best: Lanes,
    /// Adam's running means of the gradient and its square.
    moments: [Lanes; 2],
    slack: f64,
    is_tuned: bool,
}

pub(super) struct Dual<'a> {
    net: &'a Net,
    level: Level,
    /// The tiles that the multipliers can reach.
    tiles: Vec<&'a Tile>,
    cells: Vec<Cell>,
    /// For each column, the factor of its output in the sum.
    factors: Vec<Lanes>,
    /// For each column, its output at the corner where the bound is reached.
    values: Vec<Lanes>,
    /// Roughly the weights gone through so far.
    pub work: usize,
}

impl<'a> Dual<'a> {
    pub(super) fn new(net: &'a Net) -> Self {
        Self {
            net,
            level: Level::new(),
            tiles: net.tiles.iter().collect(),
            cells: vec![Cell::default(); net.columns],
            factors: vec![Lanes::ZERO; net.columns],
            values: vec![Lanes::ZERO; net.columns],
            work: 0,
        }
    }

    /// Leaves out the tiles that none of these columns depends on, and says which columns they read.
    pub(super) fn focus(&mut self, columns: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut is_needed = vec![false; self.net.columns];
        columns.for_each(|column| is_needed[column] = true);
        self.tiles.clear();
        for tile in self.net.tiles.iter().rev() {
            if tile.neurons.iter().any(|neuron| is_needed[neuron.column]) {
                let reads = tile.reads.iter();
                reads.for_each(|&column| is_needed[column as usize] = true);
                self.tiles.push(tile);
            }
        }
        self.tiles.reverse();
        is_needed
    }

    /// Gives every lane the ranges of the whole cube, and no multiplier.
    pub(super) fn reset(&mut self, facts: &[Fact]) {
        for neuron in self.tiles.iter().flat_map(|tile| &tile.neurons) {
            let Fact { range, slack } = facts[neuron.column];
            let lines = Lines::new(neuron.activation, range);
            self.cells[neuron.column] = Cell {
                range: [range.low, range.high].map(Lanes::all),
                upper: lines.upper.map(Lanes::all),
                lower: lines.lower.map(Lanes::all),
                is_open: Lanes::all(lines.is_open.into()),
                limits: [0.0, lines.is_open.into()].map(Lanes::all),
                slack,
                is_tuned: lines.is_open,
                ..Cell::default()
            };
        }
    }

    /// Narrows a neuron's range in some lanes. An end that differs from `whole`'s gets a multiplier.
    pub(super) fn narrow(
        &mut self,
        lanes: impl Iterator<Item = usize>,
        neuron: &Neuron,
        range: Interval,
        whole: Interval,
    ) {
        let (cell, lines) = (
            &mut self.cells[neuron.column],
            Lines::new(neuron.activation, range),
        );
        let reach = |is_cut: bool| if is_cut { f64::MAX } else { 0.0 };
        let limits = [
            -reach(range.high < whole.high),
            reach(range.low > whole.low),
        ];
        cell.is_tuned = true;
        for lane in lanes {
            for (pair, values) in [
                (&mut cell.range, [range.low, range.high]),
                (&mut cell.upper, lines.upper),
                (&mut cell.lower, lines.lower),
                (&mut cell.limits, limits),
            ] {
                [pair[0].0[lane], pair[1].0[lane]] = values;
            }
            cell.is_open.0[lane] = 0.0;
            cell.multiplier.0[lane] = cell.multiplier.0[lane].clamp(limits[0], limits[1]);
        }
    }

    /// Adds `multiplier * z` to one lane's sum, for a neuron that no other reads. If `is_tuned`, the
    /// multiplier may take any value from 0 to 1.
    pub(super) fn aim(&mut self, lane: usize, column: usize, multiplier: f64, is_tuned: bool) {
        let cell = &mut self.cells[column];
        let limits = if is_tuned {
            [0.0, 1.0]
        } else {
            [multiplier; 2]
        };
        [cell.range[0].0[lane], cell.range[1].0[lane]] = [0.0; 2];
        [cell.limits[0].0[lane], cell.limits[1].0[lane]] = limits;
        (cell.multiplier.0[lane], cell.is_open.0[lane]) = (multiplier, 0.0);
        cell.is_tuned |= is_tuned;
    }

    /// A neuron's lower slope or its multiplier, whichever is tuned, where the bound was lowest.
    pub(super) fn setting(&self, lane: usize, column: usize) -> f64 {
        self.cells[column].best.0[lane]
    }

    /// Sets that, within its limits. A number that is none counts as the lower limit.
    pub(super) fn set(&mut self, lanes: impl Iterator<Item = usize>, column: usize, setting: f64) {
        let cell = &mut self.cells[column];
        for lane in lanes {
            let setting = setting
                .max(cell.limits[0].0[lane])
                .min(cell.limits[1].0[lane]);
            match cell.is_open.0[lane] == 1.0 {
                true => cell.lower[0].0[lane] = setting,
                false => cell.multiplier.0[lane] = setting,
            }
        }
    }

    /// The factor of a column's output in the latest sum.
    pub(super) fn factor(&self, lane: usize, column: usize) -> f64 {
        self.factors[column].0[lane]
    }

    /// Roughly what a neuron's lines added to the latest sum. A ReLU's lower line has no offset, and so
    /// counts for little.
    pub(super) fn harm(&self, lane: usize, neuron: &Neuron) -> f64 {
        let (cell, factor) = (&self.cells[neuron.column], self.factor(lane, neuron.column));
        let is_below = neuron.activation == Some(Activation::Relu) && factor < 0.0;
        let gap = cell.upper[1].0[lane] - cell.lower[1].0[lane];
        gap * factor.abs() * if is_below { 1e-3 } else { 1.0 }
    }

    /// The lowest bounds within `steps` of tuning, which ends once all are below `enough`.
    /// A bound that is no number proves nothing.
    pub(super) fn optimise(&mut self, steps: usize, enough: f64) -> [f64; LANES] {
        with_simd!(self.level, simd => self.descend(simd, steps, enough))
    }

    #[simd]
    fn descend<S: Simd>(&mut self, simd: S, steps: usize, enough: f64) -> [f64; LANES] {
        let mut lowest = f64x8::splat(simd, f64::INFINITY);
        for step in 0..=steps {
            let bound = self.backward(simd);
            let is_lower = bound.simd_lt(lowest) & bound.abs().simd_lt(f64::INFINITY);
            lowest = is_lower.select(bound, lowest);
            let is_last = step == steps || lowest.to_array().iter().all(|&it| it < enough);
            for neuron in self.tiles.iter().flat_map(|tile| &tile.neurons) {
                let cell = &mut self.cells[neuron.column];
                if cell.is_tuned {
                    cell.best
                        .set(is_lower.select(cell.setting(simd), cell.best.get(simd)));
                }
            }
            if is_last {
                break;
            }
            self.forward(simd, step as i32);
        }
        lowest.to_array()
    }

    #[inline(always)]
    fn backward<S: Simd>(&mut self, simd: S) -> f64x8<S> {
        self.factors[..self.net.dimension].fill(Lanes::ZERO);
        for neuron in self.tiles.iter().flat_map(|tile| &tile.neurons) {
            self.factors[neuron.column] = Lanes::ZERO;
        }
        let mut bound = f64x8::splat(simd, TINY);
        for tile in self.tiles.iter().rev() {
            self.work += 8 * tile.reads.len() + NEURON_WORK * tile.neurons.len();
            let mut inner = Tile::zeros(simd);
            for (inner, neuron) in inner.iter_mut().zip(&tile.neurons) {
                let (cell, factor) = (
                    &self.cells[neuron.column],
                    self.factors[neuron.column].get(simd),
                );
                let ([slope, offset], multiplier) =
                    (cell.line(simd, factor), cell.multiplier.get(simd));
                let end = multiplier
                    .simd_gt(0.0)
                    .select(cell.range[0].get(simd), cell.range[1].get(simd));
                *inner = factor.mul_add(slope, multiplier);
                let own = inner.mul_add(neuron.bias, factor * offset) - multiplier * end;
                bound += (inner.abs() + multiplier.abs()).mul_add(cell.slack, own);
            }
            tile.backward(simd, inner, &mut self.factors);
        }
        for factor in &self.factors[..self.net.dimension] {
            bound += factor.get(simd).abs();
        }
        bound
    }

    /// Runs the lines from the corner where the bound is reached. That gives each setting's gradient.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, step: i32) {
        for (value, factor) in self
            .values
            .iter_mut()
            .zip(&self.factors[..self.net.dimension])
        {
            value.set(f64x8::splat(simd, 1.0).copysign(factor.get(simd)));
        }
        let rate = SHRINK.powi(step) * (1.0 - 0.99f64.powi(step + 1)).sqrt()
            / (1.0 - 0.7f64.powi(step + 1));
        for tile in &self.tiles {
            let sums = tile.forward(simd, &self.values);
            let mut typical = f64x8::splat(simd, 0.0);
            for neuron in &tile.neurons {
                typical += self.factors[neuron.column].get(simd).abs();
            }
            typical *= MULTIPLIER_STEP / tile.neurons.len() as f64;
            for (neuron, z) in tile.neurons.iter().zip(sums) {
                let (cell, factor) = (
                    &mut self.cells[neuron.column],
                    self.factors[neuron.column].get(simd),
                );
                let [slope, offset] = cell.line(simd, factor);
                self.values[neuron.column].set(z.mul_add(slope, offset));
                if cell.is_tuned && neuron.column < self.net.first_comparison {
                    let own = (factor.abs() + cell.multiplier.get(simd).abs()) * MULTIPLIER_STEP;
                    let size = cell
                        .is_open(simd)
                        .select(f64x8::splat(simd, SLOPE_STEP), typical + own);
                    cell.descend(simd, cell.gradient(simd, factor, z), size * rate);
                }
            }
        }
        self.reweigh(simd, rate);
    }

    /// Tunes the comparisons' multipliers, which add up to 1 so that bounds can be compared.
    #[inline(always)]
    fn reweigh<S: Simd>(&mut self, simd: S, rate: f64) {
        let first = self.net.first_comparison;
        let (cells, values) = (&mut self.cells[first..], &self.values[first..]);
        let (mut mean, mut total) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1e-30));
        for (cell, value) in cells.iter().zip(values).filter(|it| it.0.is_tuned) {
            mean = cell.multiplier.get(simd).mul_add(value.get(simd), mean);
        }
        for (cell, value) in cells.iter_mut().zip(values).filter(|it| it.0.is_tuned) {
            cell.descend(
                simd,
                value.get(simd) - mean,
                f64x8::splat(simd, MULTIPLIER_STEP * rate),
            );
            total += cell.multiplier.get(simd);
        }
        for cell in cells.iter_mut().filter(|it| it.is_tuned) {
            cell.multiplier.set(cell.multiplier.get(simd) / total);
        }
    }
}

impl Cell {
    #[inline(always)]
    fn is_open<S: Simd>(&self, simd: S) -> fearless_simd::mask64x8<S> {
        self.is_open.get(simd).simd_gt(0.0)
    }

    #[inline(always)]
    fn setting<S: Simd>(&self, simd: S) -> f64x8<S> {
        self.is_open(simd)
            .select(self.lower[0].get(simd), self.multiplier.get(simd))
    }

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, factor: f64x8<S>) -> [f64x8<S>; 2] {
        let is_upper = factor.simd_gt(0.0);
        [
            is_upper.select(self.upper[0].get(simd), self.lower[0].get(simd)),
            is_upper.select(self.upper[1].get(simd), self.lower[1].get(simd)),
        ]
    }

    #[inline(always)]
    fn gradient<S: Simd>(&self, simd: S, factor: f64x8<S>, z: f64x8<S>) -> f64x8<S> {
        let (above, below) = (z - self.range[0].get(simd), z - self.range[1].get(simd));
        let multiplier = self.multiplier.get(simd);
        let at_zero = above.min(0.0) + below.max(0.0);
        let either = multiplier
            .simd_gt(0.0)
            .select(above, multiplier.simd_lt(0.0).select(below, at_zero));
        self.is_open(simd).select(factor.min(0.0) * z, either)
    }

    /// One step of Adam, within the limits. A step that is no number is not taken.
    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S, gradient: f64x8<S>, size: f64x8<S>) {
        let mean = self.moments[0].get(simd).mul_add(0.7, gradient * 0.3);
        let square = self.moments[1]
            .get(simd)
            .mul_add(0.99, gradient * gradient * 0.01);
        self.moments[0].set(mean);
        self.moments[1].set(square);
        let (old, change) = (self.setting(simd), size * mean / (square.sqrt() + TINY));
        let moved = change
            .abs()
            .simd_lt(f64::INFINITY)
            .select(old - change, old);
        let new = moved
            .max(self.limits[0].get(simd))
            .min(self.limits[1].get(simd));
        let is_open = self.is_open(simd);
        self.lower[0].set(is_open.select(new, self.lower[0].get(simd)));
        self.multiplier
            .set(is_open.select(self.multiplier.get(simd), new));
    }
}

/// An activation lies between these lines throughout a range.
struct Lines {
    upper: [f64; 2],
    lower: [f64; 2],
    /// It is a ReLU of either sign, so any lower slope from 0 to 1 will do.
    is_open: bool,
}

impl Lines {
    fn new(activation: Option<Activation>, range: Interval) -> Self {
        let Interval { low, high } = range;
        let (upper, lower) = match activation {
            Some(Activation::Curved(curve)) => {
                let band = curve.band(range, false);
                let above = (band.offset + band.reach).next_up();
                (
                    [band.slope, above],
                    [band.slope, (band.offset - band.reach).next_down()],
                )
            }
            Some(Activation::Relu) if high <= 0.0 => ([0.0; 2], [0.0; 2]),
            Some(Activation::Relu) if low < 0.0 => {
                let ReluLines { slope, gap } = ReluLines::chord(low, high);
                (
                    [slope, inflate(gap) + TINY],
                    [ReluLines::lower_slope(low, high), 0.0],
                )
            }
            Some(Activation::Relu) | None => ([1.0, 0.0], [1.0, 0.0]),
        };
        Self {
            upper,
            lower,
            is_open: activation == Some(Activation::Relu) && low < 0.0 && high > 0.0,
        }
    }
}
