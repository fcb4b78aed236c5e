//! Curves on lines, within the error that the screen allows them. `kernels/curve.cuh` mirrors this.

use std::f32::consts::SQRT_2;

use fearless_simd::{Simd, f32x16, prelude::*, u32x16};
use safecount_core::number::Curve;

use crate::backend::cpu::line::{Float, Line};

pub(super) trait Bend: Float {
    /// A value that has overflowed becomes no number.
    fn bend<S: Simd>(simd: S, curve: Curve, line: &mut Line<Self>);
}

impl Bend for f32 {
    #[inline(always)]
    fn bend<S: Simd>(simd: S, curve: Curve, line: &mut Line<Self>) {
        let z = line.load(simd);
        line.store(z.mul_add(0.0, at(simd, curve, z)));
    }
}

impl Bend for f64 {
    fn bend<S: Simd>(_: S, curve: Curve, line: &mut Line<Self>) {
        line.0 = line.0.map(|z| z * 0.0 + curve.at(z).0);
    }
}

#[inline(always)]
fn at<S: Simd>(simd: S, curve: Curve, z: f32x16<S>) -> f32x16<S> {
    let one = f32x16::splat(simd, 1.0);
    match curve {
        Curve::LeakyRelu { slope } => z.simd_gt(0.0).select(z, z * slope as f32),
        Curve::Clip { low, high } => z.max(low as f32).min(high as f32),
        Curve::Softsign => z / (z.abs() + 1.0),
        Curve::Elu { alpha } => {
            let below = (decay(simd, -z.abs()) - 1.0) * alpha as f32;
            z.simd_gt(0.0).select(z, below)
        }
        Curve::Tanh => {
            let small = decay(simd, z.abs() * -2.0);
            ((one - small) / (one + small)).copysign(z)
        }
        Curve::Sigmoid => logistic(simd, z),
        Curve::Silu => logistic(simd, z) * z.max(LOWEST),
        Curve::Gelu => {
            let tail = normal_tail(simd, z.abs());
            z.simd_gt(0.0).select(one - tail, tail) * z.max(LOWEST)
        }
        Curve::GeluTanh => {
            let [linear, cubic] = Curve::GELU_TANH.map(|it| it as f32);
            logistic(simd, z * (z * z).mul_add(cubic, linear)) * z.max(LOWEST)
        }
        Curve::Mish => {
            let (small, is_above) = (decay(simd, -z.abs()), z.simd_gt(0.0));
            let open = is_above.select(small.mul_add(2.0, one), small * (small + 2.0));
            let shut = is_above.select(small * small, one) * 2.0;
            open / (open + shut) * z.max(LOWEST)
        }
        Curve::Softplus => {
            // `ln(1 + x)` is `2 atanh(x / (2 + x))`.
            let small = decay(simd, -z.abs());
            let ratio = small / (small + 2.0);
            let mut sum = f32x16::splat(simd, 2.0 / 15.0);
            for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0f32] {
                sum = sum.mul_add(ratio * ratio, 2.0 / odd);
            }
            sum.mul_add(ratio, z.max(0.0))
        }
        Curve::Erf => (one - normal_tail(simd, z.abs() * SQRT_2) * 2.0).copysign(z),
        Curve::Square => z * z,
        Curve::InverseRoot { floor } => one / z.max(floor as f32).sqrt(),
    }
}

#[inline(always)]
fn logistic<S: Simd>(simd: S, z: f32x16<S>) -> f32x16<S> {
    let (one, small) = (f32x16::splat(simd, 1.0), decay(simd, -z.abs()));
    z.simd_gt(0.0).select(one, small) / (one + small)
}

/// The chance that a normal number exceeds `z >= 0`. The polynomial is a fit that is within 3e-9.
#[inline(always)]
fn normal_tail<S: Simd>(simd: S, z: f32x16<S>) -> f32x16<S> {
    const FACTORS: [f32; 7] = [
        -0.088_584_24,
        0.326_116_06,
        -0.234_007_48,
        0.243_917_47,
        0.048_317_514,
        0.104_335_97,
        0.099_904_716,
    ];
    let shrink = f32x16::splat(simd, 4.0) / (z + 4.0);
    let mut sum = f32x16::splat(simd, 0.0);
    for factor in FACTORS {
        sum = sum.mul_add(shrink, factor);
    }
    sum * shrink * decay(simd, z * z * -0.5)
}

/// Below this, `e^z` counts as `e^LOWEST`, which is 4e-18.
const LOWEST: f32 = -40.0;

/// `e^z` for `z <= 0`, within 4 roundoffs of it relatively.
#[inline(always)]
fn decay<S: Simd>(simd: S, z: f32x16<S>) -> f32x16<S> {
    // The first part has 9 bits, so its product with `twos` is exact.
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    const ROUNDER: f32 = 12_582_912.0;
    let z = z.max(LOWEST);
    let shifted = z.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let twos = shifted - ROUNDER;
    let rest = twos.mul_add(-LN_2.1, twos.mul_add(-LN_2.0, z));
    let mut sum = f32x16::splat(simd, 1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0f32] {
        sum = sum.mul_add(rest, 1.0 / factorial);
    }
    let power: u32x16<S> = (shifted.bitcast::<u32x16<S>>() + 127) << 23;
    sum * power.bitcast::<f32x16<S>>()
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;
    use safecount_core::number::with_simd;

    #[test]
    fn the_error_is_under_half_of_what_the_screen_allows() {
        let spread = (0..1 << 16).map(|step| f32::from_bits(step * 65_521));
        let near = (-40_000..40_000).map(|step| step as f32 * 1.1e-3);
        let inputs: Vec<f32> = spread.chain(near).filter(|z| z.abs() < 1e37).collect();
        for curve in Curve::EXAMPLES {
            let (lines, _) = inputs.as_chunks();
            let mut lines: Vec<Line> = lines.iter().copied().map(Line).collect();
            with_simd!(Level::new(), simd => lines.iter_mut().for_each(|it| f32::bend(simd, curve, it)));
            for (&z, value) in inputs.iter().zip(lines.iter().flat_map(|line| line.0)) {
                let (value, real) = (f64::from(value), curve.reference(z.into()));
                let allowed =
                    f32::PRECISION.curve_error * curve.steepest().max(1.0) * (1.0 + value.abs());
                assert!((value - real).abs() <= allowed / 2.0, "{curve:?} at {z}");
            }
        }
    }
}
