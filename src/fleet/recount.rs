//! Counts the pairs that decide a gate or the order again, for closer bounds.
//!
//! Time is reckoned from the reports and not from the clock, so a run that finds its counts in the
//! store takes the same steps as the one that made them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use safecount_core::error::Result;

use super::counter::Counter;
use super::rounds::{deciding_terms, round_confidence};
use super::{Compare, Progress, Ranking, Rate, Row};
use crate::{LimitOutcome, Options, Report, Stop};

const MOST_ROUNDS: u32 = 8;

/// Unless the user says otherwise, this many time limits are all the spare time that is used.
const TIME_LIMITS: f64 = 4.0;

/// A recount aims to narrow the bounds this many times. Samples then need nine times as long.
const AIM: f64 = 3.0;

/// A pair is left alone once a recount leaves more than this share of its width.
const STALL: f64 = 0.9;

/// The positions of an entry and a property.
type Pair = (usize, usize);

pub struct Recount<'a> {
    pub counter: &'a Counter<'a>,
    /// As the user gave them.
    pub options: &'a Options,
    /// How many pairs share the table's risk.
    pub pairs: usize,
}

impl Recount<'_> {
    pub fn run(&self, ranking: &mut Ranking, granted: Option<Duration>) -> Result<()> {
        let mut left = granted.map_or_else(|| self.unused(ranking), |time| time.as_secs_f64());
        let (mut stalled, mut took) = (HashSet::new(), HashMap::new());
        for round in 1..=MOST_ROUNDS {
            let mut pairs = self.deciding(ranking);
            pairs.retain(|pair| !stalled.contains(pair));
            if pairs.is_empty() || left <= 0.0 {
                break;
            }
            for (done, &pair) in pairs.iter().enumerate() {
                if self.counter.cancel.is_cancelled() {
                    return Ok(());
                }
                let entry = &ranking.entries[pair.0];
                let report = &entry.reports[pair.1];
                (self.counter.progress)(&Progress {
                    round,
                    done,
                    pairs: pairs.len(),
                    policy: &entry.policy.label,
                    property: &report.property,
                });
                let (width, last) = (Rate::from(report).width(), took.get(&pair).copied());
                let time = self.time(last.unwrap_or(report.seconds), left, pairs.len() - done);
                let options = time.map(|time| self.options(round, time, width));
                let seconds = match options {
                    Some(options) => self.recount(ranking, pair, &options)?,
                    None => None,
                };
                let narrowed = Rate::from(&ranking.entries[pair.0].reports[pair.1]).width();
                if seconds.is_none() || narrowed > STALL * width {
                    stalled.insert(pair);
                }
                left -= seconds.unwrap_or(0.0);
                took.extend(seconds.map(|seconds| (pair, seconds)));
            }
        }
        Ok(())
    }

    fn unused(&self, ranking: &Ranking) -> f64 {
        let limit = self.options.time_limit.as_secs_f64();
        let reports = ranking.entries.iter().flat_map(|entry| &entry.reports);
        let unused: f64 = reports.map(|report| limit - report.seconds).sum();
        unused.min(TIME_LIMITS * limit)
    }

    /// A count starts afresh, so it needs more time than the last one took, or it gets none.
    fn time(&self, last: f64, left: f64, waiting: usize) -> Option<Duration> {
        let limit = self.options.time_limit.as_secs_f64().max(0.01);
        let wanted = (left / waiting as f64).max(2.0 * last).min(left);
        // Few distinct limits mean that a later run is likely to ask the store for the same.
        let time = limit * ((2.0 * (wanted / limit).log2()).floor() / 2.0).exp2();
        Duration::try_from_secs_f64(time)
            .ok()
            .filter(|_| time > 1.3 * last)
    }

    fn options(&self, round: u32, time: Duration, width: f64) -> Options {
        let mut options = self.options.clone();
        options.time_limit = time;
        options.tolerance = Some((width / AIM).log2().round().exp2());
        options.confidence = round_confidence(options.confidence, self.pairs, round);
        // Earlier samples chose this round and its settings, so it must not draw them again.
        options.seed ^= u64::from(round).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        options
    }

    /// The seconds that it took. `None` if it cannot be had, which leaves the earlier bounds standing.
    fn recount(&self, ranking: &mut Ranking, pair: Pair, options: &Options) -> Result<Option<f64>> {
        let entry = &ranking.entries[pair.0];
        let Some(problem) = ranking.problem(entry, pair.1) else {
            log::warn!("{}: it has changed since it was counted", entry.policy.path);
            return Ok(None);
        };
        let later = match self.counter.count(&problem, options, true)? {
            Ok(later) => later,
            Err(error) => {
                log::warn!("{}: no recount: {error}", entry.policy.path);
                return Ok(None);
            }
        };
        let (seconds, mut known) = (later.seconds, ranking.result(entry, pair.1)?);
        known.add_recount(later);
        let entry = &mut ranking.entries[pair.0];
        entry.examples[pair.1] = ranking
            .spool
            .put(&std::mem::take(&mut known.counterexamples))?;
        entry.reports[pair.1] = known;
        Ok(Some(seconds))
    }

    /// Those of the gates come first, and then those of the safest policies.
    fn deciding(&self, ranking: &Ranking) -> Vec<Pair> {
        let rows = ranking.rows();
        let report = |&(entry, property): &Pair| &ranking.entries[entry].reports[property];
        let baseline = rows.iter().find(|row| row.entry.is_baseline);
        let limits = rows.iter().flat_map(open_limits);
        let comparisons = rows
            .iter()
            .flat_map(|row| Some(open_comparisons(ranking, row, baseline?)));
        let ties = rows.iter().filter(|row| row.place.tied);
        let ties = ties.flat_map(|row| separating(ranking, row, rows.iter()));
        // The user has said that bounds within the tolerance are close enough for the order.
        let tolerance = self.options.tolerance.unwrap_or(0.0);
        let ties = ties.filter(|pair| Rate::from(report(pair)).width() > tolerance);
        let mut seen = HashSet::new();
        (limits.chain(comparisons.flatten()).chain(ties))
            .filter(|pair| can_improve(report(pair)) && seen.insert(*pair))
            .collect()
    }
}

