//! Looks for one violation, or proves that there is none: gradient attacks, and branch and bound.
//!
//! Everything here works on eight problems at once, one in each lane of a vector.

mod climb;
mod domain;
mod dual;
mod linear;
mod net;
mod root;
mod tree;

use rayon::prelude::*;

pub(crate) use self::climb::Climber;
use self::domain::{Domain, Expander, Expansion};
pub(crate) use self::net::{LANES, Net};
use self::root::Root;
pub(crate) use self::tree::Order;
use self::tree::Tree;
use crate::backend::Program;

/// With the attack on, one round in this many climbs from its candidates, for this many steps.
const CLIMB_INTERVAL: u64 = 8;
const CLIMB_STEPS: usize = 16;

/// What a search asks of its caller.
pub(crate) struct Task<'a> {
    pub program: &'a Program,
    pub order: Order,
    /// Whether to climb from the bounds' candidates, rather than only try them.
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

/// Branches on neurons until every part of the cube is safe, or one has a counterexample.
pub(crate) fn branch_and_bound(task: &Task) -> Answer {
    if task.program.constant() == Some(false) {
        return Answer::Safe;
    }
    let Some(root) = Root::new(task.program, task.abort) else {
        return match (task.abort)() {
            true => Answer::Aborted,
            false => Answer::TooLarge,
        };
    };
    let whole = Domain::whole(&task.program.formula);
    let mut tree = Tree::new(task.order, root.neurons, whole);
    let (mut expanders, mut answer) = (Vec::new(), Answer::Safe);
    for round in 0.. {
        let leaves = tree.take(rayon::current_num_threads());
        if leaves.is_empty() {
            break;
        } else if (task.abort)() {
            return Answer::Aborted;
        } else if tree.bytes() > task.bytes {
            return Answer::TooLarge;
        }
        while expanders.len() < leaves.len() {
            expanders.push(Expander::new(&root, &task.program.formula));
        }
        let climbs = task.attacks && round % CLIMB_INTERVAL == 0;
        let steps = if climbs { CLIMB_STEPS } else { 0 };
        let work = leaves.into_par_iter().zip(&mut expanders);
        let expansions: Vec<(usize, Expansion)> = work
            .map(|((leaf, domain), expander)| (leaf, expander.expand(domain, steps)))
            .collect();
        for (leaf, expansion) in expansions {
            (task.count)(expansion.bounded);
            if !expansion.points.is_empty() && (task.confirm)(expansion.points) {
                return Answer::Confirmed;
            }
            if expansion.is_stuck {
                answer = Answer::TooClose;
            }
            tree.grow(leaf, expansion.children);
        }
    }
    answer
}
