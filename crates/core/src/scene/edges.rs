//! The silhouettes that cross a cell. A beam's reading jumps there, so each side is bounded apart.

use crate::number::Plane;

/// An obstacle, one of its two edges, and a beam's direction.
pub(super) type Key = (usize, usize, u32);

/// The edges that a cast has met, and the side of each that it takes.
#[derive(Default)]
pub struct Edges<const N: usize> {
    /// Each is at least 0 where a beam passes inside its edge.
    pub planes: Vec<Plane<N>>,
    /// Whether a beam got the plain range of both its sides instead.
    pub is_crowded: bool,
    keys: Vec<Key>,
    most: usize,
    case: usize,
}

impl<const N: usize> Edges<N> {
    /// Starts a cast that takes sides at up to `most` edges. It is inside the edge `i` if that bit of
    /// `case` is set. Every case meets the same edges in the same order.
    pub fn start(&mut self, most: usize, case: usize) {
        self.planes.clear();
        self.keys.clear();
        (self.most, self.case, self.is_crowded) = (most, case, false);
    }

    pub(super) fn has_room(&self) -> bool {
        self.most > 0 && !self.is_crowded
    }

    /// Whether this case is inside the edge. `None` if there are too many.
    pub(super) fn side(&mut self, key: Key, plane: Plane<N>) -> Option<bool> {
        let known = self.keys.iter().position(|it| *it == key);
        let index = known.unwrap_or(self.keys.len());
        if index == self.most {
            return None;
        }
        if known.is_none() {
            self.keys.push(key);
            self.planes.push(plane);
        }
        Some(self.case >> index & 1 == 1)
    }
}
