//! Numbers of about 30 digits that carry a bound on their own error, alone or in SIMD lanes.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::{Simd, f64x8, prelude::*};

use super::{Interval, ROUNDOFF, Rational, TINY, rational};

/// Each operation below misplaces its midpoint by under 16 ROUNDOFF^2 times the size of its terms.
const MIDPOINT_ERROR: f64 = 64.0 * ROUNDOFF * ROUNDOFF;

/// Covers the rounding of a radius, and the `tail`s that its formula leaves out.
const RADIUS_GROWTH: f64 = 1.0 + 16.0 * ROUNDOFF;

/// One float, or several that are computed on independently.
pub trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// `value` in every lane.
    fn like(self, value: f64) -> Self;
    fn magnitude(self) -> Self;
    fn positive_part(self) -> Self;
    /// `self * factor + term`, rounded once.
    fn fused(self, factor: Self, term: Self) -> Self;
}

impl Lanes for f64 {
    #[inline(always)]
    fn like(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn positive_part(self) -> Self {
        self.max(0.0)
    }

    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}

impl<S: Simd> Lanes for f64x8<S> {
    #[inline(always)]
    fn like(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn positive_part(self) -> Self {
        self.max(0.0)
    }

    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        // x86 before AVX2 has no such instruction, and inlining its emulation takes minutes to compile.
        #[inline(never)]
        fn by_lane(a: [f64; 8], b: [f64; 8], c: [f64; 8]) -> [f64; 8] {
            std::array::from_fn(|lane| a[lane].mul_add(b[lane], c[lane]))
        }
        if const { S::f64s::LEN <= 2 && !cfg!(target_arch = "aarch64") } {
            Self::load_array(
                self.simd,
                by_lane(self.to_array(), factor.to_array(), term.to_array()),
            )
        } else {
            self.mul_add_precise(factor, term)
        }
    }
}

/// The numbers within `radius` of `head + tail`, where `|tail| <= ROUNDOFF * |head|`.
///
/// The result of an operation holds its result on any members of the operands. After an overflow
/// or a division by a ball that holds zero, some part is not finite, and the ball says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball<L = f64> {
    pub head: L,
    pub tail: L,
    pub radius: L,
}

/// The rounded sum, and exactly what the rounding lost.
#[inline(always)]
pub(super) fn two_sum<L: Lanes>(a: L, b: L) -> (L, L) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

impl<L: Lanes> Ball<L> {
    #[inline(always)]
    pub fn exact(value: L) -> Self {
        Self {
            head: value,
            tail: value.like(0.0),
            radius: value.like(0.0),
        }
    }

    /// The ball around `head + rest`, where terms of total `size` were rounded to get there.
    #[inline(always)]
    fn rounded(head: L, rest: L, inherited: L, size: L) -> Self {
        let (head, tail) = two_sum(head, rest);
        let radius = size.fused(size.like(MIDPOINT_ERROR), inherited);
        Self {
            head,
            tail,
            radius: radius.fused(size.like(RADIUS_GROWTH), size.like(TINY)),
        }
    }

    /// The leading product, the rest of the product, and the radius inherited from both factors.
    #[inline(always)]
    pub(super) fn product(self, other: Self) -> (L, L, L) {
        let head = self.head * other.head;
        let lost = self.head.fused(other.head, -head);
        let rest = self
            .tail
            .fused(other.head, self.head.fused(other.tail, lost));
        let reach = other.head.magnitude() + other.radius;
        (
            head,
            rest,
            self.head
                .magnitude()
                .fused(other.radius, self.radius * reach),
        )
    }

    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        let (product, rest, radius) = self.product(factor);
        let (head, lost) = two_sum(product, term.head);
        let size = product.magnitude() + term.head.magnitude();
        Self::rounded(head, lost + (rest + term.tail), radius + term.radius, size)
    }

    #[inline(always)]
    pub fn reciprocal(self) -> Self {
        let one = self.head.like(1.0);
        let guess = one / self.head;
        let shortfall = (-self.tail).fused(guess, (-self.head).fused(guess, one));
        let least = self
            .head
            .magnitude()
            .fused(one.like(1.0 - 4.0 * ROUNDOFF), -self.radius);
        let radius = self.radius * guess.magnitude() / least.positive_part();
        Self::rounded(guess, guess * shortfall, radius, guess.magnitude())
    }

    /// The product with 1, -1 or 0, which is exact.
    #[inline(always)]
    pub fn signed(self, sign: L) -> Self {
        Self {
            head: self.head * sign,
            tail: self.tail * sign,
            radius: self.radius * sign.magnitude(),
        }
    }
}

impl<L: Lanes> Add for Ball<L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (head, lost) = two_sum(self.head, other.head);
        let size = self.head.magnitude() + other.head.magnitude();
        Self::rounded(
            head,
            lost + (self.tail + other.tail),
            self.radius + other.radius,
            size,
        )
    }
}

impl<L: Lanes> Mul for Ball<L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let (head, rest, radius) = self.product(other);
        Self::rounded(head, rest, radius, head.magnitude())
    }
}

impl<L: Lanes> Neg for Ball<L> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self {
            head: -self.head,
            tail: -self.tail,
            radius: self.radius,
        }
    }
}

impl Ball {
    pub const ZERO: Self = Self {
        head: 0.0,
        tail: 0.0,
        radius: 0.0,
    };

