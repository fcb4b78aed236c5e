//! Lawrence's formula: a simple polytope's volume as a sum over its vertices.
//!
//! Write a direction `c` at vertex `v` as a combination of the inward normals there, with factors
//! `w`. Then the volume is the sum of `(-c . v)^d / (d! |det normals| product(w))`.
//!
//! Only the planes and the adjacency are used, never the rounded vertices, and the adjacency is
//! checked on the way. The terms cancel, hence [`Ball`]s.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::facets::{Facets, each_facet};
use super::{MAX_DIMENSION, Point, Polytope};
use crate::number::Ball;

const LANES: usize = 8;
type Balls<S> = Ball<f64x8<S>>;

/// The bits of the cube's lower sides.
const LOWER_SIDES: u32 = 0x5555_5555;

/// A vertex, sorted so that those with the same cuts and the same axes at -1 or 1 are adjacent.
/// They share their linear system, and in high dimensions there are many of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    cuts: u32,
    system: Facets,
    vertex: u32,
}

/// The solved systems of up to [`LANES`] families of vertices with equally many cuts.
struct Batch<S: Simd> {
    /// Rows are the axes, the free ones first; columns are the cuts' normals, then `c`.
    matrix: Vec<Balls<S>>,
    /// The factors of `c`: for the cuts, then for the axes at -1 or 1.
    factors: [Balls<S>; MAX_DIMENSION],
    /// `-c . v` without the share of those axes.
    height: Balls<S>,
    /// `1 / (|det| product(factors))`.
    weight: Balls<S>,
}

struct Sum<'a> {
    polytope: &'a Polytope,
    dimension: usize,
    /// The inward normal and the offset of each facet that is a cut, scaled to size 1 or so.
    planes: Vec<(Point, f64)>,
    direction: &'a Point,
    /// Added to every height. It changes nothing but how much the terms cancel.
    origin: f64,
    heights: Vec<Ball>,
    /// For each vertex, which of its facets have a negative factor.
    negative: Vec<u32>,
}

/// The share of the cube inside the polytope's facets. `None` if its adjacency is not that of those
/// planes, if `direction` is square to an edge, or if `abort` says so.
#[simd]
pub(super) fn share<S: Simd>(
    simd: S,
    polytope: &Polytope,
    direction: &Point,
    centre: &Point,
    abort: &dyn Fn() -> bool,
) -> Option<Ball> {
    let mut sum = Sum::new(polytope, direction, centre);
    let members = sum.members();
    let mut families: Vec<&[Member]> = members.chunk_by(|a, b| a.system == b.system).collect();
    families.sort_unstable_by_key(|family| (family[0].cuts, family.len(), family[0].vertex));

    let zero = Balls::splat(simd, Ball::ZERO);
    let mut batch = Batch {
        matrix: Vec::new(),
        factors: [zero; MAX_DIMENSION],
        height: zero,
        weight: zero,
    };
    let mut total = zero;
    for alike in families.chunk_by(|a, b| a[0].cuts == b[0].cuts) {
        for (index, families) in alike.chunks(LANES).enumerate() {
            if index % 64 == 63 && abort() {
                return None;
            }
            sum.solve(simd, families, &mut batch);
            total = total + sum.terms(simd, families, &batch);
        }
    }
    let mut volume = Ball::ZERO;
    for lane in 0..LANES {
        volume = volume + total.lane(lane);
    }
    let cube_times_factorial: f64 = (1..=sum.dimension).map(|i| 2.0 * i as f64).product();
    let share = volume * Ball::exact(cube_times_factorial).reciprocal();
    ((share.head + share.radius).is_finite() && sum.is_convex()).then_some(share)
}

impl<'a> Sum<'a> {
    fn new(polytope: &'a Polytope, direction: &'a Point, centre: &Point) -> Self {
        let dimension = polytope.points().dimension();
        let mut missing = polytope.live_facets() >> (2 * dimension);
        let mut planes =
            vec![([0.0; MAX_DIMENSION], 0.0); (Facets::BITS - missing.leading_zeros()) as usize];
        for cut in polytope.cuts() {
            let facet = cut.facet >> (2 * dimension);
            if missing & facet != 0 {
                missing ^= facet;
                // A power of two, so that scaling is exact.
                let scale = 1.0 / f64::from_bits(cut.half_space.size().to_bits() >> 52 << 52);
                let normal = cut.half_space.normal.map(|c| c * scale);
                planes[facet.trailing_zeros() as usize] = (normal, cut.shifted * scale);
            }
        }
        let origin = direction.iter().zip(centre).map(|(c, x)| c * x).sum();
        let vertices = polytope.facets.len();
        let (heights, negative) = (vec![Ball::ZERO; vertices], vec![0; vertices]);
        Self {
            polytope,
            dimension,
            planes,
            direction,
            origin,
            heights,
            negative,
        }
    }

