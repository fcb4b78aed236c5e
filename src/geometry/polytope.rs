//! Polytopes as vertices with their adjacency, and cutting them.

use std::sync::Arc;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::facets::{Facets, each_facet, nth_facet, rank};
use super::{HalfSpace, MAX_DIMENSION, Points, scatter};
use crate::number::{Lanes, ROUNDOFF, inflate};

const REMOVED: u32 = u32::MAX;

/// A cell's vertices and edges. Every vertex lies on exactly `dimension` facets.
#[derive(Clone, Debug)]
pub(crate) struct Polytope {
    points: Points,
    pub(super) facets: Vec<Facets>,
    /// For each vertex, and each of its facets in order, the vertex reached by leaving that facet.
    pub(super) neighbours: Vec<u32>,
    last_cut: Option<Arc<Cut>>,
}

/// A cut that was made. It lies a little outside its half-space, so that rounding loses no point.
#[derive(Clone, Debug)]
pub(super) struct Cut {
    pub half_space: HalfSpace,
    /// The cut kept the points where `normal . x + shifted >= 0`.
    pub shifted: f64,
    /// How far from 0 that function may be at the new vertices, and below it at the others.
    pub noise: f64,
    /// Its bit in [`Facets`], or none if it removed no vertex. A later cut may have taken it over.
    pub facet: Facets,
    previous: Option<Arc<Cut>>,
}

/// A cut in the making. Most cells are decided on their points alone, so edges come last.
pub(crate) struct Section<'a> {
    parent: &'a Polytope,
    cut: Cut,
    /// The parent's vertices that stay.
    kept: Vec<u32>,
    /// The edges that cross the cut, as indices into the parent's `neighbours`, from the kept end.
    crossings: Vec<u32>,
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
            points
                .blocks
                .extend_from_slice(&point.as_chunks().0[..points.blocks_each()]);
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

    /// Starts to cut out the part inside `half_space`, given its normal's [`Points::heights`].
    /// `None` means that the cell has no point there.
    pub(crate) fn section(&self, half_space: &HalfSpace, heights: &[f64]) -> Option<Section<'_>> {
        self.loose_section(half_space, heights, 1.0)
    }

    /// The cut is moved out by a random amount of up to `looseness` times its noise. That takes it
    /// off any vertex that it would pass through, which measuring needs but covering does not.
    #[inline(always)]
    pub(super) fn loose_section(
        &self,
        half_space: &HalfSpace,
        heights: &[f64],
        looseness: f64,
    ) -> Option<Section<'_>> {
        let dimension = self.points.dimension;
        let noise = half_space.noise(dimension, self.points.drift);
        let seed = (half_space.offset * looseness).to_bits() ^ noise.to_bits().rotate_left(32);
        let margin =
            inflate(half_space.error + half_space.leak + noise * (1.0 + looseness * scatter(seed)));
        let shifted = (half_space.offset + margin).next_up();

        // The branches here would be unpredictable, so write always and advance conditionally.
        let (mut kept, mut count) = (vec![0; heights.len()], 0);
        for (vertex, &height) in heights.iter().enumerate() {
            kept[count] = vertex as u32;
            count += usize::from(height >= -shifted);
        }
        kept.truncate(count);
        let (mut crossings, mut count) = (vec![0; kept.len() * dimension], 0);
        for &vertex in &kept {
            let start = vertex as usize * dimension;
            for (edge, &other) in (start as u32..).zip(&self.neighbours[start..start + dimension]) {
                crossings[count] = edge;
                count += usize::from(heights[other as usize] < -shifted);
            }
        }
        crossings.truncate(count);
        let cut = Cut {
            half_space: *half_space,
            shifted,
            noise,
            facet: 0,
            previous: None,
        };
        (!kept.is_empty()).then_some(Section {
            parent: self,
            cut,
            kept,
            crossings,
        })
    }

    /// Follows a two-dimensional face through the kept vertices, from one crossing edge to the next.
    ///
    /// The face is where the facets of `vertex` meet, except `came` and `leave`. Returns the next
    /// crossing edge, and the facet that it has besides the face's.
    #[inline(always)]
    fn next_crossing(
        &self,
        renamed: &[u32],
        mut vertex: usize,
        came: Facets,
        mut leave: Facets,
    ) -> (usize, Facets) {
        let face = self.facets[vertex] & !came & !leave;
        loop {
            let facets = self.facets[vertex];
            let edge = vertex * self.points.dimension + rank(facets, leave);
            let along = facets & !face & !leave;
            vertex = self.neighbours[edge] as usize;
            if renamed[vertex] == REMOVED {
                return (edge, along);
            }
            leave = along;
        }
    }
}

