//! What a ranking says of itself and of its policies, under the names of its JSON.

use serde::{Deserialize, Serialize};

use super::files::Candidate;
use super::{Compare, Order, Shard};

/// What holds for a ranking as a whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// That of safecount.
    pub version: String,
    /// What the scores are.
    pub order: Order,
    /// In the order of each policy's reports.
    pub properties: Vec<Criterion>,
    /// What the policies are compared with.
    pub baseline: Option<Baseline>,
    /// The probability with which all statistical bounds hold together.
    pub confidence: f64,
    /// The chance that one of them fails, which adds up over merged runs.
    pub risk: f64,
    /// Which part of the policies it has, if not all.
    pub shard: Option<Part>,
    /// The recording that the rates are over, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scans: Option<Scans>,
    /// The paths of the policies that cancelling left without a count of every property.
    pub interrupted: Vec<String>,
    /// How much the store saved.
    pub counts: Counts,
}

/// A property's part in the scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Criterion {
    /// The property's name.
    pub name: String,
    /// Its weight in the mean.
    pub weight: f64,
    /// Of its file, unless that is a pipe.
    pub sha256: Option<String>,
}

/// The policy than which no other may be worse.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Baseline {
    /// As in its [`Identity`].
    pub fingerprint: String,
    /// What is compared.
    pub compare: Compare,
    /// How far a rate may lie above the baseline's.
    pub margin: f64,
}

/// A shard of some policies.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Which one.
    #[serde(flatten)]
    pub shard: Shard,
    /// A hash of the names of the policies in all parts.
    pub fleet: String,
}

/// The recording that a ranking is over.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scans {
    /// As it was given.
    pub path: String,
    /// A hash of its files, the chosen topics and the monitor's settings.
    pub fingerprint: String,
}

/// Where the results came from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Counted in this run.
    pub made: usize,
    /// Found in the store.
    pub reused: usize,
}

/// A policy that has results.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// Its [`Policy::name`](crate::Policy::name).
    pub name: String,
    /// Of its checkpoint.
    pub sha256: String,
    /// A hash of its checkpoint and its description.
    pub fingerprint: String,
    /// As it was given or found.
    pub path: String,
    /// The name, or the path if another policy has that name too.
    pub label: String,
    /// That its results are about the deterministic action, if it is stochastic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A policy that could not be loaded or counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// Which one.
    pub policy: Unloaded,
    /// Why.
    pub error: String,
}

/// What is known of a policy without loading it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unloaded {
    /// The stem of its file.
    pub name: String,
    /// As it was given or found.
    pub path: String,
}

impl Failure {
    pub(super) fn new(candidate: &Candidate, error: impl ToString) -> Self {
        let (name, path) = (candidate.name(), candidate.path.display().to_string());
        let (policy, error) = (Unloaded { name, path }, error.to_string());
        Self { policy, error }
    }

    /// The error, after the policy's path unless it starts with that.
    pub fn explained(&self) -> String {
        match self.error.starts_with(&self.policy.path) {
            true => self.error.clone(),
            false => format!("{}: {}", self.policy.path, self.error),
        }
    }
}