    /// Floats stay exact, with radius 0.
    #[inline]
    pub fn around(value: &Rational) -> Self {
        if let Some(float) = rational::as_float(value) {
            return Self::exact(float);
        }
        let head = rational::nearest(value);
        if !head.is_finite() {
            return Self {
                head,
                tail: 0.0,
                radius: f64::INFINITY,
            };
        }
        let rest = rational::nearest(&(value - rational::from_float(head)));
        Self::rounded(head, rest, 0.0, head.abs())
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.head == 0.0 && self.radius == 0.0
    }

    /// At least the distance from `head` to any member.
    #[inline(always)]
    pub fn error(self) -> f64 {
        (self.tail.abs() + self.radius) * RADIUS_GROWTH
    }

    #[inline]
    pub fn interval(self) -> Interval {
        let error = self.error();
        if !(self.head + error).is_finite() {
            return Interval::ALL;
        }
        Interval::new(self.head, self.head) + Interval::new(-error, error)
    }

    /// Whether every member of this ball is above every member of the other.
    #[inline(always)]
    pub fn exceeds(self, other: Self) -> bool {
        let gap = (self.head - other.head) + (self.tail - other.tail);
        let size = self.head.abs() + other.head.abs();
        gap > 2.0 * (self.radius + other.radius) + MIDPOINT_ERROR * size
    }
}

impl<S: Simd> Ball<f64x8<S>> {
    #[inline(always)]
    pub fn splat(simd: S, ball: Ball) -> Self {
        Self {
            head: f64x8::splat(simd, ball.head),
            tail: f64x8::splat(simd, ball.tail),
            radius: f64x8::splat(simd, ball.radius),
        }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Ball {
        Ball {
            head: self.head[lane],
            tail: self.tail[lane],
            radius: self.radius[lane],
        }
    }
}

#[cfg(test)]
mod tests {
    use dashu_base::Abs;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::number::Dot;
    use crate::number::rational::from_float;

    /// A ball, and a member of it that is often on its very edge.
    fn draw(random: &mut Pcg64) -> (Ball, Rational) {
        let scale = 2f64.powi([0, 0, 1, 30, -30, 200, -200, -520][random.random_range(0..8)]);
        let value = from_float(random.random_range(-1.0..1.0) * scale) / Rational::from(3);
        let mut ball = Ball::around(&value);
        assert_holds(ball, &value);
        ball.radius = ball.head.abs() * [0.0, 1e-31, 1e-10, 0.9][random.random_range(0..4)];
        let offset = from_float(ball.radius) * Rational::from(random.random_range(-1..=1));
        (ball, from_float(ball.head) + from_float(ball.tail) + offset)
    }

    fn assert_holds(ball: Ball, value: &Rational) {
        if ball.interval() == Interval::ALL {
            return;
        }
        let distance = (from_float(ball.head) + from_float(ball.tail) - value).abs();
        assert!(
            distance <= from_float(ball.radius),
            "{ball:?} misses {value}"
        );
        assert!(ball.tail.abs() <= ROUNDOFF * ball.head.abs());
        let interval = ball.interval();
        assert!(from_float(interval.low) <= *value && *value <= from_float(interval.high));
    }

    #[test]
    fn operations_enclose_the_exact_result() {
        let mut random = Pcg64::seed_from_u64(1);
        for _ in 0..5000 {
            let [(a, x), (b, y), (c, z)] = [(); 3].map(|()| draw(&mut random));
            assert_holds(a + b, &(&x + &y));
            assert_holds(a * b, &(&x * &y));
            assert_holds(a.mul_add(b, c), &(&x * &y + &z));
            assert_holds(a.reciprocal(), &(Rational::ONE / &x));
            assert!(!a.exceeds(b) || x > y);
            let cancelling = Ball::exact(-(a.head * b.head));
            if cancelling.head.is_finite() {
                assert_holds(
                    a.mul_add(b, cancelling),
                    &(&x * &y + from_float(cancelling.head)),
                );
            }
        }
    }

    #[test]
    fn sums_of_products_enclose_the_exact_result() {
        let mut random = Pcg64::seed_from_u64(2);
        for round in 0..400 {
            let (first, mut exact) = draw(&mut random);
            let mut sum = Dot::from(first);
            let mut terms = Vec::new();
            for _ in 0..round % 20 {
                terms.push([(); 2].map(|()| draw(&mut random)));
            }
            // In odd rounds the products cancel, and only the radius can cover what rounding lost.
            for is_negated in [false, true].into_iter().take(1 + round % 2) {
                for [(a, x), (b, y)] in &terms {
                    sum.add(if is_negated { -*a } else { *a }, *b);
                    exact += if is_negated { -(x * y) } else { x * y };
                }
            }
            assert_holds(sum.ball(), &exact);
        }
    }

    #[test]
    fn thirty_digits_survive_a_division() {
        let third = Ball::exact(3.0).reciprocal();
        let error = third
            .mul_add(Ball::exact(3.0), Ball::exact(-1.0))
            .interval();
        assert!(-1e-29 < error.low && error.low <= 0.0 && 0.0 <= error.high && error.high < 1e-29);
    }

    #[test]
    fn dividing_by_a_ball_that_holds_zero_says_nothing() {
        for ball in [
            Ball::ZERO,
            Ball {
                head: 1.0,
                tail: 0.0,
                radius: 1.0,
            },
        ] {
            assert_eq!(ball.reciprocal().interval(), Interval::ALL);
        }
    }
}
