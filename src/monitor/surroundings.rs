//! Every ray of a scan by its direction from the robot, whether or not the policy is given it.

use safecount_core::number::Interval;

use super::scan::{Rays, SAME_ANGLE};
use super::{Mounting, Settings};

/// The directions from `from_deg` counter-clockwise through `width_deg`, ends included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Directions {
    pub from_deg: f64,
    pub width_deg: f64,
}

/// A scan as seen from the lidar and, if that is elsewhere, from the robot's origin too.
pub(super) struct Surroundings(Vec<View>);

struct View {
    /// Directions from 0 up to 360 degrees, in order, each with its distance.
    rays: Vec<(f64, Interval)>,
    /// A ray that is outside some directions by no more degrees than this counts as within them.
    slack: f64,
}

impl Surroundings {
    pub(super) fn new(rays: &Rays, mounting: &Mounting, settings: &Settings) -> Self {
        let bearing = |[x, y]: [f64; 2]| y.atan2(x).to_degrees().rem_euclid(360.0);
        let (mut own, mut moved, offset) = (Vec::new(), Vec::new(), mounting.offset());
        for (angle, range, reading) in rays.each(settings) {
            let [x, y] = mounting.direction(angle);
            own.push((bearing([x, y]), reading));
            if let (Some(offset), Some(range)) = (offset, range) {
                let point = [offset[0] + x * range, offset[1] + y * range];
                let distance = Interval::point(point[0].hypot(point[1]));
                moved.push((bearing(point), distance.widened(reading.high - range)));
            }
        }
        let view = |(mut rays, slack): (Vec<(f64, Interval)>, f64)| {
            rays.sort_by(|a, b| a.0.total_cmp(&b.0));
            let slack = slack.to_degrees();
            View { rays, slack }
        };
        // From elsewhere, no ray need fall on a sector that is one direction.
        Self([(own, SAME_ANGLE), (moved, rays.step())].map(view).into())
    }

    /// The distances of the rays that go there.
    pub(super) fn within(&self, directions: Directions) -> impl Iterator<Item = Interval> {
        (self.0.iter().flat_map(move |view| view.within(directions))).map(|ray| ray.1)
    }
}

/// What the less of two values may be.
pub(super) fn least(a: Interval, b: Interval) -> Interval {
    Interval::new(a.low.min(b.low), a.high.min(b.high))
}

impl View {
    fn within(&self, directions: Directions) -> impl Iterator<Item = &(f64, Interval)> {
        let from = (directions.from_deg - self.slack).rem_euclid(360.0);
        let to = from + directions.width_deg + 2.0 * self.slack;
        let up_to = |end: f64| self.rays.partition_point(|ray| ray.0 <= end);
        let first = self.rays.partition_point(|ray| ray.0 < from);
        self.rays[first..up_to(to)]
            .iter()
            .chain(&self.rays[..up_to(to - 360.0)])
    }
}
