//! Certified bounds on a cell's share of the cube.

use fearless_simd::Simd;

use super::polytope::{Cut, Points, Polytope};
use super::{HalfSpace, Point, lawrence, scatter};
use crate::number::{Interval, ROUNDOFF, TINY, inflate};

/// How often a polytope is cut out afresh, each time more loosely, when rounding has spoilt it.
const REBUILDS: i32 = 7;

impl Points {
    /// At least the share of the cube that the hull takes between two parallel planes, on which
    /// `normal . x` differs by `thickness`.
    pub(crate) fn slab_share(&self, normal: &Point, thickness: f64) -> f64 {
        let (mut bounding_box, mut fraction) = (1.0, 1.0f64);
        for (side, c) in self.extent()[..self.dimension()].iter().zip(normal) {
            let width = side.high - side.low + 2.0 * self.drift();
            bounding_box *= width / 2.0;
            fraction = fraction.min(thickness / (c.abs() * width));
        }
        inflate(bounding_box * fraction) + TINY
    }
}

impl Polytope {
    /// Bounds on the cell's share of the cube. They are wide if `abort` ends the work early.
    pub(crate) fn share<S: Simd>(&self, simd: S, abort: &dyn Fn() -> bool) -> Interval {
        if self.cuts().next().is_none() {
            return Interval::new(1.0, 1.0);
        }
        let centre = self.points().centre();
        if self.inner_fraction(&centre) > 0.0 {
            if let Some(share) = self.measure(simd, &centre, 0, abort) {
                return share;
            }
            for attempt in (1..=REBUILDS).take_while(|_| !abort()) {
                let rebuilt = self.rebuilt(simd, 4f64.powi(attempt));
                if let Some(share) =
                    rebuilt.and_then(|it| it.measure(simd, &centre, attempt, abort))
                {
                    return share;
                }
            }
        }
        Interval::new(0.0, self.thinnest_slab(simd, &centre))
    }

    fn measure<S: Simd>(
        &self,
        simd: S,
        centre: &Point,
        attempt: i32,
        abort: &dyn Fn() -> bool,
    ) -> Option<Interval> {
        let mut direction = Point::default();
        for (axis, c) in (0..).zip(&mut direction[..self.points().dimension()]) {
            *c = 0.5 + scatter((attempt as u64) << 8 | axis);
        }
        let outer = if self.live_facets() >> (2 * self.points().dimension()) == 0 {
            Interval::new(1.0, 1.0)
        } else {
            lawrence::share(simd, self, &direction, centre, abort)?.interval()
        };
        let low = (outer.low.max(0.0) * self.inner_fraction(centre)).next_down();
        Some(Interval::new(low, outer.high).intersect(Interval::UNIT))
    }

    /// At most the cell's share of the volume inside the cuts, which all lie a little outside it:
    /// shrinking that polytope towards `centre` by a small enough factor brings it into the cell.
    fn inner_fraction(&self, centre: &Point) -> f64 {
        let dimension = self.points().dimension();
        let shrink = self
            .cuts()
            .map(|cut| cut.shrink(dimension, centre))
            .fold(0.0, f64::max);
        let (into_hull, into_cell) = (shrink / 2.0, shrink);
        (1.0 - inflate(dimension.max(1) as f64 * (into_hull + into_cell)) - ROUNDOFF).max(0.0)
    }

    /// The same cell, cut out of the cube again. `None` if that fails.
    fn rebuilt<S: Simd>(&self, simd: S, looseness: f64) -> Option<Polytope> {
        let mut cuts: Vec<&Cut> = self.cuts().collect();
        // The first order has been held in memory once; another might pass through larger polytopes.
        cuts.reverse();
        cuts.into_iter().try_fold(
            Polytope::cube(self.points().dimension()),
            |polytope, cut| {
                let heights = polytope.points().heights(simd, &cut.half_space.normal);
                let section = polytope.loose_section(&cut.half_space, &heights, looseness)?;
                let points = section.points(simd, &heights);
                section.finish(simd, points)
            },
        )
    }

    /// An upper bound that needs no adjacency, and is small for a flat cell.
    fn thinnest_slab<S: Simd>(&self, simd: S, centre: &Point) -> f64 {
        let points = self.points();
        let shrink = |cut: &&Cut| cut.shrink(points.dimension(), centre);
        let slab = |HalfSpace {
                        normal,
                        offset,
                        error,
                    }: &HalfSpace,
                    noise: f64| {
            let top = points
                .heights(simd, normal)
                .into_iter()
                .fold(f64::NEG_INFINITY, f64::max);
            points.slab_share(normal, inflate((top + offset).max(0.0) + noise + error))
        };
        let thinnest = self.cuts().max_by(|a, b| shrink(a).total_cmp(&shrink(b)));
        thinnest.map_or(1.0, |Cut { half_space, .. }| {
            slab(
                half_space,
                half_space.noise(points.dimension(), points.drift()),
            )
            .min(1.0)
        })
    }
}

impl Cut {
    /// The fraction of the way to `centre` that takes any point of the hull into the half-space.
    /// Half of it takes a point of the plane `noise` inside.
    fn shrink(&self, dimension: usize, centre: &Point) -> f64 {
        let half_space = &self.half_space;
        let clearance = half_space.along(centre) + self.shifted - half_space.noise(dimension, 0.0);
        let distance = (self.shifted - half_space.offset) + half_space.error + self.noise;
        if clearance > 0.0 {
            distance / clearance
        } else {
            f64::INFINITY
        }
    }
}
