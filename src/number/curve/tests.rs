//! Curves against the platform's mathematics library.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

impl Curve {
    pub(crate) const EXAMPLES: [Self; 10] = [
        Curve::Tanh,
        Curve::Sigmoid,
        Curve::Elu { alpha: 1.0 },
        Curve::Elu { alpha: 1.75 },
        Curve::Silu,
        Curve::Softsign,
        Curve::LeakyRelu { slope: 0.25 },
        Curve::LeakyRelu { slope: -2.0 },
        Curve::Clip {
            low: -0.5,
            high: 0.75,
        },
        Curve::Clip {
            low: f64::NEG_INFINITY,
            high: 0.25,
        },
    ];

    /// The value by its textbook formula.
    pub(crate) fn reference(self, z: f64) -> f64 {
        match self {
            Curve::LeakyRelu { slope } => z.max(0.0) + slope * z.min(0.0),
            Curve::Clip { low, high } => z.clamp(low, high),
            Curve::Tanh => z.tanh(),
            Curve::Sigmoid => 1.0 / (1.0 + (-z).exp()),
            Curve::Elu { alpha } => z.max(0.0) + alpha * z.min(0.0).exp_m1(),
            Curve::Silu => z / (1.0 + (-z).exp()),
            Curve::Softsign => z / (1.0 + z.abs()),
        }
    }
}

/// Mostly where curves bend, and otherwise of any size.
fn number(random: &mut Pcg64) -> f64 {
    let exponent = match random.random_range(0..4) {
        0 => random.random_range(-300.0..140.0),
        _ => random.random_range(-3.0..3.0),
    };
    random.random_range(-1.0..1.0) * 10f64.powf(exponent)
}

#[test]
fn values_are_within_a_tenth_of_their_error_and_slopes_are_derivatives() {
    let mut random = Pcg64::seed_from_u64(1);
    for curve in Curve::EXAMPLES {
        for z in (0..20_000).map(|_| number(&mut random)) {
            let (value, slope) = curve.at(z);
            let miss = (value - curve.reference(z)).abs();
            assert!(miss <= curve.error(value) / 10.0, "{curve:?} at {z}");
            assert!(slope.abs() <= curve.steepest() + 1e-15, "{curve:?} at {z}");
            if z.abs() < 100.0 && curve.bends().iter().all(|at| (z - at).abs() > 1e-4) {
                let rise = curve.reference(z + 1e-5) - curve.reference(z - 1e-5);
                assert!((slope - rise / 2e-5).abs() < 1e-8, "{curve:?} at {z}");
            }
        }
    }
}

#[test]
fn bands_hold_the_curve_and_little_else() {
    let mut random = Pcg64::seed_from_u64(2);
    for curve in Curve::EXAMPLES {
        for round in 0..1500 {
            let low = if round % 7 == 0 {
                0.0
            } else {
                number(&mut random)
            };
            let high = low + number(&mut random).abs();
            let band = curve.band(Interval::new(low, high), round % 5 == 0);
            let evenly = (0..=400).map(|step| low + (high - low) * f64::from(step) / 400.0);
            let near = (-80..80).map(|step| f64::from(step) / 8.0);
            let height = |z: f64| curve.reference(z) - band.slope * z - band.offset;
            let heights = evenly.chain(near).map(|z| height(z.clamp(low, high)));
            let farthest = heights.map(f64::abs).fold(0.0, f64::max);
            let context = format!("{curve:?} from {low} to {high}: {band:?}, {farthest}");
            assert!(farthest <= band.reach, "{context}");
            if high - low < 20.0 && low.abs() < 1000.0 {
                assert!(band.reach <= 1.1 * farthest + 1e-8, "{context}");
            }
        }
    }
}
