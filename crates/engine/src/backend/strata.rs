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

impl Hits {
    /// Counts the next sample, and lists it if fewer than `keep` are.
    #[inline(always)]
    pub(super) fn add(&mut self, index: u64, violates: Option<bool>, keep: usize) {
        self.violating += u64::from(violates == Some(true));
        self.undecided += u64::from(violates.is_none());
        if self.indices.len() < keep && violates == Some(true) {
            self.indices.push(index);
        }
    }

    /// With those of the samples that follow.
    pub(super) fn then(mut self, later: Self, keep: usize) -> Self {
        self.violating += later.violating;
        self.undecided += later.undecided;
        let room = keep - self.indices.len();
        self.indices.extend(later.indices.into_iter().take(room));
        self
    }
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

    /// All that one sample stands for: a centre and half a width along each axis.
    pub(super) fn cell(&self, seed: u64, index: u64) -> Vec<[f64; 2]> {
        let mut position = vec![0.0; self.dimension];
        self.point(seed, index, &mut position);
        position.into_iter().map(|centre| [centre, BLUR]).collect()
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

#[cfg(test)]
mod tests {
    use super::Strata;

    /// Asserts that Pearson's statistic is within five standard deviations of its mean.
    #[track_caller]
    fn assert_even(counts: &[u32]) {
        let expected = f64::from(counts.iter().sum::<u32>()) / counts.len() as f64;
        let square = |&count: &u32| (f64::from(count) - expected).powi(2) / expected;
        let (statistic, freedom) = (counts.iter().map(square).sum::<f64>(), counts.len() - 1);
        let deviations = (statistic - freedom as f64) / (2.0 * freedom as f64).sqrt();
        assert!(deviations.abs() < 5.0, "{deviations}");
    }

    fn cell(x: f64, y: f64) -> usize {
        assert!((-1.0..1.0).contains(&x) && (-1.0..1.0).contains(&y));
        ((x + 1.0) * 8.0) as usize * 16 + ((y + 1.0) * 8.0) as usize
    }

    #[test]
    fn coordinates_samples_and_seeds_are_independent() {
        let (cube, mut counts) = (Strata::cube(20), [[0; 256]; 4]);
        let (mut point, mut previous, mut other) = ([0.0; 20], [0.0; 20], [0.0; 20]);
        cube.point(Strata::derive(0, 0), 0, &mut previous);
        for index in 1..100_000 {
            cube.point(Strata::derive(0, 0), index, &mut point);
            cube.point(Strata::derive(0, 1), index, &mut other);
            let partners = [point[1], point[19], previous[0], other[0]];
            for (counts, partner) in counts.iter_mut().zip(partners) {
                counts[cell(point[0], partner)] += 1;
            }
            previous = point;
        }
        counts.iter().for_each(|counts| assert_even(counts));
    }

    #[test]
    fn unequal_boxes_are_drawn_by_their_volume() {
        let boxes = [
            [[-0.5, 0.5], [0.0, 1.0]],
            [[0.5, 0.5], [-0.5, 0.5]],
            [[0.25, 0.25], [0.5, 0.5]],
        ];
        let strata = Strata::new(2, boxes.concat(), &[0.5, 0.25, 0.125]);
        let (mut counts, mut point) = ([0; 256], [0.0; 2]);
        for index in 0..100_000 {
            strata.point(7, index, &mut point);
            assert!(point[0] < 0.5 || point[1] < 0.0, "{point:?} is in no box");
            counts[cell(point[0], point[1])] += 1;
        }
        let inside = (0..256).filter(|cell| cell / 16 < 12 || cell % 16 < 8);
        assert_even(&inside.map(|cell| counts[cell]).collect::<Vec<_>>());
        assert_eq!(strata.share, 0.875);
    }
}
