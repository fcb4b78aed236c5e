//! Arcs of directions around the robot.

use crate::error::{Error, Result};
use crate::number::Rational;
use crate::source::yaml::Pair;

/// The directions from `start`, counter-clockwise through `width` degrees, ends included.
pub(super) struct Sector {
    start: Rational,
    width: Rational,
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
            start: start.clone(),
            width: if wraps { sweep + turn } else { sweep },
        })
    }

    pub(super) fn holds(&self, angle: &Rational) -> bool {
        let (offset, turn) = (angle - &self.start, Rational::from(360));
        let turns = Rational::from((&offset / &turn).floor());
        offset - turns * turn <= self.width
    }
}
