//! Random walks within the violating set, for violations too rare to sample.
//!
//! Each move is a slice sample along a line, which shrinks to fit a set of any size.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use crate::backend::Strata;
use crate::count::budget::Budget;
use crate::count::witness::{Candidate, Tester, Trial};

/// Fewer starting points are used several times.
const FEWEST_WALKERS: usize = 64;

/// A line shrinks this often before its move is given up: to about a billionth.
const SHRINKS: usize = 40;

pub(super) struct Walk<'a> {
    testers: &'a [Tester<'a>],
    walkers: Vec<Candidate>,
    seed: u64,
}

impl<'a> Walk<'a> {
    /// `testers` has one for each piece, and each of `starts` violates.
    pub(super) fn new(testers: &'a [Tester<'a>], starts: &[Candidate], seed: u64) -> Self {
        let walkers = starts.iter().cycle().take(starts.len().max(FEWEST_WALKERS));
        Self {
            testers,
            walkers: walkers.cloned().collect(),
            seed,
        }
    }

    /// Moves every walker, and returns where those that could move are now.
    pub(super) fn round(&mut self, budget: &Budget) -> Vec<Trial> {
        self.seed = Strata::derive(self.seed, 0);
        let advance = |(index, walker): (usize, &Candidate)| {
            let mut random = Pcg64Mcg::seed_from_u64(Strata::derive(self.seed, index as u64));
            let (mut walker, mut reached) = (walker.clone(), None);
            for line in self.lines(&walker, &mut random) {
                if !budget.is_spent() {
                    reached = self.slide(&mut walker, &line, &mut random).or(reached);
                }
            }
            (walker, reached)
        };
        let reached: Vec<_>;
        (self.walkers, reached) = self.walkers.par_iter().enumerate().map(advance).unzip();
        reached.into_iter().flatten().collect()
    }

    /// Any direction, a few axes, and the gap between two walkers, which follows a thin slanted set.
    fn lines(&self, walker: &Candidate, random: &mut Pcg64Mcg) -> Vec<Vec<f64>> {
        let dimension = walker.position.len();
        let mut lines = vec![
            (0..dimension)
                .map(|_| random.random_range(-1.0..1.0))
                .collect(),
        ];
        for _ in 0..dimension.min(3) {
            let mut line = vec![0.0; dimension];
            line[random.random_range(0..dimension)] = 1.0;
            lines.push(line);
        }
        let [a, b] = [(); 2].map(|()| &self.walkers[random.random_range(0..self.walkers.len())]);
        if a.piece == walker.piece && b.piece == walker.piece && a.position != b.position {
            let gaps = a.position.iter().zip(&b.position);
            lines.push(gaps.map(|(a, b)| a - b).collect());
        }
        lines
    }

    fn slide(&self, walker: &mut Candidate, line: &[f64], random: &mut Pcg64Mcg) -> Option<Trial> {
        let mut low = -4.0 * random.random::<f64>();
        let mut high = low + 4.0;
        for _ in 0..SHRINKS {
            let step = low + (high - low) * random.random::<f64>();
            let moved = walker.position.iter().zip(line);
            let position: Vec<f64> = moved.map(|(x, along)| fold(x + step * along)).collect();
            if let Some(trial) = self.testers[walker.piece].trials_at([&position]).pop() {
                walker.position = position;
                return Some(trial);
            }
            *(if step < 0.0 { &mut low } else { &mut high }) = step;
        }
        None
    }
}

/// Reflects a coordinate at the faces of the cube until it is inside.
fn fold(x: f64) -> f64 {
    match x {
        -1.0..=1.0 => x,
        _ => ((x - 1.0).rem_euclid(4.0) - 2.0).abs() - 1.0,
    }
}
