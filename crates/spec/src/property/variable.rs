//! What varies in a region besides its beams, by name and in physical units.

use safecount_core::number::rational::{from_float, nearest};

use super::Problem;
use crate::policy::Scale;

/// A named input, an input without a description, or a scene's parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// Its position among the network's inputs, which a scene's parameters follow.
    pub index: usize,
    /// Such as `goal_heading`, `wall.distance_m` or `X_3`.
    pub name: String,
    /// `m`, `deg`, `m/s` or `rad/s`. It is empty for an input without `from`.
    pub unit: &'static str,
    /// Its least and greatest value in the region, in that unit. They are equal if it is fixed.
    pub range: [f64; 2],
    scale: Option<Scale>,
}

impl Variable {
    /// The value in its unit for one in the network's. A scene's parameter has only the one.
    pub fn physical(&self, value: f64) -> f64 {
        match &self.scale {
            Some(scale) if value.is_finite() => nearest(&scale.decode(&from_float(value))),
            _ => value,
        }
    }
}

impl Problem {
    /// The inputs that are no beams, and then a scene's parameters.
    pub fn variables(&self) -> Vec<Variable> {
        let variable = |index: usize, name, unit, scale: Option<&Scale>| {
            let sides = self.query.pieces.iter().map(|piece| &piece.sides[index]);
            let ends = sides.flat_map(|side| [&side.low, &side.high]);
            let ends = ends.map(|end| nearest(&scale.map_or(end.clone(), |it| it.decode(end))));
            let widen = |[low, high]: [f64; 2], end: f64| [low.min(end), high.max(end)];
            Variable {
                index,
                name,
                unit,
                range: ends.fold([f64::INFINITY, f64::NEG_INFINITY], widen),
                scale: scale.cloned(),
            }
        };
        let description = self.policy.description();
        if description.observation.is_empty() {
            let bare = |index| variable(index, format!("X_{index}"), "", None);
            return (0..self.query.variables()).map(bare).collect();
        }
        let features = (description.features())
            .map(|(index, it)| variable(index, it.name.clone(), it.unit(), Some(&it.scale)));
        let parameters = self.shapes().iter().flat_map(|shape| shape.parameters());
        let parameters = parameters.map(|(index, name, unit)| variable(index, name, unit, None));
        features.chain(parameters).collect()
    }
}
