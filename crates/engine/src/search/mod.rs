//! Looks for one violation, or proves that there is none: gradient attacks, and branch and bound.
//!
//! Everything here works on eight problems at once, one in each lane of a vector.

mod dual;
mod linear;
mod net;
mod pgd;
mod refine;
mod root;
mod subproblem;
mod tree;

use rayon::prelude::*;

pub(crate) use self::net::{LANES, Net};
pub(crate) use self::pgd::Pgd;
use self::root::Root;
use self::subproblem::{Expander, Expansion, Subproblem};
pub(crate) use self::tree::Order;
use self::tree::Tree;
use crate::backend::Program;

/// With the attack on, one round in this many ascends from its candidates, for this many steps.
const ASCENT_INTERVAL: u64 = 16;
const ASCENT_STEPS: usize = 16;

/// The first refinement of the root splits this often for each end of a range, and each later one
/// this many times as often, up to that many.
const SPLITS: (usize, usize, usize) = (8, 4, 512);

/// Before the first refinement, the tree gets this many times the root's work, and later as much as
/// the root has had. It always gets at least that much.
const PATIENCE: (usize, usize) = (4, 10_000_000);

/// Refining ends once it leaves more than this share of the ranges' looseness.
const FRUITLESS: f64 = 0.9;

/// What a search asks of its caller.
pub(crate) struct Task<'a> {
    /// Whether to ascend from the bounds' candidates, rather than only try them.
    pub attacks: bool,
    /// The most memory for the tree.
    pub bytes: usize,
    /// Whether any of these points of the cube is a counterexample. That ends the search.
    pub confirm: &'a (dyn Fn(Vec<Vec<f64>>) -> bool + Sync),
    /// Is told how many more nodes were bounded.
    pub count: &'a (dyn Fn(u64) + Sync),
    pub abort: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// No point of the cube violates.
    Safe,
    Confirmed,
    /// The search ended, but in some part the policy is within rounding error of a violation.
    TooClose,
    Aborted,
    /// The tree outgrew its memory, or a value float64.
    TooLarge,
}

/// A tree of splits on neurons, over one program's cube.
pub(crate) struct Branching<'a> {
    program: &'a Program,
    root: Root,
    /// The work that the tree gets before the root is refined. `None` if it never is again.
    patience: Option<usize>,
    tree: Tree<'a>,
    rounds: u64,
    /// Some leaf was neither shown to be safe, nor could it be divided.
    is_stuck: bool,
    /// Whether that ends the search, which is only for a proof.
    stops_when_stuck: bool,
}

impl<'a> Branching<'a> {
    /// Bounds the root. The error is the answer, where no tree is needed or none can be had.
    pub(crate) fn new(
        program: &'a Program,
        order: Order,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Result<Self, Answer> {
        if program.constant() == Some(false) {
            return Err(Answer::Safe);
        }
        let root = Root::new(program, None, 0, abort).ok_or_else(|| match abort() {
            true => Answer::Aborted,
            false => Answer::TooLarge,
        })?;
        Ok(Self {
            program,
            patience: Some(PATIENCE.1.max(PATIENCE.0 * root.work)),
            tree: Tree::new(order, root.neurons, Subproblem::whole(&program.formula)),
            root,
            rounds: 0,
            is_stuck: false,
            stops_when_stuck: program.is_float32,
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.tree.bytes() + size_of::<f64>() * self.root.net.weights()
    }

    /// Branches until every part of the cube is safe, or one has a counterexample. It may be called
    /// again only after [`Answer::Aborted`], which leaves every open leaf in the tree.
    pub(crate) fn run(&mut self, task: &Task) -> Answer {
        loop {
            match self.branch(task) {
                Some(answer) => return answer,
                None => self.refine(task),
            }
        }
    }

    /// If that is aborted, the tree has another turn first.
    fn refine(&mut self, task: &Task) {
        let splits = SPLITS.0.max(SPLITS.1 * self.root.splits);
        let refined = Root::new(self.program, Some(&self.root), splits, task.abort);
        let is_fruitless = |root: &Root| root.looseness() > FRUITLESS * self.root.looseness();
        let is_over = refined
            .as_ref()
            .is_some_and(|it| splits >= SPLITS.2 || is_fruitless(it));
        if let Some(refined) = refined {
            self.root = refined;
        }
        self.patience = (!is_over).then_some(PATIENCE.1.max(self.root.work));
    }

    /// `None` once it is time to refine the root.
    fn branch(&mut self, task: &Task) -> Option<Answer> {
        let mut expanders = Vec::new();
        while self.tree.is_open() && !(self.is_stuck && self.stops_when_stuck) {
            if (task.abort)() {
                return Some(Answer::Aborted);
            } else if self.tree.bytes() > task.bytes {
                return Some(Answer::TooLarge);
            } else if self.patience == Some(0) {
                return None;
            }
            let leaves = self.tree.take(rayon::current_num_threads());
            while expanders.len() < leaves.len() {
                expanders.push(Expander::new(&self.root, &self.program.formula));
            }
            let ascents = task.attacks && self.rounds.is_multiple_of(ASCENT_INTERVAL);
            let steps = if ascents { ASCENT_STEPS } else { 0 };
            self.rounds += 1;
            let work = leaves.into_par_iter().zip(&mut expanders);
            let expansions: Vec<(usize, Expansion)> = work
                .map(|((leaf, subproblem), expander)| {
                    (leaf, expander.expand(subproblem, steps, task.abort))
                })
                .collect();
            let work = expanders.iter_mut().map(Expander::take_work).sum();
            self.patience = self.patience.map(|left| left.saturating_sub(work));
            for (leaf, expansion) in expansions {
                (task.count)(expansion.bounded);
                if !expansion.points.is_empty() && (task.confirm)(expansion.points) {
                    return Some(Answer::Confirmed);
                }
                self.is_stuck |= expansion.is_stuck;
                self.tree.grow(leaf, expansion.children);
            }
        }
        Some(match self.is_stuck {
            true => Answer::TooClose,
            false => Answer::Safe,
        })
    }
}

/// Each column's range at the root: without splits, and after a refinement with so many.
#[cfg(test)]
pub(crate) fn root_ranges(
    program: &Program,
    splits: usize,
) -> [Vec<safecount_core::number::Interval>; 2] {
    let first = Root::new(program, None, 0, &|| false).unwrap();
    let refined = Root::new(program, Some(&first), splits, &|| false).unwrap();
    [first, refined].map(|root| root.facts.iter().map(|it| it.range).collect())
}
