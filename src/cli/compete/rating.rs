//! CHC-COMP's ratings of instances, and its selection among them.

use rand::{SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64;
use safecount::Verdict;

use super::job::Run;

/// Which of the two reference solvers decide an instance quickly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rating {
    /// Both.
    A,
    /// The first only.
    B,
    /// The second only.
    C,
    /// Neither.
    D,
}

pub fn rate(runs: &[Run]) -> Rating {
    match [0, 1].map(|index| runs[index].verdict != Verdict::Unknown) {
        [true, true] => Rating::A,
        [true, false] => Rating::B,
        [false, true] => Rating::C,
        [false, false] => Rating::D,
    }
}

/// The indices of `count` instances, or of all if there are fewer, in order.
pub fn select(ratings: &[Rating], count: usize, seed: u64) -> Vec<usize> {
    let mut classes: [Vec<usize>; 4] = Default::default();
    for (index, &rating) in ratings.iter().enumerate() {
        classes[rating as usize].push(index);
    }
    let mut random = Pcg64::seed_from_u64(seed);
    let quotas = quotas(classes.each_ref().map(Vec::len), count);
    let mut chosen = Vec::new();
    for (mut class, quota) in classes.into_iter().zip(quotas) {
        class.shuffle(&mut random);
        chosen.extend(&class[..quota]);
    }
    chosen.sort_unstable();
    chosen
}

/// A fifth each of A, B and C, and two fifths of D. A shortage of A is filled equally from B and C,
/// and one of those from D. The competition stops there; we fill one of D from the rest in turn.
fn quotas(available: [usize; 4], count: usize) -> [usize; 4] {
    let fifth = (count + 2) / 5;
    let a = fifth.min(available[0]);
    let short = fifth - a;
    let b = (fifth + short.div_ceil(2)).min(available[1]);
    let c = (fifth + short / 2).min(available[2]);
    let mut quotas = [a, b, c, (count - a - b - c).min(available[3])];
    let wanted = count.min(available.iter().sum());
    for class in [1, 2, 0].into_iter().cycle() {
        if quotas.iter().sum::<usize>() == wanted {
            break;
        }
        quotas[class] = (quotas[class] + 1).min(available[class]);
    }
    quotas
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortages_are_filled_from_the_harder_classes() {
        for (available, count, expected) in [
            ([50, 50, 50, 50], 50, [10, 10, 10, 20]),
            ([4, 50, 50, 50], 50, [4, 13, 13, 20]),
            ([0, 2, 50, 50], 50, [0, 2, 15, 33]),
            ([50, 12, 0, 1], 50, [37, 12, 0, 1]),
            ([1, 2, 3, 4], 50, [1, 2, 3, 4]),
            ([9, 9, 9, 9], 1, [0, 0, 0, 1]),
            ([9, 9, 9, 9], 3, [1, 1, 1, 0]),
        ] {
            assert_eq!(quotas(available, count), expected);
        }
    }

    #[test]
    fn the_seed_alone_decides_the_selection() {
        let ratings = [Rating::A, Rating::B, Rating::C, Rating::D].repeat(25);
        let chosen = select(&ratings, 10, 1);
        assert_eq!(chosen, select(&ratings, 10, 1));
        assert_ne!(chosen, select(&ratings, 10, 2));
        assert_eq!(
            chosen
                .iter()
                .filter(|&&it| ratings[it] == Rating::D)
                .count(),
            4
        );
    }
}
