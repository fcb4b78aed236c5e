//! The inputs as one property sees them, where a beam may stand for rays at several distances.

use std::collections::BTreeMap;

use safecount_core::number::rational::{ceil, floor, from_float};
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Comparison, Condition, Formula, Piece};

use super::observation::{Layout, Observation};
use super::spans::Span;
use super::surroundings::least;

/// All values are encoded.
pub(super) struct World {
    /// For each input, the hull of its values.
    pub hull: Vec<Interval>,
    /// The values of each input that has gaps between them.
    apart: BTreeMap<usize, Vec<Interval>>,
    /// For each beam of the scan, its own reading, and the shortest of its rays.
    pub own: Vec<Interval>,
    pub shortest: Vec<Interval>,
}

impl World {
    pub(super) fn new(spans: &[Span], observation: &Observation, layout: &Layout) -> Self {
        let mut shortest = observation.beams.clone();
        let mut all: Vec<Vec<Interval>> = shortest.iter().map(|own| vec![*own]).collect();
        for span in spans {
            let beam = span.input - layout.inputs.start;
            for ray in observation.surroundings.within(span.directions) {
                shortest[beam] = least(shortest[beam], ray);
                all[beam].extend(span.is_any.then_some(ray));
            }
        }
        let encode = |metres: &[Interval]| {
            Vec::from_iter(metres.iter().map(|it| layout.encoder.encode(*it)))
        };
        let mut world = Self {
            hull: observation.seen.clone(),
            apart: BTreeMap::new(),
            own: encode(&observation.beams),
            shortest: encode(&shortest),
        };
        for ((input, mut parts), shortest) in layout.inputs.clone().zip(all).zip(shortest) {
            parts.push(shortest);
            parts.sort_by(|a, b| a.low.total_cmp(&b.low));
            parts.dedup_by(|next, last| {
                let overlaps = next.low <= last.high;
                last.high = if overlaps {
                    last.high.max(next.high)
                } else {
                    last.high
                };
                overlaps
            });
            let parts = encode(&parts);
            world.hull[input] = parts[0].hull(parts[parts.len() - 1]);
            world
                .apart
                .extend((parts.len() > 1).then_some((input, parts)));
        }
        world
    }

    fn meets(&self, input: usize, range: Interval) -> bool {
        let meets = |it: &Interval| it.low <= range.high && range.low <= it.high;
        self.apart
            .get(&input)
            .is_none_or(|parts| parts.iter().any(meets))
    }

    /// Whether it may lie in a piece that its hull meets.
    pub(super) fn is_in(&self, piece: &Piece) -> bool {
        self.apart
            .keys()
            .all(|&input| self.meets(input, piece.sides[input].floats()))
            && self.somewhere(&piece.within) != Condition::FALSE
    }

    /// The outputs for which a condition may hold here.
    pub(super) fn somewhere(&self, condition: &Condition) -> Condition {
        match condition {
            Formula::Atom(comparison) => somewhere(comparison, &self.hull),
            Formula::Any(parts) => Formula::any(parts.iter().map(|it| self.somewhere(it))),
            Formula::All(parts) => {
                let mut ranges: BTreeMap<usize, Interval> = BTreeMap::new();
                for (input, range) in parts.iter().filter_map(bound) {
                    let known = ranges.entry(input).or_insert(range);
                    *known = known.intersect(range);
                }
                match ranges
                    .into_iter()
                    .all(|(input, range)| self.meets(input, range))
                {
                    true => Formula::all(parts.iter().map(|it| self.somewhere(it))),
                    false => Formula::FALSE,
                }
            }
        }
    }
}

/// The input that a condition bounds, if that is all that it does, and the floats that it leaves.
fn bound(condition: &Condition) -> Option<(usize, Interval)> {
    let Formula::Atom(it) = condition else {
        return None;
    };
    let ([(input, factor)], []) = (&it.inputs[..], &it.outputs[..]) else {
        return None;
    };
    let level = -&it.constant / factor;
    Some(match *factor > Rational::ZERO {
        true => (*input, Interval::new(floor(&level), f64::INFINITY)),
        false => (*input, Interval::new(f64::NEG_INFINITY, ceil(&level))),
    })
}

/// The outputs for which a comparison holds at some input of a box.
pub(super) fn somewhere(comparison: &Comparison, seen: &[Interval]) -> Condition {
    let mut rest = comparison.clone();
    for (input, factor) in std::mem::take(&mut rest.inputs) {
        let Interval { low, high } = seen[input];
        rest.constant += from_float(if factor > Rational::ZERO { high } else { low }) * factor;
    }
    rest.into_condition()
}
