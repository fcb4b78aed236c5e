//! Halves one piece's boxes under two rules by turns, and gives most of the work to the better.
//!
//! Tails are far closer on large networks. Worst cases see ties, are cheaper on small networks, and
//! run on a GPU. Turns go by counted work, so the bounds depend on neither the clock nor the threads.

use std::sync::Arc;

use safecount_core::number::Interval;

use super::Verdict;
use super::budget::Budget;
use super::run::Run;
use crate::backend::{Dispatcher, Frontier, Program, Propagation, Refinement, Rule};

/// The rule that is ahead gets this many times the other's work.
const LEAD: f64 = 8.0;

/// Worst cases have this many multiplications to themselves, which end most small problems.
const HEAD_START: f64 = 4e6;

/// A rule's width is noted each time that its work has grown by this factor.
const NOTE_RATIO: f64 = 1.05;

/// About how far apart samples leave the bounds, as a share of the volume that they come from.
const SAMPLED_WIDTH: f64 = 1e-4;

pub(super) struct Portfolio<'a> {
    run: &'a Run<'a>,
    piece: usize,
    worst: Member<'a>,
    tails: Option<Member<'a>>,
}

struct Member<'a> {
    dispatcher: Dispatcher<'a>,
    /// What its first box costs.
    first_work: f64,
    /// Its work so far, and the distance between its bounds after that work.
    notes: Vec<(f64, f64)>,
    share: Interval,
    is_open: bool,
}

impl<'a> Portfolio<'a> {
    /// `frontier_bytes` is the most memory that the open boxes may take.
    pub(super) fn new(
        run: &'a Run<'a>,
        piece: usize,
        program: Arc<Program>,
        frontier_bytes: usize,
    ) -> Self {
        let (options, free) = (run.options, run.budget.free_bytes());
        let rules = [run.compiled.rule(), Rule::Tails];
        let has_tails = options.propagation == Propagation::Affine
            && !options.whole_boxes
            && !program.is_float32
            && program.dimension > 0
            && (rules.iter()).all(|rule| rule.scratch_bytes(&program) <= free / 4);
        let members = 1 + usize::from(has_tails);
        let member = |rule: Rule| Member {
            dispatcher: run.compiled.dispatcher_by(
                rule,
                program.clone(),
                frontier_bytes / members,
                free / members,
            ),
            first_work: rule.cube_work(&program),
            notes: vec![(0.0, 1.0)],
            share: Interval::UNIT,
            is_open: true,
        };
        Self {
            run,
            piece,
            worst: member(rules[0]),
            tails: has_tails.then(|| member(rules[1])),
        }
    }

    /// Whether there is the memory to bound a box.
    pub(super) fn has_room(&self) -> bool {
        self.worst.dispatcher.has_room()
    }

    /// Whether halving can do no more.
    pub(super) fn is_over(&self) -> bool {
        !self.worst.is_open || self.share().width() == 0.0
    }

    /// Bounds on the violating share of the piece.
    pub(super) fn share(&self) -> Interval {
        let other = self.tails.as_ref().map_or(Interval::UNIT, |it| it.share);
        self.worst.share.intersect(other)
    }

    /// Roughly the multiplications so far.
    pub(super) fn work(&self) -> f64 {
        self.worst.dispatcher.work() + self.tails.as_ref().map_or(0.0, |it| it.dispatcher.work())
    }

    /// Goes on until it is over, `budget` is spent, or `is_enough` says so.
    pub(super) fn go(&mut self, budget: &Budget, mut is_enough: impl FnMut(&Self) -> bool) {
        while !budget.is_spent() {
            let is_tails_turn = self.is_tails_turn();
            let member = self.tails.as_mut().filter(|_| is_tails_turn);
            member.unwrap_or(&mut self.worst).step(budget);
            let share = self.share();
            self.run.certify(self.piece, share, share.high == 0.0);
            if self.is_over() || is_enough(self) {
                break;
            }
        }
    }

    fn is_tails_turn(&self) -> bool {
        let is_started = self.worst.dispatcher.work() >= HEAD_START;
        let Some(tails) = self.tails.as_ref().filter(|it| it.is_open && is_started) else {
            return false;
        };
        let both = tails.work().min(self.worst.work());
        // Narrow bounds prove nothing safe, so until there is a verdict they earn only half.
        let weight = match tails.width_after(both) <= self.worst.width_after(both) {
            true if self.run.findings(|it| it.verdict() == Verdict::Unknown) => 1.0,
            true => LEAD,
            false => LEAD.recip(),
        };
        tails.work() <= weight * self.worst.work()
    }

    /// The open boxes whose samples would give the closest bounds. Boxes that were given up stay
    /// between those, so that may be the whole cube.
    pub(super) fn into_frontier(self) -> Frontier {
        let whole = Frontier::whole(self.worst.dispatcher.program().dimension);
        let width = |it: &Frontier| it.settled().width() + SAMPLED_WIDTH * it.open_share();
        let members = std::iter::once(self.worst).chain(self.tails);
        let frontiers = members.map(|mut member| member.dispatcher.take_frontier());
        frontiers.fold(whole, |best, own| match width(&own) < width(&best) {
            true => own,
            false => best,
        })
    }
}

impl Member<'_> {
    fn work(&self) -> f64 {
        self.dispatcher.work().max(self.first_work)
    }

    fn width_after(&self, work: f64) -> f64 {
        self.notes[self.notes.partition_point(|note| note.0 <= work) - 1].1
    }

    fn step(&mut self, budget: &Budget) {
        let Refinement { share, open, .. } = self.dispatcher.refine(&|| budget.is_spent());
        (self.share, self.is_open) = (share, open > 0);
        let work = self.dispatcher.work();
        if self
            .notes
            .last()
            .is_some_and(|note| work > NOTE_RATIO * note.0)
        {
            self.notes.push((work, share.width()));
        }
    }
}
