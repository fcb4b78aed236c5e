//! Narrows neurons' ranges by a small branch and bound for each end.
//!
//! In a deep network, loose ranges make every later one looser. A few splits for each end undo much
//! of that, at the sum of their costs, where one tree for all would pay the product.

use safecount_core::number::Interval;

use super::dual::Dual;
use super::net::{LANES, Neuron};
use super::root::{Root, halve, is_open};

/// The steps of tuning at the start, and after each split.
const FIRST_STEPS: usize = 12;
const STEPS: usize = 5;

/// A part of the cube, for one end of one range.
#[derive(Clone, Default)]
struct Leaf {
    bound: f64,
    /// Indices into the candidates, with their narrower ranges.
    splits: Vec<(usize, Interval)>,
    /// For each candidate.
    settings: Vec<f32>,
    /// The candidate to split next.
    next: Option<usize>,
}

/// Bounds `sign` times a neuron's input, by the highest bound of its leaves.
struct End {
    sign: f64,
    leaves: Vec<Leaf>,
    splits: usize,
}

struct Refiner<'a, 'b> {
    root: &'a Root,
    dual: &'b mut Dual<'a>,
    /// The open neurons that the targets depend on.
    candidates: Vec<Neuron>,
}

/// The ranges of `targets` after up to `splits` splits for each end. `None` after `abort`.
pub(super) fn ranges<'a>(
    root: &'a Root,
    dual: &mut Dual<'a>,
    targets: &[Neuron],
    splits: usize,
    abort: &dyn Fn() -> bool,
) -> Option<Vec<Interval>> {
    let is_needed = dual.focus(targets.iter().map(|it| it.column));
    let candidates = root
        .open
        .iter()
        .filter(|it| splits > 0 && is_needed[it.column]);
    let mut refiner = Refiner {
        root,
        dual,
        candidates: candidates.copied().collect(),
    };
    let start = |target: &Neuron| {
        let Interval { low, high } = root.facts[target.column].range;
        [(-1.0, -low), (1.0, high)].map(|(sign, bound)| End {
            sign,
            leaves: vec![Leaf {
                bound,
                ..Leaf::default()
            }],
            splits: 0,
        })
    };
    let mut ends: Vec<End> = targets.iter().flat_map(start).collect();
    let range = |ends: &[End], target: usize| {
        Interval::new(
            -ends[2 * target].top().bound,
            ends[2 * target + 1].top().bound,
        )
    };
    for first in (0..ends.len()).step_by(LANES) {
        (!abort()).then_some(())?;
        let batch = (first..).zip(ends[first..].iter_mut().take(LANES));
        let batch = batch.map(|(index, end)| (index, end.take_top())).collect();
        refiner.bound(batch, (targets, &mut ends), FIRST_STEPS);
    }
    loop {
        let is_wanted = |&index: &usize| {
            let (end, target) = (&ends[index], index / 2);
            end.splits < splits
                && end.top().next.is_some()
                && is_open(&targets[target], range(&ends, target))
        };
        let mut wanted: Vec<usize> = (0..ends.len()).filter(is_wanted).collect();
        if wanted.is_empty() {
            return Some((0..targets.len()).map(|it| range(&ends, it)).collect());
        }
        (!abort()).then_some(())?;
        wanted.sort_by_key(|&index| ends[index].splits);
        let mut batch = Vec::new();
        for index in wanted.into_iter().take(LANES / 2) {
            ends[index].splits += 1;
            batch.extend(
                refiner
                    .halves(ends[index].take_top())
                    .map(|leaf| (index, leaf)),
            );
        }
        refiner.bound(batch, (targets, &mut ends), STEPS);
    }
}

impl End {
    /// The leaves are in order.
    fn top(&self) -> &Leaf {
        &self.leaves[self.leaves.len() - 1]
    }

    fn take_top(&mut self) -> Leaf {
        self.leaves.pop().unwrap_or_default()
    }
}

impl Refiner<'_, '_> {
    fn whole(&self, candidate: usize) -> Interval {
        self.root.facts[self.candidates[candidate].column].range
    }

    fn range(&self, leaf: &Leaf, candidate: usize) -> Interval {
        let split = leaf.splits.iter().rfind(|it| it.0 == candidate);
        split.map_or(self.whole(candidate), |it| it.1)
    }

    fn halves(&self, leaf: Leaf) -> [Leaf; 2] {
        let next = leaf.next.unwrap_or_default();
        halve(self.candidates[next].activation, self.range(&leaf, next)).map(|range| {
            let mut half = leaf.clone();
            half.splits.push((next, range));
            half.settings[next] = 0.0;
            half
        })
    }

    /// Bounds a leaf in each lane, and gives each back to its end.
    fn bound(
        &mut self,
        batch: Vec<(usize, Leaf)>,
        (targets, ends): (&[Neuron], &mut [End]),
        steps: usize,
    ) {
        self.dual.reset(&self.root.facts);
        for (lane, (end, leaf)) in batch.iter().enumerate() {
            self.dual
                .aim(lane, targets[end / 2].column, ends[*end].sign, false);
            for &(candidate, range) in &leaf.splits {
                let whole = self.whole(candidate);
                (self.dual).narrow(lane..lane + 1, &self.candidates[candidate], range, whole);
            }
            for (candidate, &setting) in self.candidates.iter().zip(&leaf.settings) {
                self.dual
                    .set(lane..lane + 1, candidate.column, setting.into());
            }
        }
        let bounds = self.dual.optimise(steps, f64::NEG_INFINITY);
        for (lane, (end, mut leaf)) in batch.into_iter().enumerate() {
            let columns = self.candidates.iter().map(|it| it.column);
            leaf.bound = leaf.bound.min(bounds[lane]);
            leaf.settings = columns
                .clone()
                .map(|it| self.dual.setting(lane, it) as f32)
                .collect();
            let mut most = 0.0;
            leaf.next = None;
            for (index, candidate) in self.candidates.iter().enumerate() {
                let harm = self.dual.harm(lane, candidate);
                if harm > most && is_open(candidate, self.range(&leaf, index)) {
                    (most, leaf.next) = (harm, Some(index));
                }
            }
            let leaves = &mut ends[end].leaves;
            leaves.insert(leaves.partition_point(|it| it.bound < leaf.bound), leaf);
        }
    }
}
