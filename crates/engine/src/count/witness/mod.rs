//! Chooses counterexamples: deep inside the violating set, far from each other, and replayed.

mod candidates;
mod confirm;
mod draw;
mod grid;
mod path;
mod quick;
mod trial;

use std::collections::BTreeSet;

use safecount_core::query::Query;

pub(super) use self::candidates::{Candidate, Candidates};
use self::draw::Draw;
pub(super) use self::draw::{sampled_rate, samples_show_stretch};
use self::grid::Grid;
pub(super) use self::quick::at_position;
pub(super) use self::trial::{Tester, Trial};
use super::budget::Budget;
use super::{Arithmetic, Counterexample, Options};
use crate::backend::Strata;

/// Trials that may fail their replay before the search for more is given up.
const FAILED_REPLAYS: usize = 32;

/// What counterexamples must violate, and how they are chosen.
pub(super) struct Replay<'a> {
    pub query: &'a Query,
    pub options: &'a Options,
    pub budget: &'a Budget<'a>,
}

/// What a few random inputs suggest, for when a search does not get far.
pub(super) struct FirstEstimate {
    /// The share of them that violate. `None` if none fell into the region.
    pub estimate: Option<f64>,
    pub counterexamples: Vec<Counterexample>,
}

/// One sample of a piece's strata.
pub(super) fn sampled(piece: usize, strata: &Strata, seed: u64, index: u64) -> Candidate {
    let mut position = vec![0.0; strata.dimension];
    strata.point(seed, index, &mut position);
    Candidate { piece, position }
}

/// The best of the candidates that violate.
pub(super) fn from_points(replay: &Replay, mut candidates: Vec<Candidate>) -> Vec<Counterexample> {
    candidates.sort_by_key(|candidate| candidate.piece);
    let mut trials = Vec::new();
    for alike in candidates.chunk_by(|a, b| a.piece == b.piece) {
        let tester = Tester::new(replay.query, alike[0].piece, replay.options.arithmetic);
        trials.extend(tester.trials_at(alike.iter().map(|it| &it.position)));
    }
    choose(replay, trials)
}

pub(super) fn first_estimate(replay: &Replay) -> FirstEstimate {
    let (query, options) = (replay.query, replay.options);
    let samples = draw::affordable(query);
    let Draw { trials, inside } = Draw::new(query, options.arithmetic, samples, options.seed);
    FirstEstimate {
        estimate: (inside > 0).then(|| trials.len() as f64 / inside as f64),
        counterexamples: choose(replay, trials),
    }
}

/// Marks the ties that depend on where a runtime's activations saturate.
pub(super) fn mark_fragile(query: &Query, arithmetic: Arithmetic, trials: &mut [Trial]) {
    let tied = trials.iter().filter(|it| it.margin == 0.0);
    for piece in tied.map(|it| it.piece).collect::<BTreeSet<_>>() {
        Tester::new(query, piece, arithmetic).mark_fragile(trials);
    }
}

/// Takes the deepest trial first, and then those with the most depth times distance from the others.
fn choose(replay: &Replay, mut trials: Vec<Trial>) -> Vec<Counterexample> {
    let (arithmetic, wanted) = (replay.options.arithmetic, replay.options.counterexamples);
    let is_overdue = || replay.budget.is_overdue();
    mark_fragile(replay.query, arithmetic, &mut trials);
    if trials.iter().any(|trial| !trial.is_fragile) {
        trials.retain(|trial| !trial.is_fragile);
    }
    let spreads = spreads(&trials);
    // Where every margin is 0, as in a tie, distance alone decides.
    let least_margin = 1e-9
        * trials
            .iter()
            .map(|trial| trial.margin)
            .fold(1e-100, f64::max);
    let score = |(trial, distance): &(Trial, f64)| trial.margin.max(least_margin) * distance;
    let farthest = (spreads.len() as f64).sqrt();
    let mut open: Vec<(Trial, f64)> = trials
        .into_iter()
        .rev()
        .map(|trial| (trial, farthest))
        .collect();

    let (mut chosen, mut failures) = (Vec::new(), 0);
    while chosen.len() < wanted && failures < FAILED_REPLAYS && !(failures > 0 && is_overdue()) {
        let Some(best) =
            (0..open.len()).max_by(|&a, &b| score(&open[a]).total_cmp(&score(&open[b])))
        else {
            break;
        };
        let (trial, _) = open.remove(best);
        let counterexample = trial.confirm(replay.query, arithmetic, &is_overdue);
        open.retain(|(other, _)| {
            other.input != trial.input || (counterexample.is_none() && other.piece != trial.piece)
        });
        let Some(counterexample) = counterexample else {
            failures += 1;
            continue;
        };
        for (other, distance) in &mut open {
            let gaps = other.input.iter().zip(&trial.input).zip(&spreads);
            let squares =
                gaps.map(|((&a, &b), spread)| ((f64::from(a) - f64::from(b)) / spread).powi(2));
            *distance = distance.min(squares.sum::<f64>().sqrt());
        }
        chosen.push((trial.margin, counterexample));
    }
    chosen.sort_by(|a, b| b.0.total_cmp(&a.0));
    chosen
        .into_iter()
        .map(|(_, counterexample)| counterexample)
        .collect()
}

/// How far each input varies among the trials: the unit in which distances are measured.
fn spreads(trials: &[Trial]) -> Vec<f64> {
    let spread = |index: usize| {
        let values = || trials.iter().map(|trial| f64::from(trial.input[index]));
        let spread = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
        spread.max(f64::MIN_POSITIVE)
    };
    (0..trials.first().map_or(0, |trial| trial.input.len()))
        .map(spread)
        .collect()
}
