//! Which axis to halve a cell along.

use safecount_core::number::{Plane, TINY};
use safecount_core::scene::Caster;

/// For each axis, how much halving promises.
pub(super) struct Scores<'a> {
    pub axes: Vec<f64>,
    caster: &'a Caster,
}

impl<'a> Scores<'a> {
    pub(super) fn new(caster: &'a Caster) -> Self {
        let axes = vec![0.0; caster.axes.len()];
        Self { axes, caster }
    }

    /// The widths only break ties.
    pub(super) fn start(&mut self, cell: &[[f64; 2]]) {
        (self.axes.iter_mut().zip(cell)).for_each(|(score, side)| *score = 1e-30 * side[1]);
    }

    /// Shares out `weight` in proportion to each axis's part. The rest, and the parts past the cell's
    /// axes, go to the widest of the axes that may cause them.
    pub(super) fn add(&mut self, cell: &[[f64; 2]], (parts, rest): (&[f64], f64), weight: f64) {
        let scale = weight / (parts.iter().sum::<f64>() + rest).max(TINY);
        let rest = rest + parts.iter().skip(cell.len()).sum::<f64>();
        let may_cause = |axis: usize| self.caster.shapes_axes[axis] || axis >= parts.len();
        let width = |axis: usize| cell[axis][1] * f64::from(may_cause(axis));
        let widths = (0..cell.len()).map(width).sum::<f64>().max(TINY);
        if (scale * rest).is_finite() {
            for (axis, score) in self.axes.iter_mut().enumerate() {
                *score += scale * (parts.get(axis).unwrap_or(&0.0) + rest * width(axis) / widths);
            }
        }
    }

    /// For a plane that crosses the cell.
    pub(super) fn add_plane<const N: usize>(
        &mut self,
        cell: &[[f64; 2]],
        plane: &Plane<N>,
        weight: f64,
    ) {
        self.add(cell, (&plane.slopes.map(f64::abs), plane.remainder), weight);
    }
}
