//! Shapes around a lidar, and the readings that they give: a region with a few physical parameters.
//!
//! The lidar is at the origin, x ahead and y to the left. Lengths are in metres, and angles in
//! degrees, counter-clockwise.

mod caster;
mod drive;
mod driver;
mod edges;
mod obstacle;
mod outline;
mod part;
mod point;
mod source;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use self::caster::{Caster, Noise};
pub use self::drive::{Command, Drive, Feed, Filter, Move, Shield, Signal};
pub use self::driver::{Driver, State, Sum};
pub use self::edges::Edges;
pub use self::outline::{Outline, Variable};
pub use self::source::Source;
use crate::number::Rational;
use crate::query::Side;

/// What decides a query's beams.
///
/// The query's variables are then the network's inputs followed by the shapes' parameters, and each
/// piece has a side for all of them. A beam's side is its lidar's whole encoded range. The region is
/// uniform in the other variables.
#[derive(Clone, Debug)]
pub struct Scene {
    pub shapes: Vec<Shape>,
    /// In the order of their inputs.
    pub lidars: Vec<Lidar>,
    /// A scene violates if any readings within this distance of the true ones do.
    pub noise_m: Rational,
    /// With it, the pieces are the starts, and their conditions are not used.
    pub drive: Option<Drive>,
}

/// Each field is the index of a variable. No shape holds the lidar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Endless. Its normal points at `bearing`.
    Wall {
        distance: usize,
        bearing: usize,
    },
    Post {
        x: usize,
        y: usize,
        radius: usize,
    },
    /// It runs along `bearing`.
    Corridor {
        bearing: usize,
        left: usize,
        right: usize,
        end: Option<usize>,
    },
    /// A wall with a gap, whose middle is `offset` to the left of the normal's foot.
    Doorway {
        distance: usize,
        bearing: usize,
        offset: usize,
        width: usize,
    },
}

/// A run of inputs that are beams.
#[derive(Clone, Debug)]
pub struct Lidar {
    /// The input of the first beam.
    pub first: usize,
    /// At least one.
    pub angles_deg: Vec<Rational>,
    /// The least and the greatest reading, which differ.
    pub range_m: [Rational; 2],
    /// Whether the input falls as the reading rises.
    pub is_inverted: bool,
    /// Whether the input is linear in the reading's reciprocal. The least reading is then above 0.
    pub is_reciprocal: bool,
}

impl Scene {
    /// The box that holds all that the network sees from the starts in `sides`.
    pub fn enclosing(&self, sides: &[Side]) -> Vec<Side> {
        let mut sides = sides.to_vec();
        for feed in self.drive.iter().flat_map(|drive| &drive.feeds) {
            sides[feed.input] = feed.encoded.clone();
        }
        sides
    }

    pub fn is_beam(&self, variable: usize) -> bool {
        (self.lidars.iter()).any(|lidar| lidar.inputs().contains(&variable))
    }
}

impl Shape {
    /// Its kind, and its variables in the order of their declaration.
    pub fn parts(self) -> (&'static str, Vec<usize>) {
        match self {
            Self::Wall { distance, bearing } => ("wall", vec![distance, bearing]),
            Self::Post { x, y, radius } => ("post", vec![x, y, radius]),
            Self::Corridor {
                bearing,
                left,
                right,
                end,
            } => (
                "corridor",
                [bearing, left, right].into_iter().chain(end).collect(),
            ),
            Self::Doorway {
                distance,
                bearing,
                offset,
                width,
            } => ("doorway", vec![distance, bearing, offset, width]),
        }
    }
}

impl Lidar {
    /// Rays evenly around from straight ahead, whose inputs are their readings up to `reach_m`.
    pub fn all_round(first: usize, rays: usize, reach_m: u16) -> (Self, Vec<Side>) {
        let angle = |ray: usize| Rational::from(360 * ray) / Rational::from(rays);
        let lidar = Self {
            first,
            angles_deg: (0..rays).map(angle).collect(),
            range_m: [Rational::ZERO, reach_m.into()],
            is_inverted: false,
            is_reciprocal: false,
        };
        (
            lidar,
            vec![Side::closed(Rational::ZERO, reach_m.into()); rays],
        )
    }

    pub fn inputs(&self) -> Range<usize> {
        self.first..self.first + self.angles_deg.len()
    }
}
