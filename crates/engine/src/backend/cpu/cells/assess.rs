//! What the search asks about one cell, whatever kind of region it divides.

use std::sync::Arc;

use fearless_simd::Level;
use safecount_core::number::{Plane, with_simd};
use safecount_core::scene::Caster;

use super::moving::{Moving, STATE};
use super::net::Net;
use super::still::Still;
use crate::backend::Program;
use crate::backend::cpu::combine::Chance;

/// Cells have planes along this many axes, or else along that many. Further ones widen the remainders.
const FEW_AXES: usize = 4;
const MANY_AXES: usize = 9;

/// A lead is this share of the way from the most violating corner to the boundary, or the centre.
/// A round fraction would put beams exactly on silhouettes.
const LEAD: f64 = std::f64::consts::FRAC_1_PI;

/// The scratch space of one thread. A cell has a centre and half a width along each axis.
pub(in crate::backend::cpu) trait Assessor {
    /// The violating share of a cell, whose upper bound is 0 only if no point violates.
    fn assess(&mut self, net: &Net, cell: &[[f64; 2]]) -> Chance;

    /// For each axis, how much halving the latest cell along it promises, if that was undecided.
    fn scores(&self) -> &[f64];

    /// A smaller net that serves all parts of the latest cell, if one is worth making.
    fn reduce(&mut self, net: &Net, cell: &[[f64; 2]]) -> Option<Net>;

    /// The position in the latest cell that is the most likely to violate, with any noise after it.
    fn lead(&self, cell: &[[f64; 2]]) -> Vec<f64>;

    /// Roughly the multiplications so far.
    fn work(&self) -> usize;
}

/// A program whose coordinates a scene decides, ready to be bounded.
pub(in crate::backend::cpu) struct Subject {
    pub program: Arc<Program>,
    pub caster: Arc<Caster>,
    pub net: Net,
    /// For each slot, the magnitudes of the weights that read it.
    pub influences: Vec<f64>,
    level: Level,
}

impl Subject {
    pub(in crate::backend::cpu) fn new(program: Arc<Program>, caster: Arc<Caster>) -> Self {
        let mut influences = vec![0.0; 8 * caster.groups()];
        for (&slot, influence) in caster.slots.iter().zip(program.influences()) {
            influences[slot] = influence;
        }
        Self {
            net: Net::new(&program, &caster.slots, caster.groups()),
            program,
            caster,
            influences,
            level: Level::new(),
        }
    }

    pub(super) fn axes(&self) -> usize {
        self.caster.axes.len()
    }

    pub(in crate::backend::cpu) fn assessor(&self) -> Box<dyn Assessor + '_> {
        let symbols = if self.program.outputs > 0 { STATE } else { 0 };
        let kind = (
            self.caster.driver.as_ref(),
            self.axes() + symbols <= FEW_AXES,
        );
        with_simd!(self.level, simd => match kind {
            (None, true) => Box::new(Still::<_, FEW_AXES>::new(simd, self)) as Box<dyn Assessor>,
            (None, false) => Box::new(Still::<_, MANY_AXES>::new(simd, self)),
            (Some(driver), true) => Box::new(Moving::<_, FEW_AXES>::new(simd, self, driver)),
            (Some(driver), false) => Box::new(Moving::<_, MANY_AXES>::new(simd, self, driver)),
        })
    }

    /// Whether all of a cell violates, or none of it.
    pub(in crate::backend::cpu) fn call(
        &self,
        assessor: &mut dyn Assessor,
        cell: &[[f64; 2]],
    ) -> Option<bool> {
        match assessor.assess(&self.net, cell) {
            [_, 0.0] => Some(false),
            [1.0, _] => Some(true),
            _ => None,
        }
    }
}

/// A position in the part of a cell where a plane is the highest.
pub(super) fn toward<const N: usize>(cell: &[[f64; 2]], plane: Option<&Plane<N>>) -> Vec<f64> {
    let depth = plane.map_or(1.0, |plane| 1.0 + plane.centre / plane.swing());
    let depth = if depth < 1.0 { depth.max(1e-3) } else { 1.0 };
    let along = |(axis, [centre, reach]): (usize, &[f64; 2])| {
        let sign = plane
            .and_then(|it| it.slopes.get(axis))
            .map_or(1.0, |it| it.signum());
        centre + reach * sign * (1.0 - LEAD * depth / (1 + axis) as f64)
    };
    cell.iter().enumerate().map(along).collect()
}
