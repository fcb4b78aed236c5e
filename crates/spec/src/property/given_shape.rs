//! Shapes that come with a value for each parameter, and not from a property.

use safecount_core::error::{Error, Result};
use safecount_core::scene::Shape;

use super::shape::{Kind, Placed, SceneShape};

/// No parameter is larger, in metres or degrees.
const LARGEST: f64 = 1e6;

fn placed(kind: &str, variables: std::ops::Range<usize>) -> Result<Placed> {
    let unknown = || {
        Error::invalid(format!(
            "`{kind:.64}` is not a wall, post, corridor or doorway"
        ))
    };
    Ok(Placed {
        kind: (Kind::ALL.into_iter().find(|it| it.word() == kind)).ok_or_else(unknown)?,
        name: None,
        variables,
    })
}

impl SceneShape {
    /// The shape with this [kind](Self::kind) and these [parameters](Self::parameters), in any order.
    pub fn new(kind: &str, parameters: &[(String, f64)]) -> Result<Self> {
        let placed = placed(kind, 0..parameters.len())?;
        let keys = placed.kind.keys();
        let value = |key: &&str| parameters.iter().find(|it| it.0 == *key).map(|it| it.1);
        let values: Vec<f64> = keys.iter().map_while(value).collect();
        let cause = match keys.get(values.len()) {
            Some(&key) if key != "end_m" => format!("a {kind} needs {key}"),
            _ if values.len() == parameters.len() => return Ok(placed.at(|it| values[it])),
            _ => format!("a {kind} has only {}, once each", keys.join(", ")),
        };
        Err(Error::invalid(cause))
    }

    /// As the shape of a scene, with its parameters in the variables from `first` on.
    #[doc(hidden)]
    pub fn variables_from(&self, first: usize) -> Result<Shape> {
        let parameters = self.parameters();
        for (key, value) in &parameters {
            let is_size = !["bearing_deg", "x_m", "y_m", "offset_m"].contains(key);
            if !(-LARGEST..=LARGEST).contains(value) || (is_size && *value <= 0.0) {
                return Err(Error::invalid(format!("{key} cannot be {value}")));
            }
        }
        if matches!(*self, Self::Post { x_m, y_m, radius_m, .. } if x_m.hypot(y_m) <= radius_m) {
            return Err(Error::invalid("the lidar is inside the post"));
        }
        Ok(placed(self.kind(), first..first + parameters.len())?.shape())
    }
}
