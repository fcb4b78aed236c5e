//! Bounds one cell of a scene in which the robot acts once.

use fearless_simd::Simd;
use safecount_core::scene::Noise;

use super::assess::{Assessor, Subject, toward};
use super::forward::Propagator;
use super::judge::Judge;
use super::net::Net;
use super::reduce;
use super::scan::{Scanner, rounded_up};
use super::scores::Scores;
use crate::backend::cpu::combine::Chance;

/// How often the noise follows the gradient in search of a violation.
const NOISE_STEPS: usize = 2;

/// Beside the blame for remainders, the weights for halving: of the axes' effects on the inputs, of a
/// silhouette's slopes, and of comparisons' slopes where several planes cross the cell.
const EFFECT: f64 = 0.2;
const EDGE: f64 = 0.5;
const CROSSING: f64 = 0.1;

pub(super) struct Still<'a, S: Simd, const N: usize> {
    simd: S,
    subject: &'a Subject,
    scanner: Scanner<'a, N>,
    propagator: Propagator<S, N>,
    judge: Judge<N>,
    /// Whether the propagator's latest run covers all of the latest cell.
    is_covered: bool,
    /// A reduced net keeps its errors for ever smaller cells, so it is made in float64. Once one is,
    /// more will be.
    has_reduced: bool,
    scores: Scores<'a>,
    /// For each slot of a beam: the noise being tried, and the best.
    noise: Vec<f64>,
    best_noise: Vec<f64>,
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
            scanner: Scanner::new(caster),
            propagator: Propagator::new(simd, &subject.net),
            judge: Judge::default(),
            is_covered: false,
            has_reduced: false,
            scores: Scores::new(caster),
            best_noise: noise.clone(),
            noise,
        }
    }

    fn cast(&mut self, cell: &[[f64; 2]], case: usize) {
        (self.scanner).cast(
            self.simd,
            (cell, None),
            (case, Noise::Any),
            &mut self.propagator.values,
        );
    }

    fn chance(&mut self, net: &Net) -> Option<Chance> {
        (self.judge).chance(self.simd, &self.subject.program, net, &mut self.propagator)
    }

    /// The share of the cell that would violate if all of it were like the case that is cast.
    fn case(&mut self, net: &Net, cell: &[[f64; 2]], case: usize) -> Chance {
        let Some([mut low, high]) = self.chance(net) else {
            self.is_covered = false;
            return [0.0, 1.0];
        };
        if low < high {
            self.score(net, cell, high - low);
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
            let (chosen, inputs) = (
                (case, Noise::Chosen(&self.noise)),
                &mut self.propagator.values,
            );
            self.scanner.cast(self.simd, (cell, None), chosen, inputs);
            let reached = self.chance(net).map_or(0.0, |chance| chance[0]);
            if reached >= low {
                low = reached;
                self.best_noise.clone_from(&self.noise);
            }
        }
        [low, high]
    }

    fn score(&mut self, net: &Net, cell: &[[f64; 2]], weight: f64) {
        let (effects, rest) = self.propagator.effects(self.simd, &self.subject.influences);
        self.scores.add(cell, (&effects, rest), weight * EFFECT);
        let (mut blame, rest) = self.propagator.blame(self.simd, net);
        let planes = self.judge.open_planes().count() + self.scanner.edges().len();
        let crossing = if planes > 1 { CROSSING } else { 1e-3 };
        for plane in self.judge.open_planes() {
            for (blame, slope) in blame.iter_mut().zip(plane.slopes) {
                *blame += crossing * slope.abs();
            }
        }
        self.scores.add(cell, (&blame, rest), weight);
    }
}

impl<S: Simd, const N: usize> Assessor for Still<'_, S, N> {
    fn assess(&mut self, net: &Net, cell: &[[f64; 2]]) -> Chance {
        self.scores.start(cell);
        self.propagator.may_narrow = !self.has_reduced;
        (self.scanner).start(
            self.simd,
            (cell, None),
            Noise::Any,
            &mut self.propagator.values,
        );
        self.is_covered = self.scanner.cases() == 1;
        if self.is_covered {
            return self.case(net, cell, 0);
        }
        let (mut violating, mut safe) = (0.0, 0.0);
        for case in 0..self.scanner.cases() {
            if case > 0 {
                self.cast(cell, case);
            }
            let (share, [low, high]) = (self.scanner.share(case), self.case(net, cell, case));
            violating += high.min(share);
            safe += (1.0 - low).min(share);
        }
        let (low, high) = (1.0 - rounded_up(safe), rounded_up(violating));
        for edge in self.scanner.edges() {
            self.scores.add_plane(cell, edge, EDGE * (high - low));
        }
        [low, high]
    }

    fn scores(&self) -> &[f64] {
        &self.scores.axes
    }

    fn reduce(&mut self, net: &Net, cell: &[[f64; 2]]) -> Option<Net> {
        reduce::is_worthwhile(net, &self.propagator.lines).then_some(())?;
        (self.has_reduced, self.propagator.may_narrow) = (true, false);
        self.is_covered &= !self.propagator.was_coarse();
        let mut lines = Vec::new();
        for case in 0..self.scanner.cases() {
            if !self.is_covered {
                self.cast(cell, case);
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
        [&toward(cell, critical.map(|it| it.1))[..], &self.best_noise].concat()
    }

    fn work(&self) -> usize {
        self.scanner.work + self.propagator.backward.work
    }
}