fn can_improve(report: &Report) -> bool {
    !report.exact && report.stopped != Some(Stop::TooLarge)
}

fn open_limits<'a>(row: &'a Row) -> impl Iterator<Item = Pair> + 'a {
    let is_open = |property: &usize| {
        let limit = row.entry.reports[*property].limit;
        row.entry.is_gated && limit.is_some_and(|it| it.outcome == LimitOutcome::Undecided)
    };
    (0..row.entry.reports.len())
        .filter(is_open)
        .map(|property| (row.place.index, property))
}

fn open_comparisons(ranking: &Ranking, row: &Row, baseline: &Row) -> Vec<Pair> {
    let by_score = ranking.run.baseline.as_ref().map(|it| it.compare) == Some(Compare::Score);
    let is_open = |&it: &usize| row.against_baseline[it].outcome == LimitOutcome::Undecided;
    let open = (0..row.against_baseline.len()).filter(is_open);
    let properties = |index: usize| {
        if by_score {
            0..row.entry.reports.len()
        } else {
            index..index + 1
        }
    };
    let both = |property| [row, baseline].map(|it| (it.place.index, property));
    open.flat_map(properties).flat_map(both).collect()
}

/// Nothing can separate a policy from a copy of itself.
fn separating<'a>(
    ranking: &Ranking,
    row: &Row,
    rivals: impl Iterator<Item = &'a Row<'a>>,
) -> Vec<Pair> {
    let rivals = rivals.filter(|it| it.entry.policy.fingerprint != row.entry.policy.fingerprint);
    let (terms, rivals) = (ranking.terms(row.entry), rivals.map(|rival| &rival.place));
    let deciding = deciding_terms(&row.place, &terms, ranking.run.order, rivals);
    deciding
        .into_iter()
        .map(|property| (row.place.index, property))
        .collect()
}
