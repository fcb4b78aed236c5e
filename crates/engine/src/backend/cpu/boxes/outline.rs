//! What one pass of affine arithmetic over a program's cube says of each neuron.

use fearless_simd::Level;
use safecount_core::number::{Interval, with_simd};

use super::zonotope::Zonotope;
use crate::backend::{Program, Propagation};

pub(crate) struct Outline(Zonotope);

impl Outline {
    /// `None` if a value grew too large to trust.
    pub(crate) fn new(program: &Program) -> Option<Self> {
        let mut zonotope = Zonotope::new(program, Propagation::Affine);
        zonotope.ranges = vec![Interval::ZERO; program.columns()];
        let cube = vec![1; program.dimension];
        let is_bounded = with_simd!(Level::new(), simd => zonotope.propagate(simd, program, &cube));
        is_bounded.then_some(Self(zonotope))
    }

    /// For each layer's column, bounds that hold before its activation.
    pub(crate) fn ranges(&self) -> &[Interval] {
        &self.0.ranges
    }

    /// For each error, the column that it comes from. An activation's goes before any for noise.
    pub(crate) fn origins(&self) -> &[usize] {
        &self.0.origins
    }

    /// Roughly a column's value after its activation: term 0 is the constant, the next are the
    /// factors of the axes, and the rest those of the errors.
    pub(crate) fn term(&self, column: usize, term: usize) -> f64 {
        self.0.middle(term, column)
    }
}
