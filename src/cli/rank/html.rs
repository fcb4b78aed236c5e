//! The ranking as a page. Only a few policies are looked at closely, so it stays small for any fleet.

use std::time::Duration;

use safecount::unstable::fleet::Rate;
use safecount::unstable::report::{self, Ranking, Standing, Study};
use safecount::{Cancel, Options, Problem, Verdict};

use super::Rank;
use super::fleet::{Entry, Fleet, Row};
use super::task::Task;
use crate::Result;
use crate::exports::STUDY_TIME;

/// All the studies together take at most about this long.
const TIME: Duration = Duration::from_secs(60);

/// What was counted, and the signal that stops it. A merged ranking has neither.
pub type Source<'a> = Option<&'a (Task, Cancel)>;

pub fn render(arguments: &Rank, fleet: &Fleet, rows: &[Row], source: Source) -> Result<String> {
    let properties = &fleet.run.properties;
    let shown: Vec<_> = (0..properties.len()).map(|it| shown(rows, it)).collect();
    let studies = shown.iter().map(Vec::len).sum::<usize>().max(1);
    let mut options = arguments.counting.options();
    options.time_limit = STUDY_TIME.min(TIME.div_f64(studies as f64));
    let pool = arguments.counting.resources.thread_pool()?;
    let mut sections = Vec::new();
    for (index, (property, shown)) in properties.iter().zip(shown).enumerate() {
        let study = |(row, role): (&Row, String)| {
            let study = pool.install(|| study(fleet, row.entry, index, &options, source))?;
            Ok(study.of(&row.entry.policy.label, &role))
        };
        let studies = shown.into_iter().map(study).collect::<Result<_>>()?;
        sections.push((&*property.name, property.weight, studies));
    }
    let failures = fleet.without_results().into_iter();
    Ok(report::rank_page(&Ranking {
        order: fleet.run.order,
        properties: sections,
        standings: rows.iter().map(standing).collect(),
        confidence: fleet.run.confidence,
        failures: failures
            .map(|(_, path, error)| (path, cause(path, error)))
            .collect(),
    })?)
}

/// Most errors start with the path.
fn cause<'a>(path: &str, error: &'a str) -> &'a str {
    let rest = error
        .strip_prefix(path)
        .and_then(|it| it.strip_prefix(": "));
    rest.unwrap_or(error)
}

fn standing<'a>(row: &Row<'a>) -> Standing<'a> {
    Standing {
        label: &row.entry.policy.label,
        place: row.place,
        reports: &row.entry.reports,
        gate: row.gate(),
        is_baseline: row.entry.is_baseline,
        is_stochastic: row.entry.policy.note.is_some(),
    }
}

/// The policies that the page shows for one property, and why.
fn shown<'a>(rows: &'a [Row<'a>], property: usize) -> Vec<(&'a Row<'a>, String)> {
    let rate = |row: &Row| Rate::from(&row.entry.reports[property]);
    let violators = || {
        rows.iter()
            .filter(|row| rate(row).verdict == Verdict::Unsafe)
    };
    let worst = violators().max_by(|a, b| rate(a).estimate.total_cmp(&rate(b).estimate));
    let picks = [
        (violators().next(), ", the best that violates it"),
        (rows.first().filter(|_| worst.is_none()), ""),
        (
            violators().find(|row| row.entry.is_baseline),
            ", the baseline",
        ),
        (worst, ", the worst at it"),
    ];
    let mut shown: Vec<(&Row, String)> = Vec::new();
    for (row, why) in picks {
        if let Some(row) =
            row.filter(|row| shown.iter().all(|it| it.0.place.index != row.place.index))
        {
            shown.push((row, format!("rank {}{why}", row.place.rank)));
        }
    }
    shown
}

fn study(
    fleet: &Fleet,
    entry: &Entry,
    property: usize,
    options: &Options,
    source: Source,
) -> Result<Study> {
    let report = entry.result(property, &fleet.spool)?;
    let problem = source.and_then(|(task, _)| reload(task, entry, property));
    let cancel = source.map_or_else(Cancel::default, |it| it.1.clone());
    Ok(Study::new(problem.as_ref(), &report, options, &cancel)?)
}

/// `None` if the policy has changed since it was counted.
fn reload(task: &Task, entry: &Entry, property: usize) -> Option<Problem> {
    let policy = task.load(entry.source.as_ref()?).ok()?;
    let is_same = policy.fingerprint() == entry.policy.fingerprint;
    task.properties[property]
        .resolve(&policy)
        .ok()
        .filter(|_| is_same)
}
