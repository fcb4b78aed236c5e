//! The kinds of shapes in a scene, and one shape with a value for each of its parameters.

use std::fmt;

use safecount_core::scene::Shape;
use serde::{Deserialize, Serialize};

/// One shape of a counterexample's scene. It serialises as a property writes it.
///
/// The lidar is at the origin, x ahead and y to the left. Bearings are counter-clockwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SceneShape {
    /// An endless wall.
    Wall {
        /// Its name, if the property gives it one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// How far away it is along its normal.
        distance_m: f64,
        /// Where its normal points.
        bearing_deg: f64,
    },
    /// A disc.
    Post {
        /// Its name, if the property gives it one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// How far ahead its centre is.
        x_m: f64,
        /// How far to the left its centre is.
        y_m: f64,
        /// Its radius.
        radius_m: f64,
    },
    /// Two parallel walls, and perhaps one across them.
    Corridor {
        /// Its name, if the property gives it one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// The direction in which it runs.
        bearing_deg: f64,
        /// How far away its left wall is.
        left_m: f64,
        /// How far away its right wall is.
        right_m: f64,
        /// How far away its end wall is, if it has one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        end_m: Option<f64>,
    },
    /// A wall with a gap.
    Doorway {
        /// Its name, if the property gives it one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// How far away the wall is along its normal.
        distance_m: f64,
        /// Where its normal points.
        bearing_deg: f64,
        /// How far the gap's middle is to the left of the normal's foot.
        offset_m: f64,
        /// The gap's width.
        width_m: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Wall,
    Post,
    Corridor,
    Doorway,
}

/// A shape of a resolved scene.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub kind: Kind,
    pub name: Option<String>,
    /// One for each of the first of its kind's keys.
    pub variables: std::ops::Range<usize>,
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Wall, Self::Post, Self::Corridor, Self::Doorway];

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Wall => "wall",
            Self::Post => "post",
            Self::Corridor => "corridor",
            Self::Doorway => "doorway",
        }
    }

    /// Its parameters, in the order of their variables. Only `end_m` may be left out.
    pub(super) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Wall => &["distance_m", "bearing_deg"],
            Self::Post => &["x_m", "y_m", "radius_m"],
            Self::Corridor => &["bearing_deg", "left_m", "right_m", "end_m"],
            Self::Doorway => &["distance_m", "bearing_deg", "offset_m", "width_m"],
        }
    }
}

impl Placed {
    /// What its parameters' names start with.
    pub(super) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(self.kind.word())
    }

    /// Each parameter's variable, its name such as `wall.distance_m`, and its unit.
    pub(super) fn parameters(&self) -> impl Iterator<Item = (usize, String, &'static str)> {
        let keys = self.variables.clone().zip(self.kind.keys());
        keys.map(|(variable, key)| {
            let unit = key.rsplit('_').next().unwrap_or_default();
            (variable, format!("{}.{key}", self.label()), unit)
        })
    }

    pub(super) fn shape(&self) -> Shape {
        let [a, b, c, d] = std::array::from_fn(|key| self.variables.start + key);
        match self.kind {
            Kind::Wall => Shape::Wall {
                distance: a,
                bearing: b,
            },
            Kind::Post => Shape::Post {
                x: a,
                y: b,
                radius: c,
            },
            Kind::Corridor => Shape::Corridor {
                bearing: a,
                left: b,
                right: c,
                end: self.variables.contains(&d).then_some(d),
            },
            Kind::Doorway => Shape::Doorway {
                distance: a,
                bearing: b,
                offset: c,
                width: d,
            },
        }
    }

    /// With the value that `value` gives each of its variables.
    pub(super) fn at(&self, value: impl Fn(usize) -> f64) -> SceneShape {
        let values: Vec<_> = self.variables.clone().map(value).collect();
        let name = self.name.clone();
        match self.kind {
            Kind::Wall => SceneShape::Wall {
                name,
                distance_m: values[0],
                bearing_deg: values[1],
            },
            Kind::Post => SceneShape::Post {
                name,
                x_m: values[0],
                y_m: values[1],
                radius_m: values[2],
            },
            Kind::Corridor => SceneShape::Corridor {
                name,
                bearing_deg: values[0],
                left_m: values[1],
                right_m: values[2],
                end_m: values.get(3).copied(),
            },
            Kind::Doorway => SceneShape::Doorway {
                name,
                distance_m: values[0],
                bearing_deg: values[1],
                offset_m: values[2],
                width_m: values[3],
            },
        }
    }
}

impl SceneShape {
    /// `wall`, `post`, `corridor` or `doorway`.
    pub fn kind(&self) -> &'static str {
        self.parts().0.word()
    }

    /// Its name, or else its kind.
    pub fn label(&self) -> &str {
        self.parts().1.as_deref().unwrap_or(self.kind())
    }

    /// Each parameter's key, such as `distance_m`, and its value.
    pub fn parameters(&self) -> Vec<(&'static str, f64)> {
        let (kind, _, values) = self.parts();
        kind.keys().iter().copied().zip(values).collect()
    }

    fn parts(&self) -> (Kind, &Option<String>, Vec<f64>) {
        match *self {
            Self::Wall {
                ref name,
                distance_m,
                bearing_deg,
            } => (Kind::Wall, name, vec![distance_m, bearing_deg]),
            Self::Post {
                ref name,
                x_m,
                y_m,
                radius_m,
            } => (Kind::Post, name, vec![x_m, y_m, radius_m]),
            Self::Corridor {
                ref name,
                bearing_deg,
                left_m,
                right_m,
                end_m,
            } => {
                let values = [bearing_deg, left_m, right_m].into_iter().chain(end_m);
                (Kind::Corridor, name, values.collect())
            }
            Self::Doorway {
                ref name,
                distance_m,
                bearing_deg,
                offset_m,
                width_m,
            } => {
                let values = vec![distance_m, bearing_deg, offset_m, width_m];
                (Kind::Doorway, name, values)
            }
        }
    }
}

/// `wall: distance_m 0.312, bearing_deg -12.500`
impl fmt::Display for SceneShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameter = |(key, value)| format!("{key} {value:.3}");
        let parameters: Vec<_> = self.parameters().into_iter().map(parameter).collect();
        write!(f, "{}: {}", self.label(), parameters.join(", "))
    }
}
