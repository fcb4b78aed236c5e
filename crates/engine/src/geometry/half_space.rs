//! Half-spaces whose boundary is known only approximately.

use safecount_core::number::{Ball, ROUNDOFF, TINY, inflate};

use super::{MAX_DIMENSION, Point};

/// Where an affine function is at least 0. Throughout the cube, that function is within `error` of
/// `normal . x + offset`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HalfSpace {
    pub normal: Point,
    pub offset: f64,
    pub error: f64,
    /// How much further out a polytope must reach when it is cut. That adds nothing to its volume.
    pub deviation: f64,
}

impl HalfSpace {
    /// Where an affine function is at least 0, given its factors and then its constant.
    pub(crate) fn enclosing(coefficients: &[Ball]) -> Self {
        let mut error = 0.0;
        let mut round = |ball: &Ball| {
            // Dropping what is tiny keeps all later arithmetic clear of underflow.
            let (kept, dropped) = if ball.head.abs() < TINY {
                (0.0, TINY)
            } else {
                (ball.head, 0.0)
            };
            error += if ball.is_zero() {
                0.0
            } else {
                ball.error() + dropped
            };
            kept
        };
        let (factors, constant) = coefficients.split_at(coefficients.len() - 1);
        let mut normal = Point::default();
        normal
            .iter_mut()
            .zip(factors)
            .for_each(|(c, ball)| *c = round(ball));
        let offset = round(&constant[0]);
        Self {
            normal,
            offset,
            error: inflate(error),
            deviation: 0.0,
        }
    }

    /// With at least `by` added to the function.
    pub(crate) fn widened(self, by: f64) -> Self {
        let offset = (self.offset + by.max(TINY)).next_up();
        Self { offset, ..self }
    }

    pub(crate) fn opposite(&self) -> Self {
        Self {
            normal: self.normal.map(|c| -c),
            offset: -self.offset,
            ..*self
        }
    }

    #[inline(always)]
    pub(super) fn slope(&self) -> f64 {
        sum(self.normal.map(f64::abs))
    }

    /// At least the function's magnitude anywhere in the cube, up to rounding.
    #[inline(always)]
    pub(crate) fn size(&self) -> f64 {
        self.slope() + self.offset.abs() + self.error + self.deviation
    }

    /// Bounds the rounding in a value computed at a point that is itself off by `drift` in each
    /// coordinate, and in the place where a cut by this half-space puts a new vertex.
    #[inline(always)]
    pub(crate) fn noise(&self, dimension: usize, drift: f64) -> f64 {
        debug_assert!(dimension <= MAX_DIMENSION);
        inflate(drift * self.slope() + (dimension + 8) as f64 * ROUNDOFF * self.size())
    }

    /// `normal . point`, rounded.
    #[inline(always)]
    pub(super) fn along(&self, point: &Point) -> f64 {
        sum(std::array::from_fn(|axis| self.normal[axis] * point[axis]))
    }
}

/// Adds in pairs, which is quicker than in turn. Adding the zeros past the dimension is exact.
#[inline(always)]
fn sum(mut terms: Point) -> f64 {
    for half in [8, 4, 2, 1] {
        for at in 0..half {
            terms[at] += terms[at + half];
        }
    }
    terms[0]
}
