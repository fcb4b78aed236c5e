//! The default method: exact where that is within reach, and otherwise the best bounds of both kinds.
//!
//! Past the exact attempt, each stage ends after an amount of work rather than of time, so that a
//! seed gives the same result on any number of threads unless the clock cuts a stage short.

use std::time::Duration;

use safecount_core::number::rational;

use super::ending::Ending;
use super::findings::EXACT_WIDTH;
use super::portfolio::Portfolio;
use super::run::Run;
use super::sample::Sampling;
use super::{Method, Search, Stop, Verdict, attack, exact, verify};
use crate::backend::Frontier;
use crate::geometry::MAX_DIMENSION;

/// Preparing a network with more weights than this would delay the first estimate.
const QUICK_WEIGHTS: usize = 50_000;

/// The exact attempt gets this share of the time. After its trial, a tenth of the time or 10 s, it
/// is given up if at its pace it would not decide a fifth of the region.
const EXACT_TIME: f64 = 0.7;
const EXACT_TRIAL: Duration = Duration::from_secs(10);
const EXACT_PACE: f64 = 0.2;

/// The first statistical bounds get this share of the risk, and this many multiplications or samples.
const FIRST_RISK: f64 = 0.1;
const FIRST_WORK: u64 = 2_000_000_000;
const FIRST_SAMPLES: u64 = 100_000;

/// Boxes get at most this share of the time left, and this many multiplications for each second of
/// the time limit. After the trial work, each doubling of the work must narrow the bounds this much.
const PROVE_TIME: f64 = 0.4;
const PROVE_WORK: f64 = 5e9;
const PROVE_TRIAL_WORK: f64 = 1e10;
const PROVE_GAIN: f64 = 0.85;

/// Branching on neurons gets this share of the time left. The attack starts from other points than
/// the attacks among the open boxes.
const SEARCH_TIME: f64 = 0.3;
const ATTACK_ROUND: u64 = 0;

/// Without a tolerance, the bounds are close enough at this share of the rate, within these widths.
const CLOSE_ENOUGH: f64 = 0.05;
pub(super) const CLOSE_WIDTHS: (f64, f64) = (1e-5, 1e-3);

pub(super) fn count(run: &Run) -> Ending {
    let may_be_exact = run.query.free_inputs() <= MAX_DIMENSION;
    if run.budget.is_spent() {
        return run.budget.reason().into();
    }
    if !may_be_exact || run.query.network.weights() > QUICK_WEIGHTS {
        run.first_estimate();
    }
    // Samples may meet a tolerance at once; without one they would only delay an exact answer.
    let samples_first = run
        .options
        .tolerance
        .is_some_and(|width| width > CLOSE_WIDTHS.0);
    let stages = || {
        if samples_first {
            first_samples(run)?;
        }
        if may_be_exact && is_exact(run) {
            run.name_method(Method::Exact);
            return Some(Stop::Finished);
        }
        if !samples_first {
            first_samples(run)?;
        }
        if is_unknown(run) {
            verify::attack_once(run, ATTACK_ROUND);
        }
        if !may_be_exact {
            split_neurons(run);
        }
        let frontiers = match run.is_answered() {
            true => Vec::new(),
            false => bound_boxes(run)?,
        };
        if may_be_exact {
            split_neurons(run);
        }
        if run.is_answered() {
            return Some(Stop::Finished);
        }
        run.give_up_on_verdict();
        let mut sampling = Sampling::new(run, &frontiers, 1, (1.0 - FIRST_RISK) * run.risk)?;
        drop(frontiers);
        Some(sampling.continue_until(|_| is_close(run)))
    };
    match stages() {
        Some(stop) => stop.into(),
        None => run.compiled.why_not(),
    }
}

/// Samples, and then boxes while they gain, for bounds that cannot meet.
pub(super) fn bound_briefly(run: &Run) -> Ending {
    match first_samples(run).and_then(|()| bound_boxes(run)) {
        Some(_) => Stop::Finished.into(),
        None => run.compiled.why_not(),
    }
}

fn is_exact(run: &Run) -> bool {
    let start = run.budget.elapsed();
    let slice = run.budget.share(EXACT_TIME);
    let on_progress = || {
        run.first_estimate();
        let (used, limit) = (run.budget.elapsed() - start, run.options.time_limit);
        let decided = 1.0 - run.findings(|findings| findings.shares.total().width());
        let expected = decided * EXACT_TIME * limit.div_duration_f64(used);
        if used > EXACT_TRIAL.min(limit / 10) && expected < EXACT_PACE {
            slice.stop(Stop::TimeLimit);
        }
    };
    exact::count(run, &slice, &on_progress).stop == Stop::Finished
        && run.findings(|findings| findings.shares.total().width() <= EXACT_WIDTH)
}

/// `None` if the run cannot go on.
fn first_samples(run: &Run) -> Option<()> {
    run.running()?;
    let mut sampling = Sampling::new(run, &[], 0, FIRST_RISK * run.risk)?;
    let samples = FIRST_SAMPLES.min(FIRST_WORK / (run.query.network.weights() as u64 + 1));
    while sampling.draws() <= samples && run.running().is_some() && sampling.look() {}
    run.running()
}

fn is_unknown(run: &Run) -> bool {
    run.findings(|findings| findings.verdict() == Verdict::Unknown)
}

fn split_neurons(run: &Run) {
    if is_unknown(run) && run.running().is_some() {
        verify::split_neurons(run, &run.budget.share(SEARCH_TIME), Search::Abonn);
    }
}

/// Refines each piece for a while, and attacks in its open boxes if no counterexample is known.
fn bound_boxes(run: &Run) -> Option<Vec<Frontier>> {
    let pieces = &run.query.pieces;
    let slice = run.budget.share(PROVE_TIME);
    // The frontiers are kept, and turned into strata, which are several times as large.
    let bytes = run.budget.free_bytes() / (4 * pieces.len());
    let mut frontiers = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        run.running()?;
        let program = run.compiled.program(index)?;
        let part = rational::nearest(&piece.weight).midpoint(1.0 / pieces.len() as f64);
        let most = part * PROVE_WORK * run.options.time_limit.as_secs_f64();
        let (mut checkpoint, mut last_width) =
            (PROVE_TRIAL_WORK.min(most / 10.0) / 2.0, f64::INFINITY);
        let mut portfolio = Portfolio::new(run, index, program.clone(), bytes);
        portfolio.go(&slice, |portfolio| {
            let (work, width) = (portfolio.work(), portfolio.share().width());
            if work >= checkpoint {
                checkpoint = 2.0 * work;
                if width > PROVE_GAIN * std::mem::replace(&mut last_width, width) {
                    return true;
                }
            }
            work > most
                || (!is_unknown(run) && run.options.tolerance.is_none() && width <= CLOSE_WIDTHS.0)
        });
        let frontier = portfolio.into_frontier();
        if is_unknown(run) && run.running().is_some() {
            frontier
                .strata()
                .inspect(|open| attack::pgd_attack(run, index, &program, Some(open)));
        }
        frontiers.push(frontier);
    }
    run.running().map(|()| frontiers)
}

fn is_close(run: &Run) -> bool {
    run.options.tolerance.is_none() && run.is_within(close_width(run))
}

/// How close bounds must be without a tolerance.
pub(super) fn close_width(run: &Run) -> f64 {
    let least = run.findings(|findings| findings.statistical().map_or(0.0, |rate| rate.low));
    (CLOSE_ENOUGH * least).clamp(CLOSE_WIDTHS.0, CLOSE_WIDTHS.1)
}
