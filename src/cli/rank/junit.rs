//! The gates as JUnit XML: a suite for each policy, and a case for each property.

use askama::Template;
use safecount::LimitOutcome;
use safecount::fleet::{Ranking, Rate, Row, worst};

use super::gates::{Gate, Gates};
use crate::cli::output::{printable, word};
use crate::cli::{Result, figures};

#[derive(Template)]
#[template(path = "junit.xml")]
struct Document {
    suites: Vec<Suite>,
}

struct Suite {
    name: String,
    note: Option<String>,
    cases: Vec<Case>,
}

struct Case {
    name: String,
    seconds: f64,
    outcome: Outcome,
    words: String,
}

enum Outcome {
    Passed,
    /// A rate without a gate has not passed anything.
    Skipped,
    Failed(LimitOutcome),
    Error,
}

pub fn render(ranking: &Ranking, rows: &[Row]) -> Result<String> {
    let gates = Gates::new(ranking, rows);
    let mut suites: Vec<_> = rows.iter().map(|row| suite(row, &gates.of(row))).collect();
    for (_, path, error) in ranking.without_results() {
        suites.push(Suite {
            name: text(path),
            note: None,
            cases: vec![case("count", 0.0, (Outcome::Error, error.into()))],
        });
    }
    Ok(Document { suites }.render()? + "\n")
}

fn suite(row: &Row, gates: &[Gate]) -> Suite {
    let reports = row.entry.reports.iter().enumerate();
    let cases = reports.map(|(index, report)| {
        let mut outcome = outcome(gates, Some(index)).unwrap_or_else(|| {
            let (verdict, bounds) = (
                word(report.verdict),
                figures::bounds(Rate::from(report).bounds, 6),
            );
            (
                Outcome::Skipped,
                format!("no gate; {verdict}, with a rate in {bounds}"),
            )
        });
        if let Some(note) = report.note.as_ref().filter(|_| report.scans.is_some()) {
            outcome.1 += &format!("; {note}");
        }
        case(&report.property, report.seconds, outcome)
    });
    let score = outcome(gates, None).map(|it| case("score against the baseline", 0.0, it));
    Suite {
        name: text(&row.entry.policy.label),
        note: row.entry.policy.note.as_deref().map(text),
        cases: cases.chain(score).collect(),
    }
}

fn outcome(gates: &[Gate], property: Option<usize>) -> Option<(Outcome, String)> {
    let own = || gates.iter().filter(|gate| gate.property == property);
    let words: Vec<_> = own().map(|gate| gate.words.as_str()).collect();
    let outcome = match worst(own().map(|gate| gate.outcome))? {
        LimitOutcome::Met => Outcome::Passed,
        outcome => Outcome::Failed(outcome),
    };
    Some((outcome, words.join("; ")))
}

fn case(name: &str, seconds: f64, (outcome, words): (Outcome, String)) -> Case {
    Case {
        name: text(name),
        seconds,
        outcome,
        words: text(&words),
    }
}

/// The attributes that sum up the cases of some suites.
fn totals(suites: &[Suite]) -> String {
    let cases = || suites.iter().flat_map(|suite| &suite.cases);
    let count = |is: fn(&Outcome) -> bool| cases().filter(|case| is(&case.outcome)).count();
    format!(
        r#"tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3}""#,
        cases().count(),
        count(|it| matches!(it, Outcome::Failed(_))),
        count(|it| matches!(it, Outcome::Error)),
        count(|it| matches!(it, Outcome::Skipped)),
        cases().fold(0.0, |sum, case| sum + case.seconds),
    )
}

/// XML cannot hold most control characters, or these two non-characters, even as references.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
