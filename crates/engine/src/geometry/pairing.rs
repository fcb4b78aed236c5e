//! Finds the edges between the new vertices of a cut by hashing, without a branch to mispredict.
//!
//! An edge of a new vertex is named by the facets that it stays on. Unless it leaves the cut itself,
//! an even number of new vertices have that name, so a bucket with just two entries holds one edge.

use super::facets::{Facets, hash};

/// With more ends of edges than this, the table would not stay in the cache.
const MOST_ENDS: usize = 1 << 13;
const BUCKETS_PER_END: usize = 32;

#[derive(Default)]
pub(super) struct Pairing {
    /// The latest end in each bucket. Only buckets that were just written are read.
    table: Vec<u16>,
    /// For each end: its bucket, and then the end before it there, cyclically.
    links: Vec<u16>,
}

impl Pairing {
    /// Fills in the neighbours of vertices that are numbered from `first`, with `missing` where
    /// hashing does not tell. What it gives for leaving the cut itself means nothing.
    #[inline(always)]
    pub(super) fn pair(
        &mut self,
        vertices: &[Facets],
        first: u32,
        neighbours: &mut [u32],
        missing: u32,
    ) {
        if neighbours.len() > MOST_ENDS || neighbours.is_empty() {
            neighbours.fill(missing);
            return;
        }
        let dimension = neighbours.len() / vertices.len();
        let bits = (BUCKETS_PER_END * neighbours.len()).ilog2().min(u16::BITS);
        if self.table.len() < 1 << bits {
            self.table.resize(1 << bits, 0);
        }
        self.links.resize(neighbours.len(), 0);
        let (table, links) = (&mut self.table[..], &mut self.links[..]);

        let mut end = 0;
        for (&facets, row) in vertices.iter().zip(links.chunks_exact_mut(dimension)) {
            let mut rest = facets;
            for link in row {
                let later = rest & rest.wrapping_sub(1);
                *link = (hash(facets ^ rest ^ later) >> (u64::BITS - bits)) as u16;
                table[usize::from(*link)] = end;
                (rest, end) = (later, end + 1);
            }
        }
        for (end, link) in (0..).zip(&mut *links) {
            *link = std::mem::replace(&mut table[usize::from(*link)], end);
        }
        // Dividing by multiplying, which is exact for so few ends.
        let reciprocal = (1u64 << 32).div_ceil(dimension as u64);
        for ((end, &other), neighbour) in (0..).zip(&*links).zip(neighbours) {
            let is_pair = (links[usize::from(other)] == end) & (other != end);
            let vertex = first + ((u64::from(other) * reciprocal) >> 32) as u32;
            *neighbour = if is_pair { vertex } else { missing };
        }
    }
}
