//! Casts a cell's beams, once for each side of the silhouettes that cross it.

use fearless_simd::Simd;
use safecount_core::number::{Affine, Plane, TINY};
use safecount_core::scene::{Caster, Edges, Noise, State};

use super::credit::credit;

/// Each silhouette that crosses a cell doubles its cases. With more than this, there is just one.
const MOST_EDGES: usize = 2;

/// Multiplications that take as long as casting eight beams, and as a case's other chores.
const CAST_WORK: usize = 2000;
const CASE_WORK: usize = 6000;

pub(super) struct Scanner<'a, const N: usize> {
    pub work: usize,
    caster: &'a Caster,
    edges: Edges<N>,
    /// How many edges the latest cell is divided by.
    divided: usize,
}

/// A cell, and the robot in it unless that is at its start.
pub(super) type View<'a, const N: usize> = (&'a [[f64; 2]], Option<&'a State<N>>);

impl<'a, const N: usize> Scanner<'a, N> {
    pub(super) fn new(caster: &'a Caster) -> Self {
        Self {
            work: 0,
            caster,
            edges: Edges::default(),
            divided: 0,
        }
    }

    /// Finds the cases, and casts the first.
    pub(super) fn start<S: Simd>(
        &mut self,
        simd: S,
        view: View<N>,
        noise: Noise,
        inputs: &mut [Affine<S, N>],
    ) {
        self.divided = MOST_EDGES;
        self.cast(simd, view, (0, noise), inputs);
        self.divided = self.edges.planes.len();
        if self.edges.is_crowded && self.divided > 0 {
            self.divided = 0;
            self.cast(simd, view, (0, noise), inputs);
        }
    }

    pub(super) fn cast<S: Simd>(
        &mut self,
        simd: S,
        (cell, state): View<N>,
        (case, noise): (usize, Noise),
        inputs: &mut [Affine<S, N>],
    ) {
        self.edges.start(self.divided, case);
        (self.caster).enclose(simd, cell, state, noise, &mut self.edges, inputs);
        self.work += CASE_WORK + CAST_WORK * self.caster.fans();
    }

    pub(super) fn cases(&self) -> usize {
        1 << self.divided
    }

    pub(super) fn edges(&self) -> &[Plane<N>] {
        &self.edges.planes
    }

    /// At least the share of the cell that a case takes, and above 0.
    pub(super) fn share(&self, case: usize) -> f64 {
        let side = |(index, edge): (usize, &Plane<N>)| {
            let [low, high] = credit(&edge.along(self.caster.axes.len()));
            if case >> index & 1 == 1 {
                high
            } else {
                1.0 - low
            }
        };
        self.edges()
            .iter()
            .enumerate()
            .map(side)
            .fold(1.0, f64::min)
            .max(TINY)
    }
}

/// At least a sum of shares that has been rounded fewer than a million times, if that is not 0.
pub(super) fn rounded_up(sum: f64) -> f64 {
    (sum * (1.0 + 1e-10) + f64::from(sum > 0.0) * f64::EPSILON).min(1.0)
}
