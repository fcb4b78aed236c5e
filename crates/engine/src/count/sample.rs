//! Sampling, with exact binomial bounds that stay valid however early it stops.
//!
//! The bounds are computed only at fixed numbers of samples, the looks, and each look gets an equal
//! part of the risk. So all of them hold together, whichever is the last.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use safecount_core::number::{Interval, rational};

use super::ending::Ending;
use super::findings::Inference;
use super::run::Run;
use super::witness::{self, Candidate};
use super::{Stop, binomial};
use crate::backend::{Dispatcher, Frontier, Strata};

/// Each look has half as many samples again as the one before. The last has 5e10.
const FIRST_LOOK: u64 = 256;
const LOOKS: u32 = 48;

/// How many violating samples are tried for each counterexample that is wanted.
const CHOICE: usize = 16;

/// Covers the rounding of the weights, and of the sums over at most a few thousand pieces.
const ROUNDING: f64 = 1e-11;

/// The boxes of one piece that are sampled.
struct Source<'a> {
    piece: usize,
    dispatcher: Dispatcher<'a>,
    strata: Arc<Strata>,
    /// The share of all pieces' boxes that this source and those before it take.
    end: f64,
    drawn: u64,
}

pub(super) struct Sampling<'a> {
    run: &'a Run<'a>,
    seed: u64,
    risk: f64,
    sources: Vec<Source<'a>>,
    /// The violating share of all that is not sampled.
    settled: Interval,
    /// Picks each sample's source.
    random: Pcg64Mcg,
    looks: u32,
    draws: u64,
    violating: u64,
    undecided: u64,
    candidates: Vec<Candidate>,
    /// Samples a second during the latest look.
    speed: f64,
}

pub(super) fn count(run: &Run) -> Ending {
    match Sampling::new(run, &[], 0, run.risk) {
        Some(mut sampling) => sampling.continue_until(|_| false).into(),
        None => run.compiled.why_not(),
    }
}

impl<'a> Sampling<'a> {
    /// Samples the open boxes of each piece that has a frontier, and the whole of the others.
    /// Samplings with different `purpose`s are independent. `None` if a program is too large, or
    /// the budget is spent.
    pub(super) fn new(
        run: &'a Run<'a>,
        frontiers: &[Frontier],
        purpose: u64,
        risk: f64,
    ) -> Option<Self> {
        let (mut sources, mut settled, mut end) = (Vec::new(), Interval::ZERO, 0.0);
        for (index, piece) in run
            .query
            .pieces
            .iter()
            .enumerate()
            .filter(|it| !it.1.weight.is_zero())
        {
            if run.budget.is_spent() {
                return None;
            }
            let (program, weight) = (
                run.compiled.program(index)?,
                rational::nearest(&piece.weight),
            );
            let (strata, known) = match frontiers.get(index) {
                Some(frontier) => (frontier.strata(), frontier.settled()),
                None => (Some(Strata::cube(program.axes())), Interval::ZERO),
            };
            settled = settled + Interval::new(weight * known.low, weight * known.high);
            if let Some(strata) = strata {
                end += weight * strata.share;
                let (dispatcher, strata) = (run.compiled.dispatcher(program, 0), Arc::new(strata));
                sources.push(Source {
                    piece: index,
                    dispatcher,
                    strata,
                    end,
                    drawn: 0,
                });
            }
        }
        let seed = Strata::derive(run.options.seed, purpose);
        Some(Self {
            run,
            seed,
            risk,
            sources,
            settled,
            random: Pcg64Mcg::seed_from_u64(seed),
            looks: 0,
            draws: 0,
            violating: 0,
            undecided: 0,
            candidates: Vec::new(),
            speed: f64::INFINITY,
        })
    }

    pub(super) fn draws(&self) -> u64 {
        self.draws
    }

    /// Goes from look to look until `is_enough`, or until the next would not end in time.
    pub(super) fn continue_until(&mut self, is_enough: impl Fn(&Self) -> bool) -> Stop {
        let budget = self.run.budget;
        loop {
            if budget.is_spent() {
                return budget.reason();
            }
            if self.looks == LOOKS || self.sources.is_empty() || is_enough(self) {
                return Stop::Finished;
            }
            let seconds = (self.next_look() - self.draws) as f64 / self.speed;
            if seconds > 1.1 * budget.remaining().as_secs_f64() {
                return Stop::TimeLimit;
            }
            self.look();
        }
    }

    pub(super) fn next_look(&self) -> u64 {
        FIRST_LOOK.max(self.draws + self.draws / 2)
    }

    /// Samples up to the next look, and reports it. False if the budget ends first, for good.
    pub(super) fn look(&mut self) -> bool {
        let (run, start) = (self.run, self.run.budget.elapsed());
        let due = self.next_look() - self.draws;
        let Some(counts) = self.share_out(due) else {
            return false;
        };
        let known = self.candidates.len();
        for (source, count) in self.sources.iter_mut().zip(counts).filter(|it| it.1 > 0) {
            let seed = Strata::derive(self.seed, source.piece as u64);
            let keep = (CHOICE * run.options.counterexamples).saturating_sub(self.candidates.len());
            let indices = source.drawn..source.drawn + count;
            let Some(hits) = source
                .dispatcher
                .sample(&source.strata, seed, indices, keep, &|| {
                    run.budget.is_spent()
                })
            else {
                return false;
            };
            source.drawn += count;
            self.violating += hits.violating;
            self.undecided += hits.undecided;
            self.candidates.extend(
                hits.indices
                    .iter()
                    .map(|&index| witness::sampled(source.piece, &source.strata, seed, index)),
            );
        }
        (self.looks, self.draws) = (self.looks + 1, self.draws + due);
        self.speed = due as f64 / (run.budget.elapsed() - start).as_secs_f64();
        if self.candidates.len() > known {
            run.try_points(self.candidates.clone());
        }
        run.infer(self.inference());
        true
    }

    /// How many of some samples fall to each source.
    fn share_out(&mut self, samples: u64) -> Option<Vec<u64>> {
        let last = self.sources.len().checked_sub(1)?;
        let mut counts = vec![0; last + 1];
        if last == 0 {
            return Some(vec![samples]);
        }
        for sample in 0..samples {
            if sample % 65536 == 0 && self.run.budget.is_spent() {
                return None;
            }
            let draw = self.random.random::<f64>() * self.sources[last].end;
            counts[self.sources[..last].partition_point(|source| source.end <= draw)] += 1;
        }
        Some(counts)
    }

    fn inference(&self) -> Inference {
        let risk = self.risk / f64::from(2 * LOOKS);
        let sampled = self.sources.last().map_or(0.0, |source| source.end);
        let bias = ROUNDING
            + self
                .sources
                .iter()
                .map(|source| 2.0 * source.strata.bias())
                .fold(0.0, f64::max);
        let low = binomial::lower(self.violating, self.draws, risk) - bias;
        let high = binomial::upper(self.violating + self.undecided, self.draws, risk) + bias;
        let low = (self.settled.low + sampled * low) * (1.0 - ROUNDING);
        let high = (self.settled.high + sampled * high) * (1.0 + ROUNDING);
        let hits = (self.violating as f64 + self.undecided as f64 / 2.0) / self.draws as f64;
        Inference {
            share: Interval::new(low, high).intersect(Interval::UNIT),
            estimate: self.settled.low.midpoint(self.settled.high) + sampled * hits,
        }
    }
}
