//! A scan, and the distances that it allows in a direction.

use std::borrow::Cow;
use std::f64::consts::TAU;

use safecount_core::limits;
use safecount_core::number::{Interval, inflate};

use super::{LaserScan, Mounting, Resampling, Rule, Settings};

/// Angles this close, in radians, are the same: more than float32 loses over a turn.
pub(super) const SAME_ANGLE: f64 = 4e-6;

pub(super) const ANY: Interval = Interval::new(0.0, f64::INFINITY);

/// A scan as the monitor reads it.
pub(super) struct Rays<'a>(pub &'a LaserScan);

/// One of a policy's beams, in degrees counter-clockwise from ahead.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beam {
    pub angle: f64,
    /// It stands for the directions from this angle to that.
    pub sector: [f64; 2],
}

impl<'a> Rays<'a> {
    /// Why the rays have no directions, if they have none.
    pub(super) fn fault(&self) -> Option<&'static str> {
        if self.0.ranges.is_empty() {
            Some("the scan has no rays")
        } else if self.0.ranges.len() > limits::RAYS {
            Some("the scan has more than 65536 rays, which is the limit")
        } else if !(self.0.angle_min.is_finite() && self.0.angle_increment.is_finite()) {
            Some("the scan's angles are not finite")
        } else if self.step() == 0.0 && self.0.ranges.len() > 1 {
            Some("the scan's angle_increment is 0")
        } else if self.span() > 1.1 * TAU || f64::from(self.0.angle_min.abs()) > 2.0 * TAU {
            Some("the scan's angles cover more than a turn; they must be in radians")
        } else {
            None
        }
    }

    pub(super) fn step(&self) -> f64 {
        self.0.angle_increment.abs().into()
    }

    /// The angle from the first ray to the last.
    fn span(&self) -> f64 {
        self.step() * (self.0.ranges.len() - 1) as f64
    }

    /// Why no reading can be trusted, if `range_min` and `range_max` leave room for none.
    pub(super) fn limits_fault(&self) -> Option<String> {
        let (least, most) = (self.0.range_min, self.0.range_max);
        let cause = match (0.0 <= least, least < most) {
            (true, true) => return None,
            (false, _) => format!("range_min is {least}, which is no distance"),
            (true, false) => format!("range_max is {most}, not above its range_min of {least}"),
        };
        Some(format!("the scan's {cause}; its publisher must set both"))
    }

    /// Whether any ray has met something. Drivers report a failure as they do no return.
    pub(super) fn has_distance(&self) -> bool {
        self.0.ranges.iter().any(|&range| self.is_distance(range))
    }

    fn is_distance(&self, range: f32) -> bool {
        range != 0.0 && range.is_finite() && (self.0.range_min..=self.0.range_max).contains(&range)
    }

    /// The distances that a beam may have, with the noise, and why if a ray of it may be any.
    pub(super) fn distance(
        &self,
        beam: &Beam,
        mounting: &Mounting,
        settings: &Settings,
    ) -> (Interval, Option<&'static str>) {
        let mut invalid = None;
        let mut read = |ray: usize| {
            let reading = self.reading(self.0.ranges[ray], settings);
            invalid = invalid.or(reading.err());
            reading.unwrap_or(ANY)
        };
        let nearest = self.nearest(mounting.scan_angle(beam.angle));
        // Two rays may be as near as each other, and the policy may be given either.
        let either = |a: Interval, b: Interval| Interval::new(a.low.min(b.low), a.high.max(b.high));
        let Some(mut distance) = nearest.into_iter().map(&mut read).reduce(either) else {
            return (ANY, Some("outside the scan's angles"));
        };
        if settings.resampling == Resampling::Minimum {
            let [from, to] = beam.sector;
            let middle = mounting.scan_angle(from.midpoint(to));
            let reach = (to - from).to_radians() / 2.0;
            // Likewise a ray on the sector's edge may belong to this beam or to the next.
            for (ray, away) in self.rays_around(middle, reach + SAME_ANGLE) {
                let reading = read(ray);
                distance.low = distance.low.min(reading.low);
                if away < reach - SAME_ANGLE {
                    distance.high = distance.high.min(reading.high);
                }
            }
        }
        (distance, invalid)
    }

    /// Each ray's angle, its range if that is a distance, and the distances that it allows.
    pub(super) fn each(
        &self,
        settings: &Settings,
    ) -> impl Iterator<Item = (f64, Option<f64>, Interval)> {
        let [first, step] = [self.0.angle_min, self.0.angle_increment].map(f64::from);
        self.0.ranges.iter().zip(0_u32..).map(move |(&range, ray)| {
            let distance = self.is_distance(range).then_some(range.into());
            (
                first + step * f64::from(ray),
                distance,
                self.reading(range, settings).unwrap_or(ANY),
            )
        })
    }

    /// The scan with each narrow run of invalid rays reading as the shorter of the two beside it.
    ///
    /// A run with -inf in it stays, since that reports something too close to measure.
    pub(super) fn bridged(&self, settings: &Settings) -> Cow<'a, LaserScan> {
        let (mut scan, ranges) = (Cow::Borrowed(self.0), &self.0.ranges);
        let least = |ray: usize| self.reading(ranges[ray], settings).ok().map(|it| it.low);
        let valid: Vec<usize> = (0..ranges.len())
            .filter(|&ray| least(ray).is_some())
            .collect();
        let (Some(&first), Some(&last)) = (valid.first(), valid.last()) else {
            return scan;
        };
        let inner = valid
            .windows(2)
            .map(|it| (it[0] + 1..it[1], [it[0], it[1]]));
        let ends = match self.is_closed() {
            true => vec![(last + 1..ranges.len() + first, [last, first])],
            false => vec![(0..first, [first; 2]), (last + 1..ranges.len(), [last; 2])],
        };
        let widest = settings.max_gap_deg.to_radians() + SAME_ANGLE;
        for (gap, [a, b]) in inner.chain(ends).filter(|it| !it.0.is_empty()) {
            let rays = gap.map(|ray| ray % ranges.len());
            let is_narrow = rays.len() as f64 * self.step() <= widest;
            if is_narrow && rays.clone().all(|ray| ranges[ray] != f32::NEG_INFINITY) {
                let shorter = ranges[if least(a) <= least(b) { a } else { b }];
                rays.for_each(|ray| scan.to_mut().ranges[ray] = shorter);
            }
        }
        scan
    }

    /// A full turn whose ray count varies may lack one ray at its seam.
    fn is_closed(&self) -> bool {
        self.0.ranges.len() > 2 && TAU - self.span() <= 2.0 * self.step() + SAME_ANGLE
    }

    /// The rays nearest to an angle; none if the scan does not cover it.
    fn nearest(&self, angle: f64) -> Vec<usize> {
        let reach = self.step() / if self.is_closed() { 1.0 } else { 2.0 };
        let rays: Vec<_> = self.rays_around(angle, reach + SAME_ANGLE).collect();
        let least = rays.iter().map(|ray| ray.1).fold(f64::INFINITY, f64::min);
        let nearest = rays.into_iter().filter(|ray| ray.1 <= least + SAME_ANGLE);
        nearest.map(|ray| ray.0).collect()
    }

    /// The rays within `reach` of an angle, and how far from it each is.
    fn rays_around(&self, angle: f64, reach: f64) -> impl Iterator<Item = (usize, f64)> {
        let (step, rays) = (self.step().max(f64::MIN_POSITIVE), self.0.ranges.len());
        let turned =
            (angle - f64::from(self.0.angle_min)) * f64::from(self.0.angle_increment.signum());
        [-TAU, 0.0, TAU].into_iter().flat_map(move |turn| {
            let offset = turned.rem_euclid(TAU) + turn;
            let first = ((offset - reach) / step).ceil() as usize;
            let end = (((offset + reach) / step).floor() + 1.0) as usize;
            (first..end.min(rays)).map(move |ray| (ray, (ray as f64 * step - offset).abs()))
        })
    }

    /// The error is the kind of reading that may be any distance, and the setting that says so.
    fn reading(&self, range: f32, settings: &Settings) -> Result<Interval, &'static str> {
        let (least, most) = (self.0.range_min, self.0.range_max);
        #[rustfmt::skip]
        let (rule, kind) = match range {
            _ if self.is_distance(range) => return Ok(noisy(range, settings)),
            0.0 => (settings.reading_zero, "reading 0, see reading_zero"),
            f32::INFINITY => (settings.reading_positive_inf, "reading +inf, see reading_positive_inf"),
            f32::NEG_INFINITY => (settings.reading_negative_inf, "reading -inf, see reading_negative_inf"),
            _ if range < least => (settings.reading_below_min, "below range_min, see reading_below_min"),
            _ if range > most => (settings.reading_above_max, "above range_max, see reading_above_max"),
            _ => (settings.reading_nan, "reading NaN, see reading_nan"),
        };
        match rule {
            Rule::Any => Err(kind),
            Rule::Far => Ok(Interval::new(
                noisy(most.min(f32::MAX), settings).low,
                ANY.high,
            )),
            Rule::Near => Ok(Interval::new(0.0, noisy(least, settings).high)),
        }
    }
}

