//! The share of a cell in which a value near a plane is at least 0.
//!
//! With `a` scaled to add up to 1, the share of `[0, 1]^k` where `a . u <= s` is a sum over its corners `v`:
//!
//! ```text
//! sum of (-1)^|v| max(0, s - a . v)^k / (k! product(a)).
//! ```
//!
//! That cancels where a slope is small, so such a slope is taken at its worst instead.

use safecount_core::number::{Plane, ROUNDOFF};

use crate::backend::cpu::combine::Chance;

/// The sum has at most 2 to this power corners.
const MOST_SLOPES: usize = 6;

/// Exceeds what a corner's term, which is at most 1, loses to rounding on its way into the sum.
const ROUNDING: f64 = 256.0 * ROUNDOFF;

/// Bounds that hold whether or not 0 itself counts.
#[inline(always)]
pub(super) fn credit<const N: usize>(plane: &Plane<N>) -> Chance {
    let (low, high) = plane.range();
    if low > 0.0 || high < 0.0 {
        return [f64::from(low > 0.0); 2];
    }
    let mut slopes = plane.slopes.map(f64::abs);
    slopes.sort_unstable_by(|a, b| b.total_cmp(a));
    between(&slopes, plane.centre, plane.slack())
}

/// `slopes` are not negative, and fall.
fn between(slopes: &[f64], centre: f64, slack: f64) -> Chance {
    let all: f64 = slopes.iter().sum();
    if !(1e-200..1e200).contains(&all) || !(centre + slack).is_finite() {
        return [0.0, 1.0];
    }
    // A slope stays while the rounding that it brings is less than its own share.
    let (mut kept, mut gain) = (0, 1.0);
    for &slope in slopes.iter().take(MOST_SLOPES) {
        gain *= 2.0 * all / (slope * (kept + 1) as f64);
        if gain * ROUNDING > slope / all {
            break;
        }
        kept += 1;
    }
    let (slopes, rest) = slopes.split_at(kept);
    let (total, slack) = (slopes.iter().sum::<f64>(), slack + rest.iter().sum::<f64>());
    let mut corners = [(0.0, 1.0); 1 << MOST_SLOPES];
    let mut volume = 1.0;
    for (axis, slope) in slopes.iter().map(|slope| slope / total).enumerate() {
        volume *= slope * (axis + 1) as f64;
        for corner in 0..1 << axis {
            corners[corner | 1 << axis] = (corners[corner].0 + slope, -corners[corner].1);
        }
    }
    let corners = &corners[..1 << kept];
    let limits =
        [centre - slack, centre + slack].map(|it| (0.5 + 0.5 * it / total).clamp(0.0, 1.0));
    let mut sums = [0.0; 2];
    for &(corner, sign) in corners {
        let heights = limits.map(|limit| (limit - corner).max(0.0));
        let mut terms = [sign; 2];
        for _ in 0..kept {
            terms = [terms[0] * heights[0], terms[1] * heights[1]];
        }
        sums = [sums[0] + terms[0], sums[1] + terms[1]];
    }
    let error = ROUNDING * corners.len() as f64;
    [(sums[0] - error) / volume, (sums[1] + error) / volume].map(|it| it.clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;
    use safecount_core::number::{Rational, rational::from_float};

    use super::*;

    /// The share below a limit, as the repeated integral of a step along each slope in turn.
    fn integral(slopes: &[f64], limit: Rational, order: usize) -> Rational {
        let Some((&slope, rest)) = slopes.split_first() else {
            let height = limit.max(Rational::ZERO);
            return (1..=order).fold(Rational::ONE, |it, k| it * &height / Rational::from(k));
        };
        let [high, low] =
            [slope, -slope].map(|it| integral(rest, &limit + from_float(it), order + 1));
        (high - low) / from_float(2.0 * slope)
    }

    #[test]
    fn credit_encloses_the_rational_share_for_slopes_of_any_size() {
        let random = &mut Pcg64::seed_from_u64(0);
        for round in 0..600 {
            let (count, spread) = (1 + round % 7, [1.0, 4.0, 12.0, 60.0][round / 7 % 4]);
            let mut slopes = [0.0; 7];
            for slope in &mut slopes[..count] {
                *slope =
                    random.random_range(-1.0..1.0) * 0.5f64.powf(spread * random.random::<f64>());
            }
            let mut plane = Plane {
                centre: 0.0,
                slopes,
                remainder: 0.0,
            };
            plane.centre = plane.swing() * random.random_range(-1.1..1.1);
            let share = integral(&slopes[..count], from_float(plane.centre), 0);
            let [low, high] = credit(&plane);
            assert!(
                from_float(low) <= share && share <= from_float(high),
                "{plane:?}"
            );
            assert!(
                high - low < [1e-9, 1e-6, 1e-4, 1e-3, 1e-2, 0.05, 0.3][count - 1],
                "{plane:?}: {low} to {high}"
            );
        }
    }
}
