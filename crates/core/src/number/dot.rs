//! Sums of products of balls, which are rounded into a ball only once.

use super::ball::two_sum;
use super::{Ball, Lanes, ROUNDOFF, TINY};

/// The heads are summed without error into `head`, and all that is left over into `tail`.
#[derive(Clone, Copy)]
pub struct Dot<L> {
    head: L,
    tail: L,
    radius: L,
    /// The sum of the terms' magnitudes.
    size: L,
    products: u32,
}

impl<L: Lanes> Dot<L> {
    #[inline(always)]
    pub fn from(first: Ball<L>) -> Self {
        Self {
            head: first.head,
            tail: first.tail,
            radius: first.radius,
            size: first.head.magnitude(),
            products: 0,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, a: Ball<L>, b: Ball<L>) {
        let (product, rest, radius) = a.product(b);
        let (head, lost) = two_sum(self.head, product);
        self.head = head;
        self.tail = self.tail + (lost + rest);
        self.radius = self.radius + radius;
        self.size = self.size + product.magnitude();
        self.products += 1;
    }

    /// With n products and u = ROUNDOFF, the tail stays under (n + 4)u times the size. Each product
    /// rounds it twice, and its own rest by under 8u^2 times itself.
    #[inline(always)]
    pub fn ball(self) -> Ball<L> {
        let steps = f64::from(self.products) + 8.0;
        let (head, tail) = two_sum(self.head, self.tail);
        let midpoint_error = head.like(4.0 * steps * steps * ROUNDOFF * ROUNDOFF);
        let growth = head.like(1.0 + 4.0 * steps * ROUNDOFF);
        let radius = self.size.fused(midpoint_error, self.radius);
        Ball {
            head,
            tail,
            radius: radius.fused(growth, head.like(TINY)),
        }
    }
}
