//! Curves against the platform's mathematics library.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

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
    for curve in Curve::EXAMPLES.into_iter().chain(Curve::STEEP_EXAMPLES) {
        for z in (0..20_000).map(|_| number(&mut random)) {
            let (value, slope) = curve.at(z);
            let miss = (value - curve.reference(z)).abs();
            assert!(miss <= curve.error(value) / 10.0, "{curve:?} at {z}");
            let steepest = curve.steepest_within(Interval::point(z));
            assert!(slope.abs() <= steepest + 1e-15, "{curve:?} at {z}");
            if z.abs() < 100.0
                && curve.bends().iter().all(|at| (z - at).abs() > 1e-4)
                && steepest < 4.0
            {
                let rise = curve.reference(z + 1e-5) - curve.reference(z - 1e-5);
                assert!((slope - rise / 2e-5).abs() < 1e-8, "{curve:?} at {z}");
            }
        }
    }
}

#[test]
fn bands_hold_the_curve_and_little_else() {
    let mut random = Pcg64::seed_from_u64(2);
    for curve in Curve::EXAMPLES.into_iter().chain(Curve::STEEP_EXAMPLES) {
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
            if high - low < 20.0 && low.abs() < 1000.0 && curve.steepest() < f64::INFINITY {
                assert!(band.reach <= 1.1 * farthest + 1e-8, "{context}");
            }
        }
    }
}

#[test]
fn the_slope_only_rises_or_falls_between_bends() {
    for curve in Curve::EXAMPLES {
        let [left, right] = curve.bends().map(|it| it.clamp(-30.0, 30.0));
        for [low, high] in [[-30.0, left], [left, right], [right, 30.0]] {
            let place = |step| low + (high - low) * f64::from(step) / 20_000.0;
            let slopes: Vec<_> = (1..20_000).map(|it| curve.at(place(it)).1).collect();
            let is_monotone = |sign: f64| slopes.is_sorted_by(|a, b| sign * (a - b) < 1e-14);
            assert!(
                is_monotone(1.0) || is_monotone(-1.0),
                "{curve:?} from {low}"
            );
        }
    }
}

#[test]
fn short_bands_enclose_their_curves_closely() {
    for (curve, step) in [Curve::Tanh, Curve::Sigmoid]
        .into_iter()
        .flat_map(|it| (-400..400).map(move |step| (it, step)))
    {
        let (centre, radius) = (f64::from(step) * 0.0251, SHORT / f64::from(1 << (step & 7)));
        let band = curve.short_band(centre, radius);
        for z in (-8..=8).map(|part| centre + radius * f64::from(part) / 8.0) {
            let off = curve.reference(z) - (band.slope * z + band.offset);
            assert!(off.abs() <= band.reach, "{curve:?} at {z}");
        }
        assert!(band.reach < 0.25 * radius * radius);
    }
}
