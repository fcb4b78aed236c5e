//! Chooses counterexamples: deep inside the violating set, far from each other, and replayed.

mod candidates;
mod replay;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use self::candidates::Candidate;
pub(super) use self::candidates::Candidates;
use super::{Counterexample, Options};
use crate::network::Step;
use crate::number::Rational;
use crate::number::rational::{from_float, nearest};
use crate::property::{Condition, Formula, Problem, Side};

/// How many multiplications blind sampling may cost, and the fewest and most samples that it takes.
const SAMPLING_WORK: usize = 20_000_000;
const SAMPLES: (usize, usize) = (16, 4096);

/// Candidates that may fail their replay before the search for more is given up.
const FAILED_REPLAYS: usize = 32;

/// A candidate that seems to violate in float32.
struct Trial {
    piece: usize,
    input: Vec<f32>,
    /// By how much it violates.
    margin: f64,
    /// The squared distance to the nearest one chosen, with each input scaled to its side.
    isolation: f64,
}

/// The float32 values of one side, or the nearest if it holds none.
struct Grid {
    first: f32,
    last: f32,
    centre: f64,
    reach: f64,
}

/// Counterexamples from the cells that a search has offered.
pub(super) fn from_cells(
    problem: &Problem,
    options: &Options,
    cells: &Candidates,
) -> Vec<Counterexample> {
    choose(problem, cells.take(), options.counterexamples)
}

/// Counterexamples among random inputs, for when a search has found none.
pub(super) fn from_samples(problem: &Problem, options: &Options) -> Vec<Counterexample> {
    let network = problem.policy.network();
    let size = |step: &Step| {
        if let Step::Dense { weights, .. } = step {
            weights.len()
        } else {
            100
        }
    };
    let work = network.steps().iter().map(size).sum::<usize>() + network.inputs();
    let mut random = Pcg64Mcg::seed_from_u64(options.seed);
    let sample = |index: usize| {
        let piece = index % problem.pieces.len();
        let free = problem.pieces[piece]
            .sides
            .iter()
            .filter(|side| side.is_free());
        Candidate {
            piece,
            position: free.map(|_| random.random_range(-1.0..=1.0)).collect(),
        }
    };
    let samples = (0..(SAMPLING_WORK / work).clamp(SAMPLES.0, SAMPLES.1))
        .map(sample)
        .collect();
    choose(problem, samples, options.counterexamples)
}

/// Takes the deepest first, and then those that best combine depth with distance from the others.
fn choose(problem: &Problem, mut candidates: Vec<Candidate>, wanted: usize) -> Vec<Counterexample> {
    candidates.sort_by_key(|candidate| candidate.piece);
    let mut trials = Vec::new();
    let mut widths = vec![0.0f64; problem.policy.network().inputs()];
    for alike in candidates.chunk_by(|a, b| a.piece == b.piece) {
        let grids: Vec<Grid> = problem.pieces[alike[0].piece]
            .sides
            .iter()
            .map(Grid::new)
            .collect();
        widths
            .iter_mut()
            .zip(&grids)
            .for_each(|(width, grid)| *width = width.max(2.0 * grid.reach));
        trials.extend(
            alike
                .iter()
                .filter_map(|candidate| Trial::new(problem, candidate, &grids)),
        );
    }

    let (mut chosen, mut failures) = (Vec::new(), 0);
    while chosen.len() < wanted && failures < FAILED_REPLAYS {
        let deepest = trials.iter().map(|trial| trial.margin).fold(0.0, f64::max);
        let score =
            |trial: &Trial| (trial.margin + 1e-9 * deepest + 1e-100) * trial.isolation.sqrt();
        let best = (0..trials.len())
            .rev()
            .max_by(|&a, &b| score(&trials[a]).total_cmp(&score(&trials[b])));
        let Some(trial) = best.map(|best| trials.remove(best)) else {
            break;
        };
        trials.retain(|other| other.input != trial.input || other.piece != trial.piece);
        let Some(counterexample) = trial.replay(problem) else {
            failures += 1;
            continue;
        };
        trials.retain(|other| other.input != trial.input);
        for other in &mut trials {
            let gaps = other.input.iter().zip(&trial.input).zip(&widths);
            let gap = |((a, b), width): ((&f32, &f32), &f64)| {
                (f64::from(a - b).abs() / width).min(1.0) * f64::from(a != b)
            };
            other.isolation = other.isolation.min(gaps.map(|it| gap(it).powi(2)).sum());
        }
        chosen.push((trial.margin, counterexample));
    }
    chosen.sort_by(|a, b| b.0.total_cmp(&a.0));
    chosen
        .into_iter()
        .map(|(_, counterexample)| counterexample)
        .collect()
}