/// The neighbouring float32s are included, so that a reading of 0.2 meets a region that ends at 0.2.
fn noisy(range: f32, settings: &Settings) -> Interval {
    let noise = inflate(settings.range_noise_m + settings.range_noise_ratio * f64::from(range));
    let read = Interval::new(range.next_down().into(), range.next_up().into());
    (read + Interval::new(-noise, noise)).intersect(ANY)
}

impl Beam {
    /// Each sector reaches halfway to the next beam round the robot. Beside a gap more than twice
    /// as wide as that on its other side, such as the ends of a fan have, it mirrors that side.
    pub(super) fn all(angles: &[f64]) -> Vec<Self> {
        let mut round: Vec<f64> = angles.iter().map(|it| it.rem_euclid(360.0)).collect();
        round.sort_by(f64::total_cmp);
        let turns = [-360.0, 0.0, 360.0].into_iter();
        let round: Vec<f64> =
            (turns.flat_map(|turn| round.iter().map(move |it| it + turn))).collect();
        let beam = |&angle: &f64| {
            let own = angle.rem_euclid(360.0);
            let same = SAME_ANGLE.to_degrees();
            let before = round[..round.partition_point(|&it| it < own - same)].last();
            let after = round.get(round.partition_point(|&it| it <= own + same));
            let gaps = [before, after].map(|it| it.map_or(360.0, |it| (it - own).abs()));
            let half = |gap: f64, other: f64| match gap {
                _ if angles.len() == 1 => 0.0,
                _ if gap > 2.0 * other + same => other / 2.0,
                _ => gap / 2.0,
            };
            let sector = [
                angle - half(gaps[0], gaps[1]),
                angle + half(gaps[1], gaps[0]),
            ];
            Self { angle, sector }
        };
        angles.iter().map(beam).collect()
    }
}
