//! Groups the vertices that have the same cuts and the same axes at -1 or 1.
//!
//! They share their linear system, and in high dimensions there are many of them.

use super::facets::{Facets, hash, sides};

/// The bits of the cube's lower sides.
const LOWER_SIDES: u32 = 0x5555_5555;

/// In a sort key, the number of cuts starts at this bit, and the low half is an index.
const CUTS: u32 = 59;

/// Its number of cuts, its size and the place of its first member, packed so that they sort quickly.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Family(u64);

#[derive(Default)]
pub(super) struct Families {
    /// Each vertex's number of cuts, a hash of its system, and its index.
    members: Vec<u64>,
    families: Vec<Family>,
}

impl Family {
    #[inline(always)]
    pub(super) fn cuts(self) -> usize {
        (self.0 >> CUTS) as usize
    }

    #[inline(always)]
    pub(super) fn len(self) -> usize {
        (self.0 << (u64::BITS - CUTS) >> (u64::BITS - CUTS + 32)) as usize
    }
}

impl Families {
    #[inline(always)]
    pub(super) fn sort(&mut self, vertices: &[Facets], dimension: usize) {
        let system = |facets: Facets| {
            let sides = sides(facets, dimension);
            facets ^ Facets::from(sides ^ (sides | sides >> 1) & LOWER_SIDES)
        };
        self.members.clear();
        self.members
            .extend(vertices.iter().zip(0..).map(|(&facets, vertex)| {
                let cuts = dimension as u64 - u64::from(sides(facets, dimension).count_ones());
                cuts << CUTS | hash(system(facets)) >> (u64::BITS - CUTS + 32) << 32 | vertex
            }));
        self.members.sort_unstable();

        // Where hashes collide a family may come in several parts, which does no harm.
        let of = |member: u64| system(vertices[member as u32 as usize]);
        let mut start = 0;
        self.families.clear();
        for members in self
            .members
            .chunk_by(|&a, &b| a >> 32 == b >> 32 && of(a) == of(b))
        {
            let size = members.len() as u64;
            self.families
                .push(Family(members[0] >> CUTS << CUTS | size << 32 | start));
            start += size;
        }
        self.families.sort_unstable();
    }

    /// The families with each number of cuts, the smallest first.
    #[inline(always)]
    pub(super) fn by_cuts(&self) -> impl Iterator<Item = &[Family]> {
        self.families.chunk_by(|a, b| a.cuts() == b.cuts())
    }

    #[inline(always)]
    pub(super) fn first(&self, family: Family) -> usize {
        self.members[family.0 as u32 as usize] as u32 as usize
    }

    #[inline(always)]
    pub(super) fn member(&self, family: Family, index: usize) -> Option<usize> {
        let place = family.0 as u32 as usize + index;
        (index < family.len()).then(|| self.members[place] as u32 as usize)
    }
}
