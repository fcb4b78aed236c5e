//! Bounds one cell of a scene in which the robot acts once.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Plane, TINY};
use safecount_core::scene::{Edges, Noise};

use super::assess::{Assessor, Subject};
use super::credit::credit;
use super::forward::Propagator;
use super::judge::Judge;
use super::net::Net;
use super::{reduce, tune};
use crate::backend::cpu::combine::Chance;

/// Each silhouette that crosses a cell doubles its cases. With more than this, there is just one.
const MOST_EDGES: usize = 2;

/// How often the noise follows the gradient in search of a violation.
const NOISE_STEPS: usize = 2;

/// Multiplications that take as long as casting eight beams, and as a case's other chores.
const CAST_WORK: usize = 2000;
const CASE_WORK: usize = 6000;

/// A lead is this share of the way from the most violating corner to the boundary, or the centre.
/// A round fraction would put beams exactly on silhouettes.
const LEAD: f64 = std::f64::consts::FRAC_1_PI;

pub(super) struct Still<'a, S: Simd, const N: usize> {
    simd: S,
    subject: &'a Subject,
    propagator: Propagator<S, N>,
    judge: Judge<N>,
    edges: Edges<N>,
    /// How many edges the latest cell is divided by.
    divided: usize,
    /// Whether the propagator's latest run covers all of the latest cell.
    is_covered: bool,
    scores: Vec<f64>,
    /// For each slot of a beam: the noise being tried, and the best.
    noise: Vec<f64>,
    best_noise: Vec<f64>,
    work: usize,
}

impl<'a, S: Simd, const N: usize> Still<'a, S, N> {
    pub(super) fn new(simd: S, subject: &'a Subject) -> Self {
        let caster = &subject.caster;
        let noise = vec![
            0.0;
            if caster.is_noisy() {
                8 * caster.fans()
            } else {
                0
            }
        ];
        Self {
            simd,
            subject,
            propagator: Propagator::new(simd, &subject.net),
            judge: Judge::default(),
            edges: Edges::default(),
            divided: 0,
            is_covered: false,
            scores: vec![0.0; subject.axes()],
            best_noise: noise.clone(),
            noise,
            work: 0,
        }
    }

    fn cast(&mut self, cell: &[[f64; 2]], case: usize, is_chosen: bool) {
        let noise = match is_chosen {
            true => Noise::Chosen(&self.noise),
            false => Noise::Any,
        };
        let (caster, inputs) = (&self.subject.caster, &mut self.propagator.values);
        self.edges.start(self.divided, case);
        caster.enclose(self.simd, cell, noise, &mut self.edges, inputs);
        self.work += CASE_WORK + CAST_WORK * caster.fans();
    }

    fn chance(&mut self, net: &Net) -> Option<Chance> {
        (self.judge).chance(self.simd, &self.subject.program, net, &mut self.propagator)
    }

    /// The share of the cell that would violate if all of it were like the case that is cast.
    fn case(&mut self, net: &Net, cell: &[[f64; 2]], case: usize) -> Chance {
        let chance = self.chance(net);
        self.is_covered &= chance.is_some();
        let [mut low, high] = chance.unwrap_or([0.0, 1.0]);
        if low < high && chance.is_some() {
            self.score(self.simd, net, cell, high - low);
        }
        for _ in 0..if self.noise.is_empty() {
            0
        } else {
            NOISE_STEPS
        } {
            let critical = self.judge.critical(&self.subject.program.formula);
            let Some((output, _)) = critical.filter(|_| low < high) else {
                break;
            };
            (self.propagator).gradient(self.simd, net, output, &mut self.noise);
            for (fan, shares) in self.noise.chunks_mut(8).enumerate() {
                let direction = self.subject.caster.direction(fan);
                shares
                    .iter_mut()
                    .for_each(|it| *it = it.signum() * direction);
            }
            self.is_covered = false;
            self.cast(cell, case, true);
            let reached = self.chance(net).map_or(0.0, |chance| chance[0]);
            if reached >= low {
                low = reached;
                self.best_noise.clone_from(&self.noise);
            }
        }
        [low, high]
    }

