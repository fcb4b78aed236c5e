//! Chooses counterexamples: deep inside the violating set, far from each other, and replayed.

mod candidates;
mod grid;
mod hunt;
mod many;
mod quick;
mod replay;
mod trial;
mod walk;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub(super) use self::candidates::{Candidate, Candidates};
use self::grid::Grid;
pub(super) use self::hunt::{Hunter, climbs, hunt};
pub(crate) use self::many::Violations;
pub use self::many::many_counterexamples;
pub(super) use self::quick::at_position;
use self::trial::Trial;
use super::{Counterexample, Options};
use crate::backend::Strata;
use crate::number::rational::nearest;
use crate::property::Problem;

/// How many multiplications blind sampling may cost, and the fewest and most samples that it takes.
const SAMPLING_WORK: usize = 20_000_000;
const SAMPLES: (usize, usize) = (64, 4096);

/// Trials that may fail their replay before the search for more is given up.
const FAILED_REPLAYS: usize = 32;

/// What a few random inputs suggest, for when a search does not get far.
pub(super) struct Glance {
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

/// The best of the candidates that really violate.
pub(super) fn from_points(
    problem: &Problem,
    options: &Options,
    mut candidates: Vec<Candidate>,
) -> Vec<Counterexample> {
    candidates.sort_by_key(|candidate| candidate.piece);
    let mut trials = Vec::new();
    for alike in candidates.chunk_by(|a, b| a.piece == b.piece) {
        let grid = Grid::new(&problem.pieces[alike[0].piece].sides);
        for candidate in alike {
            let input = grid.input(candidate.position.iter().copied());
            trials.extend(Trial::new(problem, candidate.piece, input));
        }
    }
    choose(problem, trials, options.counterexamples)
}

pub(super) fn glance(problem: &Problem, options: &Options) -> Glance {
    let network = problem.policy.network();
    let samples =
        (SAMPLING_WORK / (network.weights() + network.inputs())).clamp(SAMPLES.0, SAMPLES.1);
    let mut random = Pcg64Mcg::seed_from_u64(options.seed);
    let (mut trials, mut inside) = (Vec::new(), 0);
    let (mut weight, mut drawn) = (0.0, 0);
    for (index, piece) in problem.pieces.iter().enumerate() {
        weight += nearest(&piece.weight);
        let due = (weight * samples as f64).round() as usize;
        let grid = Grid::new(&piece.sides);
        for _ in std::mem::replace(&mut drawn, due)..due {
            let input = grid.input(std::iter::repeat_with(|| random.random_range(-1.0..=1.0)));
            inside += usize::from(trial::margin(&piece.within, &input, &[]) >= 0.0);
            trials.extend(Trial::new(problem, index, input));
        }
    }
    Glance {
        estimate: (inside > 0).then(|| trials.len() as f64 / inside as f64),
        counterexamples: choose(problem, trials, options.counterexamples),
    }
}

/// Takes the deepest trial first, and then those with the most depth times distance from the others.
fn choose(problem: &Problem, trials: Vec<Trial>, wanted: usize) -> Vec<Counterexample> {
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
    while chosen.len() < wanted && failures < FAILED_REPLAYS {
        let Some(best) =
            (0..open.len()).max_by(|&a, &b| score(&open[a]).total_cmp(&score(&open[b])))
        else {
            break;
        };
        let (trial, _) = open.remove(best);
        let counterexample = trial.replay(problem);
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
