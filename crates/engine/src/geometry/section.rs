//! Cutting a polytope.

use std::sync::Arc;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Lanes, ROUNDOFF, inflate};

use super::facets::{Facets, each_facet, nth_facet, rank};
use super::pairing::Pairing;
use super::points::Block;
use super::polytope::Cut;
use super::{HalfSpace, Points, Polytope, scatter};

const REMOVED: u32 = u32::MAX;

/// A cut in the making: [`Section::start`], then [`Section::place`], then [`Section::join`], all on
/// one parent. Most cells are decided on their points alone, so edges come last.
///
/// It keeps its storage from one cut to the next.
#[derive(Default)]
pub(crate) struct Section {
    cut: Cut,
    /// The parent's vertices that stay, and its edges that cross the cut, as far as they are counted.
    kept: (Vec<u32>, usize),
    crossings: (Vec<Edge>, usize),
    /// The new number of each of the parent's vertices.
    renamed: Vec<u32>,
    pairing: Pairing,
    polytope: Polytope,
}

/// The edge that leaves one facet of a vertex.
#[derive(Clone, Copy, Default)]
struct Edge {
    vertex: u32,
    slot: u32,
}

impl Section {
    /// Starts to cut out the part inside `half_space`, given its normal's [`Points::heights`].
    /// Returns how many vertices that part has: 0 means that the cell has no point there.
    pub(crate) fn start(
        &mut self,
        parent: &Polytope,
        half_space: &HalfSpace,
        heights: &[f64],
    ) -> usize {
        self.start_loosely(parent, half_space, heights, 1.0)
    }

    /// The cut is moved out by a random amount of up to `looseness` times its noise. That takes it
    /// off any vertex that it would pass through, which measuring needs but covering does not.
    pub(super) fn start_loosely(
        &mut self,
        parent: &Polytope,
        half_space: &HalfSpace,
        heights: &[f64],
        looseness: f64,
    ) -> usize {
        let dimension = parent.points.dimension;
        let noise = half_space.noise(dimension, parent.points.drift);
        // Planes through one point differ only in their normals, and must not move alike.
        let words = half_space.normal[..dimension].iter();
        let words = words.chain([&half_space.offset, &noise, &looseness]);
        let seed = words.fold(0, |seed: u64, word| {
            seed.rotate_left(29).wrapping_mul(5) ^ word.to_bits()
        });
        let margin = inflate(
            half_space.error + half_space.deviation + noise * (1.0 + looseness * scatter(seed)),
        );
        let shifted = (half_space.offset + margin).next_up();
        self.cut = Cut {
            half_space: *half_space,
            shifted,
            noise,
            size: half_space.size(),
            least_noise: half_space.noise(dimension, 0.0),
            facet: 0,
            previous: None,
        };

        // The branches here would be unpredictable, so write always and advance conditionally.
        let (kept, mut count) = (room(&mut self.kept.0, heights.len()), 0);
        for (vertex, &height) in (0..).zip(heights) {
            kept[count] = vertex;
            count += usize::from(height >= -shifted);
        }
        let (crossings, mut found) = (&mut self.crossings.0, 0);
        for &vertex in &kept[..count] {
            let crossings = room(crossings, found + dimension);
            let others = &parent.neighbours[vertex as usize * dimension..][..dimension];
            for (slot, &other) in (0..).zip(others) {
                crossings[found] = Edge { vertex, slot };
                found += usize::from(heights[other as usize] < -shifted);
            }
        }
        (self.kept.1, self.crossings.1) = (count, found);
        count + found
    }

    /// The kept vertices, then one on each crossing edge.
    #[simd]
    pub(crate) fn place<S: Simd>(
        &mut self,
        simd: S,
        parent: &Polytope,
        heights: &[f64],
    ) -> &Points {
        match parent.points.blocks_each() {
            1 => self.place_in::<S, 1>(simd, parent, heights),
            _ => self.place_in::<S, 2>(simd, parent, heights),
        }
        let points = &mut self.polytope.points;
        points.dimension = parent.points.dimension;
        // The difference, at most 2, is off by one ROUNDOFF at most, and the result by one more.
        let growth = if self.crossings.1 == 0 {
            0.0
        } else {
            2.0 * ROUNDOFF
        };
        points.drift = parent.points.drift + growth;
        points
    }

    #[inline(always)]
    fn place_in<S: Simd, const BLOCKS: usize>(
        &mut self,
        simd: S,
        parent: &Polytope,
        heights: &[f64],
    ) {
        let (kept, crossings) = (counted(&self.kept), counted(&self.crossings));
        let old = parent.points.blocks.as_chunks::<BLOCKS>().0;
        let blocks = &mut self.polytope.points.blocks;
        blocks.resize((kept.len() + crossings.len()) * BLOCKS, Block::default());
        let (copies, new) = blocks.as_chunks_mut::<BLOCKS>().0.split_at_mut(kept.len());
        for (copy, &vertex) in copies.iter_mut().zip(kept) {
            *copy = old[vertex as usize];
        }
        for (point, edge) in new.iter_mut().zip(crossings) {
            let (from, to) = (edge.vertex as usize, edge.end(parent));
            let (inside, outside) = (
                heights[from] + self.cut.shifted,
                heights[to] + self.cut.shifted,
            );
            let share = inside / (inside - outside);
            for (index, block) in point.iter_mut().enumerate() {
                let start = f64x8::load_array(simd, old[from][index].0);
                let end = f64x8::load_array(simd, old[to][index].0);
                block.0 = (end - start).fused(start.like(share), start).to_array();
            }
        }
    }

