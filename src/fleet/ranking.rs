//! All that is known of the policies, and the order that follow from it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use safecount_core::error::Result;

use super::baseline::against_baseline;
use super::files::Candidate;
use super::spool::{Slot, Spool};
use super::task::Task;
use super::{Compare, Comparison, Failure, Identity, Place, Rate, Run, Score, Term, places};
use crate::{LimitOutcome, Problem, Report, Verdict};

/// The results of many policies. It serialises as `safecount rank --json` prints it.
pub struct Ranking {
    /// What holds for all of them.
    pub run: Run,
    /// The policies that could not be loaded or counted.
    pub failed: Vec<Failure>,
    pub(super) entries: Vec<Entry>,
    pub(super) spool: Spool,
    /// What was counted. A merged ranking has none.
    pub(super) task: Option<Arc<Task>>,
}

/// One policy's results.
pub struct Entry {
    /// Which policy it is.
    pub policy: Identity,
    /// One for each property, without the counterexamples: see [`Ranking::results`].
    pub reports: Vec<Report>,
    /// Whether the others are compared with it.
    pub is_baseline: bool,
    /// A policy that is only there as the baseline need not meet the limits.
    pub is_gated: bool,
    /// Where to load it again. A merged one has none.
    pub(super) source: Option<Candidate>,
    pub(super) examples: Vec<Slot>,
}

/// One line of the table.
#[non_exhaustive]
pub struct Row<'a> {
    /// Its rank and its score.
    pub place: Place,
    /// The policy and its rates.
    pub entry: &'a Entry,
    /// One for each property, or one for the score. None without a baseline, or for the baseline.
    pub against_baseline: Vec<Comparison>,
}

impl Entry {
    pub(super) fn push(&mut self, mut report: Report, spool: &Spool) -> Result<()> {
        let examples = std::mem::take(&mut report.counterexamples);
        self.examples.push(spool.put(&examples)?);
        self.reports.push(report);
        Ok(())
    }
}

impl Ranking {
    /// The reports of one of its entries, with their counterexamples, which may come from a temporary file.
    pub fn results(&self, entry: &Entry) -> Result<Vec<Report>> {
        let whole = |property| self.result(entry, property);
        (0..entry.reports.len()).map(whole).collect()
    }

    pub(crate) fn result(&self, entry: &Entry, property: usize) -> Result<Report> {
        let mut report = entry.reports[property].clone();
        report.counterexamples = self.spool.get(&entry.examples[property])?;
        Ok(report)
    }

    /// Loads a pair again. `None` if the policy has changed since it was counted, or was merged.
    pub(crate) fn problem(&self, entry: &Entry, property: usize) -> Option<Problem> {
        let task = self.task.as_ref()?;
        let policy = task.load(entry.source.as_ref()?).ok()?;
        let is_same = policy.fingerprint() == entry.policy.fingerprint;
        let problem = task.properties[property].resolve(&policy);
        problem.ok().filter(|_| is_same)
    }

    pub(super) fn terms(&self, entry: &Entry) -> Vec<Term> {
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
        places(&terms, self.run.order)
            .into_iter()
            .map(row)
            .collect()
    }

    /// `other` is missing if the baseline failed or was interrupted.
    fn compare(&self, entry: &Entry, other: Option<&Entry>) -> Vec<Comparison> {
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
            _ if entry.policy.fingerprint == baseline.fingerprint => Comparison::MET,
            Some(others) => against_baseline(rate, &others[index], baseline.margin),
            None => Comparison::UNDECIDED,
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

    /// Whether any bounds are statistical.
    pub fn has_statistics(&self) -> bool {
        let mut reports = self.entries.iter().flat_map(|entry| &entry.reports);
        reports.any(|report| report.statistical.is_some())
    }

    /// Orders the entries by name and gives each its label, so that no table depends on how the work was split.
    pub(super) fn sort_and_label(&mut self) {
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
}

impl Row<'_> {
    /// How it stands to all its limits and the baseline, if it has any.
    pub fn gate(&self) -> Option<LimitOutcome> {
        let limits = self.entry.reports.iter().filter_map(|report| report.limit);
        let limits = limits.filter(|_| self.entry.is_gated).map(|it| it.outcome);
        worst(limits.chain(self.against_baseline.iter().map(|it| it.outcome)))
    }
}

/// Exceeded before undecided, and that before met.
pub fn worst(outcomes: impl Iterator<Item = LimitOutcome>) -> Option<LimitOutcome> {
    outcomes.max_by_key(|outcome| match outcome {
        LimitOutcome::Met => 0,
        LimitOutcome::Undecided => 1,
        LimitOutcome::Exceeded => 2,
    })
}