impl Trial {
    fn new(problem: &Problem, candidate: &Candidate, grids: &[Grid]) -> Option<Self> {
        let piece = &problem.pieces[candidate.piece];
        let mut position = candidate.position.iter().copied();
        let value = |(side, grid): (&Side, &Grid)| {
            let x = if side.is_free() {
                position.next().unwrap_or(0.0)
            } else {
                0.0
            };
            ((grid.centre + grid.reach * x) as f32).clamp(grid.first, grid.last)
        };
        let input: Vec<f32> = piece.sides.iter().zip(grids).map(value).collect();
        let margin = margin(
            &piece.forbidden,
            &input,
            &problem.policy.network().before_head(&input),
        );
        let isolation = input.len() as f64;
        (margin >= 0.0).then_some(Self {
            piece: candidate.piece,
            input,
            margin: margin.min(1e100),
            isolation,
        })
    }

    fn replay(&self, problem: &Problem) -> Option<Counterexample> {
        let (piece, network) = (&problem.pieces[self.piece], problem.policy.network());
        let output = network.forward(&self.input);
        // Where a side holds no float32, it is a point of the side that must really violate.
        let inside = |(side, &value): (&Side, &f32)| {
            Some(from_float(value.into()))
                .filter(|value| holds(side, value))
                .unwrap_or_else(|| middle(side))
        };
        let point: Vec<Rational> = piece.sides.iter().zip(&self.input).map(inside).collect();
        let violates = output.iter().all(|value| value.is_finite())
            && replay::holds_in_float32(&piece.forbidden, &point, &output)
            && replay::holds_really(&piece.forbidden, network, &point);
        let widen = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect();
        violates.then(|| Counterexample {
            input: widen(&self.input),
            output: widen(&output),
            situation: problem.situation(&self.input, &output),
        })
    }
}

/// Roughly by how much a condition holds; negative if it does not.
fn margin(condition: &Condition, input: &[f32], output: &[f32]) -> f64 {
    let of = |part| margin(part, input, output);
    match condition {
        Formula::All(parts) => parts.iter().map(of).fold(f64::INFINITY, f64::min),
        Formula::Any(parts) => parts.iter().map(of).fold(f64::NEG_INFINITY, f64::max),
        Formula::Atom(comparison) => {
            let sum = |terms: &[(usize, Rational)], values: &[f32]| -> f64 {
                terms
                    .iter()
                    .map(|(index, factor)| nearest(factor) * f64::from(values[*index]))
                    .sum()
            };
            nearest(&comparison.constant)
                + sum(&comparison.inputs, input)
                + sum(&comparison.outputs, output)
        }
    }
}

fn holds(side: &Side, value: &Rational) -> bool {
    let above = if side.low_open {
        *value > side.low
    } else {
        *value >= side.low
    };
    above
        && if side.high_open {
            *value < side.high
        } else {
            *value <= side.high
        }
}

fn middle(side: &Side) -> Rational {
    (&side.low + &side.high) / Rational::from(2)
}

impl Grid {
    fn new(side: &Side) -> Self {
        let inside = |value: &f32| value.is_finite() && holds(side, &from_float((*value).into()));
        let (low, high) = (side.low.to_f32().value(), side.high.to_f32().value());
        let first = [low, low.next_up()].into_iter().find(inside);
        let last = [high, high.next_down()].into_iter().find(inside);
        let (first, last) = first
            .zip(last)
            .unwrap_or([middle(side).to_f32().value(); 2].into());
        Self {
            first,
            last,
            centre: nearest(&middle(side)),
            reach: nearest(&(&side.high - &side.low)) / 2.0,
        }
    }
}
