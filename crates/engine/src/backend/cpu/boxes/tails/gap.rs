//! Writes an activation as a line through 0 plus a gap, and bounds the gap's tails.

use fearless_simd::{Simd, f64x8, prelude::*};
use safecount_core::network::Activation;
use safecount_core::number::{Curve, Interval, ROUNDOFF, TINY, inflate};

use super::tail::{SHARES, Tail, Tails, USUAL, WORST};

/// An activation over one box is `slope * z + offset`, plus a gap unless it is straight there.
pub(super) struct Line {
    pub slope: f64,
    pub offset: f64,
    pub gap: Option<Tails>,
}

/// A value that is within `slack` of one whose density is at most `1 / width`.
#[derive(Clone, Copy)]
pub(super) struct Flatness {
    pub width: f64,
    pub slack: f64,
}

impl Line {
    /// `tails` are those of the activation's input.
    #[inline(always)]
    pub(super) fn new<S: Simd>(
        simd: S,
        activation: Option<Activation>,
        tails: &Tails,
        flatness: Flatness,
    ) -> Self {
        let (low, high) = (-tails[1].level[WORST], tails[0].level[WORST]);
        match activation {
            None => Self::straight(1.0, 0.0),
            Some(Activation::Relu) if high <= 0.0 => Self::straight(0.0, 0.0),
            Some(Activation::Relu) if low >= 0.0 => Self::straight(1.0, 0.0),
            Some(Activation::Relu) => rectified(simd, tails, flatness),
            Some(Activation::Curved(curve)) if curve.is_straight(low, high) => {
                let (value, slope) = curve.at(high);
                Self::straight(slope, if slope == 0.0 { value } else { 0.0 })
            }
            Some(Activation::Curved(curve)) => curved(simd, curve, tails),
        }
    }

    fn straight(slope: f64, offset: f64) -> Self {
        Self {
            slope,
            offset,
            gap: None,
        }
    }
}

/// The gap is the larger of `(1 - slope) z` and `-slope z`, so it exceeds a level only in `z`'s tails.
#[inline(always)]
fn rectified<S: Simd>(simd: S, [up, down]: &Tails, flatness: Flatness) -> Line {
    let (above, below) = (up.level[USUAL].max(0.0), down.level[USUAL].max(0.0));
    let slope = above / (above + below + TINY);
    let (rise, fall) = (1.0 - slope, slope);
    let (ups, downs) = (up.lanes(simd).0 * rise, down.lanes(simd).0 * fall);
    let level = ups.max(downs).max(0.0).mul_add(inflate(1.0), TINY);
    let short = level * (1.0 - 8.0 * ROUNDOFF);
    let excess = up.excess_over(short / rise.max(TINY)) * rise
        + down.excess_over(short / fall.max(TINY)) * fall;

    // The gap is below `depth` only on a segment of `z` that is `share * width` long.
    let share = f64x8::load_array(simd, SHARES);
    let depth = share * (rise * fall * flatness.width);
    let (helps, zero) = (depth.simd_gt(2.0 * flatness.slack), f64x8::splat(simd, 0.0));
    let shortfall = Tail::new(
        helps.select(-depth + flatness.slack, zero),
        helps.select(depth * share * 0.5, zero),
    );
    Line {
        slope,
        offset: 0.0,
        gap: Some([Tail::new(level, excess * inflate(1.0)), shortfall]),
    }
}

/// The gap at one point.
#[derive(Clone, Copy)]
struct Stop {
    z: f64,
    height: f64,
    slope: f64,
}

/// The gap between two points. Each pair has the most of something, and the most of its negative.
#[derive(Clone, Copy)]
struct Segment {
    length: f64,
    heights: [f64; 2],
    slopes: [f64; 2],
}

#[inline(always)]
fn curved<S: Simd>(simd: S, curve: Curve, tails: &Tails) -> Line {
    let (slope, segments) = survey(curve, &points(tails));
    Line {
        slope,
        offset: 0.0,
        gap: Some([
            curved_tail(simd, &segments, tails, 0),
            curved_tail(simd, &segments, tails, 1),
        ]),
    }
}

/// The levels of both tails in order. A level may be moved outward, or in as far as the last one.
fn points([up, down]: &Tails) -> [f64; 16] {
    let (low, high) = (-down.level[WORST], up.level[WORST]);
    let mut points = [high; 16];
    for lane in 0..=WORST {
        points[WORST - lane] = (-down.level[lane]).min(points[8 - lane]).max(low);
    }
    for lane in 0..=WORST {
        points[8 + lane] = up.level[lane].max(points[WORST + lane]).min(high);
    }
    points
}

