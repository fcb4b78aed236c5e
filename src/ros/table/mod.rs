//! Which policies and properties are current, and what is known about each pair of them.
//!
//! It does no I/O, and is generic over policies `P`, properties `Q` and results `R`.

mod jobs;
mod queue;
mod siblings;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use safecount::Cancel;

pub use jobs::Job;
use queue::{Need, Queue, Ticket};

/// What the table needs to know of a result.
pub trait Figures {
    /// Whether it says at least as much as `other`.
    fn is_as_good_as(&self, other: &Self) -> bool;
    /// Whether it tells roughly what the rate is.
    fn is_estimate(&self) -> bool;
    fn has_undecided_limit(&self) -> bool;
    /// The confidence of its statistical bounds, if it has any.
    fn confidence(&self) -> Option<f64>;
}

/// Something loaded from a message.
pub struct Loaded<T> {
    /// Equal for two messages under one id only if they have the same results.
    pub version: String,
    pub value: T,
}

/// Names a policy and a property. Pairs sort by policy, source and place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub policy_id: String,
    pub source_id: String,
    index: usize,
}

/// How far the count of a pair has come.
#[derive(Debug, PartialEq)]
pub enum State<R> {
    /// No figures yet.
    Waiting,
    Narrowing(R),
    Finished(R),
    Failed(String),
}

impl<R> State<R> {
    pub fn figures(&self) -> Option<&R> {
        match self {
            State::Narrowing(figures) | State::Finished(figures) => Some(figures),
            State::Waiting | State::Failed(_) => None,
        }
    }
}

/// A current pair, with its own copies of the policy and the property.
pub struct Row<P, Q, R> {
    pub policy: P,
    pub property: Q,
    pub state: State<R>,
    /// Whether the result comes from the store.
    pub restored: bool,
    /// The confidence of the finished result, or of the recount that is due. 1 if there is none.
    confidence: f64,
}

/// What a message did to the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It repeats what is current, and the results stand.
    None,
    /// Any earlier results under its id are gone.
    Replaced,
}

pub type Entry<T> = Result<Loaded<T>, String>;

/// The current policies, property sources and results.
pub struct Table<P, Q, R> {
    /// Each with whether it is deployed.
    policies: BTreeMap<String, (Entry<P>, bool)>,
    sources: BTreeMap<String, Entry<Vec<Q>>>,
    rows: BTreeMap<Pair, Row<P, Q, R>>,
    queue: Queue,
    /// The one job that is out. Once it is cancelled, whatever it reports is ignored.
    running: Option<(Ticket, Cancel)>,
    /// The pairs that [`Table::restore`] has not seen.
    new_pairs: BTreeSet<Pair>,
}

impl<P: Clone, Q: Clone, R: Figures> Table<P, Q, R> {
    pub fn new() -> Self {
        Self {
            policies: BTreeMap::new(),
            sources: BTreeMap::new(),
            rows: BTreeMap::new(),
            queue: Queue::default(),
            running: None,
            new_pairs: BTreeSet::new(),
        }
    }

    /// Makes `policy` the one under `id`. An error replaces it too: the old results no longer
    /// describe what the sender runs.
    pub fn set_policy(&mut self, id: &str, policy: Entry<P>, deployed: bool) -> Change {
        let change = change(self.policies.get(id).map(|(old, _)| old), &policy);
        self.policies.insert(id.into(), (policy, deployed));
        if change == Change::Replaced {
            self.renew(|policy_id, _| policy_id == id);
        }
        self.review_needs(id);
        change
    }

    /// Forgets the policy `id`, with its results or its error.
    pub fn withdraw_policy(&mut self, id: &str) -> Change {
        if self.policies.remove(id).is_none() {
            return Change::None;
        }
        self.renew(|policy_id, _| policy_id == id);
        Change::Replaced
    }

    /// Forgets the source `id`, with its results or its error.
    pub fn withdraw_source(&mut self, id: &str) -> Change {
        if self.sources.remove(id).is_none() {
            return Change::None;
        }
        self.renew(|_, source_id| source_id == id);
        Change::Replaced
    }

    /// The policy under `id`, or why it did not load, and whether it is deployed.
    pub fn policy(&self, id: &str) -> Option<(&Entry<P>, bool)> {
        let (entry, deployed) = self.policies.get(id)?;
        Some((entry, *deployed))
    }

    /// The id of each policy that loaded, the policy, and whether it is deployed.
    pub fn good_policies(&self) -> impl Iterator<Item = (&String, &P, bool)> {
        let policies = self.policies.iter();
        policies.filter_map(|(id, (entry, flag))| Some((id, &entry.as_ref().ok()?.value, *flag)))
    }

