//! Where the properties look, for drawing.

use safecount_core::number::Rational;
use safecount_core::number::rational::nearest;
use safecount_core::query::Side;

use super::observation::Layout;
use super::watched::Watched;

/// Where a property speaks of one beam. Angles are counter-clockwise from straight ahead.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Sector {
    /// The position of the property in the watch.
    pub property: usize,
    pub from_deg: f64,
    pub to_deg: f64,
    pub near_m: f64,
    pub far_m: f64,
}

/// One for each beam and each distinct range to which the region narrows it.
pub(super) fn sectors(property: usize, watched: &Watched, layout: &Layout) -> Vec<Sector> {
    let scale = &layout.scale;
    let ends = [&scale.range.low, &scale.range.high];
    let [a, b] = ends.map(|end| scale.encode(end));
    let metres = |side: &Side| {
        let decoded =
            |end: &Rational| nearest(&scale.decode(end.clamp((&a).min(&b), (&a).max(&b))));
        let [first, last] = [&side.low, &side.high].map(decoded);
        [first.min(last), first.max(last)]
    };
    let mut sectors = Vec::new();
    for (input, beam) in layout.inputs.clone().zip(&layout.beams) {
        let mut sides: Vec<&Side> = match watched.monitored.alternatives.get(&input) {
            Some(side) => vec![side],
            None => (watched
                .region
                .query
                .pieces
                .iter()
                .map(|it| &it.sides[input]))
            .collect(),
        };
        sides.sort_by(|a, b| (&a.low, &a.high).cmp(&(&b.low, &b.high)));
        sides.dedup_by(|a, b| (&a.low, &a.high) == (&b.low, &b.high));
        let narrowed = sides
            .into_iter()
            .map(metres)
            .filter(|range| *range != ends.map(nearest));
        let mut own = watched
            .spans
            .iter()
            .filter(|it| it.input == input)
            .map(|it| it.directions);
        let own = own.find(|it| it.width_deg > 0.0);
        let [from_deg, to_deg] =
            own.map_or(beam.sector, |it| [it.from_deg, it.from_deg + it.width_deg]);
        sectors.extend(narrowed.map(|[near_m, far_m]| Sector {
            property,
            from_deg,
            to_deg,
            near_m,
            far_m,
        }));
    }
    sectors
}
