//! Searches for violations too rare to sample, by ascending the margin's gradient.

use rayon::prelude::*;
use safecount_core::query::Formula;

use super::run::Run;
use super::witness::{self, Candidate};
use super::{Method, Stop};
use crate::backend::{Program, Strata};
use crate::search::{LANES, Net, Pgd};

/// The multiplications that an attack may cost, and the fewest and most batches of ascents that it makes.
const WORK: usize = 2_000_000_000;
const BATCHES: (usize, usize) = (2, 32);

/// An ascent starts from the best of this many samples, and takes this many steps.
const STARTS: u64 = 16;
const STEPS: usize = 64;

/// Ascends from random points of `strata`, or of the whole piece, and offers the run what violates.
pub(super) fn pgd_attack(run: &Run, piece: usize, program: &Program, strata: Option<&Strata>) {
    Attacker::new(run, piece, program).pgd_attack(strata, u64::from(strata.is_some()));
}

/// The points at which ascents in the whole piece satisfy the program's formula.
pub(super) fn ascents(run: &Run, piece: usize, program: &Program) -> Vec<Candidate> {
    let tops = Attacker::new(run, piece, program).round(None, 0, 0.0);
    let place = |(_, position)| Candidate { piece, position };
    tops.into_iter().map(place).collect()
}

pub(super) struct Attacker<'a> {
    run: &'a Run<'a>,
    pub piece: usize,
    program: &'a Program,
    formula: Formula<usize>,
    net: Net,
}

impl<'a> Attacker<'a> {
    pub(super) fn new(run: &'a Run<'a>, piece: usize, program: &'a Program) -> Self {
        Self {
            run,
            piece,
            program,
            formula: program.formula_at_worst(),
            net: Net::new(program),
        }
    }

    /// Offers the run the points of one round. Rounds with different numbers start from different samples.
    ///
    /// In float32 a near miss may violate too. If it does not, but is too close for any proof, that
    /// ends the run.
    pub(super) fn pgd_attack(&self, strata: Option<&Strata>, number: u64) {
        let (piece, is_float32) = (self.piece, self.program.is_float32);
        let tops = self.round(strata, number, if is_float32 { f64::MIN } else { 0.0 });
        let top = tops.iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let is_too_close = top.filter(|_| is_float32).is_some_and(|(_, point)| {
            Pgd::new(&self.net).margin_with_errors(&self.formula, point) > 0.0
        });
        let place = |(_, position)| Candidate { piece, position };
        self.run.try_points(tops.into_iter().map(place).collect());
        if is_too_close && self.run.options.method == Method::Verify {
            self.run.budget.stop(Stop::Finished);
        }
    }

    /// The ascents' best margins and points, where those reach `least`.
    fn round(&self, strata: Option<&Strata>, number: u64, least: f64) -> Vec<(f64, Vec<f64>)> {
        if self.program.layers.is_empty() {
            return Vec::new();
        }
        let run = self.run;
        let cube = Strata::cube(self.program.dimension);
        let seed = Strata::derive(run.options.seed, u64::MAX - number);
        let runs = LANES * (2 * STEPS + STARTS as usize) * run.query.pieces.len();
        let batches = (WORK / runs / (self.net.weights() + 100)).clamp(BATCHES.0, BATCHES.1);
        let is_wanted = |&batch: &usize| batch == 0 || !run.budget.is_past_grace();
        let ascend = |batch| self.ascend(strata.unwrap_or(&cube), seed, batch, least);
        let batches = (0..batches).into_par_iter().filter(is_wanted);
        batches.flat_map_iter(ascend).collect()
    }

    fn ascend(&self, strata: &Strata, seed: u64, batch: usize, least: f64) -> Vec<(f64, Vec<f64>)> {
        // The nearest alternative may be a dead end, so three ascents in four aim at one in turn.
        let formula = &self.formula;
        let goals = std::array::from_fn(|lane| match (formula, batch * LANES + lane) {
            (Formula::Any(parts), ascend) if ascend % 4 != 3 => {
                &parts[(ascend - ascend / 4).wrapping_add(seed as usize) % parts.len()]
            }
            _ => formula,
        });
        let point = |lane: usize, start: u64| {
            let index = (batch * LANES + lane) as u64 * STARTS + start;
            witness::sampled(self.piece, strata, seed, index).position
        };
        let (mut pgd, mut best) = (Pgd::new(&self.net), [(f64::NEG_INFINITY, 0); LANES]);
        for start in 0..STARTS {
            (0..LANES).for_each(|lane| pgd.place(lane, point(lane, start)));
            for (best, (margin, _)) in best.iter_mut().zip(pgd.margins(&goals)) {
                if margin > best.0 {
                    *best = (margin, start);
                }
            }
        }
        (0..LANES).for_each(|lane| pgd.place(lane, point(lane, best[lane].1)));
        pgd.ascend(&goals, STEPS, least, &|| self.run.budget.is_overdue())
    }
}
