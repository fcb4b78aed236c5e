//! Which rays each beam of a property stands for.

use std::collections::BTreeSet;

use safecount_core::query::Query;
use safecount_spec::property::BeamArc;

use super::encoder::outward;
use super::observation::Layout;
use super::surroundings::Directions;

/// The rays that count for one beam.
pub(super) struct Span {
    pub input: usize,
    pub directions: Directions,
    /// Whether each of them counts, and not only the shortest.
    pub is_any: bool,
}

/// A sector's rays go to the nearest of its beams. A beam that is narrowed or `related` without any
/// sector has the rays up to halfway to its neighbours.
pub(super) fn spans(
    arcs: &[BeamArc],
    query: &Query,
    related: &[(usize, bool)],
    layout: &Layout,
) -> Vec<Span> {
    let beam = |input: usize| &layout.beams[input - layout.inputs.start];
    let around = |input: usize, is_any: bool| {
        let [from_deg, to_deg] = beam(input).sector;
        let width_deg = to_deg - from_deg;
        Span {
            input,
            directions: Directions {
                from_deg,
                width_deg,
            },
            is_any,
        }
    };
    let mut spans = Vec::new();
    for arc in arcs {
        let inputs = arc
            .inputs
            .iter()
            .copied()
            .filter(|it| layout.inputs.contains(it));
        let Some([from, to]) = arc.sector_deg else {
            spans.extend(inputs.map(|input| around(input, arc.is_any)));
            continue;
        };
        let width = if to < from {
            to - from + 360.0
        } else {
            to - from
        };
        // Rounding may put a beam at the start a whole turn on.
        let along =
            |input| ((beam(input).angle - from + 1e-9).rem_euclid(360.0) - 1e-9).clamp(0.0, width);
        let mut beams: Vec<(f64, usize)> = inputs.map(|input| (along(input), input)).collect();
        beams.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (index, &(own, input)) in beams.iter().enumerate() {
            let start = (index.checked_sub(1)).map_or(0.0, |before| own.midpoint(beams[before].0));
            let end = (beams.get(index + 1)).map_or(width, |after| own.midpoint(after.0));
            spans.push(Span {
                input,
                directions: Directions {
                    from_deg: from + start,
                    width_deg: end - start,
                },
                is_any: arc.is_any,
            });
        }
    }
    let (whole, named) = (
        layout.encoder.whole(),
        BTreeSet::from_iter(spans.iter().map(|it| it.input)),
    );
    let is_narrowed = |input: &usize| {
        let mut sides = query
            .pieces
            .iter()
            .map(|it| outward(it.sides[*input].floats()));
        sides.any(|side| whole.low < side.low || side.high < whole.high)
    };
    let is_related = |input: &usize| related.binary_search_by_key(input, |it| it.0).is_ok();
    let others = layout
        .inputs
        .clone()
        .filter(|it| !named.contains(it) && (is_related(it) || is_narrowed(it)));
    spans.extend(others.map(|input| around(input, false)));
    spans
}
