//! Branch and bound on neurons, which goes on in each piece from where it last stopped.

use std::collections::HashMap;

use safecount_core::number::Interval;

use super::budget::{Budget, Lease};
use super::ending::Ending;
use super::run::Run;
use super::witness::Candidate;
use super::{Search, Stop};
use crate::search::{Answer, Branching, Order, Task};

pub(super) struct Brancher<'a> {
    run: &'a Run<'a>,
    order: Order,
    paused: HashMap<usize, (Branching<'a>, Lease<'a>)>,
}

impl<'a> Brancher<'a> {
    /// In ABONN's order, unless `search` is breadth first.
    pub(super) fn new(run: &'a Run<'a>, search: Option<Search>) -> Self {
        let options = &run.options.search;
        let order = match search {
            Some(Search::BreadthFirst) => Order::BreadthFirst,
            _ => Order::Adaptive {
                lambda: options.lambda,
                exploration: options.exploration,
            },
        };
        let paused = HashMap::new();
        Self { run, order, paused }
    }

    pub(super) fn search(&mut self, budget: &Budget, piece: usize) -> Ending {
        let run = self.run;
        match self.answer(budget, piece) {
            None => return run.compiled.why_not(),
            Some(Answer::Safe) => run.certify(piece, Interval::ZERO, true),
            Some(Answer::Confirmed | Answer::TooClose) => {}
            Some(Answer::Aborted) => return budget.reason().into(),
            Some(Answer::TooLarge) => {
                let limit = run.options.memory_limit >> 20;
                return Ending::too_large(format!(
                    "the search needs more than the memory limit of {limit} MiB, or its values overflow"
                ));
            }
        }
        Stop::Finished.into()
    }

    /// `None` if the piece's program is too large.
    fn answer(&mut self, budget: &Budget, piece: usize) -> Option<Answer> {
        let (run, abort) = (self.run, || budget.is_spent());
        let paused = self.paused.remove(&piece).map(|(it, _lease)| it);
        let program = run.compiled.kept_program(piece)?;
        let start = || Branching::new(program, self.order, &abort);
        let mut branching = match paused.map_or_else(start, Ok) {
            Ok(branching) => branching,
            Err(answer) => return Some(answer),
        };
        let confirm = |points: Vec<Vec<f64>>| {
            let place = |position| Candidate { piece, position };
            run.try_points(points.into_iter().map(place).collect());
            run.is_decided()
        };
        let answer = branching.run(&Task {
            attacks: run.options.search.attack,
            bytes: budget.free_bytes(),
            confirm: &confirm,
            count: &|nodes| run.add_nodes(nodes),
            abort: &abort,
        });
        // Paused trees must leave most of the memory to the searches in between.
        let bytes = branching.bytes();
        let spare = (budget.free_bytes()).saturating_sub(run.options.memory_limit / 2);
        if answer == Answer::Aborted && bytes <= spare {
            let kept = run.budget.lease(bytes).map(|it| (piece, (branching, it)));
            self.paused.extend(kept);
        }
        Some(answer)
    }
}
