//! A property as the monitor reads it: an obstacle that is nearer than its range counts too.

use std::collections::BTreeMap;

use safecount_core::error::Result;
use safecount_core::number::rational::{ceil, floor};
use safecount_core::number::{Interval, Rational};
use safecount_core::query::Query;

use super::{Condition, Definition, Problem, Property, Side};
use crate::policy::Description;

/// Whether what a condition forbids stays forbidden nearer to an obstacle. The flag is set for the
/// condition of a `never`, and not for that of an `always`.
pub(crate) type HoldsNearer<'a> = &'a dyn Fn(&Condition, bool) -> bool;

/// For each input whose range was extended, the floats around what was added.
pub(crate) type Added = BTreeMap<usize, Interval>;

/// How the monitor's reading differs from the property as it is written.
pub struct Monitored {
    pub added: Added,
    /// What is forbidden of a command, which no clip limits. `None` if each piece says that.
    ///
    /// For discrete actions, an output is 1 if the command stands for its action, and otherwise 0.
    /// Two more outputs follow: the command's own speed and turn.
    pub commands: Option<Condition>,
    /// What is forbidden of the policy in all pieces, without what shapes the region. `None` likewise.
    pub forbidden: Option<Condition>,
    pub arcs: Vec<BeamArc>,
    /// The range of each beam of which any one is enough. The pieces also have the rest of its side.
    pub alternatives: BTreeMap<usize, Side>,
}

/// Some beams that a property selects together.
pub struct BeamArc {
    /// As written.
    pub sector_deg: Option<[f64; 2]>,
    /// Whether one of them within its range is enough.
    pub is_any: bool,
    pub inputs: Vec<usize>,
}

impl Property {
    /// The query with its nearest range extended, and how that differs from the one `written`.
    /// `None` for a scene, whose pieces are only a box around its scans.
    #[doc(hidden)]
    pub fn monitored(
        &self,
        written: &Problem,
        holds_nearer: HoldsNearer,
    ) -> Result<Option<(Query, Monitored)>> {
        let policy = &written.policy;
        let (pieces, monitored) = match &*self.definition {
            _ if self.is_scene() => return Ok(None),
            Definition::Yaml(rule) => {
                let place = format!("property `{}`", self.name);
                (rule.monitored(policy, holds_nearer))
                    .map_err(|error| error.at(place).in_file(&self.file))?
            }
            _ => {
                let mut pieces = written.query.pieces.clone();
                let sides = (pieces.iter_mut())
                    .filter(|piece| holds_nearer(&piece.forbidden, true))
                    .flat_map(|piece| piece.sides.iter_mut().enumerate());
                let monitored = Monitored {
                    added: extend(sides.collect(), policy.description()),
                    commands: None,
                    forbidden: None,
                    arcs: Vec::new(),
                    alternatives: BTreeMap::new(),
                };
                (pieces, monitored)
            }
        };
        Ok(Some((
            Problem::new(&self.name, policy.clone(), pieces).query,
            monitored,
        )))
    }
}

impl Monitored {
    /// Whether a box reaches into what was added, of which no count of the written region speaks.
    pub fn is_nearer(&self, seen: &[Interval]) -> bool {
        let meets = |a: &Interval, b: &Interval| a.low <= b.high && b.low <= a.high;
        (self.added.iter()).any(|(&input, added)| meets(added, &seen[input]))
    }
}

/// Extends the nearest of each lidar's `ranges` down to its least reading, with all that overlap it.
/// A range that goes out to the lidar's reach says that the way is clear, and stays.
pub(super) fn extend(mut ranges: Vec<(usize, &mut Side)>, description: &Description) -> Added {
    let mut added = Added::new();
    for (first, lidar) in description.lidars() {
        let (scale, inputs) = (&lidar.scale, first..first + lidar.beams);
        // The near and the far end, in units that rise with the distance.
        let ends = |side: &Side| match scale.is_inverted() {
            true => [-&side.high, -&side.low],
            false => [side.low.clone(), side.high.clone()],
        };
        let sign = Rational::from(if scale.is_inverted() { -1 } else { 1 });
        let [least, reach] = [&scale.encoded.0, &scale.encoded.1].map(|end| end * &sign);
        let short = (ranges.iter_mut())
            .filter(|(input, side)| inputs.contains(input) && ends(side)[1] < reach);
        let short: Vec<_> = short.map(|range| (ends(range.1), range)).collect();
        let Some(nearest) = short.iter().map(|([_, far], _)| far).min().cloned() else {
            continue;
        };
        for ([near, far], (input, side)) in short {
            if least < near && (near < nearest || far == nearest) {
                let (end, is_open) = match scale.is_inverted() {
                    true => (&mut side.high, &mut side.high_open),
                    false => (&mut side.low, &mut side.low_open),
                };
                let old = std::mem::replace(end, scale.encoded.0.clone());
                let (low, high) = (floor((&old).min(end)), ceil((&old).max(end)));
                let known = added.entry(*input).or_insert(Interval::new(low, high));
                *known = Interval::new(known.low.min(low), known.high.max(high));
                *is_open = false;
            }
        }
    }
    added
}
