//! All that is known of the policies, and the standings that follow from it.

use std::collections::{HashMap, HashSet};

use safecount::unstable::fleet::{self, Candidate, Judgement, Order, Place, Rate, Score, Term};
use safecount::{LimitOutcome, Report, Verdict};
use serde::{Deserialize, Serialize};

use super::arguments::{Compare, Shard};
use super::spool::{Slot, Spool};
use crate::{Result, Status};

pub struct Fleet {
    pub run: Run,
    pub entries: Vec<Entry>,
    pub failed: Vec<Failure>,
    pub spool: Spool,
}

/// What holds for the table as a whole.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub version: String,
    pub order: Order,
    pub properties: Vec<Criterion>,
    pub baseline: Option<Baseline>,
    /// The probability with which all statistical bounds hold together.
    pub confidence: f64,
    /// The chance that one of them fails, which adds up over merged runs.
    pub risk: f64,
    pub shard: Option<Part>,
    /// The paths of the policies that Ctrl-C left without a count of every property.
    pub interrupted: Vec<String>,
    pub counts: Counts,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub name: String,
    pub weight: f64,
    /// Of its file, unless that is a pipe.
    pub sha256: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub fingerprint: String,
    pub compare: Compare,
    pub margin: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    #[serde(flatten)]
    pub shard: Shard,
    /// A hash of the names of the policies in all parts.
    pub fleet: String,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub made: usize,
    pub reused: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub sha256: String,
    pub fingerprint: String,
    pub path: String,
    /// The name, or the path if another policy has that name too.
    pub label: String,
    /// That its results are about the deterministic action, if it is stochastic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

pub struct Entry {
    pub policy: Identity,
    /// Where to load it again. A merged one has none.
    pub source: Option<Candidate>,
    /// One for each property, without the counterexamples: see [`Fleet::results`].
    pub reports: Vec<Report>,
    pub examples: Vec<Slot>,
    pub is_baseline: bool,
    /// A policy that is only there as the baseline need not meet the limits.
    pub is_gated: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub policy: Unloaded,
    pub error: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Unloaded {
    pub name: String,
    pub path: String,
}

/// One line of the table.
pub struct Row<'a> {
    pub place: Place,
    pub entry: &'a Entry,
    /// One for each property, or one for the score. None without a baseline, or for the baseline.
    pub against_baseline: Vec<Judgement>,
}

impl Failure {
    /// The error, after the policy's path unless it starts with that.
    pub fn explained(&self) -> String {
        match self.error.starts_with(&self.policy.path) {
            true => self.error.clone(),
            false => format!("{}: {}", self.policy.path, self.error),
        }
    }
}

impl Entry {
    pub fn push(&mut self, mut report: Report, spool: &Spool) -> Result<()> {
        let examples = std::mem::take(&mut report.counterexamples);
        self.examples.push(spool.put(&examples)?);
        self.reports.push(report);
        Ok(())
    }

    pub fn result(&self, property: usize, spool: &Spool) -> Result<Report> {
        let mut report = self.reports[property].clone();
        report.counterexamples = spool.get(&self.examples[property])?;
        Ok(report)
    }
}

impl Fleet {
    /// An entry's reports with their counterexamples.
    pub fn results(&self, entry: &Entry) -> Result<Vec<Report>> {
        let whole = |property| entry.result(property, &self.spool);
        (0..entry.reports.len()).map(whole).collect()
    }

    pub fn terms(&self, entry: &Entry) -> Vec<Term> {
        let pairs = self.run.properties.iter().zip(&entry.reports);
        let terms = pairs.map(|(property, report)| Term::new(property.weight, Some(report)));
        terms.collect()
    }

