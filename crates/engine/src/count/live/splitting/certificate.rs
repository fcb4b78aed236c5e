//! Turns any multipliers into a bound that holds, rounding and float32's noise included.
//!
//! Let `g` be the factor of a neuron's value `h` in a sum. For any `l`, `g h <= l z + max(g h - l z)`,
//! where `z` is its value before the activation and the maximum is over the range of `z`. Putting in
//! the weights for `z`, from the last layer to the first, leaves a linear function on the cube.

use fearless_simd::{Level, Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Interval, ROUNDOFF, TINY, inflate, with_simd};

use crate::backend::{Layer, Program};
use crate::relax::ReluLines;

/// What all bounds on one program share.
pub(super) struct Checker {
    level: Level,
    /// For each column, the most magnitude after its activation. 0 if it is always off.
    sizes: Vec<f64>,
    /// For each column, how far it can be from its weighted sum. Times a multiplier, it also covers
    /// the rounding of the factors that the multiplier adds to.
    errors: Vec<f64>,
    /// The relative error of any sum here.
    rounding: f64,
}

impl Checker {
    /// `ranges` hold for each column before its activation.
    pub(super) fn new(program: &Program, ranges: &[Interval]) -> Self {
        let rounding = 4.0 * (program.columns() + 8 * program.layers.len() + 16) as f64 * ROUNDOFF;
        let (mut sizes, mut errors) = (vec![1.0; program.columns()], vec![0.0; program.columns()]);
        for layer in &program.layers {
            let mut sums = vec![0.0; layer.stride];
            for column in layer.reads.clone().filter(|&it| sizes[it] != 0.0) {
                let terms = sums.iter_mut().zip(layer.row(column));
                terms.for_each(|(sum, weight)| *sum += weight.abs() * sizes[column]);
            }
            for (output, column) in layer.writes.clone().enumerate() {
                let noise = (layer.noise + rounding) * (1.0 + rounding) * (sums[output] + TINY);
                errors[column] =
                    inflate(layer.error[output] + noise + rounding * layer.bias[output].abs());
                let range = ranges[column];
                sizes[column] = match (layer.rectified[output], layer.curve) {
                    (true, _) => range.high.max(0.0),
                    (_, Some(curve)) => {
                        let band = curve.band(range, true);
                        inflate(
                            band.slope.abs() * range.magnitude()
                                + band.offset.abs()
                                + band.reach
                                + TINY,
                        )
                    }
                    _ => range.magnitude() + TINY,
                };
            }
        }
        Self {
            level: Level::new(),
            sizes,
            errors,
            rounding,
        }
    }

    /// An upper bound, or NaN, on a weighted sum of comparisons, wherever each column is within its
    /// range. Those must lie within the ranges that this was made with.
    ///
    /// `multipliers` has the weight of each comparison's column, and `l` for any ReLUs.
    pub(super) fn bound(
        &self,
        program: &Program,
        ranges: &[Interval],
        multipliers: &[Option<f64>],
    ) -> f64 {
        let mut factors = vec![0.0; program.columns()];
        let (mut sum, mut size) = (0.0, 0.0);
        for (index, layer) in program.layers.iter().enumerate().rev() {
            let mut own = vec![0.0; layer.stride];
            for (output, column) in layer.writes.clone().enumerate() {
                let (factor, range, chosen) =
                    (factors[column], ranges[column], multipliers[column]);
                let (multiplier, rest) = match (layer.rectified[output], layer.curve) {
                    _ if index + 1 == program.layers.len() => (chosen.unwrap_or(0.0), 0.0),
                    _ if self.sizes[column] == 0.0 => continue,
                    (true, _) => relu(factor, range, chosen),
                    (_, Some(curve)) => {
                        let band = curve.band(range, false);
                        let rest = factor * band.offset + factor.abs() * band.reach;
                        size += factor.abs() * (band.offset.abs() + band.reach);
                        (factor * band.slope, rest)
                    }
                    _ => (factor, 0.0),
                };
                own[output] = multiplier;
                let error = multiplier.abs() * self.errors[column];
                sum += rest + multiplier * layer.bias[output] + error;
                size += (factor.abs() + multiplier.abs()) * range.magnitude() + error;
                size += (multiplier * layer.bias[output]).abs();
            }
            with_simd!(self.level, simd => self.pull_back(simd, layer, &own, &mut factors));
        }
        let reach: f64 = factors[..program.dimension].iter().map(|it| it.abs()).sum();
        // No magnitude exceeds 1e150, so this also covers what each underflow has lost.
        sum + reach + self.rounding * (size + reach) + TINY
    }

    #[simd]
    fn pull_back<S: Simd>(&self, simd: S, layer: &Layer, own: &[f64], factors: &mut [f64]) {
        for column in layer.reads.clone().filter(|&it| self.sizes[it] != 0.0) {
            let mut sums = [f64x8::splat(simd, 0.0); 2];
            for (weights, own) in layer.row(column).chunks_exact(8).zip(own.chunks_exact(8)) {
                let sum =
                    f64x8::from_slice(simd, weights).mul_add(f64x8::from_slice(simd, own), sums[0]);
                sums = [sums[1], sum];
            }
            factors[column] += (sums[0] + sums[1]).reduce_sum();
        }
    }
}

/// The multiplier, and the most of `factor * relu(z) - multiplier * z`, which is at an end or at 0.
fn relu(factor: f64, Interval { low, high }: Interval, chosen: Option<f64>) -> (f64, f64) {
    let multiplier = chosen.unwrap_or_else(|| match (low >= 0.0, high <= 0.0) {
        (true, _) => factor,
        (_, true) => 0.0,
        _ => factor * ReluLines::chord(low, high).slope,
    });
    let at = |z: f64| factor * z.max(0.0) - multiplier * z;
    (
        multiplier,
        at(low).max(at(high)).max(at(0.0_f64.clamp(low, high))),
    )
}
