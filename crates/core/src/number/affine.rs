//! Affine arithmetic over the axes of a cell, for eight values at a time.
//!
//! With `t` in `[-1, 1]^N` for the place in the cell, a value is within `remainder` of
//! `centre + sum(slopes[i] t[i])`. Each operation adds its own rounding to the remainder, as
//! [`ROUNDING`] times the magnitudes of its terms.

use std::ops::{Add, Neg, Sub};

use fearless_simd::{Simd, f64x8, mask64x8, prelude::*};

use super::{ROUNDOFF, TINY, angle};

/// Covers a sum over a few dozen terms, a [`Bands`]'s own rounding, and factors that are off by up
/// to 64 ROUNDOFF.
const ROUNDING: f64 = 256.0 * ROUNDOFF;

/// Up to this many radians, a sine is closer to its angle than to a constant.
const SMALL_ANGLE: f64 = 1.5;

#[derive(Clone, Copy)]
pub struct Affine<S: Simd, const N: usize> {
    pub centre: f64x8<S>,
    pub slopes: [f64x8<S>; N],
    pub remainder: f64x8<S>,
}

/// One lane of an [`Affine`].
#[derive(Clone, Copy, Debug)]
pub struct Plane<const N: usize> {
    pub centre: f64,
    pub slopes: [f64; N],
    pub remainder: f64,
}

/// A function of `x` is within `reach` of `slope * x + offset`.
#[derive(Clone, Copy)]
pub struct Bands<S: Simd> {
    pub slope: f64x8<S>,
    pub offset: f64x8<S>,
    pub reach: f64x8<S>,
}

impl<S: Simd> Bands<S> {
    #[inline(always)]
    pub fn line(simd: S, slope: f64, offset: f64) -> Self {
        Self {
            slope: f64x8::splat(simd, slope),
            offset: f64x8::splat(simd, offset),
            reach: f64x8::splat(simd, 0.0),
        }
    }

    /// From `slope * x + low` to `slope * x + high`.
    #[inline(always)]
    fn between(slope: f64x8<S>, low: f64x8<S>, high: f64x8<S>) -> Self {
        Self {
            slope,
            offset: (low + high) * 0.5,
            reach: (high - low).abs() * 0.5,
        }
    }

    /// A ReLU from `low` to `high`: its chord and the parallel through 0. It is exact on one side of 0.
    #[inline(always)]
    pub fn relu(low: f64x8<S>, high: f64x8<S>) -> Self {
        let zero = f64x8::splat(low.simd, 0.0);
        let (below, above) = (low.min(zero), high.max(zero));
        let slope = high.simd_le(0.0).select(zero, above / (above - below));
        Self::between(slope, zero, (-slope * below).max((-slope + 1.0) * above))
    }
}

impl<S: Simd, const N: usize> Affine<S, N> {
    #[inline(always)]
    pub fn constant(value: f64x8<S>) -> Self {
        let zero = f64x8::splat(value.simd, 0.0);
        Self {
            centre: value,
            slopes: [zero; N],
            remainder: zero,
        }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self::constant(f64x8::splat(simd, value))
    }

    /// In all lanes.
    #[inline(always)]
    pub fn of(simd: S, plane: &Plane<N>) -> Self {
        let mut own = Self::splat(simd, plane.centre);
        for (own, &slope) in own.slopes.iter_mut().zip(&plane.slopes) {
            *own = f64x8::splat(simd, slope);
        }
        own.remainder = f64x8::splat(simd, plane.remainder);
        own
    }

