//! Boxes to sample from, and the samples, which depend on a seed and their index alone.

/// A sample stands for the points within this distance, in each coordinate, of the computed one.
/// One of them is exactly uniform, so a decision that holds for them all is unbiased.
pub(crate) const BLUR: f64 = 4.0 * f64::EPSILON;

/// Boxes inside the cube that do not overlap. A sample falls in each in proportion to its volume.
#[derive(Clone, Debug)]
pub(crate) struct Strata {
    pub dimension: usize,
    /// The centre and half the width of each side of each box.
    pub sides: Vec<[f64; 2]>,
    /// A box is drawn by the 63-bit numbers below its end and not below the previous box's.
    pub ends: Vec<u64>,
    /// The boxes' share of the cube, to within [`Strata::bias`] of itself.
    pub share: f64,
}

/// What a range of samples showed, in real arithmetic.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hits {
    pub violating: u64,
    /// Samples too close to a boundary to call. They must count against both bounds.
    pub undecided: u64,
    /// The lowest indices of violating samples, in order, as many as were asked for.
    pub indices: Vec<u64>,
}

/// SplitMix64's output function. As that generator adds a constant, any word can be had directly.
#[inline(always)]
fn word(stream: u64, position: u64) -> u64 {
    let mut z = stream.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

impl Strata {
    pub(crate) fn cube(dimension: usize) -> Self {
        Self::new(dimension, vec![[0.0, 1.0]; dimension], &[1.0])
    }

    /// `shares` has each box's share of the cube. There is at least one, and their sum is positive.
    pub(crate) fn new(dimension: usize, sides: Vec<[f64; 2]>, shares: &[f64]) -> Self {
        let share: f64 = shares.iter().sum();
        let mut below = 0.0;
        let end = |own: &f64| {
            below += own;
            (below / share * 2f64.powi(63)) as u64
        };
        Self {
            dimension,
            sides,
            ends: shares.iter().map(end).collect(),
            share,
        }
    }

    /// Bounds how much rounding in `ends` changes the probability of any event.
    pub(crate) fn bias(&self) -> f64 {
        4.0 * f64::EPSILON * (self.ends.len() - 1) as f64
    }

    /// A seed for an independent sequence of samples.
    pub(crate) fn derive(seed: u64, purpose: u64) -> u64 {
        word(word(seed, 0), purpose)
    }

    /// Writes the coordinates of one sample.
    #[inline(always)]
    pub(crate) fn point(&self, seed: u64, index: u64, point: &mut [f64]) {
        let stream = word(seed, index);
        let draw = word(stream, 0) >> 1;
        let stratum = self.ends.partition_point(|&end| end <= draw);
        let sides = &self.sides[stratum * self.dimension..][..self.dimension];
        for ((x, [centre, reach]), axis) in point.iter_mut().zip(sides).zip(1..) {
            let offset = (word(stream, axis) as i64 >> 11) as f64 * f64::EPSILON;
            *x = centre + reach * offset;
        }
    }
}
