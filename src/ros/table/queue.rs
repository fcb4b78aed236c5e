//! Which pair is counted next, and when the running one gives way.
//!
//! A count cannot be resumed, so giving way loses its work. Each turn is therefore much longer than
//! the last, which keeps the loss to a fraction of the whole and lets every count end. Before
//! those turns, each pair gets a glance, which ends once it has an estimate.

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use super::Pair;

/// How long a pair's first turn may keep another pair waiting.
const FIRST_TURN: Duration = Duration::from_secs(2);
const GROWTH: u32 = 8;

/// How long a glance may go on with an estimate. Small networks are counted within it.
const GLANCE: Duration = Duration::from_millis(200);

/// How soon a pair is needed, soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A deployed policy has no figures yet, or a limit that is undecided.
    Urgent,
    Ordinary,
    /// It has a result, whose confidence is too low for a table that has grown.
    Recount,
}

/// A pair's claim on the threads.
#[derive(Debug)]
pub struct Ticket {
    pub pair: Pair,
    pub need: Need,
    /// How often it has given way, not counting its glance.
    turns: u32,
    /// Whether it has never given way.
    is_new: bool,
    pub has_estimate: bool,
    /// When it began to wait or, once it runs, to run.
    pub since: Instant,
}

/// The waiting pairs, in order of arrival.
#[derive(Default)]
pub struct Queue(pub Vec<Ticket>);

impl Ticket {
    fn is_glancing(&self) -> bool {
        self.is_new && self.has_estimate
    }
}

impl Queue {
    pub fn push(&mut self, pair: Pair, need: Need) {
        self.0.push(Ticket {
            pair,
            need,
            turns: 0,
            is_new: true,
            has_estimate: false,
            since: Instant::now(),
        });
    }

    /// Queues a pair that has given way.
    pub fn push_again(&mut self, ticket: &Ticket) {
        let was_glance = ticket.is_glancing() && ticket.since.elapsed() < FIRST_TURN;
        self.0.push(Ticket {
            pair: ticket.pair.clone(),
            turns: ticket.turns.saturating_add((!was_glance).into()),
            is_new: false,
            since: Instant::now(),
            ..*ticket
        });
    }

    pub fn pop(&mut self) -> Option<Ticket> {
        let ticket = self.0.remove(self.first()?);
        Some(Ticket {
            since: Instant::now(),
            ..ticket
        })
    }

    /// When `running` is to give way, if ever. It would end by itself within `time_limit`.
    pub fn turn_ends(&self, running: &Ticket, time_limit: Duration) -> Option<Instant> {
        let next = &self.0[self.first()?];
        if next.need < running.need && next.pair.policy_id != running.pair.policy_id {
            return Some(next.since);
        }
        // A count that has run for a while is not given up so lightly.
        let has_run = next.since.saturating_duration_since(running.since);
        let is_first = next.is_new && next.need <= running.need && next.need != Need::Recount;
        if is_first && running.is_glancing() && has_run < FIRST_TURN {
            return Some(running.since + GLANCE);
        }
        let turn = FIRST_TURN.checked_mul(GROWTH.checked_pow(running.turns)?)?;
        let is_worthwhile = match (next.need, next.turns).cmp(&(running.need, running.turns)) {
            Ordering::Less => true,
            // Between equals, it is not worth losing a good part of a whole count.
            Ordering::Equal => turn <= time_limit / 4,
            Ordering::Greater => false,
        };
        let begins = running.since.max(next.since);
        is_worthwhile.then(|| begins.checked_add(turn))?
    }

    fn first(&self) -> Option<usize> {
        let rank = |it: &Ticket| (it.need, it.turns, !it.is_new);
        (0..self.0.len()).min_by_key(|&index| rank(&self.0[index]))
    }
}
