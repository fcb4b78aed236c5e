//! One property as the monitor judges it: on every ray, and not only on the policy's beams.
//!
//! Each beam that the property speaks of stands for the rays around it. If those bring the property
//! into force, the policy must keep it on whatever its own beams read, within the region or not.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use safecount_core::network::Network;
use safecount_core::number::rational::from_float;
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Comparison, Condition, Formula, Piece, Query, Side};
use safecount_spec::property::Monitored;

use super::encoder::outward;
use super::observation::{Layout, Observation};
use super::spans::{Span, spans};
use super::world::{World, somewhere};
use crate::count::live::{Prepared, Question};

pub(super) struct Watched {
    pub monitored: Monitored,
    /// With its nearest range extended.
    pub region: Prepared,
    /// The same with the scan's beams left free. Where all of the region forbids the same,
    /// pieces that differ only in beams are one. Otherwise it has one for each of the region's.
    pub anywhere: Prepared,
    pub spans: Vec<Span>,
    /// The beams that the condition itself reads, each with whether nearer is always worse for it.
    /// `anywhere` reads them from spare inputs, one for each beam of the scan.
    related: Vec<(usize, bool)>,
    beams: Range<usize>,
}

/// A property that applies to a scan.
pub(super) struct Applying {
    /// What is forbidden of a command, in terms of the outputs alone.
    pub forbidden: Condition,
    /// Whether that compares scores, and so says nothing of a command that stands for no action.
    pub is_of_scores: bool,
    /// The pieces to count, which are those of `anywhere` if the flag is set, and the boxes.
    pieces: (Vec<usize>, bool),
    boxes: Vec<Vec<Interval>>,
}

/// The beams of the scan that a query's conditions read beside its region.
pub(super) fn related(query: &Query, monitored: &Monitored, layout: &Layout) -> Vec<(usize, bool)> {
    let conditions: Vec<&Condition> = match &monitored.forbidden {
        Some(forbidden) => vec![forbidden],
        None => query.pieces.iter().map(|it| &it.forbidden).collect(),
    };
    let terms = conditions
        .into_iter()
        .flat_map(Condition::atoms)
        .flat_map(|it| &it.inputs);
    let is_worse_nearer =
        |factor: &Rational| (*factor < Rational::ZERO) != layout.scale.is_inverted();
    let terms = terms.filter(|it| layout.inputs.contains(&it.0));
    let terms: BTreeSet<_> = terms
        .map(|(input, factor)| (*input, is_worse_nearer(factor)))
        .collect();
    let mut related = Vec::from_iter(terms);
    related.dedup_by_key(|it| it.0);
    related
}

/// The query of [`Watched::anywhere`]. `network` has the spare inputs, if any beam is related.
pub(super) fn anywhere(
    query: &Query,
    monitored: &Monitored,
    layout: &Layout,
    network: &Arc<Network>,
) -> Query {
    let (inputs, beams) = (query.network.inputs(), &layout.inputs);
    let whole = layout.encoder.whole();
    let whole = Side::closed(from_float(whole.low), from_float(whole.high));
    let respell = |it: &Comparison| {
        let mut it = it.clone();
        for (input, _) in it.inputs.iter_mut().filter(|it| beams.contains(&it.0)) {
            *input += inputs - beams.start;
        }
        it.inputs.sort_by_key(|term| term.0);
        Formula::Atom(it)
    };
    let free = |mut piece: Piece| {
        piece.sides[beams.clone()].fill(whole.clone());
        piece.sides.resize(network.inputs(), whole.clone());
        piece.within = piece.within.substitute(&respell);
        piece.forbidden = piece.forbidden.substitute(&respell);
        piece
    };
    let pieces = match &monitored.forbidden {
        None => query.pieces.clone(),
        Some(forbidden) => {
            let mut pieces: Vec<Piece> = Vec::new();
            for Piece { sides, .. } in &query.pieces {
                let is_alike = |it: &&mut Piece| {
                    layout
                        .features()
                        .all(|input| it.sides[input] == sides[input])
                };
                match pieces.iter_mut().find(is_alike) {
                    Some(alike) => (alike.sides.iter_mut().zip(sides))
                        .for_each(|(own, side)| *own = own.hull(side)),
                    None => pieces.push(Piece {
                        sides: sides.clone(),
                        weight: Rational::ZERO,
                        within: Condition::TRUE,
                        forbidden: forbidden.clone(),
                    }),
                }
            }
            pieces
        }
    };
    Query {
        name: query.name.clone(),
        network: network.clone(),
        pieces: pieces.into_iter().map(free).collect(),
        scene: None,
        max_rate: None,
    }
}

