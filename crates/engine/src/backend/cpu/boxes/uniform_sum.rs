//! The share of a box on one side of a hyperplane, in any dimension.
//!
//! That is the chance that `sum(a[i] t[i]) <= limit` for uniform `t` in `[-1, 1]^d`. With the `a`
//! scaled to add up to 1, the sum's density on `[-1, 1]` has a Fourier series that gives
//!
//! ```text
//! 1/2 + limit/2 + sum over k >= 1 of sin(k pi limit) / (k pi) * product of sinc(k pi a[i]).
//! ```
//!
//! Nothing cancels, unlike in the sum over the corners. As `|sinc x| <= 1 / sqrt(1 + x^2 / 3)`, and
//! the logarithm of that is concave in `ln k`, the terms after `k` add up to at most
//! `product(bounds) / (pi p)`, where `p` is the sum of `x^2 / (3 + x^2)` at `k`.

use std::f64::consts::PI;

use fearless_simd::{Simd, f64x8, prelude::*};

/// Terms come eight at a time.
const MAX_TERMS: usize = 256;

/// Factors below this share of the sum are taken at their worst instead.
const NEGLIGIBLE: f64 = 1e-9;

/// Far above the rounding of the series: a term is off by under `d * 1e-13`, and divided by `k pi`.
const ROUNDING_PER_FACTOR: f64 = 1e-11;

/// The sines and cosines of eight consecutive multiples of an angle, and those of eight times it.
#[derive(Clone, Copy)]
struct Rotor {
    angle: f64,
    sines: [f64; 8],
    cosines: [f64; 8],
    step: (f64, f64),
}

#[derive(Default)]
pub(super) struct UniformSum {
    rotors: Vec<Rotor>,
}

/// The sine and cosine of an angle from -pi to pi, by Taylor's series: good to a few roundoffs, on
/// any platform.
#[inline(always)]
fn sin_cos<S: Simd>(angle: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let square = angle * angle;
    let [mut sine, mut cosine] = [f64x8::splat(angle.simd, 1.0); 2];
    for k in (1..=14).rev().map(|k| f64::from(2 * k)) {
        sine = (sine * square).mul_add(-1.0 / (k * (k + 1.0)), 1.0);
        cosine = (cosine * square).mul_add(-1.0 / (k * (k - 1.0)), 1.0);
    }
    (sine * angle, cosine)
}

impl Rotor {
    #[inline(always)]
    fn new<S: Simd>(simd: S, angle: f64) -> Self {
        let multiples = f64x8::load_array(simd, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]) * angle;
        let turns = (multiples * (0.5 / PI)).round_ties_even();
        let (sines, cosines) = sin_cos(turns.mul_add(-2.0 * PI, multiples));
        Self {
            angle,
            sines: sines.to_array(),
            cosines: cosines.to_array(),
            step: (sines[7], cosines[7]),
        }
    }

    /// The next eight sines.
    #[inline(always)]
    fn next<S: Simd>(&mut self, simd: S) -> f64x8<S> {
        let (sines, cosines) = (
            f64x8::load_array(simd, self.sines),
            f64x8::load_array(simd, self.cosines),
        );
        self.sines = sines.mul_add(self.step.1, cosines * self.step.0).to_array();
        self.cosines = cosines
            .mul_add(self.step.1, sines * -self.step.0)
            .to_array();
        sines
    }
}

impl UniformSum {
    /// At most the chance that the sum is below `limits[0]`, and at least the chance that it is at
    /// most `limits[1]`, which is no smaller.
    #[inline(always)]
    pub(super) fn chances<S: Simd>(
        &mut self,
        simd: S,
        factors: &[f64],
        limits: [f64; 2],
    ) -> [f64; 2] {
        let total: f64 = factors.iter().map(|a| a.abs()).sum();
        if !(1e-200..1e200).contains(&total) {
            return [
                f64::from(limits[0] > 2.0 * total),
                f64::from(limits[1] >= -2.0 * total),
            ];
        }
        // Scaling is a little generous, so that the sum stays within -1 and 1 despite rounding.
        let scale = (1.0 - 1e-9) / total;
        let mut slack = 1e-12;
        let mut variance = 0.0;
        self.rotors.clear();
        for a in factors.iter().map(|a| a.abs() * scale) {
            if a < NEGLIGIBLE {
                slack += a;
            } else {
                variance += a * a / 3.0;
                self.rotors.push(Rotor::new(simd, PI * a));
            }
        }
        let limits = [limits[0] * scale - slack, limits[1] * scale + slack]
            .map(|limit| limit.clamp(-1.0, 1.0));
        let [low, high] = self.series(simd, limits);

        // Far out, a normal tail is the better bound: uniform numbers are strictly sub-Gaussian.
        // The exponential is in turn bounded by a power, which needs no library.
        let tail = |limit: f64| {
            let exponent = limit * limit / (2.0 * variance);
            if limit.abs() == 1.0 {
                0.0
            } else {
                (1.0 + 1e-6) / (1.0 + exponent / 64.0).powi(64) + 1e-300
            }
        };
        let low = if limits[0] > 0.0 {
            low.max((1.0 - tail(limits[0])).next_down())
        } else {
            low
        };
        let high = if limits[1] < 0.0 {
            high.min(tail(limits[1]))
        } else {
            high
        };
        [low.clamp(0.0, 1.0), high.clamp(0.0, 1.0)]
    }

