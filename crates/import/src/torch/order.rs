//! The order in which layers run. A file stores the order in which they were declared, if any.

use super::layer::{ModuleKind, WeightedModule};
use super::names;

pub(super) const MAX_LAYERS: usize = 256;
const MAX_TRIES: usize = 20_000;

struct OrderSearch<'s, 'i, 'a> {
    layers: &'s [&'i WeightedModule<'a>],
    /// For each layer, those whose names have the same stem and a lower number.
    earlier: Vec<Vec<usize>>,
    chain: Vec<usize>,
    is_used: Vec<bool>,
    found: Vec<Vec<usize>>,
    tries: usize,
}

/// The one order in which the sizes fit and numbered names ascend, if there is exactly one.
pub(super) fn only<'i, 'a>(
    layers: &[&'i WeightedModule<'a>],
) -> Option<Vec<&'i WeightedModule<'a>>> {
    if layers.len() > MAX_LAYERS {
        return None;
    }
    let numbers: Vec<_> = layers.iter().map(|it| names::numbered(&it.name)).collect();
    let precedes = |a: usize, b: usize| {
        let pair = numbers[a].zip(numbers[b]);
        pair.is_some_and(|(a, b)| a.0 == b.0 && a.1 < b.1)
    };
    let all = 0..layers.len();
    let earlier = |b| all.clone().filter(|&a| precedes(a, b)).collect();
    let mut search = OrderSearch {
        layers,
        earlier: all.clone().map(earlier).collect(),
        chain: Vec::new(),
        is_used: vec![false; layers.len()],
        found: Vec::new(),
        tries: 0,
    };
    search.extend(false);
    let ([order], ..=MAX_TRIES) = (&search.found[..], search.tries) else {
        return None;
    };
    let chain: Vec<_> = order.iter().map(|&at| layers[at]).collect();
    // Sizes also fit by accident, as when two actions seem to feed a branch that reads the goal.
    let ends = chain.first().zip(chain.last());
    let narrowest = ends.map_or(0, |(first, last)| first.inputs.min(last.outputs));
    let is_doubtful = |pair: &[usize]| {
        let layer = layers[pair[0]];
        layer.kind == ModuleKind::Dense && layer.outputs < narrowest && !precedes(pair[0], pair[1])
    };
    (!order.windows(2).any(is_doubtful)).then_some(chain)
}

impl OrderSearch<'_, '_, '_> {
    /// `is_image` says that the chain so far ends in channels that each hold many values.
    fn extend(&mut self, is_image: bool) {
        self.tries += 1;
        if self.chain.len() == self.layers.len() {
            self.found.push(self.chain.clone());
        }
        for (next, layer) in self.layers.iter().enumerate() {
            if self.found.len() > 1 || self.tries > MAX_TRIES {
                return;
            }
            let is_due =
                !self.is_used[next] && self.earlier[next].iter().all(|&at| self.is_used[at]);
            let last = self.chain.last().map(|&at| self.layers[at]);
            if is_due && last.is_none_or(|last| fits(last, layer, is_image)) {
                self.is_used[next] = true;
                self.chain.push(next);
                self.extend(
                    layer.kind == ModuleKind::Convolution || is_image && layer.normalises(),
                );
                self.chain.pop();
                self.is_used[next] = false;
            }
        }
    }
}

fn fits(last: &WeightedModule, next: &WeightedModule, is_image: bool) -> bool {
    match next.kind {
        ModuleKind::Convolution => {
            last.kind != ModuleKind::Dense && last.outputs.is_multiple_of(next.inputs)
        }
        ModuleKind::Dense if is_image => next.inputs.is_multiple_of(last.outputs),
        _ => next.inputs == last.outputs,
    }
}