impl Section<'_> {
    pub(crate) fn vertices(&self) -> usize {
        self.kept.len() + self.crossings.len()
    }

    /// The kept vertices, then one on each crossing edge.
    #[simd]
    pub(crate) fn points<S: Simd>(&self, simd: S, heights: &[f64]) -> Points {
        let parent = &self.parent.points;
        let each = parent.blocks_each();
        let mut blocks = Vec::with_capacity(self.vertices() * each);
        for &vertex in &self.kept {
            for block in 0..each {
                blocks.push(parent.blocks[vertex as usize * each + block]);
            }
        }
        for &edge in &self.crossings {
            let from = (edge / parent.dimension as u32) as usize;
            let to = self.parent.neighbours[edge as usize] as usize;
            let (inside, outside) = (
                heights[from] + self.cut.shifted,
                heights[to] + self.cut.shifted,
            );
            let share = inside / (inside - outside);
            for block in 0..each {
                let start = f64x8::load_array(simd, parent.blocks[from * each + block]);
                let end = f64x8::load_array(simd, parent.blocks[to * each + block]);
                blocks.push((end - start).fused(start.like(share), start).to_array());
            }
        }
        // The difference, at most 2, is off by one ROUNDOFF at most, and the result by one more.
        let growth = if self.crossings.is_empty() {
            0.0
        } else {
            2.0 * ROUNDOFF
        };
        Points {
            dimension: parent.dimension,
            blocks,
            drift: parent.drift + growth,
        }
    }

    /// Joins this section's [`Section::points`] by edges. `None` if there would be too many facets.
    #[simd]
    pub(crate) fn finish<S: Simd>(self, _: S, points: Points) -> Option<Polytope> {
        let Self {
            parent,
            mut cut,
            kept,
            crossings,
        } = self;
        let dimension = points.dimension;
        let mut renamed = vec![REMOVED; parent.facets.len()];
        let mut facets = Vec::with_capacity(points.len());
        let mut taken = !(Facets::MAX << (2 * dimension));
        for (new, &old) in (0..).zip(&kept) {
            renamed[old as usize] = new;
            facets.push(parent.facets[old as usize]);
            taken |= parent.facets[old as usize];
        }
        if !crossings.is_empty() {
            cut.facet = Facets::checked_shl(1, taken.trailing_ones())?;
        }

        let mut neighbours = vec![REMOVED; points.len() * dimension];
        for (new, &old) in kept.iter().enumerate() {
            let old_row = &parent.neighbours[old as usize * dimension..][..dimension];
            for (slot, &other) in neighbours[new * dimension..].iter_mut().zip(old_row) {
                *slot = renamed[other as usize];
            }
        }
        let kept_edge = |edge: u32| {
            let (vertex, slot) = (edge / dimension as u32, edge % dimension as u32);
            renamed[vertex as usize] as usize * dimension + slot as usize
        };
        for (new, &edge) in (kept.len()..).zip(&crossings) {
            let old = (edge / dimension as u32) as usize;
            let left = nth_facet(parent.facets[old], edge % dimension as u32);
            facets.push(parent.facets[old] & !left | cut.facet);
            neighbours[kept_edge(edge)] = new as u32;
            neighbours[new * dimension + rank(facets[new], cut.facet)] = renamed[old];
        }
        for (new, &edge) in (kept.len()..).zip(&crossings) {
            let old = (edge / dimension as u32) as usize;
            let left = parent.facets[old] & !facets[new];
            for (slot, facet) in each_facet(facets[new]).enumerate() {
                if neighbours[new * dimension + slot] == REMOVED {
                    let (edge, along) = parent.next_crossing(&renamed, old, left, facet);
                    let other = neighbours[kept_edge(edge as u32)] as usize;
                    neighbours[new * dimension + slot] = other as u32;
                    neighbours[other * dimension + rank(facets[other], along)] = new as u32;
                }
            }
        }
        cut.previous.clone_from(&parent.last_cut);
        Some(Polytope {
            points,
            facets,
            neighbours,
            last_cut: Some(Arc::new(cut)),
        })
    }
}
