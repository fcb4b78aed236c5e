//! Lawrence's formula: a simple polytope's volume as a sum over its vertices.
//!
//! Write a direction `c` at vertex `v` as a combination of the inward normals there, with factors
//! `w`. Then the volume is the sum of `(-c . v)^d / (d! |det normals| product(w))`.
//!
//! Only the planes and the adjacency are used, never the rounded vertices, and the adjacency is
//! checked on the way. The terms cancel, hence [`Ball`]s.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Ball, Dot};

use super::facets::{Facets, sides};
use super::families::{Families, Family};
use super::{MAX_DIMENSION, Point, Polytope};

const LANES: usize = 8;
type Balls<S> = Ball<f64x8<S>>;

/// The solved systems of up to [`LANES`] families of vertices with equally many cuts.
struct Batch<S: Simd> {
    /// Rows are the axes, the free ones first; columns are the cuts' normals, then `c`.
    matrix: Vec<Balls<S>>,
    offsets: [f64x8<S>; MAX_DIMENSION],
    /// The factors of `c`: for the cuts, then for the axes at -1 or 1.
    factors: [Balls<S>; MAX_DIMENSION],
    /// `-c . v` without the share of those axes.
    height: Balls<S>,
    /// `1 / (|det| product(factors))`.
    weight: Balls<S>,
}

/// Storage that is kept from one polytope to the next.
pub(crate) struct Lawrence<S: Simd> {
    simd: S,
    families: Families,
    batch: Batch<S>,
    planes: Vec<(Point, f64)>,
    heights: Vec<Ball>,
    negative: Vec<u32>,
}

struct Sum<'a> {
    polytope: &'a Polytope,
    dimension: usize,
    families: &'a Families,
    /// The inward normal and the offset of each facet that is a cut, scaled to size 1 or so.
    planes: &'a [(Point, f64)],
    direction: &'a Point,
    /// Added to every height. It changes nothing but how much the terms cancel.
    origin: f64,
    heights: &'a mut [Ball],
    /// For each vertex, which of its facets have a negative factor.
    negative: &'a mut [u32],
}

impl<S: Simd> Lawrence<S> {
    pub(crate) fn new(simd: S) -> Self {
        let zero = Balls::splat(simd, Ball::ZERO);
        Self {
            simd,
            families: Families::default(),
            batch: Batch {
                matrix: Vec::new(),
                offsets: [zero.head; MAX_DIMENSION],
                factors: [zero; MAX_DIMENSION],
                height: zero,
                weight: zero,
            },
            planes: Vec::new(),
            heights: Vec::new(),
            negative: Vec::new(),
        }
    }

    pub(super) fn simd(&self) -> S {
        self.simd
    }

    /// The share of the cube inside the polytope's facets. `None` if its adjacency is not that of
    /// those planes, if `direction` is square to an edge, or if `abort` says so.
    #[simd]
    pub(super) fn share(
        &mut self,
        simd: S,
        polytope: &Polytope,
        direction: &Point,
        centre: &Point,
        abort: &dyn Fn() -> bool,
    ) -> Option<Ball> {
        let dimension = polytope.points().dimension();
        self.read_planes(polytope);
        self.families.sort(&polytope.facets, dimension);
        self.heights.resize(polytope.facets.len(), Ball::ZERO);
        self.negative.resize(polytope.facets.len(), 0);
        let mut sum = Sum {
            polytope,
            dimension,
            families: &self.families,
            planes: &self.planes,
            direction,
            origin: direction.iter().zip(centre).map(|(c, x)| c * x).sum(),
            heights: &mut self.heights,
            negative: &mut self.negative,
        };
        let mut total = Balls::splat(simd, Ball::ZERO);
        for alike in self.families.by_cuts() {
            for (index, families) in alike.chunks(LANES).enumerate() {
                if index % 64 == 63 && abort() {
                    return None;
                }
                sum.solve(simd, families, &mut self.batch);
                total = total + sum.terms(simd, families, &self.batch);
            }
        }
        let mut lanes: [Ball; LANES] = std::array::from_fn(|lane| total.lane(lane));
        for half in [4, 2, 1] {
            (0..half).for_each(|lane| lanes[lane] = lanes[lane] + lanes[lane + half]);
        }
        let cube_times_factorial: f64 = (1..=dimension).map(|i| 2.0 * i as f64).product();
        let share = lanes[0] * Ball::exact(cube_times_factorial).reciprocal();
        ((share.head + share.radius).is_finite() && sum.is_convex()).then_some(share)
    }