    /// Anything from `low` to `high`.
    #[inline(always)]
    pub fn between(low: f64x8<S>, high: f64x8<S>) -> Self {
        Self {
            remainder: (high - low) * 0.5 + (low.abs() + high.abs()) * ROUNDING,
            ..Self::constant((low + high) * 0.5)
        }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Plane<N> {
        let mut slopes = [0.0; N];
        for (own, all) in slopes.iter_mut().zip(&self.slopes) {
            *own = all[lane];
        }
        Plane {
            centre: self.centre[lane],
            slopes,
            remainder: self.remainder[lane],
        }
    }

    /// How far the slopes take it from its centre.
    #[inline(always)]
    pub fn swing(&self) -> f64x8<S> {
        let mut swing = f64x8::splat(self.centre.simd, 0.0);
        for slope in &self.slopes {
            swing += slope.abs();
        }
        swing
    }

    /// The sum of its terms' magnitudes.
    #[inline(always)]
    pub fn size(&self) -> f64x8<S> {
        self.swing() + self.remainder + self.centre.abs()
    }

    /// At least its distance from its centre, even after that is added or subtracted.
    #[inline(always)]
    pub fn radius(&self) -> f64x8<S> {
        self.size().mul_add(ROUNDING, self.swing() + self.remainder)
    }

    #[inline(always)]
    pub fn range(&self) -> (f64x8<S>, f64x8<S>) {
        let radius = self.radius();
        (self.centre - radius, self.centre + radius)
    }

    /// `bands` with the rounding of [`Affine::along`] added to their reach.
    #[inline(always)]
    pub fn rounded(&self, bands: Bands<S>) -> Bands<S> {
        let terms = bands.slope.abs() * self.size() + bands.offset.abs() + bands.reach;
        Bands {
            reach: terms.mul_add(ROUNDING, bands.reach),
            ..bands
        }
    }

    /// The function that lies in `bands`, which are [`Affine::rounded`] already.
    #[inline(always)]
    pub fn along(mut self, bands: Bands<S>) -> Self {
        for slope in &mut self.slopes {
            *slope *= bands.slope;
        }
        self.centre = self.centre.mul_add(bands.slope, bands.offset);
        self.remainder = self.remainder.mul_add(bands.slope.abs(), bands.reach);
        self
    }

    /// The function that lies in `bands`.
    #[inline(always)]
    pub fn through(self, bands: Bands<S>) -> Self {
        self.along(self.rounded(bands))
    }

    /// `factor * self + term`.
    #[inline(always)]
    pub fn scaled(self, factor: f64, term: f64) -> Self {
        self.through(Bands::line(self.centre.simd, factor, term))
    }

    /// `a * self + b * other`, for factors of at most 1 that may each be off by 64 ROUNDOFF.
    #[inline(always)]
    pub fn mixed(mut self, a: f64x8<S>, other: Self, b: f64x8<S>) -> Self {
        let rounding = (self.size() + other.size()) * ROUNDING;
        for (own, other) in self.slopes.iter_mut().zip(other.slopes) {
            *own = own.mul_add(a, other * b);
        }
        self.centre = self.centre.mul_add(a, other.centre * b);
        self.remainder = self.remainder * a.abs() + other.remainder.mul_add(b.abs(), rounding);
        self
    }

    #[inline(always)]
    pub fn times(mut self, other: Self) -> Self {
        let (a, b) = (self.centre, other.centre);
        let second_order = self.radius() * other.radius() + self.size() * other.size() * ROUNDING;
        for (own, other) in self.slopes.iter_mut().zip(other.slopes) {
            *own = own.mul_add(b, other * a);
        }
        self.centre = a * b;
        self.remainder = self.remainder * b.abs() + other.remainder.mul_add(a.abs(), second_order);
        self
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        let (centre, radius) = (self.centre, self.radius());
        let tangent = -centre * centre;
        let chord = radius.mul_add(radius, tangent);
        self.through(Bands::between(centre * 2.0, tangent, chord))
    }

    /// The square root, wherever the value is not negative.
    #[inline(always)]
    pub fn root(self) -> Self {
        let (low, high) = self.range();
        let (low, high) = (low.max(0.0), high.max(TINY));
        let (first, last) = (low.sqrt(), high.sqrt());
        let slope = f64x8::splat(low.simd, 1.0) / (first + last);
        let ends = (first - slope * low).min(last - slope * high);
        self.through(Bands::between(slope, ends, (first + last) * 0.25))
    }

    /// `1 / max(self, floor)`, for a floor above 0.
    #[inline(always)]
    pub fn reciprocal_above(self, floor: f64x8<S>) -> Self {
        let (low, high) = self.range();
        let (corner, end) = (low.max(floor), high.max(floor));
        let one = f64x8::splat(low.simd, 1.0);
        let (first, last) = (one / corner, one / end);
        let is_curved = low.simd_ge(floor);
        let curved_share = is_curved.select(one, (end - corner) / (high - low).max(TINY));
        let fall = curved_share * first * last;
        // Past the corner `1 / x + fall * x` is convex, and never below twice the root of `fall`.
        let most = fall.mul_add(corner, first).max(fall.mul_add(end, last));
        let tangent = fall.sqrt() * 2.0;
        let flat = fall.mul_add(low, first);
        let least = is_curved.select(tangent, high.simd_le(floor).select(flat, tangent.min(flat)));
        self.through(Bands::between(-fall, least, most))
    }

    /// The sine and the cosine of the angle in degrees by which the first lane leaves its centre.
    #[inline(always)]
    pub fn deviation(self) -> [Self; 2] {
        let (simd, radians) = (self.centre.simd, 1f64.to_radians());
        let (most, one) = (self.radius() * radians, f64x8::splat(simd, 1.0));
        if most[0] > SMALL_ANGLE {
            return [Self::between(-one, one); 2];
        }
        let sine = self.through(Bands {
            slope: one * radians,
            offset: self.centre * -radians,
            reach: most * most * most * (1.0 / 6.0),
        });
        [sine, Self::between(one - most * most * 0.5, one)]
    }

    /// The sine and the cosine of an angle in degrees that all lanes share.
    #[inline(always)]
    pub fn sin_cos(self) -> [Self; 2] {
        let (sine, cosine) = angle::sin_cos(self.centre[0]);
        let simd = self.centre.simd;
        let (sine, cosine) = (f64x8::splat(simd, sine), f64x8::splat(simd, cosine));
        let [across, along] = self.deviation();
        [
            along.mixed(sine, across, cosine),
            along.mixed(cosine, across, -sine),
        ]
    }

    /// `self` in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn where_set(mut self, mask: mask64x8<S>, other: Self) -> Self {
        for (own, other) in self.slopes.iter_mut().zip(other.slopes) {
            *own = mask.select(*own, other);
        }
        self.centre = mask.select(self.centre, other.centre);
        self.remainder = mask.select(self.remainder, other.remainder);
        self
    }

