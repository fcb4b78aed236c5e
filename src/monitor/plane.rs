//! What is forbidden of continuous actions, as half-planes of speed and turn.
//!
//! The allowed point nearest to another is its foot on one edge, or where two edges meet. Floats
//! only propose such points. The exact judgement decides.

use safecount_core::number::rational::nearest;
use safecount_core::query::{Comparison, Condition, Formula};
use safecount_spec::policy::Policy;

use super::mapping::Mapping;

/// A speed in m/s, and a turn in rad/s.
pub(super) type Velocity = [f64; 2];

/// Only this many edges, the nearest, propose points.
const MOST_EDGES: usize = 24;

/// How far from an edge that is itself forbidden a point is put, in m/s or rad/s.
const MARGIN: f64 = 1e-6;

/// Points are rounded to one part in this many, so that one on a limit is that very decimal.
const GRID: f64 = 1e9;

/// `normal . velocity >= level`, with a normal of length 1.
#[derive(Clone, Copy, PartialEq)]
struct HalfPlane {
    normal: [f64; 2],
    level: f64,
}

pub(super) struct Plane(Formula<HalfPlane>);

impl HalfPlane {
    fn depth(&self, point: Velocity) -> f64 {
        self.normal[0] * point[0] + self.normal[1] * point[1] - self.level
    }

    /// The point of its edge that is nearest to another, with each axis measured in its unit.
    fn foot(&self, point: Velocity, units: [f64; 2]) -> Velocity {
        let way = [0, 1].map(|axis| self.normal[axis] * units[axis] * units[axis]);
        let length = self.depth(point) / (way[0] * self.normal[0] + way[1] * self.normal[1]);
        [0, 1].map(|axis| point[axis] - length * way[axis])
    }

    /// Not finite for parallel edges.
    fn corner(&self, other: &Self) -> Velocity {
        let ([a, b], [c, d]) = (self.normal, other.normal);
        [
            self.level * d - other.level * b,
            other.level * a - self.level * c,
        ]
        .map(|it| it / (a * d - b * c))
    }
}

impl Plane {
    /// What rests on an action without a velocity counts as forbidden.
    pub(super) fn new<'a>(
        forbidden: impl Iterator<Item = &'a Condition>,
        mapping: &Mapping,
        policy: &Policy,
    ) -> Self {
        let outputs =
            [[0, 0], [1, 0], [0, 1]].map(|it| mapping.outputs_at(policy, &it.map(Into::into)));
        let half_plane = |it: &Comparison| {
            let [Some(rest), Some(ahead), Some(left)] = outputs.each_ref().map(|outputs| {
                let mut terms = it.outputs.iter();
                terms.try_fold(it.constant.clone(), |sum, term| {
                    Some(sum + &term.1 * outputs[term.0].as_ref()?)
                })
            }) else {
                return Formula::TRUE;
            };
            let normal = [ahead, left].map(|it| nearest(&(it - &rest)));
            match normal[0].hypot(normal[1]) {
                0.0 => Formula::constant(it.holds_at(&rest)),
                length => Formula::Atom(HalfPlane {
                    normal: normal.map(|it| it / length),
                    level: -nearest(&rest) / length,
                }),
            }
        };
        Self(merged(&Formula::any(
            forbidden.map(|it| it.substitute(&half_plane)),
        )))
    }

    /// Points within `room` that may be allowed, among them its corners and the nearest to `given`.
    pub(super) fn candidates(
        &self,
        given: Velocity,
        room: [[f64; 2]; 2],
        units: [f64; 2],
    ) -> Vec<Velocity> {
        let mut own: Vec<HalfPlane> = self.0.atoms().into_iter().copied().collect();
        own.sort_by(|a, b| a.depth(given).abs().total_cmp(&b.depth(given).abs()));
        own.dedup();
        own.truncate(MOST_EDGES);
        let beside = |it: &HalfPlane| {
            [0.0, MARGIN].map(|by| HalfPlane {
                level: it.level - by,
                ..*it
            })
        };
        let sides = [[1.0, 0.0], [0.0, 1.0]].into_iter().zip(room);
        let sides = sides.flat_map(|(normal, ends)| ends.map(|level| HalfPlane { normal, level }));
        let edges: Vec<HalfPlane> = own.iter().flat_map(beside).chain(sides).collect();

        // A command may be forbidden by less than the grid shows, or only with its other fields.
        let mut points = vec![given];
        for (index, edge) in edges.iter().enumerate() {
            points.push(edge.foot(given, units));
            points.extend(edges[..index].iter().map(|other| edge.corner(other)));
        }
        let placed = |point: Velocity| {
            let placed = [0, 1].map(|axis| match point[axis] {
                same if same == given[axis] => same,
                other => (other * GRID).round() / GRID + 0.0,
            });
            let cut = [0, 1].map(|axis| placed[axis].clamp(room[axis][0], room[axis][1]));
            ((cut[0] - placed[0]).hypot(cut[1] - placed[1]) < MARGIN).then_some(cut)
        };
        let is_deep = |point: &Velocity| {
            self.0
                .truth(&mut |it| Some(it.depth(*point) > MARGIN / 10.0))
        };
        (points.into_iter().filter_map(placed))
            .filter(|it| is_deep(it) == Some(false))
            .collect()
    }
}

/// With one of each set of parallel half-planes. A limit on the nearest reading has one for each beam.
fn merged(formula: &Formula<HalfPlane>) -> Formula<HalfPlane> {
    let (parts, is_all) = match formula {
        Formula::Atom(_) => return formula.clone(),
        Formula::All(parts) => (parts, true),
        Formula::Any(parts) => (parts, false),
    };
    let mut kept: Vec<Formula<HalfPlane>> = Vec::new();
    for part in parts.iter().map(merged) {
        let parallel = kept.iter_mut().find_map(|known| match (known, &part) {
            (Formula::Atom(known), Formula::Atom(new)) if known.normal == new.normal => {
                Some((known, new.level))
            }
            _ => None,
        });
        match parallel {
            Some((known, level)) if is_all => known.level = known.level.max(level),
            Some((known, level)) => known.level = known.level.min(level),
            None => kept.push(part),
        }
    }
    if is_all {
        Formula::all(kept)
    } else {
        Formula::any(kept)
    }
}
