//! Sets of facets, as bits.

/// A set of facets. Bits `2c` and `2c + 1` are the cube's sides `x[c] = -1` and `x[c] = 1`; the
/// higher bits are lent to cuts for as long as these hold a vertex.
pub(super) type Facets = u128;

/// The position of one facet within a set.
#[inline(always)]
pub(super) fn rank(facets: Facets, facet: Facets) -> usize {
    (facets & (facet - 1)).count_ones() as usize
}

#[inline(always)]
pub(super) fn nth_facet(facets: Facets, rank: u32) -> Facets {
    let rest = (0..rank).fold(facets, |rest, _| rest & (rest - 1));
    rest & rest.wrapping_neg()
}

#[inline(always)]
pub(super) fn each_facet(mut facets: Facets) -> impl Iterator<Item = Facets> {
    std::iter::from_fn(move || {
        let lowest = facets & facets.wrapping_neg();
        facets ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// The sides of the cube in a set.
#[inline(always)]
pub(super) fn sides(facets: Facets, dimension: usize) -> u32 {
    (facets as u64 & !(u64::MAX << (2 * dimension))) as u32
}

/// A hash, of which the highest bits are the best.
#[inline(always)]
pub(super) fn hash(facets: Facets) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (facets as u64 ^ (facets >> 64) as u64).wrapping_mul(GOLDEN_RATIO)
}