    /// The lesser of two: `other - relu(other - self)`, or their plain range where that is closer.
    #[inline(always)]
    pub fn least(self, other: Self) -> Self {
        let ((low, high), (other_low, other_high)) = (self.range(), other.range());
        let (is_less, is_greater) = (high.simd_le(other_low), other_high.simd_le(low));
        if (is_less | is_greater).all_true() {
            return self.where_set(is_less, other);
        }
        let gap = other - self;
        let (least_gap, most_gap) = gap.range();
        let bands = gap.rounded(Bands::relu(least_gap, most_gap));
        let mut mixed = self.mixed(bands.slope, other, -bands.slope + 1.0);
        mixed.centre -= bands.offset;
        mixed.remainder += bands.reach;
        let plain = Self::between(low.min(other_low), high.min(other_high));
        let closer = plain.where_set(plain.remainder.simd_le(mixed.remainder), mixed);
        self.where_set(is_less, other.where_set(is_greater, closer))
    }

    #[inline(always)]
    pub fn greatest(self, other: Self) -> Self {
        -(-self).least(-other)
    }
}

impl<S: Simd, const N: usize> Neg for Affine<S, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(mut self) -> Self {
        for slope in &mut self.slopes {
            *slope = -*slope;
        }
        self.centre = -self.centre;
        self
    }
}

impl<S: Simd, const N: usize> Add for Affine<S, N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let one = f64x8::splat(self.centre.simd, 1.0);
        self.mixed(one, other, one)
    }
}

impl<S: Simd, const N: usize> Sub for Affine<S, N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<const N: usize> Plane<N> {
    pub fn constant(centre: f64) -> Self {
        Self {
            centre,
            slopes: [0.0; N],
            remainder: 0.0,
        }
    }

    /// With only the first slopes. The others go into the remainder, whose rounding its slack covers.
    #[inline(always)]
    pub fn along(mut self, axes: usize) -> Self {
        for slope in self.slopes.iter_mut().skip(axes) {
            self.remainder += std::mem::take(slope).abs();
        }
        self
    }

    #[inline(always)]
    pub fn swing(&self) -> f64 {
        self.slopes.iter().map(|slope| slope.abs()).sum()
    }

    /// The remainder, with the rounding of any sum over its terms.
    #[inline(always)]
    pub fn slack(&self) -> f64 {
        self.remainder + ROUNDING * (self.centre.abs() + self.swing() + self.remainder)
    }

    #[inline(always)]
    pub fn range(&self) -> (f64, f64) {
        let radius = self.swing() + self.slack();
        (self.centre - radius, self.centre + radius)
    }
}
