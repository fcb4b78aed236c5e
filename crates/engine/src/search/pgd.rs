//! Projected gradient descent (PGD) on the safety margin, from eight points at once.

use fearless_simd::{Level, Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::network::Activation;
use safecount_core::number::with_simd;
use safecount_core::query::Formula;

use super::net::{LANES, Lanes, Net, Tile};

/// Steps shrink from the first size, in the cube's coordinates, to the last.
const FIRST_STEP: f64 = 0.5;
const LAST_STEP: f64 = 0.002;

/// What each lane tries to make true.
pub(crate) type Goals<'a> = [&'a Formula<usize>; LANES];

pub(crate) struct Pgd<'a> {
    net: &'a Net,
    level: Level,
    values: Vec<Lanes>,
    /// For each column, the slope of its activation, and that of the margin.
    gains: Vec<Lanes>,
    slopes: Vec<Lanes>,
    momentum: Vec<Lanes>,
}

impl<'a> Pgd<'a> {
    pub(crate) fn new(net: &'a Net) -> Self {
        let row = vec![Lanes::ZERO; net.columns];
        Self {
            net,
            level: Level::new(),
            values: row.clone(),
            gains: row.clone(),
            slopes: row,
            momentum: vec![Lanes::ZERO; net.dimension],
        }
    }

    pub(crate) fn place(&mut self, lane: usize, point: impl IntoIterator<Item = f64>) {
        for (value, x) in self.values.iter_mut().zip(point) {
            value.0[lane] = x;
        }
    }

    /// By how much each lane's point meets its goal, and the comparison that decides that.
    pub(crate) fn margins(&mut self, goals: &Goals) -> [(f64, Option<usize>); LANES] {
        with_simd!(self.level, simd => self.forward(simd));
        let compared = &self.values[self.net.first_comparison..];
        std::array::from_fn(|lane| deciding(goals[lane], &|index| compared[index].0[lane]))
    }

    /// For each lane whose margin reaches `least` on the way up, its best margin and point.
    pub(crate) fn ascend(
        &mut self,
        goals: &Goals,
        steps: usize,
        least: f64,
        abort: &dyn Fn() -> bool,
    ) -> Vec<(f64, Vec<f64>)> {
        let mut best: [Option<(f64, Vec<f64>)>; LANES] = Default::default();
        self.momentum.fill(Lanes::ZERO);
        for step in 0..=steps {
            let margins = self.margins(goals);
            for (lane, (best, &(margin, _))) in best.iter_mut().zip(&margins).enumerate() {
                if margin >= best.as_ref().map_or(least, |best| best.0) {
                    let point = self.values[..self.net.dimension].iter();
                    *best = Some((margin, point.map(|it| it.0[lane]).collect()));
                }
            }
            if abort() {
                break;
            } else if step < steps {
                let size = FIRST_STEP * (LAST_STEP / FIRST_STEP).powf(step as f64 / steps as f64);
                with_simd!(self.level, simd => self.step(simd, margins.map(|it| it.1), size));
            }
        }
        best.into_iter().flatten().collect()
    }

    /// A point's margin, plus what the neurons' errors can add to it to first order.
    pub(crate) fn margin_with_errors(&mut self, goal: &Formula<usize>, point: &[f64]) -> f64 {
        self.place(0, point.iter().copied());
        let margins = self.margins(&[goal; LANES]);
        with_simd!(self.level, simd => self.step(simd, margins.map(|it| it.1), 0.0));
        let mut margin = margins[0].0;
        for tile in &self.net.tiles {
            for (index, neuron) in tile.neurons.iter().enumerate() {
                let terms = tile.reads.iter().zip(&tile.weights);
                let terms = terms.filter(|term| *term.0 as usize >= self.net.dimension);
                let size = terms.map(|(&at, it)| (it[index] * self.values[at as usize].0[0]).abs());
                let gain = self.slopes[neuron.column].0[0] * self.gains[neuron.column].0[0];
                margin += gain.abs() * (neuron.error + neuron.noise * size.sum::<f64>());
            }
        }
        margin
    }

    #[simd]
    fn forward<S: Simd>(&mut self, simd: S) {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        for tile in &self.net.tiles {
            for (neuron, sum) in tile.neurons.iter().zip(tile.forward(simd, &self.values)) {
                let value = &mut self.values[neuron.column];
                let gain = &mut self.gains[neuron.column];
                value.set(sum);
                match neuron.activation {
                    None => gain.set(one),
                    Some(Activation::Relu) => {
                        value.set(sum.max(zero));
                        gain.set(sum.simd_gt(zero).select(one, zero));
                    }
                    Some(Activation::Curved(curve)) => {
                        for (value, gain) in value.0.iter_mut().zip(&mut gain.0) {
                            (*value, *gain) = curve.at(*value);
                        }
                    }
                }
            }
        }
    }

    /// Moves each point along the signs of one comparison's gradient.
    #[simd]
    fn step<S: Simd>(&mut self, simd: S, comparisons: [Option<usize>; LANES], size: f64) {
        let (net, slopes) = (self.net, &mut self.slopes);
        slopes.fill(Lanes::ZERO);
        for (lane, comparison) in comparisons.into_iter().enumerate() {
            if let Some(index) = comparison {
                slopes[net.first_comparison + index].0[lane] = 1.0;
            }
        }
        for tile in net.tiles.iter().rev() {
            let mut factors = Tile::zeros(simd);
            for (factor, neuron) in factors.iter_mut().zip(&tile.neurons) {
                *factor = slopes[neuron.column].get(simd) * self.gains[neuron.column].get(simd);
            }
            tile.backward(simd, factors, slopes);
        }
        let mut length = f64x8::splat(simd, f64::MIN_POSITIVE);
        for slope in &slopes[..net.dimension] {
            length += slope.get(simd).abs();
        }
        // Averaging the directions follows a ridge between two comparisons instead of crossing it.
        for ((x, momentum), slope) in self.values.iter_mut().zip(&mut self.momentum).zip(slopes) {
            let heading = momentum.get(simd).mul_add(0.5, slope.get(simd) / length);
            momentum.set(heading);
            let moved = x.get(simd) + f64x8::splat(simd, size).copysign(heading);
            let is_moving = heading.abs().simd_gt(0.0);
            x.set(is_moving.select(moved.max(-1.0).min(1.0), x.get(simd)));
        }
    }
}

fn deciding(formula: &Formula<usize>, value: &impl Fn(usize) -> f64) -> (f64, Option<usize>) {
    let of = |part| deciding(part, value);
    let order = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
    match formula {
        Formula::Atom(index) => (value(*index), Some(*index)),
        Formula::All(parts) => {
            let least = parts.iter().map(of).min_by(order);
            least.unwrap_or((f64::INFINITY, None))
        }
        Formula::Any(parts) => {
            let greatest = parts.iter().map(of).max_by(order);
            greatest.unwrap_or((f64::NEG_INFINITY, None))
        }
    }
}
