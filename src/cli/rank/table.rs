//! The ranking, for people to read.

use safecount::fleet::{Failure, Order, Ranking, Rate, Row};
use safecount::{Bounds, LimitOutcome, Report, Verdict};
use safecount::{recording, report};

use super::gates::Gates;
use crate::cli::figures::{self, rounded};
use crate::cli::output::{printable, word};
use crate::cli::table::aligned;

/// With more properties than this, only each policy's worst is shown.
const MOST_COLUMNS: usize = 6;

const MOST_GATE_LINES: usize = 20;

pub fn render(ranking: &Ranking, rows: &[Row]) -> String {
    let sections = [
        places(ranking, rows),
        legend(ranking, rows),
        open_gates(ranking, rows),
        failures(ranking),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|it| !it.is_empty()).collect();
    sections.join("\n")
}

fn places(ranking: &Ranking, rows: &[Row]) -> String {
    if rows.is_empty() {
        return "No policy was ranked.\n".into();
    }
    let properties = &ranking.run.properties;
    let is_wide = properties.len() > MOST_COLUMNS;
    let has_gates = rows.iter().any(|row| row.gate().is_some());
    let score = match ranking.run.order {
        Order::Mean => "mean rate",
        Order::Worst => "worst rate",
    };
    let mut titles = ["rank", "policy", score, "bounds"]
        .map(String::from)
        .to_vec();
    match is_wide {
        true => titles.push("worst property".into()),
        false => titles.extend(properties.iter().map(|it| printable(&it.name))),
    }
    titles.extend(has_gates.then(|| "gate".into()));
    let line = |row: &Row| {
        let (score, reports) = (row.place.score, &row.entry.reports);
        let role = if row.entry.is_baseline {
            " (baseline)"
        } else {
            ""
        };
        let is_exact = reports.iter().all(|report| report.exact);
        let mut cells = vec![
            rank(row),
            printable(&row.entry.policy.label) + role,
            figure(score.estimate, score.bounds, is_exact),
            figures::bounds(score.bounds, 4),
        ];
        match is_wide {
            true => cells.push(worst_property(reports)),
            false => cells.extend(reports.iter().map(cell)),
        }
        cells.extend(has_gates.then(|| row.gate().map_or("-".into(), word)));
        cells
    };
    aligned(&Vec::from_iter(
        [titles].into_iter().chain(rows.iter().map(line)),
    ))
}

fn rank(row: &Row) -> String {
    let [best, worst] = row.place.possible;
    match row.place.tied {
        true => format!("{} (tied {best}-{worst})", row.place.rank),
        false => row.place.rank.to_string(),
    }
}

fn worst_property(reports: &[Report]) -> String {
    let badness = |it: &Report| (Rate::from(it).bounds.upper, it.verdict != Verdict::Safe);
    let worst = reports
        .iter()
        .reduce(|a, b| if badness(b) > badness(a) { b } else { a });
    worst.map_or(String::new(), |it| {
        format!("{}: {}", printable(&it.property), cell(it))
    })
}

fn cell(report: &Report) -> String {
    let rate = Rate::from(report);
    let figure = figure(rate.estimate, rate.bounds, report.exact);
    match report.verdict {
        Verdict::Safe => "safe".into(),
        verdict if rate.bounds.upper == 0.0 => format!("0, {}", word(verdict)),
        _ if rate.finished => figure,
        _ => figure + "*",
    }
}

/// It gives no estimate that the bounds say nothing of.
fn figure(estimate: f64, Bounds { lower, upper }: Bounds, is_exact: bool) -> String {
    match (lower, upper) {
        (_, 0.0) => "0".into(),
        (0.0, 1.0) => "unknown".into(),
        (0.0, _) => format!("<{}", figures::directed(upper, 2, true)),
        _ if is_exact => rounded(estimate, 4),
        _ => format!("~{}", rounded(estimate, 3)),
    }
}

fn legend(ranking: &Ranking, rows: &[Row]) -> String {
    let (run, mut lines) = (&ranking.run, Vec::new());
    let is_weighted = run
        .properties
        .windows(2)
        .any(|it| it[0].weight != it[1].weight);
    if is_weighted && run.order == Order::Mean {
        let weights = run
            .properties
            .iter()
            .map(|it| format!("{} {}", it.name, figures::plain(it.weight)));
        lines.push(format!(
            "Weights: {}.",
            weights.collect::<Vec<_>>().join(", ")
        ));
    }
    lines.extend(recording::summary(
        rows.iter().flat_map(|it| &it.entry.reports),
    ));
    if rows.iter().any(|row| row.place.tied) {
        lines.push("A tied policy may hold any rank in its range: the bounds do not tell.".into());
    }
    if ranking.has_statistics() {
        let percent = rounded(100.0 * run.confidence, 12);
        lines.push(format!(
            "Some bounds are statistical. All hold together with {percent}% confidence."
        ));
    }
    if rows.iter().any(|row| !row.place.finished) {
        lines.push("* The count was cut short. Its bounds hold.".into());
    }
    let notes = rows.iter().map(|row| &row.entry.policy);
    lines.extend(report::stochastic(
        notes.map(|it| (&*it.label, it.note.is_some())),
    ));
    if run.counts.reused > 0 {
        let all = run.counts.made.saturating_add(run.counts.reused);
        lines.push(format!(
            "{} of {all} counts came from the store.",
            run.counts.reused
        ));
    }
    if !run.interrupted.is_empty() {
        let count = run.interrupted.len();
        lines.push(format!(
            "Interrupted. Policies that are unfinished or missing: {count}."
        ));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

fn open_gates(ranking: &Ranking, rows: &[Row]) -> String {
    let gates = Gates::new(ranking, rows);
    let all = rows
        .iter()
        .flat_map(|row| gates.of(row).into_iter().map(move |gate| (row, gate)));
    let mut open = all.filter(|(_, gate)| gate.outcome != LimitOutcome::Met);
    let mut text = String::new();
    for (row, gate) in open.by_ref().take(MOST_GATE_LINES) {
        let subject = gate
            .property
            .map_or("score", |it| &ranking.run.properties[it].name);
        let label = &row.entry.policy.label;
        text += &printable(&format!(
            "{}: {label}: {subject}: {}",
            word(gate.outcome),
            gate.words
        ));
        text.push('\n');
    }
    match open.count() {
        0 => text,
        more => text + &format!("and {more} more; --json, --csv and --junit have them all\n"),
    }
}

fn failures(ranking: &Ranking) -> String {
    let line = |it: &Failure| format!("failed: {}\n", printable(&it.policy.path));
    ranking.failed.iter().map(line).collect()
}
