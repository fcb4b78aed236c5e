//! Merges a topic's two subscriptions into one sequence of messages for each id.
//!
//! Only a transient-local subscription gets what a latched publisher sent earlier, and only a
//! volatile one hears plain publishers. What a latched publisher sends now therefore comes twice,
//! and either subscription may lag. r2r tells neither a message's sender nor its sequence number,
//! so twins are matched by their hash. A message that may be older than one passed on already is
//! held: it is dropped if its subscription catches up, and passed on if that does not.
//!
//! With one publisher for an id, the last message passed on is always the last one sent.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// How long a message waits for its twin. Fast DDS repairs a loss within 3 s.
const PATIENCE: Duration = Duration::from_secs(5);

/// A latched copy that comes this soon after the live one is taken for its twin without proof.
const PROMPT: Duration = Duration::from_secs(1);

/// Stands for a message, so that recent traffic takes next to no memory.
type Hash = u64;

/// The subscription that a message came by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Transient-local: everything from latched publishers, their history included.
    Latched,
    /// Volatile: whatever any publisher sends while the node runs.
    Live,
}

/// The recent traffic of one topic.
pub struct Merge<T> {
    ids: BTreeMap<String, Traffic<T>>,
}

struct Traffic<T> {
    /// Messages that came by one route alone so far, with their times, oldest first.
    latched: VecDeque<(Hash, Instant)>,
    live: VecDeque<(Hash, Instant)>,
    /// A message in doubt, and when to pass it on.
    held: Option<((Hash, T), Instant)>,
    passed: Option<Hash>,
}

impl<T> Default for Merge<T> {
    fn default() -> Self {
        Self {
            ids: BTreeMap::new(),
        }
    }
}

impl<T> Merge<T> {
    /// Takes a message, and returns it if it is to be acted on now.
    pub fn arrive(
        &mut self,
        id: String,
        route: Route,
        message: (Hash, T),
        now: Instant,
    ) -> Option<T> {
        let traffic = self.ids.entry(id).or_insert_with(|| Traffic {
            latched: VecDeque::new(),
            live: VecDeque::new(),
            held: None,
            passed: None,
        });
        traffic.arrive(route, message, now)
    }

    /// Returns the held messages that proved to be new, and forgets old traffic.
    pub fn release(&mut self, now: Instant) -> Vec<T> {
        let mut released = Vec::new();
        self.ids.retain(|_, traffic| {
            released.extend(traffic.release(now));
            traffic.held.is_some() || !traffic.latched.is_empty() || !traffic.live.is_empty()
        });
        released
    }
}

impl<T> Traffic<T> {
    fn arrive(&mut self, route: Route, message: (Hash, T), now: Instant) -> Option<T> {
        self.held = None;
        let (own, other) = match route {
            Route::Latched => (&mut self.latched, &mut self.live),
            Route::Live => (&mut self.live, &mut self.latched),
        };
        let twin = other.iter().position(|(earlier, _)| *earlier == message.0);
        let twin_came = twin.map(|index| other[index].1);
        if let Some(index) = twin {
            // Each route keeps a publisher's order, so what came before either twin has none.
            other.drain(..=index);
            own.clear();
        } else {
            own.push_back((message.0, now));
        }
        let other_is_ahead = other.back().map(|&(_, came)| came);

        match (route, twin_came, other_is_ahead) {
            (_, Some(_), None) if self.passed == Some(message.0) => None,
            // Whatever is new on the live route has just been sent.
            (_, _, None) | (Route::Live, None, _) => self.pass(message),
            // The newer message may be a plain publisher's, and then this route never catches up.
            (Route::Latched, Some(came), Some(_)) if now - came <= PROMPT => None,
            (_, _, Some(came)) => {
                self.held = Some((message, came + PATIENCE));
                None
            }
        }
    }

    fn release(&mut self, now: Instant) -> Option<T> {
        for route in [&mut self.latched, &mut self.live] {
            route.retain(|&(_, came)| now < came + PATIENCE);
        }
        let (message, _) = self.held.take_if(|(_, due)| *due <= now)?;
        self.pass(message)
    }

    fn pass(&mut self, (hash, message): (Hash, T)) -> Option<T> {
        self.passed = Some(hash);
        Some(message)
    }
}
