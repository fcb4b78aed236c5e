//! A formula in the two flat forms of `kernels/program.cuh`, which need no recursion to evaluate.

use safecount_core::query::Formula;

const HOLDS: u32 = u32::MAX;
const FAILS: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Node {
    kind: u32,
    first: u32,
    parts: u32,
    parent: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Branch {
    comparison: u32,
    if_true: u32,
    if_false: u32,
}

/// The tree in breadth-first order.
pub(super) fn nodes(formula: &Formula<usize>) -> Vec<Node> {
    let (mut queue, mut nodes) = (vec![(formula, 0)], Vec::new());
    while let Some(&(formula, parent)) = queue.get(nodes.len()) {
        let (kind, first, parts) = match formula {
            Formula::Atom(comparison) => (0, *comparison, &[][..]),
            Formula::All(parts) => (1, queue.len(), &parts[..]),
            Formula::Any(parts) => (2, queue.len(), &parts[..]),
        };
        queue.extend(parts.iter().map(|part| (part, nodes.len() as u32)));
        nodes.push(Node {
            kind,
            first: first as u32,
            parts: parts.len() as u32,
            parent,
        });
    }
    nodes
}

/// The jumps of several formulas, and where each one's start.
pub(super) fn branches<'a>(
    formulas: impl Iterator<Item = &'a Formula<usize>>,
) -> (Vec<Branch>, Vec<u32>) {
    let mut branches = Vec::new();
    let starts = formulas
        .map(|it| jump(it, HOLDS, FAILS, &mut branches))
        .collect();
    (branches, starts)
}

/// Adds the branches that lead to one of two places, and returns where they start.
fn jump(formula: &Formula<usize>, if_true: u32, if_false: u32, branches: &mut Vec<Branch>) -> u32 {
    match formula {
        Formula::Atom(comparison) => {
            branches.push(Branch {
                comparison: *comparison as u32,
                if_true,
                if_false,
            });
            branches.len() as u32 - 1
        }
        Formula::All(parts) => parts
            .iter()
            .rfold(if_true, |rest, part| jump(part, rest, if_false, branches)),
        Formula::Any(parts) => parts
            .iter()
            .rfold(if_false, |rest, part| jump(part, if_true, rest, branches)),
    }
}
