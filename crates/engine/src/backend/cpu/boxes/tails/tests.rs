//! Tails against means that are summed directly.

use fearless_simd::{Level, Simd, f64x8, prelude::*};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::network::Activation;
use safecount_core::number::{Curve, with_simd};

use super::gap::{Flatness, Line};
use super::tail::{Norms, Tail, Tails, WORST};

const NOT_FLAT: Flatness = Flatness {
    width: 0.0,
    slack: 0.0,
};

fn mean_excess(values: &[f64], level: f64) -> f64 {
    values.iter().map(|it| (it - level).max(0.0)).sum::<f64>() / values.len() as f64
}

fn negated(values: &[f64]) -> Vec<f64> {
    values.iter().map(|it| -it).collect()
}

#[track_caller]
fn assert_bounds(tails: &Tails, values: &[f64], context: &dyn std::fmt::Debug) {
    for (tail, values) in tails.iter().zip([values, &negated(values)]) {
        for (&level, &excess) in tail.level.iter().zip(&tail.excess) {
            let own = mean_excess(values, level);
            assert!(
                own <= excess * (1.0 + 1e-12),
                "{context:?}: {own} over {level} in {tail:?}"
            );
        }
    }
}

/// The exact tail of equally likely values, at random levels that are mostly in order.
fn exact_tail(values: &[f64], random: &mut Pcg64) -> Tail {
    let pick = |_| values[random.random_range(0..values.len())];
    let mut level: [f64; 8] = std::array::from_fn(pick);
    if random.random_bool(0.8) {
        level.sort_by(f64::total_cmp);
    }
    level[WORST] = values.iter().copied().fold(f64::MIN, f64::max);
    let excess = level.map(|level| mean_excess(values, level));
    Tail { level, excess }
}

fn line(activation: Activation, tails: &Tails, flatness: Flatness) -> Line {
    with_simd!(Level::new(), simd => Line::new(simd, Some(activation), tails, flatness))
}

/// The midpoints of a grid over a sum of uniform numbers. They are less spread than the sum is.
fn grid(factors: &[f64], steps: usize) -> Vec<f64> {
    let place = |step: usize| (2 * step + 1) as f64 / steps as f64 - 1.0;
    factors.iter().fold(vec![0.0], |sums, factor| {
        let shifted = |sum: f64| (0..steps).map(move |step| sum + factor * place(step));
        sums.into_iter().flat_map(shifted).collect()
    })
}

fn of_sum<S: Simd>(simd: S, factors: &[f64]) -> (Norms, Tail) {
    let mut padded = factors.to_vec();
    padded.resize(factors.len().next_multiple_of(8), 0.0);
    let norms = Norms::of(simd, &padded);
    (norms, norms.tail(simd))
}

#[test]
fn gaps_stay_within_their_tails_for_any_distribution() {
    let mut random = Pcg64::seed_from_u64(1);
    let curves = Curve::EXAMPLES.map(Activation::Curved);
    for activation in curves.into_iter().chain([Activation::Relu; 3]) {
        for _ in 0..150 {
            let centre = random.random_range(-3.0..3.0);
            let reach = 10f64.powf(random.random_range(-2.0..1.7));
            let draw = |_| centre + reach * random.random_range(-1.0f64..1.0).powi(3);
            let values: Vec<f64> = (0..200).map(draw).collect();
            let tails = [&values, &negated(&values)].map(|it| exact_tail(it, &mut random));
            let Line { slope, offset, gap } = line(activation, &tails, NOT_FLAT);
            let output = |z: f64| match activation {
                Activation::Relu => z.max(0.0),
                Activation::Curved(curve) => curve.reference(z),
            };
            let gaps: Vec<f64> = values
                .iter()
                .map(|&z| output(z) - slope * z - offset)
                .collect();
            assert_bounds(&gap.unwrap_or_default(), &gaps, &activation);
        }
    }
}

#[test]
fn other_levels_are_bounded_between_the_lanes_and_beyond_them() {
    fn excess<S: Simd>(simd: S, tail: &Tail, level: f64) -> f64 {
        tail.excess_over(f64x8::splat(simd, level)).to_array()[0]
    }
    let mut random = Pcg64::seed_from_u64(2);
    for _ in 0..2000 {
        let values: Vec<f64> = (0..12).map(|_| random.random_range(-1.0..1.0)).collect();
        let (tail, level) = (
            exact_tail(&values, &mut random),
            random.random_range(-1.5..1.5),
        );
        let bound = with_simd!(Level::new(), simd => excess(simd, &tail, level));
        assert!(
            mean_excess(&values, level) <= bound * (1.0 + 1e-12),
            "{level} {tail:?}"
        );
    }
}

#[test]
fn sums_of_uniform_numbers_and_their_rectified_gaps_stay_within_their_tails() {
    let sums: [(&[f64], usize); 5] = [
        (&[0.5], 20_000),
        (&[1.0, -1.0], 300),
        (&[1.0, 0.1], 300),
        (&[1.0, 0.7, -0.4], 45),
        (&[1.0, 0.9, 0.8, 0.7, 0.6], 10),
    ];
    for (factors, steps) in sums {
        let (norms, tail) = with_simd!(Level::new(), simd => of_sum(simd, factors));
        let values = grid(factors, steps);
        assert_bounds(&[tail; 2], &values, &factors);
        for centre in [0.01, 0.3] {
            let shifted = |by: f64| Tail {
                level: tail.level.map(|it| it + by),
                ..tail
            };
            let flatness = Flatness {
                width: norms.flat_width(),
                // A midpoint is this close to all of its cell.
                slack: norms.sum / steps as f64,
            };
            let line = line(
                Activation::Relu,
                &[shifted(centre), shifted(-centre)],
                flatness,
            );
            let gap = |z: f64| z.max(0.0) - line.slope * z;
            let gaps: Vec<f64> = values.iter().map(|it| gap(centre + it)).collect();
            assert_bounds(&line.gap.unwrap(), &gaps, &factors);
        }
    }
}

#[test]
fn the_normal_tail_is_above_its_integral() {
    let (_, tail) = with_simd!(Level::new(), simd => of_sum(simd, &[1.0; 1000]));
    let deviation = (1000.0 * std::f64::consts::PI / 8.0).sqrt();
    for lane in 0..WORST {
        let term = |step: i32| {
            let over = (f64::from(step) + 0.5) * 1e-3;
            let z = tail.level[lane] / deviation + over;
            1e-3 * over * (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt()
        };
        let integral = deviation * (0..10_000).map(term).sum::<f64>();
        assert!(
            (1.0..1.01).contains(&(tail.excess[lane] / integral)),
            "{lane}"
        );
    }
}
