//! Keeps points from the largest violating cells that a search meets.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::count::Options;
use crate::geometry::{Point, Points};

/// Cells kept, and points kept of one cell, for each counterexample that is wanted.
const CHOICE: usize = 4;

/// A point of one piece, in coordinates from -1 to 1 along its free sides.
#[derive(Clone)]
pub(in crate::count) struct Candidate {
    pub piece: usize,
    pub position: Vec<f64>,
}

/// A cell's share, piece and centre. The bits of non-negative floats sort as the floats do.
type Rank = (u64, usize, Vec<u64>);

/// What is kept does not depend on the order in which cells are offered.
pub(in crate::count) struct Candidates {
    capacity: usize,
    seed: u64,
    /// Each cell's centre, then some of its vertices.
    cells: Mutex<BTreeMap<Rank, Vec<Point>>>,
    /// The share of the smallest cell, once there are enough.
    threshold: AtomicU64,
}

impl Candidates {
    pub(in crate::count) fn new(options: &Options) -> Self {
        let capacity = CHOICE * options.counterexamples;
        Self {
            capacity,
            seed: options.seed,
            cells: Mutex::default(),
            threshold: AtomicU64::new(0),
        }
    }

    pub(in crate::count) fn offer(&self, piece: usize, points: &Points, share: f64) {
        let share = share.abs().to_bits();
        if share < self.threshold.load(Relaxed) {
            return;
        }
        let centre = points.centre();
        let key = (
            share,
            piece,
            centre[..points.dimension()]
                .iter()
                .map(|x| x.to_bits())
                .collect(),
        );
        let mut random = Pcg64Mcg::seed_from_u64(self.seed ^ share);
        let mut inner = vec![centre];
        // A few vertices are kept; `points` draws any number of points between them and the centre.
        for _ in 0..self.capacity.min(32) {
            inner.push(points.get(random.random_range(0..points.len())));
        }
        let mut cells = self.cells.lock().unwrap_or_else(PoisonError::into_inner);
        cells.insert(key, inner);
        if cells.len() > self.capacity {
            cells.pop_first();
            self.threshold
                .store(cells.keys().next().map_or(0, |key| key.0), Relaxed);
        }
    }

    /// Points well inside the cells, those of the largest cell first.
    pub(in crate::count) fn points(&self) -> Vec<Candidate> {
        let cells = self.cells.lock().unwrap_or_else(PoisonError::into_inner);
        let mut random = Pcg64Mcg::seed_from_u64(self.seed);
        let mut candidates = Vec::new();
        for ((share, piece, centre_bits), points) in cells.iter().rev() {
            let (centre, vertices) = (&points[0][..centre_bits.len()], &points[1..]);
            let mut add = |position| {
                candidates.push(Candidate {
                    piece: *piece,
                    position,
                })
            };
            add(centre.to_vec());
            if *share == 0 {
                // A flat cell can only be hit exactly, which is possible if it has round coordinates.
                for point in [centre, &vertices[0][..centre.len()]] {
                    add(point
                        .iter()
                        .map(|x| (x * 4096.0).round() / 4096.0)
                        .collect());
                }
            }
            for _ in 0..self.capacity.div_ceil(cells.len()) {
                let vertex = &vertices[random.random_range(0..vertices.len())];
                let reach = random.random_range(0.3..0.7);
                add(centre
                    .iter()
                    .zip(vertex)
                    .map(|(c, v)| c + reach * (v - c))
                    .collect());
            }
        }
        candidates
    }
}
