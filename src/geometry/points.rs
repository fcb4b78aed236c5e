//! The rounded vertices of a cell.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::{MAX_DIMENSION, Point};
use crate::number::Interval;

/// Eight coordinates. A point takes one block or two.
type Block = [f64; 8];

/// Points whose convex hull holds a cell, once each coordinate is allowed an error of `drift`.
#[derive(Clone, Debug)]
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
        self.blocks.len() / self.blocks_each()
    }

    /// Each point's coordinates, padded with zeros.
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.blocks
            .as_flattened()
            .chunks_exact(8 * self.blocks_each())
    }

    pub(crate) fn get(&self, index: usize) -> &[f64] {
        &self.blocks.as_flattened()[index * 8 * self.blocks_each()..][..self.dimension]
    }

    /// The mean of the points, which is inside the cube.
    pub(crate) fn centre(&self) -> Point {
        let mut sum = [0.0; MAX_DIMENSION];
        for point in self.iter() {
            sum.iter_mut().zip(point).for_each(|(sum, x)| *sum += x);
        }
        sum.map(|sum| (sum / self.len() as f64).clamp(-1.0, 1.0))
    }

    /// `normal . x` at each point, rounded.
    #[simd]
    pub(crate) fn heights<S: Simd>(&self, simd: S, normal: &Point) -> Vec<f64> {
        let [first, second] =
            [0, 8].map(|start| f64x8::from_slice(simd, &normal[start..start + 8]));
        let mut heights = vec![0.0; self.len()];
        for (height, point) in heights.iter_mut().zip(self.iter()) {
            let mut terms = f64x8::from_slice(simd, &point[..8]) * first;
            if point.len() > 8 {
                terms = f64x8::from_slice(simd, &point[8..16]).mul_add(second, terms);
            }
            *height = terms.reduce_sum();
        }
        heights
    }

    /// The least and the greatest of each coordinate, without the drift.
    pub(super) fn extent(&self) -> [Interval; MAX_DIMENSION] {
        let mut extent = [Interval::new(f64::INFINITY, f64::NEG_INFINITY); MAX_DIMENSION];
        for point in self.iter() {
            for (side, &x) in extent.iter_mut().zip(point) {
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
