//! What eight beams read of one line or disc, over a cell of its parameters.

use fearless_simd::{Simd, f64x8, mask64x8, prelude::*};

use super::edges::Edges;
use super::part::Part;
use crate::number::{Affine, TINY, angle};

/// An obstacle that may be nearer than this can give any reading.
const TOUCHING: f64 = 1e-9;

/// Eight directions, each of whose sine and cosine is within 16 ROUNDOFF.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rays {
    pub sines: [f64; 8],
    pub cosines: [f64; 8],
    /// The same for beams that point the same way.
    pub names: [u32; 8],
}

/// In the lidar's frame. All lanes of its values are alike.
#[derive(Clone, Copy)]
pub(super) enum Obstacle<S: Simd, const N: usize> {
    Line(Line<S, N>),
    Disc([Affine<S, N>; 3]),
}

/// Vectors are in the frame that is turned to the middle of the normal's bearings.
#[derive(Clone, Copy)]
pub(super) struct Line<S: Simd, const N: usize> {
    distance: Affine<S, N>,
    /// The sine and the cosine of that middle.
    turn: (f64, f64),
    normal: [Affine<S, N>; 2],
    /// For each edge of a gap, a vector at right angles to it that points into the gap.
    gap: Option<[[Affine<S, N>; 2]; 2]>,
}

/// The lanes whose beams are inside both edges of a disc or a gap, and those that are outside one.
struct Sides<S: Simd> {
    inside: mask64x8<S>,
    outside: mask64x8<S>,
}

impl<S: Simd, const N: usize> Obstacle<S, N> {
    #[inline(always)]
    pub(super) fn new(part: Part<S, N>) -> Self {
        let (distance, bearing, gap) = match part {
            Part::Line {
                distance,
                bearing,
                gap,
            } => (distance, bearing, gap),
            Part::Disc(disc) => return Self::Disc(disc),
        };
        let [sine, cosine] = bearing.deviation();
        let mut line = Line {
            distance,
            turn: angle::sin_cos(bearing.centre[0]),
            normal: [cosine, sine],
            gap: None,
        };
        if let Some([middle, half]) = gap {
            let (left, right) = (middle + half, middle - half);
            let (ahead, aside) = (distance.times(cosine), distance.times(sine));
            line.gap = Some([
                [left.times(cosine) + aside, left.times(sine) - ahead],
                [-(right.times(cosine) + aside), ahead - right.times(sine)],
            ]);
        }
        Self::Line(line)
    }

    /// The readings with this obstacle added to those that gave `nearest`, which is at most `reach`.
    /// `index` tells it from the others.
    #[inline(always)]
    pub(super) fn before(
        &self,
        nearest: Affine<S, N>,
        (rays, reach): (&Rays, f64),
        (edges, index): (&mut Edges<N>, usize),
    ) -> Affine<S, N> {
        let simd = nearest.centre.simd;
        let zero = f64x8::splat(simd, 0.0);
        let (sine, cosine) = (
            f64x8::load_array(simd, rays.sines),
            f64x8::load_array(simd, rays.cosines),
        );
        // Where a beam may meet it, how far away, and the edges with the beams that they may decide.
        let (mut may_hit, range, bounds) = match self {
            Self::Line(line) => {
                let least = line.distance.range().0;
                if least[0] < TOUCHING {
                    return Affine::between(zero, nearest.range().1);
                }
                let along = cosine * line.turn.1 + sine * line.turn.0;
                let across = sine * line.turn.1 - cosine * line.turn.0;
                let facing = line.normal[0].mixed(along, line.normal[1], across);
                // A beam that faces it less than this is out of reach.
                let floor = least / reach;
                let may_hit = facing.range().1.simd_gt(floor);
                if !may_hit.any_true() {
                    return nearest;
                }
                let range = line.distance.times(facing.reciprocal_above(floor));
                let bounds = match &line.gap {
                    Some([[a, b], [c, d]]) => {
                        let sides = [a.mixed(along, *b, across), c.mixed(along, *d, across)];
                        Some((sides, may_hit))
                    }
                    None => None,
                };
                (may_hit, range, bounds)
            }
            Self::Disc([x, y, radius]) => {
                let (ahead, aside) = (x.mixed(cosine, *y, sine), y.mixed(cosine, *x, -sine));
                let (sides, (behind, before)) = ([*radius - aside, *radius + aside], ahead.range());
                let may_hit = before.simd_gt(0.0)
                    & sides[0].range().1.simd_ge(0.0)
                    & sides[1].range().1.simd_ge(0.0);
                if !may_hit.any_true() {
                    return nearest;
                }
                let range = ahead - (radius.squared() - aside.squared()).root();
                (may_hit, range, Some((sides, behind.simd_gt(0.0))))
            }
        };
        let least = range.range().0;
        may_hit &= least.simd_lt(reach);
        let hit = range.least(nearest);
        let Some((bounds, may_decide)) = bounds else {
            return hit.where_set(may_hit, nearest);
        };
        let Sides { inside, outside } = sides(bounds, may_hit & may_decide, rays, (edges, index));
        let (hits, misses) = match self {
            Self::Line(_) => (outside, inside | !may_hit),
            Self::Disc(_) => (inside, outside | !may_hit),
        };
        edges.is_crowded |= !(hits | misses).all_true();
        let (low, high) = nearest.range();
        let either = Affine::between(least.min(low).max(0.0), high);
        hit.where_set(hits, nearest.where_set(misses, either))
    }
}

/// Decides the lanes of `wanted`: by their ranges or, where just one edge is open, by the case.
#[inline(always)]
fn sides<S: Simd, const N: usize>(
    bounds: [Affine<S, N>; 2],
    wanted: mask64x8<S>,
    rays: &Rays,
    (edges, obstacle): (&mut Edges<N>, usize),
) -> Sides<S> {
    let ((low, high), (other_low, other_high)) = (bounds[0].range(), bounds[1].range());
    let (first, second) = (low.simd_gt(TINY), other_low.simd_gt(TINY));
    let inside = wanted & first & second;
    let outside = wanted & (high.simd_lt(-TINY) | other_high.simd_lt(-TINY));
    let mut open = (wanted & (first ^ second) & !outside).to_bitmask();
    if open == 0 || !edges.has_room() {
        return Sides { inside, outside };
    }
    let mut taken = [0.0; 8];
    while open != 0 {
        let lane = open.trailing_zeros() as usize;
        open &= open - 1;
        let edge = usize::from(low[lane] > TINY);
        let mut plane = bounds[edge].lane(lane);
        plane.remainder += TINY;
        if let Some(is_inside) = edges.side((obstacle, edge, rays.names[lane]), plane) {
            taken[lane] = if is_inside { 1.0 } else { -1.0 };
        }
    }
    let taken = f64x8::load_array(low.simd, taken);
    Sides {
        inside: inside | taken.simd_gt(0.0),
        outside: outside | taken.simd_lt(0.0),
    }
}
