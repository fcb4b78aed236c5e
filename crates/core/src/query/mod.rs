//! A network, a region of its inputs, and what it must not do there: all that the engine sees.

mod condition;
mod fingerprint;
mod head;
mod piece;
mod stretch;
pub mod volume;

use std::sync::Arc;

pub use self::condition::{Comparison, Condition, Formula};
pub use self::piece::{Piece, Side};
use crate::network::Network;
use crate::number::{Interval, Rational};
use crate::scene::{Drive, Scene};

/// The question that every method answers, in the network's own units.
#[derive(Clone, Debug)]
pub struct Query {
    /// Names the result, and the place of an error.
    pub name: String,
    pub network: Arc<Network>,
    /// At least one. Their parts `within` cover the region, and share no volume.
    pub pieces: Vec<Piece>,
    /// What decides the beams. Without it, the pieces are boxes of the network's inputs.
    pub scene: Option<Arc<Scene>>,
    /// The highest acceptable rate, if there is one.
    pub max_rate: Option<f64>,
}

/// A monotone map between one input's physical values and the network's.
pub trait Encoding: Sync {
    fn encode(&self, value: &Rational) -> Rational;
    fn decode(&self, encoded: &Rational) -> Rational;
}

impl Query {
    /// A SHA-256 of the region and of what is forbidden, in hexadecimal.
    pub fn fingerprint(&self) -> String {
        fingerprint::of(&self.pieces, self.scene.as_deref())
    }

    /// The network's inputs, and after them a scene's parameters.
    pub fn variables(&self) -> usize {
        self.pieces[0].sides.len()
    }

    /// The most variables that are free in any piece. A scene's beams are not.
    pub fn free_inputs(&self) -> usize {
        let lidars = self.scene.iter().flat_map(|scene| &scene.lidars);
        let free = self.pieces.iter().map(Piece::free_inputs).max();
        free.unwrap_or(0) - lidars.map(|lidar| lidar.inputs().len()).sum::<usize>()
    }

    /// For each variable, the floats around all its values in the region.
    pub fn input_ranges(&self) -> Vec<Interval> {
        let range = |input: usize| {
            let sides = self.pieces.iter().map(|piece| piece.sides[input].floats());
            sides.reduce(Interval::hull).unwrap_or_default()
        };
        let mut ranges: Vec<_> = (0..self.variables()).map(range).collect();
        for feed in self.drive().iter().flat_map(|drive| &drive.feeds) {
            ranges[feed.input] = feed.encoded.floats();
        }
        ranges
    }

    pub fn drive_mut(&mut self) -> Option<&mut Drive> {
        Arc::make_mut(self.scene.as_mut()?).drive.as_mut()
    }

    pub fn drive(&self) -> Option<&Drive> {
        self.scene.as_ref()?.drive.as_ref()
    }

    /// The weighted share of the pieces' boxes that is within the region, where a formula gives it.
    pub fn region_share(&self) -> Option<Rational> {
        volume::region_share(&self.pieces)
    }
}
