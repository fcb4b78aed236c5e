//! What the search asks about one cell, whatever kind of region it divides.

use std::sync::Arc;

use fearless_simd::Level;
use safecount_core::number::with_simd;
use safecount_core::scene::Caster;

use super::net::Net;
use super::still::Still;
use crate::backend::Program;
use crate::backend::cpu::combine::Chance;
use crate::backend::strata::BLUR;

/// Cells have planes along this many axes, or else along that many. Further ones widen the remainders.
const FEW_AXES: usize = 4;
const MANY_AXES: usize = 10;

/// The scratch space of one thread. A cell has a centre and half a width along each axis.
pub(super) trait Assessor {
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
pub(super) struct Subject {
    pub program: Arc<Program>,
    pub caster: Arc<Caster>,
    pub net: Net,
    /// For each slot, the magnitudes of the weights that read it.
    pub influences: Vec<f64>,
    level: Level,
}

impl Subject {
    pub(super) fn new(program: Arc<Program>, caster: Arc<Caster>) -> Self {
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

    pub(super) fn assessor(&self) -> Box<dyn Assessor + '_> {
        with_simd!(self.level, simd => match self.axes() <= FEW_AXES {
            true => Box::new(Still::<_, FEW_AXES>::new(simd, self)) as Box<dyn Assessor>,
            false => Box::new(Still::<_, MANY_AXES>::new(simd, self)),
        })
    }

    /// Whether all that a sample at this position stands for violates, or none of it.
    pub(super) fn call(&self, assessor: &mut dyn Assessor, position: &[f64]) -> Option<bool> {
        let cell: Vec<_> = position.iter().map(|&centre| [centre, BLUR]).collect();
        match assessor.assess(&self.net, &cell) {
            [_, 0.0] => Some(false),
            [1.0, _] => Some(true),
            _ => None,
        }
    }
}
