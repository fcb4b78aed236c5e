//! CountingProVe: count a few random parts of the region, and bound the whole from them.
//!
//! A trial halves each piece `s` times, keeps one side of each cut by a fair coin, and multiplies
//! the certified volume in the last box by `2^s`. Its expectation is at most the true share. One
//! series of trials counts what violates, for the lower bound, and another what is safe.

mod effort;
mod leaf;
mod plan;
mod series;
mod tree;

use std::sync::Arc;

use safecount_core::number::{Interval, Rational, rational};

use self::effort::Effort;
use self::series::Series;
use self::tree::{Target, Tree};
use super::ending::Ending;
use super::findings::Inference;
use super::run::Run;
use super::{Stop, Verdict, attack, exact, witness};
use crate::backend::{Dispatcher, Strata};

/// The estimate takes about this many multiplications, and at least and at most this many samples.
const ESTIMATE_WORK: usize = 2_000_000_000;
const ESTIMATE_SAMPLES: (usize, usize) = (64, 1 << 17);

/// How many violating samples are tried for each counterexample that is wanted.
const CHOICE: usize = 16;

const WIDE: &str = "the trials certified little volume; the method auto gives closer bounds";

/// What a seed is derived for.
const ESTIMATE: u64 = 0;
const TREES: u64 = 1;

pub(super) fn count(run: &Run) -> Ending {
    bound(run).unwrap_or_else(|| run.compiled.why_not())
}

/// `None` if the budget is spent, or a program is too large.
fn bound(run: &Run) -> Option<Ending> {
    let mut dispatchers = Vec::new();
    for piece in 0..run.query.pieces.len() {
        run.running()?;
        dispatchers.push(run.compiled.dispatcher(run.compiled.program(piece)?, 0));
    }
    let estimate = estimate(run, &mut dispatchers)?;
    let mut shares = [0.0; 2];
    let infer = |[violating, safe]: [f64; 2]| {
        let share = Interval::new(violating, (1.0 - safe).next_up().min(1.0));
        run.infer(Inference { share, estimate });
    };
    infer(shares);

    let effort = Effort::new(run, &dispatchers);
    let mut forests = [Vec::new(), Vec::new()];
    for (piece, dispatcher) in dispatchers.iter_mut().enumerate() {
        let seed = Strata::derive(Strata::derive(run.options.seed, TREES), piece as u64);
        let plan = effort.plan(run, piece, dispatcher, seed)?;
        for (forest, target) in forests.iter_mut().zip(Target::BOTH) {
            forest.push(Tree::new(run, piece, target, plan, seed));
        }
    }

    // An exact leaf gives a volume, which cannot tell a flat violating set from none.
    let is_exact = forests[0].iter().all(|tree| tree.plan.is_exact);
    let lacks_proof = || {
        is_exact
            && run.findings(|it| it.certified().high == 0.0 && it.verdict() == Verdict::Unknown)
    };
    let is_counted = || run.is_answered() || lacks_proof();
    let mut series = [estimate, 1.0 - estimate]
        .map(|guess| Series::new(run.risk / 2.0, run.options.counting.beta, guess));
    for _ in 0..effort.trials {
        for side in 0..2 {
            if series[side].is_promising() && !is_counted() {
                series[side].add(trial(run, &mut forests[side], &mut dispatchers)?);
                shares[side] = shares[side].max(series[side].bound());
                infer(shares);
            }
        }
        if is_counted() || !series.iter().any(Series::is_promising) {
            break;
        }
    }
    if lacks_proof() {
        return Some(exact::count(run, run.budget, &|| {}));
    }
    let is_wide = run.findings(|findings| findings.width() > 0.5);
    Some(Ending {
        stop: Stop::Finished,
        note: is_wide.then(|| WIDE.into()),
    })
}

/// One random leaf of each piece, scaled to a share of all of them. A trial that the budget cuts
/// short is the last, so those that count are a prefix of the series whatever they cost.
fn trial(run: &Run, trees: &mut [Tree], dispatchers: &mut [Dispatcher]) -> Option<f64> {
    let mut sum = Rational::ZERO;
    for ((tree, dispatcher), piece) in trees.iter_mut().zip(dispatchers).zip(&run.query.pieces) {
        sum += tree.trial(dispatcher)? * &piece.weight;
    }
    Some(rational::floor(&sum))
}

/// Samples each piece for an estimate and for counterexamples. The trials do not use these samples.
fn estimate(run: &Run, dispatchers: &mut [Dispatcher]) -> Option<f64> {
    let pieces = &run.query.pieces;
    let (mut estimate, mut candidates) = (0.0, Vec::new());
    for (piece, dispatcher) in dispatchers.iter_mut().enumerate() {
        let samples = (ESTIMATE_WORK / effort::sample_work(dispatcher.program()))
            .min(ESTIMATE_SAMPLES.1)
            .div_ceil(pieces.len())
            .max(ESTIMATE_SAMPLES.0) as u64;
        let strata = Arc::new(Strata::cube(dispatcher.program().dimension));
        let seed = Strata::derive(Strata::derive(run.options.seed, ESTIMATE), piece as u64);
        let keep = (CHOICE * run.options.counterexamples).saturating_sub(candidates.len());
        let hits = dispatcher.sample(&strata, seed, 0..samples, keep, &|| run.budget.is_spent())?;
        let share = (hits.violating as f64 + hits.undecided as f64 / 2.0) / samples as f64;
        estimate += share * rational::nearest(&pieces[piece].weight);
        let candidate = |&index: &u64| witness::sampled(piece, &strata, seed, index);
        candidates.extend(hits.indices.iter().map(candidate));
    }
    run.try_points(candidates);
    for piece in 0..pieces.len() {
        run.running()?;
        if run.findings(|findings| findings.counterexamples.is_empty()) {
            attack::pgd_attack(run, piece, &*run.compiled.program(piece)?, None);
        }
    }
    Some(estimate)
}
