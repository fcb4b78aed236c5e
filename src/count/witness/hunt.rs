//! Hunts for violations too rare to sample, by climbing the margin's gradient.

use rayon::prelude::*;

use super::Candidate;
use crate::backend::{Program, Strata};
use crate::count::run::Run;
use crate::property::Formula;

/// The multiplications that a hunt may cost, and the fewest and most climbs that it makes.
const WORK: usize = 400_000_000;
const CLIMBS: (usize, usize) = (4, 256);

/// A climb starts from the best of this many samples.
const STARTS: u64 = 16;

/// Steps shrink from the first size, in the cube's coordinates, to a thousandth of it.
const STEPS: usize = 64;
const FIRST_STEP: f64 = 0.5;
const SHRINK: f64 = 0.9;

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
    if program.layers.is_empty() {
        return Vec::new();
    }
    let cube = Strata::cube(program.dimension);
    let seed = Strata::derive(run.options.seed, u64::MAX - u64::from(strata.is_some()));
    let work = (2 * STEPS + STARTS as usize) * (program.weights() + 100) * run.problem.pieces.len();
    let climbs = (WORK / work).clamp(CLIMBS.0, CLIMBS.1) as u64;
    let climb = |index: u64| {
        let mut climber = Climber::new(program);
        let start = |offset| {
            super::sampled(
                piece,
                strata.unwrap_or(&cube),
                seed,
                index * STARTS + offset,
            )
            .position
        };
        let starts = (0..STARTS)
            .map(start)
            .map(|point| (climber.margin(&point).0, point));
        let (_, start) = starts.max_by(|a, b| a.0.total_cmp(&b.0))?;
        climber
            .climb(start)
            .map(|position| Candidate { piece, position })
    };
    let is_wanted = |&index: &u64| index < CLIMBS.0 as u64 || !run.budget.is_past_grace();
    (0..climbs)
        .into_par_iter()
        .filter(is_wanted)
        .filter_map(climb)
        .collect()
}

struct Climber<'a> {
    program: &'a Program,
    values: Vec<f64>,
    /// For each column, the slope of its activation.
    gains: Vec<f64>,
    slopes: Vec<f64>,
}

impl<'a> Climber<'a> {
    fn new(program: &'a Program) -> Self {
        Self {
            program,
            values: vec![0.0; program.columns()],
            gains: vec![0.0; program.columns()],
            slopes: vec![0.0; program.columns()],
        }
    }

    /// The deepest violating point on the way up, if there is one.
    fn climb(&mut self, mut point: Vec<f64>) -> Option<Vec<f64>> {
        let mut best: Option<(f64, Vec<f64>)> = None;
        // Averaging the directions follows a ridge between two comparisons instead of crossing it.
        let mut momentum = vec![0.0; point.len()];
        let mut step = FIRST_STEP;
        for _ in 0..STEPS {
            let (margin, deciding) = self.margin(&point);
            if margin >= best.as_ref().map_or(0.0, |best| best.0) {
                best = Some((margin, point.clone()));
            }
            let gradient = self.gradient(deciding?);
            let length: f64 = gradient.iter().map(|slope| slope.abs()).sum();
            for ((x, momentum), slope) in point.iter_mut().zip(&mut momentum).zip(gradient) {
                *momentum = 0.5 * *momentum + if length > 0.0 { slope / length } else { 0.0 };
                if momentum.abs() > 0.0 {
                    *x = (*x + step.copysign(*momentum)).clamp(-1.0, 1.0);
                }
            }
            step *= SHRINK;
        }
        best.map(|best| best.1)
    }

    /// By how much a point violates, and the column of the comparison that decides that.
    fn margin(&mut self, point: &[f64]) -> (f64, Option<usize>) {
        self.values[..point.len()].copy_from_slice(point);
        for layer in &self.program.layers {
            let (inputs, outputs) = self.values.split_at_mut(layer.writes.start);
            let outputs = &mut outputs[..layer.stride];
            outputs.copy_from_slice(&layer.bias);
            for column in layer.reads.clone().filter(|&column| inputs[column] != 0.0) {
                outputs
                    .iter_mut()
                    .zip(layer.row(column))
                    .for_each(|(sum, weight)| *sum += weight * inputs[column]);
            }
            let gains = &mut self.gains[layer.writes.clone()];
            for ((output, gain), &is_rectified) in
                outputs.iter_mut().zip(gains).zip(&layer.rectified)
            {
                (*output, *gain) = match layer.curve {
                    Some(curve) => curve.at(*output),
                    None if is_rectified && *output <= 0.0 => (0.0, 0.0),
                    None => (*output, 1.0),
                };
            }
        }
        let first = self
            .program
            .layers
            .last()
            .map_or(0, |layer| layer.writes.start);
        deciding(&self.program.formula, &self.values, first)
    }

    /// The gradient of one column at the point last run.
    fn gradient(&mut self, column: usize) -> &[f64] {
        self.slopes.fill(0.0);
        self.slopes[column] = 1.0;
        for layer in self.program.layers.iter().rev() {
            let (inputs, outputs) = self.slopes.split_at_mut(layer.writes.start);
            let outputs = &mut outputs[..layer.writes.len()];
            for (slope, gain) in outputs.iter_mut().zip(&self.gains[layer.writes.clone()]) {
                *slope *= gain;
            }
            for column in layer.reads.clone() {
                inputs[column] += outputs
                    .iter()
                    .zip(layer.row(column))
                    .map(|(slope, weight)| slope * weight)
                    .sum::<f64>();
            }
        }
        &self.slopes[..self.program.dimension]
    }
}

fn deciding(formula: &Formula<usize>, values: &[f64], first: usize) -> (f64, Option<usize>) {
    let of = |part| deciding(part, values, first);
    let order = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
    match formula {
        Formula::Atom(index) => (values[first + index], Some(first + index)),
        Formula::All(parts) => parts
            .iter()
            .map(of)
            .min_by(order)
            .unwrap_or((f64::INFINITY, None)),
        Formula::Any(parts) => parts
            .iter()
            .map(of)
            .max_by(order)
            .unwrap_or((f64::NEG_INFINITY, None)),
    }
}
