//! From a net's outputs over a cell to the share of the cell in which a formula holds.

use fearless_simd::Simd;
use safecount_core::number::{Plane, TINY};
use safecount_core::query::Formula;

use super::credit::credit;
use super::forward::Propagator;
use super::net::Net;
use crate::backend::Program;
use crate::backend::cpu::combine::{Chance, Combiner, Comparisons};

/// The comparisons of one program over the latest cell.
#[derive(Default)]
pub(super) struct Judge<const N: usize> {
    planes: Planes<N>,
    combiner: Combiner,
    open: Vec<usize>,
}

#[derive(Default)]
struct Planes<const N: usize>(Vec<Plane<N>>);

impl<const N: usize> Judge<N> {
    /// Runs the net on the propagator's inputs. The upper bound is 0 only if no point violates.
    /// `None` if a value has overflowed.
    pub(super) fn chance<S: Simd>(
        &mut self,
        simd: S,
        program: &Program,
        net: &Net,
        propagator: &mut Propagator<S, N>,
    ) -> Option<Chance> {
        loop {
            let chance = self.try_chance(simd, program, net, propagator);
            if !propagator.was_coarse() {
                return chance;
            }
        }
    }

    fn try_chance<S: Simd>(
        &mut self,
        simd: S,
        program: &Program,
        net: &Net,
        propagator: &mut Propagator<S, N>,
    ) -> Option<Chance> {
        self.planes.0.clear();
        propagator.run(simd, net).then_some(())?;
        for is_tight in [false, true] {
            self.planes.0.clear();
            (self.planes.0).extend((0..net.outputs).map(|index| propagator.output(net, index)));
            if let Some(record) = self.combiner.decide(program, Some(&self.planes), 0) {
                return Some([f64::from(record.low > 0); 2]);
            }
            let truths = &self.combiner.truths;
            self.open.clear();
            (self.open).extend((0..net.outputs).filter(|&index| truths[index].is_none()));
            if !is_tight {
                propagator.tighten_outputs(simd, net, &self.open, net.outputs);
            }
        }
        let [low, high] = (self.combiner).chance(&program.formula, &mut self.planes, true);
        Some([low, high.max(TINY)])
    }

    /// Runs the net of a drive, and bounds from above the share of the cell in which each move may be
    /// taken. Slopes past the first `axes` stand for errors. `None` if a value has overflowed.
    pub(super) fn moves<S: Simd>(
        &mut self,
        simd: S,
        subject: (&Program, &Net),
        propagator: &mut Propagator<S, N>,
        axes: usize,
    ) -> Option<Vec<f64>> {
        loop {
            let shares = self.try_moves(simd, subject, propagator, axes);
            if !propagator.was_coarse() {
                return shares;
            }
        }
    }

    fn try_moves<S: Simd>(
        &mut self,
        simd: S,
        (program, net): (&Program, &Net),
        propagator: &mut Propagator<S, N>,
        axes: usize,
    ) -> Option<Vec<f64>> {
        propagator.run(simd, net).then_some(())?;
        let mut possible = Vec::from_iter(0..program.moves.len());
        for is_tight in [false, true] {
            self.planes.0.clear();
            (self.planes.0)
                .extend((0..net.outputs).map(|it| propagator.output(net, it).along(axes)));
            self.combiner.decide(program, Some(&self.planes), 0);
            possible.retain(|&it| self.combiner.truth(&program.moves[it]) != Some(false));
            if is_tight {
                break;
            }
            self.open.clear();
            for &index in possible.iter().filter(|_| possible.len() > 1) {
                let atoms = program.moves[index].atoms().into_iter();
                (self.open).extend(atoms.filter(|&&it| self.combiner.truths[it].is_none()));
            }
            self.open.extend(net.outputs - program.outputs..net.outputs);
            self.open.sort_unstable();
            self.open.dedup();
            if self.open.is_empty() {
                break;
            }
            propagator.tighten_outputs(simd, net, &self.open, net.outputs - program.outputs);
        }
        let mut shares = vec![0.0; program.moves.len()];
        for &index in &possible {
            let formula = &program.moves[index];
            shares[index] = match possible.len() == 1 || self.combiner.truth(formula).is_some() {
                true => 1.0,
                false => self.combiner.chance(formula, &mut self.planes, true)[1].max(TINY),
            };
        }
        Some(shares)
    }

    /// The planes of the comparisons that the latest undecided cell's bounds rest on.
    pub(super) fn open_planes(&self) -> impl Iterator<Item = &Plane<N>> {
        let used = (self.open.iter()).filter(|&&index| self.combiner.chances[index].is_some());
        used.map(|&index| &self.planes.0[index])
    }

    /// The comparison that decides the formula at the cell's centre.
    pub(super) fn critical(&self, formula: &Formula<usize>) -> Option<(usize, &Plane<N>)> {
        let order =
            |a: &(usize, &Plane<N>), b: &(usize, &Plane<N>)| a.1.centre.total_cmp(&b.1.centre);
        match formula {
            Formula::Atom(index) => Some((*index, self.planes.0.get(*index)?)),
            Formula::All(parts) => parts
                .iter()
                .filter_map(|it| self.critical(it))
                .min_by(order),
            Formula::Any(parts) => parts
                .iter()
                .filter_map(|it| self.critical(it))
                .max_by(order),
        }
    }
}

impl<const N: usize> Comparisons for Planes<N> {
    fn range(&self, index: usize) -> (f64, f64) {
        self.0[index].range()
    }

    fn exceeds(&self, a: usize, b: usize) -> bool {
        let (a, b) = (&self.0[a], &self.0[b]);
        let swing: f64 = a
            .slopes
            .iter()
            .zip(b.slopes)
            .map(|(a, b)| (a - b).abs())
            .sum();
        a.centre - b.centre > swing + a.slack() + b.slack()
    }

    fn chance(&mut self, index: usize) -> Chance {
        credit(&self.0[index])
    }
}