    /// Half of `weight` goes to the axes that move the inputs most, and half to those that are to
    /// blame for the open comparisons' remainders.
    #[simd]
    fn score(&mut self, simd: S, net: &Net, cell: &[[f64; 2]], weight: f64) {
        let (caster, zero) = (&self.subject.caster, f64x8::splat(simd, 0.0));
        let (mut sums, mut unsloped) = ([zero; N], zero);
        let influences = self.subject.influences.chunks_exact(8);
        for (value, influences) in self.propagator.values.iter().zip(influences) {
            let influences = f64x8::from_slice(simd, influences);
            for (sum, slopes) in sums.iter_mut().zip(&value.slopes) {
                *sum = slopes.abs().mul_add(influences, *sum);
            }
            unsloped = value.remainder.mul_add(influences, unsloped);
        }
        let mut effects = [0.0; N];
        for (effect, sum) in effects.iter_mut().zip(sums) {
            *effect = sum.reduce_sum();
        }
        let (mut blame, unblamed) = self.propagator.blame(simd, net);
        // Where planes cross, their own slopes leave part of the cell undecided.
        let planes = self.judge.open_planes().count() + self.divided;
        let crossing = if planes > 1 { tune(5) } else { 1e-3 };
        for plane in self.judge.open_planes() {
            for (blame, slope) in blame.iter_mut().zip(plane.slopes) {
                *blame += crossing * slope.abs();
            }
        }
        // What has no slope is left to the widest of the axes that may cause it.
        let width = |axis: usize| cell[axis][1] * f64::from(caster.shapes_axes[axis] || axis >= N);
        let widths = (0..cell.len()).map(width).sum::<f64>().max(TINY);
        for (parts, rest, weight) in [
            (effects, unsloped.reduce_sum(), weight * tune(3)),
            (blame, unblamed, weight),
        ] {
            let scale = weight / (parts.iter().sum::<f64>() + rest).max(TINY);
            for (axis, score) in self.scores.iter_mut().enumerate() {
                *score += scale * (parts.get(axis).unwrap_or(&0.0) + rest * width(axis) / widths);
            }
        }
    }

    /// Adds up the cases. A case violates in no more than its own share of the cell.
    fn cases(&mut self, net: &Net, cell: &[[f64; 2]]) -> Chance {
        let edges: Vec<Plane<N>> = self.edges.planes.clone();
        let insides: Vec<Chance> = edges.iter().map(credit).collect();
        let (mut violating, mut safe) = (0.0, 0.0);
        for case in 0..1 << edges.len() {
            if case > 0 {
                self.cast(cell, case, false);
            }
            let side = |(edge, [low, high]): (usize, &Chance)| match case >> edge & 1 {
                1 => *high,
                _ => 1.0 - low,
            };
            let share = insides
                .iter()
                .enumerate()
                .map(side)
                .fold(1.0, f64::min)
                .max(TINY);
            let [low, high] = self.case(net, cell, case);
            violating += high.min(share);
            safe += (1.0 - low).min(share);
        }
        let up = |sum: f64| (sum + f64::from(sum > 0.0) * 16.0 * f64::EPSILON).min(1.0);
        let (low, high) = (1.0 - up(safe), up(violating));
        for edge in &edges {
            let scale = tune(4) * (high - low) / edge.swing().max(TINY);
            for (score, slope) in self.scores.iter_mut().zip(edge.slopes) {
                *score += scale * slope.abs();
            }
        }
        [low, high]
    }
}

impl<S: Simd, const N: usize> Assessor for Still<'_, S, N> {
    fn assess(&mut self, net: &Net, cell: &[[f64; 2]]) -> Chance {
        // The widths only break ties.
        (self.scores.iter_mut().zip(cell)).for_each(|(score, side)| *score = 1e-30 * side[1]);
        self.divided = MOST_EDGES;
        self.cast(cell, 0, false);
        self.divided = self.edges.planes.len();
        if self.edges.is_crowded && self.divided > 0 {
            self.divided = 0;
            self.cast(cell, 0, false);
        }
        self.is_covered = self.divided == 0;
        match self.divided {
            0 => self.case(net, cell, 0),
            _ => self.cases(net, cell),
        }
    }

    fn scores(&self) -> &[f64] {
        &self.scores
    }

    fn reduce(&mut self, net: &Net, cell: &[[f64; 2]]) -> Option<Net> {
        reduce::is_worthwhile(net, &self.propagator.lines).then_some(())?;
        let mut lines = Vec::new();
        for case in 0..1 << self.divided {
            if !self.is_covered {
                self.cast(cell, case, false);
                self.propagator.run(self.simd, net).then_some(())?;
            }
            match case {
                0 => lines.extend(&self.propagator.lines[..net.groups()]),
                _ => reduce::merge(&mut lines, &self.propagator.lines),
            }
        }
        reduce::is_worthwhile(net, &lines).then_some(())?;
        reduce::reduce(self.simd, net, lines, &mut self.propagator.backward)
    }

    fn lead(&self, cell: &[[f64; 2]]) -> Vec<f64> {
        let critical = self.judge.critical(&self.subject.program.formula);
        let slope = |axis: usize| critical.and_then(|it| it.1.slopes.get(axis).copied());
        let depth = critical.map_or(1.0, |(_, plane)| 1.0 + plane.centre / plane.swing());
        let along = |(axis, [centre, reach]): (usize, &[f64; 2])| {
            let gap = LEAD * if depth < 1.0 { depth.max(1e-3) } else { 1.0 } / (1 + axis) as f64;
            centre + reach * (1.0 - gap) * slope(axis).map_or(1.0, f64::signum)
        };
        let position = cell.iter().enumerate().map(along);
        position.chain(self.best_noise.iter().copied()).collect()
    }

    fn work(&self) -> usize {
        self.work + self.propagator.backward.work
    }
}
