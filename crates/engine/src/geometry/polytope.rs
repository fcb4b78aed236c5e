//! Polytopes as vertices with their adjacency.

use std::sync::Arc;

use super::facets::Facets;
use super::points::Block;
use super::{HalfSpace, MAX_DIMENSION, Points};

/// A cell's vertices and edges. Every vertex lies on exactly `dimension` facets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Polytope {
    pub(super) points: Points,
    pub(super) facets: Vec<Facets>,
    /// For each vertex, and each of its facets in order, the vertex reached by leaving that facet.
    pub(super) neighbours: Vec<u32>,
    pub(super) last_cut: Option<Arc<Cut>>,
}

/// A cut that was made. It lies a little outside its half-space, so that rounding loses no point.
#[derive(Clone, Debug, Default)]
pub(super) struct Cut {
    pub half_space: HalfSpace,
    /// The cut kept the points where `normal . x + shifted >= 0`.
    pub shifted: f64,
    /// How far from 0 that function may be at the new vertices, and below it at the others.
    pub noise: f64,
    /// The half-space's [`HalfSpace::size`], and its noise at an exact point.
    pub size: f64,
    pub least_noise: f64,
    /// Its bit in [`Facets`], or none if it removed no vertex. A later cut may have taken it over.
    pub facet: Facets,
    pub previous: Option<Arc<Cut>>,
}

impl Polytope {
    pub(crate) fn cube(dimension: usize) -> Self {
        assert!(dimension <= MAX_DIMENSION);
        let mut points = Points {
            dimension,
            blocks: Vec::new(),
            drift: 0.0,
        };
        let (mut facets, mut neighbours) = (Vec::new(), Vec::new());
        for corner in 0..1u32 << dimension {
            let mut point = [0.0; MAX_DIMENSION];
            let mut sides = 0;
            for (axis, x) in point[..dimension].iter_mut().enumerate() {
                let upper = corner >> axis & 1;
                *x = f64::from(2 * upper) - 1.0;
                sides |= 1 << (2 * axis as u32 + upper);
                neighbours.push(corner ^ 1 << axis);
            }
            let blocks = &point.as_chunks().0[..points.blocks_each()];
            points.blocks.extend(blocks.iter().copied().map(Block));
            facets.push(sides);
        }
        Self {
            points,
            facets,
            neighbours,
            last_cut: None,
        }
    }

    pub(crate) fn points(&self) -> &Points {
        &self.points
    }

    /// The most memory that cutting or measuring a polytope with this many vertices holds.
    pub(crate) fn bytes(dimension: usize, vertices: usize) -> usize {
        const SCRATCH: usize = 64;
        vertices
            * (dimension.next_multiple_of(8).max(8) * 8
                + size_of::<Facets>()
                + 8 * dimension
                + SCRATCH)
    }

    /// The cuts that made this polytope, the latest first.
    pub(super) fn cuts(&self) -> impl Iterator<Item = &Cut> {
        std::iter::successors(self.last_cut.as_deref(), |cut| cut.previous.as_deref())
    }

    /// The half-spaces of those cuts.
    pub(crate) fn half_spaces(&self) -> impl Iterator<Item = &HalfSpace> {
        self.cuts().map(|cut| &cut.half_space)
    }

    /// The facets that hold a vertex.
    pub(super) fn live_facets(&self) -> Facets {
        self.facets.iter().fold(0, |all, facets| all | facets)
    }
}
