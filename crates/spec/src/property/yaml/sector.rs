//! Arcs of directions around the robot.

use safecount_core::error::{Error, Result};
use safecount_core::number::{Rational, rational::nearest};
use safecount_core::source::yaml::Pair;

use crate::policy::Lidar;

/// The directions from `start`, counter-clockwise through `width` degrees, ends included.
pub(super) struct Sector {
    start: Rational,
    width: Rational,
}

/// A lidar's beams by their direction from 0 up to 360 degrees, so that a sector costs only what it holds.
pub(super) struct BeamsByAngle {
    sorted: Vec<(Rational, usize)>,
    /// Each beam's own angle.
    pub angles_deg: Vec<f64>,
}

impl BeamsByAngle {
    pub(super) fn new(lidar: &Lidar) -> Self {
        let angles: Vec<_> = lidar.angles().collect();
        let mut sorted: Vec<_> = angles.iter().map(within_a_turn).zip(0..).collect();
        sorted.sort();
        let angles_deg = angles.iter().map(nearest).collect();
        Self { sorted, angles_deg }
    }

    /// The beams in a sector, or all, in the lidar's order.
    pub(super) fn beams(&self, sector: Option<&Sector>) -> Vec<usize> {
        let Some(Sector { start, width }) = sector else {
            return (0..self.sorted.len()).collect();
        };
        let up_to = |end: &Rational| self.sorted.partition_point(|it| it.0 <= *end);
        let (first, end) = (
            self.sorted.partition_point(|it| it.0 < *start),
            start + width,
        );
        let wrapped = up_to(&(&end - Rational::from(360))).min(first);
        let held = self.sorted[first..up_to(&end)].iter();
        let mut beams: Vec<_> = held.chain(&self.sorted[..wrapped]).map(|it| it.1).collect();
        beams.sort_unstable();
        beams
    }
}

fn within_a_turn(angle: &Rational) -> Rational {
    let turn = Rational::from(360);
    angle - Rational::from((angle / &turn).floor()) * turn
}

impl Sector {
    pub(super) fn new(Pair(start, end): &Pair) -> Result<Self> {
        let (sweep, turn) = (end - start, Rational::from(360));
        if sweep > turn || sweep <= -&turn {
            let cause = "the ends are a full turn or more apart; the whole circle is [-180, 180]";
            return Err(Error::invalid(cause));
        }
        let wraps = sweep < Rational::ZERO;
        Ok(Self {
            start: within_a_turn(start),
            width: if wraps { sweep + turn } else { sweep },
        })
    }
}
