//! Certified bounds on a cell's share of the cube.

use fearless_simd::Simd;
use safecount_core::number::{Interval, ROUNDOFF, TINY, inflate};

use super::polytope::{Cut, Polytope};
use super::{HalfSpace, Lawrence, Point, Points, Section, scatter};

/// How often a polytope is cut out afresh, each time more loosely, when it cannot be measured.
const REBUILDS: i32 = 8;

/// A polytope that reaches further past a half-space than this many times its noise is cut out
/// afresh before it is measured.
const LARGEST_DEVIATION: f64 = 16.0;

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
    pub(crate) fn share<S: Simd>(
        &self,
        lawrence: &mut Lawrence<S>,
        abort: &dyn Fn() -> bool,
    ) -> Interval {
        let is_tight = self
            .cuts()
            .all(|cut| cut.half_space.deviation <= LARGEST_DEVIATION * cut.noise);
        let first = is_tight.then(|| self.measure(lawrence, 0, abort)).flatten();
        let simd = lawrence.simd();
        let again = |attempt| self.measure_afresh(lawrence, attempt, abort);
        first
            .or_else(|| (1..=REBUILDS).find_map(again))
            .unwrap_or_else(|| self.thinnest_slab(simd, &self.points().centre()))
    }

    /// `None` if rounding has spoilt the adjacency, or the direction was unlucky.
    fn measure<S: Simd>(
        &self,
        lawrence: &mut Lawrence<S>,
        attempt: i32,
        abort: &dyn Fn() -> bool,
    ) -> Option<Interval> {
        let (simd, dimension) = (lawrence.simd(), self.points().dimension());
        let centre = self.points().centre();
        let inner_fraction = self.inner_fraction(&centre);
        if inner_fraction == 0.0 {
            return Some(self.thinnest_slab(simd, &centre));
        }
        let outer = if self.live_facets() >> (2 * dimension) == 0 {
            Interval::new(1.0, 1.0)
        } else {
            let mut direction = Point::default();
            for (axis, c) in (0..).zip(&mut direction[..dimension]) {
                *c = 0.5 + scatter((attempt as u64) << 8 | axis);
            }
            lawrence
                .share(simd, self, &direction, &centre, abort)?
                .interval()
        };
        let low = (outer.low.max(0.0) * inner_fraction).next_down();
        Some(Interval::new(low, outer.high).intersect(Interval::UNIT))
    }

    /// Cuts the cell out of the cube again, without deviations, and measures that.
    fn measure_afresh<S: Simd>(
        &self,
        lawrence: &mut Lawrence<S>,
        attempt: i32,
        abort: &dyn Fn() -> bool,
    ) -> Option<Interval> {
        // The first order has fitted in memory; another might pass through larger polytopes.
        let cuts: Vec<&Cut> = self.cuts().collect();
        let mut polytope = Polytope::cube(self.points().dimension());
        let (simd, mut heights) = (lawrence.simd(), Vec::new());
        for cut in cuts.into_iter().rev() {
            if abort() {
                return None;
            }
            let half_space = HalfSpace {
                deviation: 0.0,
                ..cut.half_space
            };
            polytope
                .points()
                .heights(simd, &half_space.normal, &mut heights);
            let (mut section, looseness) = (Section::default(), 1.5 * 4f64.powi(attempt - 1));
            if section.start_loosely(&polytope, &half_space, &heights, looseness) == 0 {
                return Some(Interval::ZERO);
            }
            section.place(simd, &polytope, &heights);
            section.join(simd, &polytope)?;
            polytope = section.into_polytope();
        }
        polytope.measure(lawrence, attempt, abort)
    }

    /// At most the cell's share of the volume inside the cuts, which all lie a little outside it:
    /// shrinking that polytope towards `centre` by a small enough factor brings it into the cell.
    fn inner_fraction(&self, centre: &Point) -> f64 {
        let dimension = self.points().dimension();
        let shrink = self
            .cuts()
            .map(|cut| cut.shrink(centre))
            .fold(0.0, f64::max);
        let (into_hull, into_cell) = (shrink / 2.0, shrink);
        (1.0 - inflate(dimension.max(1) as f64 * (into_hull + into_cell)) - ROUNDOFF).max(0.0)
    }

    /// Bounds that need no adjacency, and are close for a flat cell.
    fn thinnest_slab<S: Simd>(&self, simd: S, centre: &Point) -> Interval {
        let points = self.points();
        let shrink = |cut: &&Cut| cut.shrink(centre);
        let Some(Cut { half_space, .. }) =
            self.cuts().max_by(|a, b| shrink(a).total_cmp(&shrink(b)))
        else {
            return Interval::UNIT;
        };
        let mut heights = Vec::new();
        points.heights(simd, &half_space.normal, &mut heights);
        let top = heights.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let error = half_space.error + half_space.noise(points.dimension(), points.drift());
        let thickness = inflate((top + half_space.offset).max(0.0) + error);
        Interval::new(
            0.0,
            points.slab_share(&half_space.normal, thickness).min(1.0),
        )
    }
}

impl Cut {
    /// The fraction of the way to `centre` that takes any point of the hull into the half-space.
    /// Half of it takes a point of the plane `noise` inside.
    #[inline(always)]
    fn shrink(&self, centre: &Point) -> f64 {
        let half_space = &self.half_space;
        let clearance = half_space.along(centre) + self.shifted - self.least_noise;
        let distance = (self.shifted - half_space.offset) + half_space.error + self.noise;
        if clearance > 0.0 {
            distance / clearance
        } else {
            f64::INFINITY
        }
    }
}
