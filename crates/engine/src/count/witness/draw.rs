//! Random inputs, run in float32 without preparing the network.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use safecount_core::network::Plateau;
use safecount_core::number::float32::ACTIVATION_ERROR;
use safecount_core::number::rational::nearest;
use safecount_core::query::Query;

use super::confirm;
use super::trial::{Rough, Tester, Trial};
use crate::backend::Strata;
use crate::count::Arithmetic;
use crate::count::budget::Budget;

/// How many multiplications one draw may cost, and the fewest and most samples that it takes.
const WORK: usize = 20_000_000;
const SAMPLES: (usize, usize) = (64, 4096);

/// Long drives take fewer, with this many steps in all.
const MOST_STEPS: usize = 1280;

/// The samples for an estimate of the rate in float32.
const ESTIMATE_SAMPLES: usize = 1 << 14;

/// The search for a stretch takes at most this many samples. Running those that violate again in
/// real arithmetic may cost this many multiplications, but at least this many are run.
const STRETCH_SAMPLES: usize = 1024;
const REPLAY_WORK: usize = 100_000;
const FEWEST_REPLAYS: usize = 8;

/// Along an ordinary boundary, so many samples all but never violate in float32 alone.
const STRETCH_HITS: usize = 3;

pub(super) struct Draw {
    pub trials: Vec<Trial>,
    /// How many of the samples fell into the region.
    pub inside: usize,
}

/// Roughly the multiplications of running and judging one input.
fn sample_work(query: &Query) -> usize {
    let network = &query.network;
    let run = network.weights() + network.inputs() + 32 * query.pieces[0].forbidden.atoms().len();
    (query.drive()).map_or(run, |drive| drive.steps * (run + drive.step_work()))
}

/// As many samples as take a few milliseconds.
pub(super) fn affordable(query: &Query) -> usize {
    let steps = query.drive().map_or(1, |drive| drive.steps);
    (WORK / sample_work(query)).clamp(SAMPLES.0.min(MOST_STEPS / steps).max(1), SAMPLES.1)
}

impl Draw {
    pub(super) fn new(query: &Query, arithmetic: Arithmetic, samples: usize, seed: u64) -> Self {
        Self::with(
            query,
            |piece| Tester::new(query, piece, arithmetic),
            samples,
            seed,
        )
    }

    fn with<'a>(
        query: &Query,
        tester: impl Fn(usize) -> Tester<'a>,
        samples: usize,
        seed: u64,
    ) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let (mut trials, mut inside) = (Vec::new(), 0);
        let (mut weight, mut drawn) = (0.0, 0);
        for (index, piece) in query.pieces.iter().enumerate() {
            weight += nearest(&piece.weight);
            let due = (weight * samples as f64).round() as usize;
            let own = std::mem::replace(&mut drawn, due)..due;
            if own.is_empty() {
                continue;
            }
            let tester = tester(index);
            let within = Rough::new(&piece.within, Arithmetic::Real);
            let mut position = std::iter::repeat_with(|| random.random_range(-1.0..=1.0));
            let inputs: Vec<_> = own.map(|_| tester.grid.input(&mut position)).collect();
            inside += inputs
                .iter()
                .filter(|it| within.margin(it, &[]) >= 0.0)
                .count();
            trials.extend(tester.trials(inputs));
        }
        Self { trials, inside }
    }
}

/// The share of random inputs that violate in float32. `None` if none was run within `budget`.
pub(in crate::count) fn sampled_rate(query: &Query, seed: u64, budget: &Budget) -> Option<f64> {
    let samples = affordable(query);
    let rounds = (0..ESTIMATE_SAMPLES.div_ceil(samples) as u64).into_par_iter();
    let counts = rounds.filter(|_| !budget.is_overdue()).map(|round| {
        let draw = Draw::new(
            query,
            Arithmetic::Float32,
            samples,
            Strata::derive(seed, round),
        );
        (draw.trials.len(), draw.inside)
    });
    let (violating, inside) = counts.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    (inside > 0).then(|| violating as f64 / inside as f64)
}

/// Whether several random inputs violate `query` in float32, or all but do, yet do not violate
/// `known` in real arithmetic. A drive has no condition to tell that by.
pub(in crate::count) fn samples_show_stretch(query: &Query, known: &Query, seed: u64) -> bool {
    if query.drive().is_some() {
        return false;
    }
    let samples = affordable(query).min(STRETCH_SAMPLES);
    let is_curved = |it: &Plateau| it.value.is_finite() && !it.is_reached;
    let error =
        |ends: &[Plateau; 2]| f64::from(ends.iter().any(is_curved)) * ACTIVATION_ERROR / 2.0;
    let errors: Vec<f64> = query.network.plateaus().iter().map(error).collect();
    let tester = |piece| Tester::new(query, piece, Arithmetic::Float32).with_near_misses(&errors);
    let mut trials = Draw::with(query, tester, samples, seed).trials;
    let replays = (REPLAY_WORK / sample_work(query)).max(FEWEST_REPLAYS);
    // Half are those with the least margins, since most stretches are ties.
    if trials.len() > replays {
        trials[replays / 2..].sort_by(|a, b| a.margin.total_cmp(&b.margin));
    }
    let is_only_in_float32 = |trial: &&Trial| {
        let (forbidden, network) = (&known.pieces[trial.piece].forbidden, &known.network);
        confirm::enclosed_truth(forbidden, network, &trial.point(known)) == Some(false)
    };
    let mut hits = trials.iter().take(replays).filter(is_only_in_float32);
    hits.nth(STRETCH_HITS - 1).is_some()
}
