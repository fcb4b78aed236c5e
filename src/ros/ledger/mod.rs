//! Which policies and properties are current, and what is known about each pair of them.
//!
//! It does no I/O, and is generic over policies `P`, properties `Q` and results `R`.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use safecount::Cancel;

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

/// A current pair, with its own copies of the policy and the property.
pub struct Row<P, Q, R> {
    pub policy: P,
    pub property: Q,
    pub state: State<R>,
}

/// A count to run. Its outcome must reach [`Ledger::finish`], even if it is cancelled.
pub struct Job<P, Q> {
    pub policy: P,
    pub property: Q,
    pub cancel: Cancel,
}

/// What a message did to the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It repeats what is current, and the results stand.
    None,
    /// Any earlier results under its id are gone.
    Replaced,
}

type Entry<T> = Result<Loaded<T>, String>;

/// The current policies, property sources and results.
pub struct Ledger<P, Q, R> {
    /// Each with whether it is deployed.
    policies: BTreeMap<String, (Entry<P>, bool)>,
    sources: BTreeMap<String, Entry<Vec<Q>>>,
    rows: BTreeMap<Pair, Row<P, Q, R>>,
    queue: VecDeque<Pair>,
    /// The one job that is out. Once it is cancelled, whatever it reports is ignored.
    running: Option<(Pair, Cancel)>,
}

impl<P: Clone, Q: Clone, R> Ledger<P, Q, R> {
    pub fn new() -> Self {
        Self {
            policies: BTreeMap::new(),
            sources: BTreeMap::new(),
            rows: BTreeMap::new(),
            queue: VecDeque::new(),
            running: None,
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
        self.put_deployed_first();
        change
    }

    /// Makes `properties` the ones under `id`. An error replaces them too.
    pub fn set_source(&mut self, id: &str, properties: Entry<Vec<Q>>) -> Change {
        let change = change(self.sources.get(id), &properties);
        if change == Change::Replaced {
            self.sources.insert(id.into(), properties);
            self.renew(|_, source_id| source_id == id);
            self.put_deployed_first();
        }
        change
    }

    /// Forgets the source `id`, with its results or its error.
    pub fn withdraw_source(&mut self, id: &str) -> Change {
        if self.sources.remove(id).is_none() {
            return Change::None;
        }
        self.renew(|_, source_id| source_id == id);
        Change::Replaced
    }

    /// The next count to run, unless one is still out.
    pub fn next_job(&mut self) -> Option<Job<P, Q>> {
        if self.running.is_some() {
            return None;
        }
        let pair = self.queue.pop_front()?;
        let row = self.rows.get(&pair)?;
        let job = Job {
            policy: row.policy.clone(),
            property: row.property.clone(),
            cancel: Cancel::default(),
        };
        self.running = Some((pair, job.cancel.clone()));
        Some(job)
    }

    /// Enters the running job's figures so far.
    pub fn narrow(&mut self, result: R) {
        if let Some((pair, cancel)) = &self.running
            && !cancel.is_cancelled()
            && let Some(row) = self.rows.get_mut(pair)
        {
            row.state = State::Narrowing(result);
        }
    }

    /// Ends the running job. Returns its pair and row, unless they were replaced meanwhile.
    pub fn finish(&mut self, outcome: Result<R, String>) -> Option<(Pair, &Row<P, Q, R>)> {
        let (pair, cancel) = self.running.take()?;
        if cancel.is_cancelled() {
            return None;
        }
        let row = self.rows.get_mut(&pair)?;
        row.state = outcome.map_or_else(State::Failed, State::Finished);
        Some((pair, row))
    }

    /// Cancels the running job, for shutting down.
    pub fn cancel(&self) {
        if let Some((_, cancel)) = &self.running {
            cancel.cancel();
        }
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
        self.queue.retain(stands);
        if self.running.as_ref().is_some_and(|(pair, _)| !stands(pair)) {
            self.cancel();
        }

        for (policy_id, (policy, _)) in &self.policies {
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
                    let row = Row {
                        policy: policy.value.clone(),
                        property: property.clone(),
                        state: State::Waiting,
                    };
                    self.queue.push_back(pair.clone());
                    self.rows.insert(pair, row);
                }
            }
        }
    }

    fn put_deployed_first(&mut self) {
        let waits = |pair: &Pair| !matches!(self.policies.get(&pair.policy_id), Some((_, true)));
        self.queue.make_contiguous().sort_by_key(waits);
    }
}

fn change<T>(old: Option<&Entry<T>>, new: &Entry<T>) -> Change {
    match (old, new) {
        (Some(Ok(old)), Ok(new)) if old.version == new.version => Change::None,
        _ => Change::Replaced,
    }
}
