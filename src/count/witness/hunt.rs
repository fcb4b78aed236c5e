//! Hunts for violations too rare to sample, by climbing the margin's gradient.

use rayon::prelude::*;

use super::Candidate;
use crate::backend::{Program, Strata};
use crate::count::run::Run;
use crate::property::Formula;
use crate::search::{Climber, LANES, Net};

/// The multiplications that a hunt may cost, and the fewest and most batches of climbs that it makes.
const WORK: usize = 2_000_000_000;
const BATCHES: (usize, usize) = (2, 32);

/// A climb starts from the best of this many samples, and takes this many steps.
const STARTS: u64 = 16;
const STEPS: usize = 64;

/// Climbs from random points of `strata`, or of the whole piece, and offers the run what violates.
pub(in crate::count) fn hunt(run: &Run, piece: usize, program: &Program, strata: Option<&Strata>) {
    run.try_points(climbs(run, piece, program, strata));
}

/// The points at which those climbs satisfy the program's formula.
pub(in crate::count) fn climbs(
    run: &Run,
    piece: usize,
    program: &Program,
    strata: Option<&Strata>,
) -> Vec<Candidate> {
    Hunter::new(run, piece, program).round(strata, u64::from(strata.is_some()))
}

pub(in crate::count) struct Hunter<'a> {
    run: &'a Run<'a>,
    pub piece: usize,
    program: &'a Program,
    net: Net,
}

impl<'a> Hunter<'a> {
    pub(in crate::count) fn new(run: &'a Run<'a>, piece: usize, program: &'a Program) -> Self {
        Self {
            run,
            piece,
            program,
            net: Net::new(program),
        }
    }

    /// One hunt's points. Rounds with different numbers start from different samples.
    pub(in crate::count) fn round(&self, strata: Option<&Strata>, number: u64) -> Vec<Candidate> {
        if self.program.layers.is_empty() {
            return Vec::new();
        }
        let (run, piece) = (self.run, self.piece);
        let cube = Strata::cube(self.program.dimension);
        let seed = Strata::derive(run.options.seed, u64::MAX - number);
        let runs = LANES * (2 * STEPS + STARTS as usize) * run.problem.pieces.len();
        let batches = (WORK / runs / (self.net.weights() + 100)).clamp(BATCHES.0, BATCHES.1);
        let is_wanted = |&batch: &usize| batch == 0 || !run.budget.is_past_grace();
        let climb = |batch| self.climb(strata.unwrap_or(&cube), seed, batch);
        let points = (0..batches)
            .into_par_iter()
            .filter(is_wanted)
            .flat_map_iter(climb);
        points
            .map(|position| Candidate { piece, position })
            .collect()
    }

    fn climb(&self, strata: &Strata, seed: u64, batch: usize) -> Vec<Vec<f64>> {
        // The nearest alternative may be a dead end, so three climbs in four aim at one in turn.
        let formula = &self.program.formula;
        let goals = std::array::from_fn(|lane| match (formula, batch * LANES + lane) {
            (Formula::Any(parts), climb) if climb % 4 != 3 => {
                &parts[(climb - climb / 4).wrapping_add(seed as usize) % parts.len()]
            }
            _ => formula,
        });
        let point = |lane: usize, start: u64| {
            let index = (batch * LANES + lane) as u64 * STARTS + start;
            super::sampled(self.piece, strata, seed, index).position
        };
        let (mut climber, mut best) = (Climber::new(&self.net), [(f64::NEG_INFINITY, 0); LANES]);
        for start in 0..STARTS {
            (0..LANES).for_each(|lane| climber.place(lane, point(lane, start)));
            for (best, (margin, _)) in best.iter_mut().zip(climber.margins(&goals)) {
                if margin > best.0 {
                    *best = (margin, start);
                }
            }
        }
        (0..LANES).for_each(|lane| climber.place(lane, point(lane, best[lane].1)));
        climber.climb(&goals, STEPS)
    }
}
