//! Decides whether any point of a small box violates, by splitting on the few ReLUs that are open in it.
//!
//! Halving boxes gets nowhere among dozens of beams. Here a linear program guides the search, and a
//! case is closed only by a [`Checker`]'s bound on the whole program.

mod certificate;
mod relaxation;
mod simplex;

use std::time::Instant;

use safecount_core::number::Interval;
use safecount_core::query::Formula;

use self::certificate::Checker;
use self::relaxation::Relaxation;
use self::simplex::{Simplex, Solved};
use crate::backend::{Outline, Program};

/// The most ways to violate, each a set of comparisons that hold together.
const MOST_WAYS: usize = 256;

pub(super) struct Splitting {
    relaxation: Relaxation,
    checker: Checker,
    ranges: Vec<Interval>,
    /// The ways that are not yet closed. The cases are those of the last.
    ways: Vec<Vec<usize>>,
    cases: Vec<Case>,
    /// How far the last certificate that failed was above the linear program, which leaves out the noise.
    allowance: f64,
    /// Whether some case could be neither closed nor split.
    has_failed: bool,
}

#[derive(Clone)]
struct Case {
    simplex: Simplex,
    /// The column of each ReLU that is split, and whether it is on.
    splits: Vec<(usize, bool)>,
}

pub(super) enum Finding {
    /// No point violates, in real arithmetic or in float32.
    Safe,
    /// This point of the cube is likely to. The search can go on if it does not.
    Candidate(Vec<f64>),
    /// The time is up. The search can go on.
    Paused,
    /// The search is over without a proof.
    Undecided,
}

impl Splitting {
    /// `None` if this is no way to decide the program.
    pub(super) fn new(program: &Program) -> Option<Self> {
        let (first, outline) = (program.layers.last()?.writes.start, Outline::new(program)?);
        let ranges = outline.ranges().to_vec();
        let formula = program.formula.substitute(&|&it| match ranges[first + it] {
            range if range.high < 0.0 => Formula::FALSE,
            range if range.low > 0.0 => Formula::TRUE,
            _ => Formula::Atom(it),
        });
        Some(Self {
            ways: ways(&formula).filter(|all| all.iter().all(|it| !it.is_empty()))?,
            relaxation: Relaxation::new(program, &outline)?,
            checker: Checker::new(program, &ranges),
            ranges,
            cases: Vec::new(),
            allowance: 0.0,
            has_failed: false,
        })
    }

    /// Goes on with the same program until there is something to say.
    pub(super) fn search(&mut self, program: &Program, end: Instant) -> Finding {
        while let Some(way) = self.ways.last().cloned() {
            if Instant::now() >= end {
                return Finding::Paused;
            }
            let case = self.cases.pop().unwrap_or_else(|| Case {
                simplex: self.relaxation.simplex(&way),
                splits: Vec::new(),
            });
            let candidate = self.work_on(case, &way, program);
            if self.cases.is_empty() {
                self.ways.pop();
            }
            if let Some(point) = candidate {
                return Finding::Candidate(point);
            }
        }
        if self.has_failed {
            Finding::Undecided
        } else {
            Finding::Safe
        }
    }

    /// Closes a case, splits it, or fails.
    fn work_on(&mut self, mut case: Case, way: &[usize], program: &Program) -> Option<Vec<f64>> {
        let mut target = -self.allowance;
        for is_last in [false, false, true] {
            let solved = case.simplex.solve(if is_last {
                -1e3 * self.allowance
            } else {
                target
            });
            let objective = case.simplex.objective();
            let (multipliers, is_over) = match solved {
                Solved::Below(multipliers) => (multipliers, false),
                _ if objective >= 0.0 => break,
                _ => (case.simplex.multipliers(), true),
            };
            let bound = self.bound(&case, &multipliers, way, program);
            if bound < 0.0 {
                // One case with large multipliers must not make all later ones go as far.
                self.allowance *= 0.9;
                return None;
            } else if is_over {
                break;
            } else if objective < target {
                self.allowance = 1.1 * (bound - objective);
            }
            target = (-self.allowance).min(2.0 * target);
        }
        let (point, margin) = self.relaxation.margin(&case.simplex, way);
        match self.relaxation.branch(&case.simplex, way) {
            None => self.has_failed = true,
            Some((relu, is_nearer_on)) => {
                for (mut part, is_on) in [(case.clone(), !is_nearer_on), (case, is_nearer_on)] {
                    part.simplex.pin(self.relaxation.variable(relu, is_on));
                    part.splits.push((self.relaxation.open[relu].column, is_on));
                    self.cases.push(part);
                }
            }
        }
        (margin >= 0.0).then_some(point)
    }

    /// Below 0 only if the comparisons of `way` never hold together in this case.
    fn bound(&self, case: &Case, multipliers: &[f64], way: &[usize], program: &Program) -> f64 {
        let mut ranges = self.ranges.clone();
        for &(column, is_on) in &case.splits {
            let range = &mut ranges[column];
            *(if is_on {
                &mut range.low
            } else {
                &mut range.high
            }) = 0.0;
        }
        let multipliers = (self.relaxation).by_column(multipliers, way, program.columns());
        // An overflow must not pass for a low bound.
        Some(self.checker.bound(program, &ranges, &multipliers))
            .filter(|it| it.is_finite())
            .unwrap_or(f64::MAX)
    }
}

/// The formula as alternatives, each a set of comparisons. `None` if there are too many.
fn ways(formula: &Formula<usize>) -> Option<Vec<Vec<usize>>> {
    let mut all = match formula {
        Formula::Atom(comparison) => vec![vec![*comparison]],
        Formula::Any(parts) => parts.iter().map(ways).collect::<Option<Vec<_>>>()?.concat(),
        Formula::All(parts) => parts.iter().try_fold(vec![Vec::new()], |all, part| {
            let own = ways(part).filter(|own| all.len() * own.len() <= MOST_WAYS)?;
            let joined = all
                .iter()
                .flat_map(|a| own.iter().map(move |b| [&a[..], b].concat()));
            Some(joined.collect())
        })?,
    };
    for way in &mut all {
        way.sort_unstable();
        way.dedup();
    }
    (all.len() <= MOST_WAYS).then_some(all)
}
