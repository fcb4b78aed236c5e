//! The ranking as CSV: a row for each pair, and one for each policy that has no results.

use std::iter::repeat_n;

use safecount::Report;
use safecount::fleet::{Ranking, Row, worst};

use super::gates::{Gate, Gates};
use crate::cli::Result;
use crate::cli::figures::plain;
use crate::cli::output::word;
use crate::cli::spreadsheet::{csv_text as text, csv_writer};

const TITLES: [&str; 24] = [
    "policy",
    "path",
    "sha256",
    "rank",
    "tied",
    "score",
    "score_lower",
    "score_upper",
    "policy_gate",
    "property",
    "weight",
    "verdict",
    "exact",
    "estimate",
    "certified_lower",
    "certified_upper",
    "statistical_lower",
    "statistical_upper",
    "max_rate",
    "gate",
    "stopped",
    "seconds",
    "error",
    "note",
];

/// These follow if the rates are over a recording.
const SCANS: [&str; 3] = ["scans_total", "scans_applied", "scans_skipped"];

pub fn render(ranking: &Ranking, rows: &[Row]) -> Result<String> {
    let mut writer = csv_writer();
    let further = ranking.run.scans.as_ref().map_or(&[][..], |_| &SCANS);
    writer.write_record(TITLES.iter().chain(further))?;
    let all_gates = Gates::new(ranking, rows);
    for row in rows {
        let (policy, gates) = (policy(row), all_gates.of(row));
        let note = text(row.entry.policy.note.as_deref().unwrap_or_default());
        for (index, report) in row.entry.reports.iter().enumerate() {
            let gates = gates.iter().filter(|gate| gate.property == Some(index));
            let pair = pair(report, ranking.run.properties[index].weight, gates);
            let scans = (report.scans)
                .map(|it| [it.total, it.applied, it.skipped()].map(|count| count.to_string()));
            let cells = policy.iter().chain(&pair).chain([&note]);
            writer.write_record(cells.chain(scans.iter().flatten()))?;
        }
    }
    for (name, path, error) in ranking.without_results() {
        let blanks = repeat_n(String::new(), TITLES.len() - 4);
        writer.write_record(
            [text(name), text(path)]
                .into_iter()
                .chain(blanks)
                .chain([text(error)])
                .chain(repeat_n(String::new(), 1 + further.len())),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn policy(row: &Row) -> [String; 9] {
    let (policy, score) = (&row.entry.policy, row.place.score);
    [
        text(&policy.label),
        text(&policy.path),
        text(&policy.sha256),
        row.place.rank.to_string(),
        row.place.tied.to_string(),
        plain(score.estimate),
        plain(score.bounds.lower),
        plain(score.bounds.upper),
        word(row.gate()),
    ]
}

fn pair<'a>(report: &Report, weight: f64, gates: impl Iterator<Item = &'a Gate>) -> [String; 14] {
    let optional = |value: Option<f64>| value.map_or(String::new(), plain);
    [
        text(&report.property),
        plain(weight),
        word(report.verdict),
        report.exact.to_string(),
        plain(report.estimate),
        plain(report.certified.lower),
        plain(report.certified.upper),
        optional(report.statistical.map(|it| it.lower)),
        optional(report.statistical.map(|it| it.upper)),
        optional(report.limit.map(|it| it.max_rate)),
        word(worst(gates.map(|gate| gate.outcome))),
        word(report.stopped),
        plain(report.seconds),
        String::new(),
    ]
}
