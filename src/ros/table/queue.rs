//! Which pair is counted next, and when the running one gives way.
//!
//! A count cannot be resumed, so giving way loses its work. Each turn is therefore much longer than
//! the last, which keeps the loss to a fraction of the whole and lets every count end.

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use super::Pair;

/// How long a pair's first turn may keep another pair waiting.
const FIRST_TURN: Duration = Duration::from_secs(2);
const GROWTH: u32 = 8;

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
    /// How often it has given way.
    pub turns: u32,
    /// When it began to wait or, once it runs, to run.
    pub since: Instant,
}

/// The waiting pairs, in order of arrival.
#[derive(Default)]
pub struct Queue(pub Vec<Ticket>);

impl Queue {
    pub fn push(&mut self, pair: Pair, need: Need, turns: u32) {
        self.0.push(Ticket {
            pair,
            need,
            turns,
            since: Instant::now(),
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
        (0..self.0.len()).min_by_key(|&index| (self.0[index].need, self.0[index].turns))
    }
}