    /// Sums terms until the rest is small beside the gap between the two chances.
    #[inline(always)]
    fn series<S: Simd>(&mut self, simd: S, limits: [f64; 2]) -> [f64; 2] {
        let mut waves = [
            Rotor::new(simd, PI * limits[0]),
            Rotor::new(simd, PI * limits[1]),
        ];
        let mut chances = limits.map(|limit| 0.5 + limit / 2.0);
        let mut k = f64x8::load_array(simd, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
        let mut rest = 1.0;
        for _ in 0..MAX_TERMS / 8 {
            let inverse = f64x8::splat(simd, 1.0) / k;
            let mut product = inverse * (1.0 / PI);
            let (mut squared_bound, mut decay) = (1.0, 0.0);
            for rotor in &mut self.rotors {
                product *= rotor.next(simd) * inverse * (1.0 / rotor.angle);
                let square = (k[7] * rotor.angle).powi(2);
                let share = 1.0 / (3.0 + square);
                squared_bound *= 3.0 * share;
                decay += square * share;
            }
            for (chance, wave) in chances.iter_mut().zip(&mut waves) {
                *chance += (wave.next(simd) * product).reduce_sum();
            }
            rest = squared_bound.sqrt() / (PI * decay);
            if rest < 0.02 * (chances[1] - chances[0]) + 1e-7 {
                break;
            }
            k += 8.0;
        }
        let error = 1.001 * rest + ROUNDING_PER_FACTOR * (self.rotors.len() + 1) as f64;
        [chances[0] - error, chances[1] + error]
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use safecount_core::number::rational::{from_float, nearest};
    use safecount_core::number::{Rational, with_simd};

    fn chances(factors: &[f64], limit: f64) -> [f64; 2] {
        with_simd!(Level::new(), simd => UniformSum::default().chances(simd, factors, [limit; 2]))
    }

    /// Inclusion and exclusion over the corners.
    fn exact_chance(factors: &[f64], limit: f64) -> Rational {
        let factors: Vec<_> = factors.iter().map(|a| from_float(a.abs())).collect();
        let mut sum = Rational::ZERO;
        for corner in 0..1u32 << factors.len() {
            let sign = |axis: usize| Rational::from(1 - 2 * (corner >> axis & 1) as i32);
            let room = factors
                .iter()
                .enumerate()
                .fold(from_float(limit), |room, (axis, a)| room + sign(axis) * a);
            let room = room.max(Rational::ZERO);
            let term = |term, (axis, a): (usize, &Rational)| {
                term * sign(axis) * &room / (a * Rational::from(2 * (axis + 1)))
            };
            sum += factors.iter().enumerate().fold(Rational::ONE, term);
        }
        sum
    }

    #[test]
    fn bounds_enclose_the_exact_chance_for_factors_of_any_size() {
        let mut random = Pcg64::seed_from_u64(5);
        for _ in 0..1500 {
            let spread = [0, 3, 15][random.random_range(0..3)];
            let scale = [1.0, 1e-90, 1e90][random.random_range(0..3)];
            let factors: Vec<f64> = (0..random.random_range(1..=7))
                .map(|_| {
                    scale
                        * random.random_range(-1.0..1.0)
                        * 0.1f64.powi(random.random_range(0..=spread))
                })
                .collect();
            let total: f64 = factors.iter().map(|a| a.abs()).sum();
            let limit = total
                * [random.random_range(-1.1..1.1), 1.0, -1.0, 0.0, 0.999]
                    [random.random_range(0..5)];
            let ([low, high], exact) = (chances(&factors, limit), exact_chance(&factors, limit));
            let context = format!(
                "{factors:?} <= {limit}: {} not in {low}..{high}",
                nearest(&exact)
            );
            assert!(
                from_float(low) <= exact && exact <= from_float(high),
                "{context}"
            );
            assert!(high - low < 2e-3, "{context}");
        }
    }

    #[test]
    fn a_thousand_factors_are_nearly_normal() {
        let [low, high] = chances(&[1.0; 1000], (1000.0f64 / 3.0).sqrt());
        assert!(
            high - low < 1e-6 && (low - 0.841_344_7).abs() < 1e-4,
            "{low} {high}"
        );
    }
}
