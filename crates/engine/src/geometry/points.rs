//! The rounded vertices of a cell.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::Interval;

use super::{MAX_DIMENSION, Point};

/// Eight coordinates. A point takes one block or two.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Block(pub [f64; 8]);

/// Points whose convex hull holds a cell, once each coordinate is allowed an error of `drift`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Points {
    pub(super) dimension: usize,
    pub(super) blocks: Vec<Block>,
    pub(super) drift: f64,
}

impl Points {
    pub(crate) fn dimension(&self) -> usize {
        self.dimension
    }

    pub(crate) fn drift(&self) -> f64 {
        self.drift
    }

    pub(crate) fn len(&self) -> usize {
        self.blocks.len() >> (self.blocks_each() - 1)
    }

    /// Each point's coordinates, padded with zeros.
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Point> {
        self.blocks.chunks_exact(self.blocks_each()).map(joined)
    }

    pub(crate) fn get(&self, index: usize) -> Point {
        let each = self.blocks_each();
        joined(&self.blocks[index * each..][..each])
    }

    /// Each point's coordinates, if there are `DIMENSION` of them.
    #[inline(always)]
    pub(crate) fn each<const DIMENSION: usize>(&self) -> impl Iterator<Item = [f64; DIMENSION]> {
        debug_assert_eq!(DIMENSION, self.dimension);
        let points = self.blocks.chunks_exact(1 + usize::from(DIMENSION > 8));
        points.map(|blocks| std::array::from_fn(|axis| blocks[axis / 8].0[axis % 8]))
    }

    /// The mean of the points, which is inside the cube.
    #[inline(always)]
    pub(crate) fn centre(&self) -> Point {
        let mut sum = [0.0; MAX_DIMENSION];
        for (index, sums) in sum.chunks_mut(8).take(self.blocks_each()).enumerate() {
            let mut total = [0.0; 8];
            for block in self.blocks[index..].iter().step_by(self.blocks_each()) {
                total.iter_mut().zip(block.0).for_each(|(sum, x)| *sum += x);
            }
            sums.copy_from_slice(&total.map(|sum| (sum / self.len() as f64).clamp(-1.0, 1.0)));
        }
        sum
    }

    /// Sets `heights` to `normal . x` at each point, rounded.
    #[simd]
    pub(crate) fn heights<S: Simd>(&self, simd: S, normal: &Point, heights: &mut Vec<f64>) {
        let [first, second] =
            [0, 8].map(|start| f64x8::from_slice(simd, &normal[start..start + 8]));
        heights.resize(self.len(), 0.0);
        let points = self.blocks.chunks_exact(self.blocks_each());
        for (height, point) in heights.iter_mut().zip(points) {
            let mut terms = f64x8::load_array(simd, point[0].0) * first;
            if let Some(block) = point.get(1) {
                terms = f64x8::load_array(simd, block.0).mul_add(second, terms);
            }
            *height = terms.reduce_sum();
        }
    }

    /// The least and the greatest of each coordinate, without the drift.
    pub(super) fn extent(&self) -> [Interval; MAX_DIMENSION] {
        let mut extent = [Interval::new(f64::INFINITY, f64::NEG_INFINITY); MAX_DIMENSION];
        for point in self.iter() {
            for (side, x) in extent.iter_mut().zip(point) {
                *side = Interval::new(side.low.min(x), side.high.max(x));
            }
        }
        extent
    }

    #[inline(always)]
    pub(super) fn blocks_each(&self) -> usize {
        1 + usize::from(self.dimension > 8)
    }
}

#[inline(always)]
fn joined(blocks: &[Block]) -> Point {
    let mut point = Point::default();
    for (part, block) in point.as_chunks_mut().0.iter_mut().zip(blocks) {
        *part = block.0;
    }
    point
}