impl Watched {
    pub(super) fn new(
        monitored: Monitored,
        [region, anywhere]: [Prepared; 2],
        layout: &Layout,
    ) -> Self {
        let related = related(&region.query, &monitored, layout);
        Self {
            spans: spans(&monitored.arcs, &region.query, &related, layout),
            beams: layout.inputs.clone(),
            related,
            monitored,
            region,
            anywhere,
        }
    }

    /// `None` if the property does not apply.
    pub(super) fn on(&self, observation: &Observation, layout: &Layout) -> Option<Applying> {
        let (seen, world) = (
            &observation.seen,
            World::new(&self.spans, observation, layout),
        );
        let pieces = &self.region.query.pieces;
        let near = self
            .region
            .near(&world.hull)
            .filter(|&it| world.is_in(&pieces[it]));
        let near: Vec<usize> = near.collect();
        near.first()?;
        let forbidden = match &self.monitored.commands {
            Some(forbidden) => world.somewhere(forbidden),
            None => Condition::any(
                near.iter()
                    .map(|&it| world.somewhere(&pieces[it].forbidden)),
            ),
        };

        let is_one_ray = |span: &Span| {
            span.directions.width_deg == 0.0 && world.hull[span.input] == seen[span.input]
        };
        let is_as_seen = self.spans.iter().all(is_one_ray)
            || (self.related.is_empty()
                && self.monitored.forbidden.is_some()
                && self.holds_beams(&near, seen));
        let pieces = match (is_as_seen, &self.monitored.forbidden) {
            (true, _) => self.region.near(seen).collect(),
            (false, Some(_)) => self.anywhere.near(seen).collect(),
            (false, None) => near,
        };
        let with_spares = |readings: &[Interval]| {
            let mut spares = vec![Interval::point(layout.encoder.whole().low); readings.len()];
            for beam in self.related.iter().map(|it| it.0 - self.beams.start) {
                spares[beam] = readings[beam];
            }
            [&seen[..], &spares].concat()
        };
        let mut boxes = match self.related.iter().all(|it| it.1) {
            _ if is_as_seen || self.related.is_empty() => vec![seen.clone()],
            true => vec![with_spares(&world.shortest)],
            false => vec![with_spares(&world.shortest), with_spares(&world.own)],
        };
        boxes.dedup();
        Some(Applying {
            forbidden,
            is_of_scores: self.monitored.commands.is_none(),
            pieces: (pieces, !is_as_seen),
            boxes,
        })
    }

    /// Whether all that the policy's beams may read is within the region, so that no ray adds to it.
    fn holds_beams(&self, pieces: &[usize], seen: &[Interval]) -> bool {
        pieces.iter().any(|&piece| {
            let piece = &self.region.query.pieces[piece];
            let holds = |input: usize| {
                let side = outward(piece.sides[input].floats());
                side.low <= seen[input].low && seen[input].high <= side.high
            };
            let everywhere = &mut |it: &Comparison| {
                Some(somewhere(&it.clone().negated(), seen) == Condition::FALSE)
            };
            self.beams.clone().all(holds) && piece.within.truth(everywhere) == Some(true)
        })
    }

    /// `is_proved` says that the region as written is safe.
    pub(super) fn questions<'a>(
        &'a self,
        applying: &'a Applying,
        is_proved: bool,
    ) -> impl Iterator<Item = Question<'a>> {
        let (pieces, is_anywhere) = &applying.pieces;
        applying.boxes.iter().map(move |seen| Question {
            prepared: if *is_anywhere {
                &self.anywhere
            } else {
                &self.region
            },
            is_safe: is_proved && !is_anywhere && !self.monitored.is_nearer(seen),
            pieces,
            seen,
        })
    }
}