    #[inline(always)]
    fn read_planes(&mut self, polytope: &Polytope) {
        let dimension = polytope.points().dimension();
        let mut missing = polytope.live_facets() >> (2 * dimension);
        let needed = (Facets::BITS - missing.leading_zeros()) as usize;
        if self.planes.len() < needed {
            self.planes.resize(needed, Default::default());
        }
        for cut in polytope.cuts() {
            let facet = cut.facet >> (2 * dimension);
            if missing & facet != 0 {
                missing ^= facet;
                // A power of two, so that scaling is exact.
                let scale = 1.0 / f64::from_bits(cut.size.to_bits() >> 52 << 52);
                let normal = cut.half_space.normal.map(|c| c * scale);
                self.planes[facet.trailing_zeros() as usize] = (normal, cut.shifted * scale);
            }
        }
    }
}

impl Sum<'_> {
    /// Writes each family's system into one lane, with its cuts' offsets.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        families: &[Family],
        Batch {
            matrix, offsets, ..
        }: &mut Batch<S>,
    ) {
        let cuts = families[0].cuts();
        // For each lane: its axes, the free ones first, and its cuts.
        let mut axes = [[0u8; LANES]; MAX_DIMENSION];
        let mut planes = [[0u8; LANES]; MAX_DIMENSION];
        for lane in 0..LANES {
            let family = families[lane.min(families.len() - 1)];
            let facets = self.polytope.facets[self.families.first(family)];
            let (mut free, mut fixed, mut sides) = (0, cuts, facets as u32);
            for axis in 0..self.dimension as u8 {
                let is_fixed = sides & 3 != 0;
                axes[if is_fixed { fixed } else { free } % MAX_DIMENSION][lane] = axis;
                (fixed, free) = (fixed + usize::from(is_fixed), free + usize::from(!is_fixed));
                sides >>= 2;
            }
            let mut rest = facets >> (2 * self.dimension);
            for planes in &mut planes[..cuts] {
                planes[lane] = rest.trailing_zeros() as u8;
                rest &= rest.wrapping_sub(1);
            }
        }
        let width = cuts + 1;
        if matrix.len() < self.dimension * width {
            matrix.resize(self.dimension * width, Balls::splat(simd, Ball::ZERO));
        }
        for column in 0..width {
            let (mut normals, mut constants) = ([self.direction; LANES], [0.0; LANES]);
            if column < cuts {
                for lane in 0..LANES {
                    let (normal, offset) = &self.planes[usize::from(planes[column][lane])];
                    (normals[lane], constants[lane]) = (normal, *offset);
                }
                offsets[column] = f64x8::load_array(simd, constants);
            }
            for (row, axes) in axes[..self.dimension].iter().enumerate() {
                let mut heads = [0.0; LANES];
                for lane in 0..LANES {
                    heads[lane] = normals[lane][usize::from(axes[lane]) % MAX_DIMENSION];
                }
                matrix[row * width + column] = Ball::exact(f64x8::load_array(simd, heads));
            }
        }
    }

    /// Gaussian elimination, each lane with its own pivots.
    #[simd]
    fn solve<S: Simd>(&self, simd: S, families: &[Family], batch: &mut Batch<S>) {
        self.gather(simd, families, batch);
        let Batch {
            matrix,
            offsets,
            factors,
            ..
        } = batch;
        let cuts = families[0].cuts();
        let width = cuts + 1;
        let mut product = Balls::splat(simd, Ball::exact(1.0));
        for pivot in 0..cuts {
            let (upper, lower) = matrix[..cuts * width].split_at_mut((pivot + 1) * width);
            let top = &mut upper[pivot * width + pivot..];
            for row in lower.chunks_exact_mut(width) {
                swap_if_larger(top, &mut row[pivot..]);
            }
            product = product * top[0];
            top[0] = top[0].reciprocal();
            for row in lower.chunks_exact_mut(width) {
                let ratio = -(row[pivot] * top[0]);
                for (entry, above) in row[pivot + 1..].iter_mut().zip(&top[1..]) {
                    *entry = ratio.mul_add(*above, *entry);
                }
            }
        }
        product = product.signed(f64x8::splat(simd, 1.0).copysign(product.head));

        let mut height = Dot::from(Balls::splat(simd, Ball::exact(self.origin)));
        for axis in (0..cuts).rev().chain(cuts..self.dimension) {
            let row = &matrix[axis * width..][..width];
            let mut sum = Dot::from(row[cuts]);
            // The factor that was found last comes last, so that the rest need not wait for it.
            for known in (if axis < cuts { axis + 1 } else { 0 }..cuts).rev() {
                sum.add(-row[known], factors[known]);
            }
            let mut factor = sum.ball();
            if axis < cuts {
                factor = factor * row[axis];
                height.add(factor, Ball::exact(offsets[axis]));
            }
            factors[axis] = factor;
            product = product * factor;
        }
        batch.height = height.ball();
        // Finite only if no pivot or factor may be zero, and then all their signs are certain.
        batch.weight = product.reciprocal();
    }

    /// The sum of each family's terms. Records the vertices' heights and signs.
    #[simd]
    fn terms<S: Simd>(&mut self, simd: S, families: &[Family], batch: &Batch<S>) -> Balls<S> {
        let cuts = families[0].cuts();
        let fixed = self.dimension - cuts;
        let factors = &batch.factors[..self.dimension];
        let mut negative = [0u32; LANES];
        // In a vertex's order of facets, the cube's sides come before the cuts.
        for (slot, factor) in factors[cuts..].iter().chain(&factors[..cuts]).enumerate() {
            for (bits, head) in negative.iter_mut().zip(factor.head.to_array()) {
                *bits |= u32::from(head < 0.0) << slot;
            }
        }

        let mut total = Balls::splat(simd, Ball::ZERO);
        for index in 0..families[families.len() - 1].len() {
            let mut inward = [[0.0; LANES]; MAX_DIMENSION];
            let mut parity = [0.0; LANES];
            for (lane, family) in families.iter().enumerate() {
                let Some(vertex) = self.families.member(*family, index) else {
                    continue;
                };
                let mut sides = sides(self.polytope.facets[vertex], self.dimension);
                let mut upper = 0;
                for (slot, signs) in inward[..fixed].iter_mut().enumerate() {
                    let is_upper = sides.trailing_zeros() & 1;
                    signs[lane] = 1.0 - f64::from(2 * is_upper);
                    upper |= is_upper << slot;
                    sides &= sides - 1;
                }
                parity[lane] = 1.0 - f64::from(2 * (upper.count_ones() & 1));
                self.negative[vertex] = negative[lane] ^ upper;
            }
            let mut height = batch.height;
            for (factor, signs) in factors[cuts..].iter().zip(inward) {
                height = height + factor.signed(f64x8::load_array(simd, signs));
            }
            for (lane, family) in families.iter().enumerate() {
                if let Some(vertex) = self.families.member(*family, index) {
                    self.heights[vertex] = height.lane(lane);
                }
            }
            total = total + power(height, self.dimension).signed(f64x8::load_array(simd, parity));
        }
        total * batch.weight
    }

    /// Whether every edge leads into the polytope, and one vertex alone is the lowest along `c`.
    /// Together these show that the adjacency is that of the planes.
    #[inline(always)]
    fn is_convex(&self) -> bool {
        let rows = self.polytope.neighbours.chunks_exact(self.dimension);
        let mut convex = self.negative.iter().filter(|&&bits| bits == 0).count() == 1;
        for ((row, &negative), &height) in rows.zip(&*self.negative).zip(&*self.heights) {
            for (slot, &other) in row.iter().enumerate() {
                let sign = 1.0 - f64::from(2 * (negative >> slot & 1));
                convex &= height
                    .signed(sign)
                    .exceeds(self.heights[other as usize].signed(sign));
            }
        }
        convex
    }
}

/// Exchanges two rows in the lanes where the second starts with the larger magnitude.
#[inline(always)]
fn swap_if_larger<S: Simd>(first: &mut [Balls<S>], second: &mut [Balls<S>]) {
    let larger = second[0].head.abs().simd_gt(first[0].head.abs());
    for (a, b) in first.iter_mut().zip(second) {
        for (a, b) in [
            (&mut a.head, &mut b.head),
            (&mut a.tail, &mut b.tail),
            (&mut a.radius, &mut b.radius),
        ] {
            (*a, *b) = (larger.select(*b, *a), larger.select(*a, *b));
        }
    }
}

#[inline(always)]
fn power<S: Simd>(base: Balls<S>, exponent: usize) -> Balls<S> {
    let mut result = base;
    for bit in (0..exponent.ilog2()).rev() {
        result = result * result;
        if exponent >> bit & 1 == 1 {
            result = result * base;
        }
    }
    result
}
