//! Which subproblem to divide next.

use std::collections::VecDeque;
use std::ops::Range;

use super::subproblem::Subproblem;

const CLOSED: f64 = f64::NEG_INFINITY;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    /// ABONN: descend by UCB1 to where a counterexample is the most likely.
    Adaptive {
        lambda: f64,
        exploration: f64,
    },
    BreadthFirst,
}

pub(super) struct Tree<'a> {
    order: Order,
    neurons: usize,
    nodes: Vec<Node<'a>>,
    /// The open leaves, oldest first. Only breadth-first order keeps it.
    queue: VecDeque<usize>,
    /// The highest bound, which is the lowest safety margin.
    highest: f64,
    subproblem_bytes: usize,
}

struct Node<'a> {
    parent: usize,
    children: Range<usize>,
    /// The highest counterexample potentiality among the leaves below that can be taken.
    reward: f64,
    /// The nodes of its subtree.
    size: usize,
    subproblem: Option<Box<Subproblem<'a>>>,
}

impl<'a> Tree<'a> {
    /// For a network with this many activations.
    pub(super) fn new(order: Order, neurons: usize, whole: Subproblem<'a>) -> Self {
        let mut tree = Self {
            order,
            neurons: neurons.max(1),
            nodes: Vec::new(),
            queue: VecDeque::new(),
            highest: f64::MIN_POSITIVE,
            subproblem_bytes: 0,
        };
        tree.push(0, Some(whole));
        tree
    }

    pub(super) fn bytes(&self) -> usize {
        self.subproblem_bytes + self.nodes.capacity() * size_of::<Node>()
    }

    /// Whether any leaf is left to take.
    pub(super) fn is_open(&self) -> bool {
        self.subproblem_bytes > 0
    }

    /// Up to `most` open leaves. Each must be given to [`Tree::grow`] before the next are taken.
    pub(super) fn take(&mut self, most: usize) -> Vec<(usize, Subproblem<'a>)> {
        let next = || {
            let leaf = match self.order {
                Order::BreadthFirst => self.queue.pop_front()?,
                Order::Adaptive { exploration, .. } => self.descend(exploration)?,
            };
            let subproblem = *self.nodes[leaf].subproblem.take()?;
            self.subproblem_bytes -= subproblem.bytes();
            self.pass_up(leaf, 0);
            Some((leaf, subproblem))
        };
        std::iter::from_fn(next).take(most).collect()
    }

    pub(super) fn grow(&mut self, leaf: usize, children: Vec<Option<Subproblem<'a>>>) {
        let bounds = children.iter().flatten().map(|child| child.bound);
        self.highest = bounds
            .filter(|bound| bound.is_finite())
            .fold(self.highest, f64::max);
        let (first, count) = (self.nodes.len(), children.len());
        children
            .into_iter()
            .for_each(|child| self.push(leaf, child));
        self.nodes[leaf].children = first..first + count;
        self.pass_up(leaf, count);
    }

    fn push(&mut self, parent: usize, subproblem: Option<Subproblem<'a>>) {
        let reward = subproblem
            .as_ref()
            .map_or(CLOSED, |it| self.potentiality(it));
        if let Some(subproblem) = &subproblem {
            self.subproblem_bytes += subproblem.bytes();
            if matches!(self.order, Order::BreadthFirst) {
                self.queue.push_back(self.nodes.len());
            }
        }
        self.nodes.push(Node {
            parent,
            children: 0..0,
            reward,
            size: 1,
            subproblem: subproblem.map(Box::new),
        });
    }

    fn potentiality(&self, subproblem: &Subproblem) -> f64 {
        let Order::Adaptive { lambda, .. } = self.order else {
            return 0.0;
        };
        let depth = f64::from(subproblem.depth) / self.neurons as f64;
        lambda * depth + (1.0 - lambda) * (subproblem.bound / self.highest).min(1.0)
    }

    fn descend(&self, exploration: f64) -> Option<usize> {
        let mut at = 0;
        while self.nodes[at].subproblem.is_none() {
            let visits = 2.0 * (self.nodes[at].size as f64).ln();
            let score = |child: &usize| {
                let Node { reward, size, .. } = self.nodes[*child];
                reward + exploration * (visits / size as f64).sqrt()
            };
            let open = self.nodes[at]
                .children
                .clone()
                .filter(|&it| self.nodes[it].reward > CLOSED);
            at = open.rev().max_by(|a, b| score(a).total_cmp(&score(b)))?;
        }
        Some(at)
    }

    /// Renews the rewards from a node that has no subproblem up to the root.
    fn pass_up(&mut self, mut at: usize, added: usize) {
        loop {
            let children = &self.nodes[self.nodes[at].children.clone()];
            self.nodes[at].reward = children.iter().map(|it| it.reward).fold(CLOSED, f64::max);
            self.nodes[at].size += added;
            if at == 0 {
                return;
            }
            at = self.nodes[at].parent;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use safecount_core::query::Formula;

    /// The bounds of the leaves in the order taken. The root has the children 4 and 3, and the first
    /// of those the children 2 and 1.
    fn order_of(order: Order) -> Vec<f64> {
        static FORMULA: Formula<usize> = Formula::Atom(0);
        let leaf = |depth, bound| {
            let mut subproblem = Subproblem::whole(&FORMULA);
            (subproblem.depth, subproblem.bound) = (depth, bound);
            Some(subproblem)
        };
        let mut tree = Tree::new(order, 2, Subproblem::whole(&FORMULA));
        for children in [
            vec![leaf(1, 4.0), leaf(1, 3.0)],
            vec![leaf(2, 1.0), None, leaf(2, 2.0)],
        ] {
            let (taken, _) = tree.take(1).remove(0);
            tree.grow(taken, children);
        }
        tree.take(9)
            .iter()
            .map(|(_, subproblem)| subproblem.bound)
            .collect()
    }

    #[test]
    fn lambda_trades_depth_for_bound_and_exploration_favours_small_subtrees() {
        let adaptive = |lambda, exploration| {
            order_of(Order::Adaptive {
                lambda,
                exploration,
            })
        };
        assert_eq!(order_of(Order::BreadthFirst), [3.0, 1.0, 2.0]);
        assert_eq!(adaptive(0.0, 0.0), [3.0, 2.0, 1.0]);
        // The rewards are 0.625, 0.75 and 0.625, and exploration adds 1.93 c to the first, or 0.97 c.
        assert_eq!(adaptive(0.5, 0.12)[0], 2.0);
        assert_eq!(adaptive(0.5, 0.14)[0], 3.0);
    }
}