    /// The sides of the cube in a set of facets.
    #[inline(always)]
    fn sides(&self, facets: Facets) -> u32 {
        (facets & !(Facets::MAX << (2 * self.dimension))) as u32
    }

    #[inline(always)]
    fn members(&self) -> Vec<Member> {
        let mut members = Vec::with_capacity(self.polytope.facets.len());
        for (vertex, &facets) in (0..).zip(&self.polytope.facets) {
            let sides = self.sides(facets);
            let system = facets ^ Facets::from(sides ^ (sides | sides >> 1) & LOWER_SIDES);
            members.push(Member {
                cuts: self.dimension as u32 - sides.count_ones(),
                system,
                vertex,
            });
        }
        members.sort_unstable();
        members
    }

    /// Writes each family's system into one lane, and returns its cuts' offsets.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        families: &[&[Member]],
        matrix: &mut Vec<Balls<S>>,
    ) -> [f64x8<S>; MAX_DIMENSION] {
        let cuts = families[0][0].cuts as usize;
        matrix.clear();
        matrix.resize(self.dimension * (cuts + 1), Balls::splat(simd, Ball::ZERO));
        let mut offsets = [f64x8::splat(simd, 0.0); MAX_DIMENSION];
        for lane in 0..LANES {
            let system = families[lane.min(families.len() - 1)][0].system;
            let mut starts = [0; MAX_DIMENSION];
            let mut next = [0, cuts];
            for (axis, start) in starts[..self.dimension].iter_mut().enumerate() {
                let fixed = (system as usize >> (2 * axis)) & 1;
                *start = next[fixed] * (cuts + 1);
                next[fixed] += 1;
                matrix[*start + cuts].head[lane] = self.direction[axis];
            }
            for (column, facet) in each_facet(system >> (2 * self.dimension)).enumerate() {
                let (normal, offset) = &self.planes[facet.trailing_zeros() as usize];
                offsets[column][lane] = *offset;
                for (start, &c) in starts[..self.dimension].iter().zip(normal) {
                    matrix[start + column].head[lane] = c;
                }
            }
        }
        offsets
    }

    /// Gaussian elimination, each lane with its own pivots.
    #[simd]
    fn solve<S: Simd>(&self, simd: S, families: &[&[Member]], batch: &mut Batch<S>) {
        let offsets = self.gather(simd, families, &mut batch.matrix);
        let Batch {
            matrix, factors, ..
        } = batch;
        let cuts = families[0][0].cuts as usize;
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

        batch.height = Balls::splat(simd, Ball::exact(self.origin));
        for axis in (0..cuts).rev().chain(cuts..self.dimension) {
            let row = &matrix[axis * width..][..width];
            let mut factor = row[cuts];
            for known in if axis < cuts { axis + 1 } else { 0 }..cuts {
                factor = (-row[known]).mul_add(factors[known], factor);
            }
            if axis < cuts {
                factor = factor * row[axis];
                batch.height = factor.mul_add(Ball::exact(offsets[axis]), batch.height);
            }
            factors[axis] = factor;
            product = product * factor;
        }
        // Finite only if no pivot or factor may be zero, and then all their signs are certain.
        batch.weight = product.reciprocal();
    }

    /// The sum of each family's terms. Records the vertices' heights and signs.
    #[simd]
    fn terms<S: Simd>(&mut self, simd: S, families: &[&[Member]], batch: &Batch<S>) -> Balls<S> {
        let cuts = families[0][0].cuts as usize;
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
                let Some(member) = family.get(index) else {
                    continue;
                };
                let mut sides = self.sides(self.polytope.facets[member.vertex as usize]);
                let mut upper = 0;
                for (slot, signs) in inward[..fixed].iter_mut().enumerate() {
                    let is_upper = sides.trailing_zeros() & 1;
                    signs[lane] = 1.0 - f64::from(2 * is_upper);
                    upper |= is_upper << slot;
                    sides &= sides - 1;
                }
                parity[lane] = 1.0 - f64::from(2 * (upper.count_ones() & 1));
                self.negative[member.vertex as usize] = negative[lane] ^ upper;
            }
            let mut height = batch.height;
            for (factor, signs) in factors[cuts..].iter().zip(inward) {
                height = height + factor.signed(f64x8::load_array(simd, signs));
            }
            for (lane, family) in families.iter().enumerate() {
                if let Some(member) = family.get(index) {
                    self.heights[member.vertex as usize] = height.lane(lane);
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
        for ((row, &negative), &height) in rows.zip(&self.negative).zip(&self.heights) {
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