/// A slope that fits the usual range, and the gap that it leaves from each point to the next.
fn survey(curve: Curve, points: &[f64; 16]) -> (f64, [Segment; 15]) {
    let (low, high) = (points[WORST - USUAL], points[8 + USUAL]);
    // For a cubic, the chord over this part of a range has the slope of the least-squares line.
    let (middle, reach) = (low.midpoint(high), 0.39 * (high - low));
    let slope = match reach > 1e-6 * (1.0 + middle.abs()) {
        true => (curve.at(middle + reach).0 - curve.at(middle - reach).0) / (2.0 * reach),
        false => curve.at(middle).1,
    };
    let stop = |z: f64| {
        let (value, own) = curve.at(z);
        Stop {
            z,
            height: value - slope * z,
            slope: own - slope,
        }
    };
    let stops = points.map(stop);
    // As in `Curve::band`, no value, product or slope times a distance is more than a few times this.
    let range = Interval::new(points[0], points[15]);
    let steepest = curve.steepest_within(range).max(1.0);
    let size = range.magnitude() * 2.0 * steepest + stops[0].height.abs();
    let errors = (8.0 * curve.error(size), curve.error(steepest));
    let segment = |index: usize| {
        let (mut start, last) = (stops[index], stops[index + 1]);
        let mut segment = Segment::new(start, last.z);
        for bend in curve.bends() {
            if start.z < bend && bend < last.z {
                let end = stop(bend);
                segment.cover(std::mem::replace(&mut start, end), end);
            }
        }
        segment.cover(start, last);
        segment.heights = segment.heights.map(|it| it + errors.0);
        segment.slopes = segment.slopes.map(|it| it + errors.1);
        segment
    };
    (slope, std::array::from_fn(segment))
}

impl Segment {
    fn new(start: Stop, end: f64) -> Self {
        Self {
            length: end - start.z,
            heights: [start.height, -start.height],
            slopes: [start.slope, -start.slope],
        }
    }

    /// Takes in a convex or concave part whose start it has already. A peak inside is no further out
    /// than the tangents at the ends, wherever one takes over from the other. After a corner the
    /// start's slope is the wrong side's, but then the part is straight, and its end has its slope.
    fn cover(&mut self, start: Stop, end: Stop) {
        let mut heights = [end.height; 3];
        if (start.slope < 0.0) != (end.slope < 0.0) {
            let length = end.z - start.z;
            let rise = end.height - start.height - end.slope * length;
            let meeting = (rise / (start.slope - end.slope)).clamp(0.0, length);
            heights[1] = start.height + start.slope * meeting;
            heights[2] = end.height - end.slope * (length - meeting);
        }
        let with = |[up, down]: [f64; 2], value: f64| [up.max(value), down.max(-value)];
        self.heights = heights.into_iter().fold(self.heights, with);
        self.slopes = with(self.slopes, end.slope);
    }
}

/// A lane's level is the gap's most between the same lane's levels of `z`. Further out the gap stays
/// under a convex line of ramps, which steepens at a level of `z` only if the next segment needs it.
#[inline(always)]
fn curved_tail<S: Simd>(simd: S, segments: &[Segment; 15], tails: &Tails, sign: usize) -> Tail {
    let height = |index: usize| segments[index].heights[sign];
    let mut level = [height(WORST); 8];
    for lane in 1..=WORST {
        level[lane] = level[lane - 1].max(height(WORST + lane).max(height(WORST - lane)));
    }
    let level = f64x8::load_array(simd, level);
    let mut excess = f64x8::splat(simd, 0.0);
    for (side, tail) in tails.iter().enumerate() {
        let (mut steepness, mut ramps) = (f64x8::splat(simd, 0.0), level);
        for lane in 0..WORST {
            let segment = &segments[[8 + lane, 6 - lane][side]];
            let steeper = steepness.max(segment.slopes[sign ^ side]);
            let next = (ramps.simd_lt(segment.heights[sign])).select(steeper, steepness);
            excess = (next - steepness).mul_add(tail.excess[lane], excess);
            (steepness, ramps) = (next, next.mul_add(segment.length, ramps));
        }
    }
    Tail::new(level, excess * inflate(1.0))
}
