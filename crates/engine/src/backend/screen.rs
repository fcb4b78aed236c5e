//! How far a rounded run of a program can be from real arithmetic.
//!
//! A sum's rounding error is at most a fixed fraction of its terms' magnitudes, and reaches a
//! comparison through at most the magnitudes of the later weights. So the whole error is linear in
//! the magnitudes of the computed values, and costs one product per neuron to bound.

use safecount_core::number::{Curve, ROUNDOFF, TINY, float32};

use super::Program;
use super::program::Layer;

#[derive(Clone, Copy)]
pub(super) struct Precision {
    roundoff: f64,
    underflow: f64,
    /// A backend's curve is within this times `1 + |value|` of the real one, times its steepest slope
    /// where that is above 1. `value` is the computed one.
    pub curve_error: f64,
}

impl Precision {
    pub(super) const SINGLE: Self = Self {
        roundoff: float32::ROUNDOFF,
        underflow: float32::UNDERFLOW,
        curve_error: 16.0 * float32::ROUNDOFF,
    };
    pub(super) const DOUBLE: Self = Self {
        roundoff: ROUNDOFF,
        underflow: TINY,
        curve_error: Curve::ERROR,
    };
}

/// Run the program in one precision, on coordinates within a roundoff of a point, with its weights
/// rounded. Then each comparison's real value at that point is within
/// `constant + sum(gains[column] * |value[column]|)` of the computed one, also when all that is rounded
/// to the same precision. Values are those after the activation. If any value overflows, nothing is known.
#[derive(Debug)]
pub(super) struct Screen {
    /// One for each of [`Program::columns`].
    pub gains: Vec<f64>,
    pub constant: f64,
    /// For each coordinate, what it adds for each unit by which it is further off.
    pub reaches: Vec<f64>,
}

impl Screen {
    /// For sums in which no term goes through more than `additions(layer)` additions.
    pub(super) fn for_shallow_sums(
        program: &Program,
        precision: Precision,
        additions: impl Fn(&Layer) -> usize,
    ) -> Self {
        let Precision {
            roundoff,
            underflow,
            curve_error,
        } = precision;
        // The part of its terms' magnitudes by which a layer's sum can be wrong.
        let rounding = |layer: &Layer| {
            let shallow = ((additions(layer) + 8) as f64 * roundoff).exp_m1();
            shallow.min(layer.rounding(roundoff)) + 2.0 * layer.noise
        };
        // How much an error in each column can move a comparison.
        let mut reach = vec![0.0; program.columns()];
        let mut gains = vec![0.0; program.columns()];
        let mut constant = 0.0;
        for (index, layer) in program.layers.iter().enumerate().rev() {
            let is_last = index + 1 == program.layers.len();
            let mut outputs = if is_last {
                vec![1.0; layer.writes.len()]
            } else {
                reach[layer.writes.clone()].to_vec()
            };
            if let Some(curve) = layer.curve {
                let error = curve_error * curve.steepest().max(1.0);
                for (column, reach) in layer.writes.clone().zip(&mut outputs) {
                    constant += error * *reach;
                    gains[column] += error * *reach;
                    *reach *= curve.steepest();
                }
            }
            // Each comparison needs its own error covered, not the sum of all of theirs.
            let through = |errors: &mut dyn Iterator<Item = f64>| {
                let terms = errors.zip(&outputs).map(|(error, reach)| error * reach);
                if is_last {
                    terms.fold(0.0, f64::max)
                } else {
                    terms.sum()
                }
            };
            let rounding = rounding(layer);
            let flushed = 2.0 * (layer.reads.len() + 2) as f64 * underflow;
            let own = |(bias, error): (&f64, &f64)| rounding * bias.abs() + error + flushed;
            constant += through(&mut layer.bias.iter().zip(&layer.error).map(own));
            for column in layer.reads.clone() {
                let weights = || layer.row(column).iter().map(|weight| weight.abs());
                // A reach that underflowed could not be multiplied up again.
                reach[column] += through(&mut weights()) + f64::MIN_POSITIVE.sqrt();
                gains[column] +=
                    through(&mut weights().map(|weight| rounding * weight + underflow));
            }
        }
        constant += reach[..program.dimension].iter().sum::<f64>() * roundoff;
        constant += program.columns() as f64 * underflow;
        let growth = (2.0 * (program.columns() + 8) as f64 * roundoff).exp();
        let round_up = |value: f64| match value.is_nan() {
            true => f64::INFINITY,
            false => (value * growth).max(underflow),
        };
        Self {
            gains: gains.into_iter().map(round_up).collect(),
            constant: round_up(constant),
            reaches: reach
                .into_iter()
                .take(program.dimension)
                .map(round_up)
                .collect(),
        }
    }
}