    /// The id of each source that loaded, and the source.
    pub fn good_sources(&self) -> impl Iterator<Item = (&String, &Loaded<Vec<Q>>)> {
        let sources = self.sources.iter();
        sources.filter_map(|(id, entry)| Some((id, entry.as_ref().ok()?)))
    }

    pub fn pairs(&self) -> usize {
        self.rows.len()
    }

    /// The pairs of one policy, in order.
    pub fn rows_of(&self, policy_id: &str) -> impl Iterator<Item = (&Pair, &Row<P, Q, R>)> {
        let first = Pair {
            policy_id: policy_id.into(),
            source_id: String::new(),
            index: 0,
        };
        let rows = self.rows.range(first.clone()..);
        rows.take_while(move |(pair, _)| pair.policy_id == first.policy_id)
    }

    /// Every pair of a good policy and a good property, in order.
    pub fn rows(&self) -> impl Iterator<Item = (&Pair, &Row<P, Q, R>)> {
        self.rows.iter()
    }

    /// The id and the error of each policy that did not load.
    pub fn bad_policies(&self) -> impl Iterator<Item = (&String, &String)> {
        let policies = self.policies.iter();
        policies.filter_map(|(id, (entry, _))| Some((id, entry.as_ref().err()?)))
    }

    /// The id and the error of each source that did not load.
    pub fn bad_sources(&self) -> impl Iterator<Item = (&String, &String)> {
        let sources = self.sources.iter();
        sources.filter_map(|(id, entry)| Some((id, entry.as_ref().err()?)))
    }

    /// Drops all work for the policy and source ids that `affected` picks, and queues it afresh.
    fn renew(&mut self, affected: impl Fn(&str, &str) -> bool) {
        let stands = |pair: &Pair| !affected(&pair.policy_id, &pair.source_id);
        self.rows.retain(|pair, _| stands(pair));
        self.new_pairs.retain(stands);
        self.queue.0.retain(|ticket| stands(&ticket.pair));
        if (self.running.as_ref()).is_some_and(|(ticket, _)| !stands(&ticket.pair)) {
            self.cancel();
        }
        self.add_rows(affected);
    }

    /// Queues each pair of those ids that has no row.
    fn add_rows(&mut self, affected: impl Fn(&str, &str) -> bool) {
        for (policy_id, (policy, deployed)) in &self.policies {
            for (source_id, source) in &self.sources {
                let (Ok(policy), Ok(source), true) =
                    (policy, source, affected(policy_id, source_id))
                else {
                    continue;
                };
                for (index, property) in source.value.iter().enumerate() {
                    let pair = Pair {
                        policy_id: policy_id.clone(),
                        source_id: source_id.clone(),
                        index,
                    };
                    if self.rows.contains_key(&pair) {
                        continue;
                    }
                    let row = Row {
                        policy: policy.value.clone(),
                        property: property.clone(),
                        state: State::Waiting,
                        restored: false,
                        confidence: 1.0,
                    };
                    self.queue.push(pair.clone(), row.need(*deployed));
                    self.new_pairs.insert(pair.clone());
                    self.rows.insert(pair, row);
                }
            }
        }
    }

    /// Follows a change of whether the policy `id` is deployed.
    fn review_needs(&mut self, id: &str) {
        let deployed = self.is_deployed(id);
        let running = self.running.iter_mut().map(|(ticket, _)| ticket);
        let tickets = self.queue.0.iter_mut().chain(running);
        for ticket in tickets.filter(|ticket| ticket.pair.policy_id == id) {
            if let Some(row) = self.rows.get(&ticket.pair) {
                ticket.need = row.need(deployed);
            }
        }
    }

    fn is_deployed(&self, id: &str) -> bool {
        matches!(self.policies.get(id), Some((_, true)))
    }
}

impl<P, Q, R: Figures> Row<P, Q, R> {
    fn need(&self, deployed: bool) -> Need {
        match &self.state {
            State::Waiting if deployed => Need::Urgent,
            State::Narrowing(figures) if deployed && figures.has_undecided_limit() => Need::Urgent,
            State::Finished(_) => Need::Recount,
            _ => Need::Ordinary,
        }
    }
}

fn change<T>(old: Option<&Entry<T>>, new: &Entry<T>) -> Change {
    match (old, new) {
        (Some(Ok(old)), Ok(new)) if old.version == new.version => Change::None,
        _ => Change::Replaced,
    }
}