    /// Safest first.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let terms: Vec<_> = self.entries.iter().map(|it| self.terms(it)).collect();
        let baseline = self.entries.iter().find(|entry| entry.is_baseline);
        let row = |place: Place| {
            let entry = &self.entries[place.index];
            let against_baseline = self.compare(entry, baseline);
            Row {
                place,
                entry,
                against_baseline,
            }
        };
        fleet::rank(&terms, self.run.order)
            .into_iter()
            .map(row)
            .collect()
    }

    /// `other` is missing if the baseline failed or was interrupted.
    fn compare(&self, entry: &Entry, other: Option<&Entry>) -> Vec<Judgement> {
        let is_compared = entry.is_gated && !entry.is_baseline;
        let Some(baseline) = self.run.baseline.as_ref().filter(|_| is_compared) else {
            return Vec::new();
        };
        let rates = |entry: &Entry| match baseline.compare {
            Compare::Each => entry.reports.iter().map(Rate::from).collect(),
            Compare::Score => vec![self.score_as_rate(entry)],
        };
        let others = other.map(rates);
        let judge = |(index, rate): (usize, &Rate)| match &others {
            _ if entry.policy.fingerprint == baseline.fingerprint => Judgement::MET,
            Some(others) => fleet::against_baseline(rate, &others[index], baseline.margin),
            None => Judgement::UNDECIDED,
        };
        rates(entry).iter().enumerate().map(judge).collect()
    }

    fn score_as_rate(&self, entry: &Entry) -> Rate {
        let score = Score::new(&self.terms(entry), self.run.order);
        let any = |verdict| entry.reports.iter().any(|it| it.verdict == verdict);
        let verdict = [Verdict::Unsafe, Verdict::Unknown]
            .into_iter()
            .find(|&it| any(it));
        Rate {
            estimate: score.estimate,
            bounds: score.bounds,
            certified: score.certified,
            verdict: verdict.unwrap_or(Verdict::Safe),
            finished: true,
        }
    }

    /// The name, the path and the reason of each policy that has no row.
    pub fn without_results(&self) -> Vec<(&str, &str, &str)> {
        let ranked: HashSet<_> = self.entries.iter().map(|it| &it.policy.path).collect();
        let unbegun = self
            .run
            .interrupted
            .iter()
            .filter(|path| !ranked.contains(path));
        let unbegun = unbegun.map(|path| (&**path, &**path, "interrupted before it was counted"));
        let failed = self
            .failed
            .iter()
            .map(|it| (&*it.policy.name, &*it.policy.path, &*it.error));
        failed.chain(unbegun).collect()
    }

    pub fn has_statistics(&self) -> bool {
        let mut reports = self.entries.iter().flat_map(|entry| &entry.reports);
        reports.any(|report| report.statistical.is_some())
    }

    /// Orders the entries by name and gives each its label, so that no table depends on how the work was split.
    pub fn tidy(&mut self) {
        (self.entries).sort_by_cached_key(|it| (it.policy.name.clone(), it.policy.path.clone()));
        self.failed
            .sort_by(|a, b| a.policy.path.cmp(&b.policy.path));
        self.failed.dedup();
        let labels: [fn(&Identity) -> String; 2] = [
            |it| it.path.clone(),
            |it| format!("{} ({:.12})", it.path, it.fingerprint),
        ];
        for entry in &mut self.entries {
            entry.policy.label.clone_from(&entry.policy.name);
        }
        for longer in labels {
            let mut uses = HashMap::<String, usize>::new();
            for entry in &self.entries {
                *uses.entry(entry.policy.label.clone()).or_default() += 1;
            }
            for entry in self
                .entries
                .iter_mut()
                .filter(|it| uses[&it.policy.label] > 1)
            {
                entry.policy.label = longer(&entry.policy);
            }
        }
    }

    pub fn status(&self, rows: &[Row]) -> Status {
        match worst(rows.iter().filter_map(Row::gate)) {
            _ if !self.failed.is_empty() => Status::BadInput,
            Some(LimitOutcome::Exceeded) => Status::Exceeded,
            Some(LimitOutcome::Undecided) => Status::Undecided,
            _ if !self.run.interrupted.is_empty() => Status::Interrupted,
            _ => Status::Met,
        }
    }
}

impl Row<'_> {
    /// How it stands to all its limits and the baseline, if it has any.
    pub fn gate(&self) -> Option<LimitOutcome> {
        let limits = self.entry.reports.iter().filter_map(|report| report.limit);
        let limits = limits.filter(|_| self.entry.is_gated).map(|it| it.outcome);
        worst(limits.chain(self.against_baseline.iter().map(|it| it.outcome)))
    }
}

pub fn worst(outcomes: impl Iterator<Item = LimitOutcome>) -> Option<LimitOutcome> {
    outcomes.max_by_key(|outcome| match outcome {
        LimitOutcome::Met => 0,
        LimitOutcome::Undecided => 1,
        LimitOutcome::Exceeded => 2,
    })
}