    /// Joins the points by edges. `None` if there would be too many facets.
    #[simd]
    pub(crate) fn join<S: Simd>(&mut self, _: S, parent: &Polytope) -> Option<&Polytope> {
        let dimension = parent.points.dimension;
        let (kept, crossings) = (counted(&self.kept), counted(&self.crossings));
        let Polytope {
            facets, neighbours, ..
        } = &mut self.polytope;
        facets.resize(kept.len() + crossings.len(), 0);
        neighbours.resize(facets.len() * dimension, REMOVED);
        self.renamed.clear();
        self.renamed.resize(parent.facets.len(), REMOVED);
        let (facets, neighbours) = (&mut facets[..], &mut neighbours[..]);
        let renamed = &mut self.renamed[..];

        let mut taken = !(Facets::MAX << (2 * dimension));
        for (new, &old) in kept.iter().enumerate() {
            renamed[old as usize] = new as u32;
            facets[new] = parent.facets[old as usize];
            taken |= facets[new];
        }
        let mut cut = std::mem::take(&mut self.cut);
        if !crossings.is_empty() {
            cut.facet = Facets::checked_shl(1, taken.trailing_ones())?;
        }
        for (new, &old) in kept.iter().enumerate() {
            let old_row = &parent.neighbours[old as usize * dimension..][..dimension];
            for (slot, &other) in neighbours[new * dimension..].iter_mut().zip(old_row) {
                *slot = renamed[other as usize];
            }
        }
        for (facets, edge) in facets[kept.len()..].iter_mut().zip(crossings) {
            *facets = parent.facets[edge.vertex as usize] ^ edge.facet(parent) | cut.facet;
        }
        let new_rows = &mut neighbours[kept.len() * dimension..];
        let (new_facets, first) = (&facets[kept.len()..], kept.len() as u32);
        self.pairing.pair(new_facets, first, new_rows, REMOVED);
        for (new, edge) in (kept.len()..).zip(crossings) {
            let from = renamed[edge.vertex as usize];
            neighbours[from as usize * dimension + edge.slot as usize] = new as u32;
            neighbours[new * dimension + rank(facets[new], cut.facet)] = from;
        }
        self.walk_faces(parent);
        cut.previous.clone_from(&parent.last_cut);
        self.polytope.last_cut = Some(Arc::new(cut));
        Some(&self.polytope)
    }

    /// Finds the edges between new vertices that are still missing.
    #[inline(always)]
    fn walk_faces(&mut self, parent: &Polytope) {
        let dimension = parent.points.dimension;
        let Polytope {
            facets, neighbours, ..
        } = &mut self.polytope;
        for (new, edge) in (self.kept.1..).zip(counted(&self.crossings)) {
            if !neighbours[new * dimension..][..dimension].contains(&REMOVED) {
                continue;
            }
            for (slot, facet) in each_facet(facets[new]).enumerate() {
                if neighbours[new * dimension + slot] == REMOVED {
                    let (next, along) = edge.next_crossing(parent, &self.renamed, facet);
                    let from = self.renamed[next.vertex as usize] as usize;
                    let other = neighbours[from * dimension + next.slot as usize] as usize;
                    neighbours[new * dimension + slot] = other as u32;
                    neighbours[other * dimension + rank(facets[other], along)] = new as u32;
                }
            }
        }
    }

    pub(super) fn into_polytope(self) -> Polytope {
        self.polytope
    }
}

impl Edge {
    #[inline(always)]
    fn end(self, polytope: &Polytope) -> usize {
        let at = self.vertex as usize * polytope.points.dimension + self.slot as usize;
        polytope.neighbours[at] as usize
    }

    /// The facet that it leaves.
    #[inline(always)]
    fn facet(self, polytope: &Polytope) -> Facets {
        let own = polytope.facets[self.vertex as usize];
        match own & !polytope.facets[self.end(polytope)] {
            // Rounding can give two vertices the same facets.
            0 => nth_facet(own, self.slot),
            left => left,
        }
    }

    /// Follows a two-dimensional face through the kept vertices, from this crossing edge to the next.
    ///
    /// The face is where the edge's facets meet, except `leave`. Returns the next crossing edge, and
    /// the facet that it has besides the face's.
    #[inline(always)]
    fn next_crossing(
        self,
        polytope: &Polytope,
        renamed: &[u32],
        mut leave: Facets,
    ) -> (Self, Facets) {
        let mut vertex = self.vertex;
        let face = polytope.facets[vertex as usize] & !self.facet(polytope) & !leave;
        loop {
            let facets = polytope.facets[vertex as usize];
            let slot = rank(facets, leave) as u32;
            let (edge, along) = (Self { vertex, slot }, facets & !face & !leave);
            let next = edge.end(polytope);
            if renamed[next] == REMOVED {
                return (edge, along);
            }
            (vertex, leave) = (next as u32, along);
        }
    }
}

#[inline(always)]
fn counted<T>((items, count): &(Vec<T>, usize)) -> &[T] {
    &items[..*count]
}

/// At least `length` places to write to, whatever they hold.
#[inline(always)]
fn room<T: Copy + Default>(items: &mut Vec<T>, length: usize) -> &mut [T] {
    if items.len() < length {
        items.resize(length + length / 2, T::default());
    }
    items
}
