//! The results of `count`, for people to read.

use safecount::{Bounds, Counterexample, Evidence, NamedValue, Policy, Report, Stop};

use crate::cli::figures::{self, rounded};
use crate::cli::output::printable;

/// Longer vectors are cut short; `--json` has them whole.
const MAX_VALUES: usize = 48;
const VALUES_PER_LINE: usize = 8;

/// A column that holds only this is left out.
const NOTHING: &str = "-";

pub fn render(policy: &Policy, reports: &[Report]) -> String {
    let titles = [
        "property",
        "verdict",
        "violation rate",
        "certified bounds",
        "statistical bounds",
        "limit",
        "scans",
        "time",
    ];
    let mut rows = vec![titles.map(String::from).to_vec()];
    rows.extend(reports.iter().map(row));
    for optional in [6, 5, 4] {
        if rows[1..].iter().all(|row| row[optional] == NOTHING) {
            rows.iter_mut().for_each(|row| drop(row.remove(optional)));
        }
    }
    framed(policy, &rows, reports)
}

/// A table between the policy's name and each report's note and first counterexample.
pub fn framed(policy: &Policy, rows: &[Vec<String>], reports: &[Report]) -> String {
    let hash = &policy.sha256()[..12];
    let mut text = format!("policy {} (sha256 {hash})\n", printable(policy.name()));
    text.extend(
        policy
            .notes()
            .iter()
            .map(|note| format!("  {}\n", printable(note))),
    );
    text += &format!("\n{}", aligned(rows));
    for report in reports {
        let name = printable(&report.property);
        if let Some(note) = &report.note {
            text += &format!("\n{name}: {}\n", printable(note));
        }
        if let Some(first) = report.counterexamples.first() {
            text += &match report.counterexamples.len() {
                1 => format!("\n{name}: counterexample\n"),
                count => format!("\n{name}: counterexample 1 of {count} (--json lists all)\n"),
            };
            text += &aligned(&counterexample(first));
        }
    }
    text
}

fn row(report: &Report) -> Vec<String> {
    let limit = report.limit.map_or(NOTHING.into(), |limit| {
        let outcome = limit.outcome;
        let is_certain = limit.decided_by != Some(Evidence::Statistical);
        let evidence = if is_certain { "" } else { " (statistically)" };
        format!("{} {outcome}{evidence}", figures::plain(limit.max_rate))
    });
    let statistical = report.statistical.map_or(NOTHING.into(), |statistical| {
        let percent = figures::rounded(100.0 * statistical.confidence, 12);
        format!("{} at {percent}%", figures::bounds(report.closest(), 4))
    });
    vec![
        printable(&report.property),
        report.verdict.to_string(),
        rate(report),
        figures::bounds(report.certified, if report.exact { 10 } else { 6 }),
        statistical,
        limit,
        (report.scans).map_or(NOTHING.into(), |it| {
            format!("{} of {}", it.applied, it.total)
        }),
        time(report),
    ]
}

pub fn time(report: &Report) -> String {
    let stopped = match report.stopped {
        Some(Stop::TimeLimit) => ", time limit",
        Some(Stop::Cancelled) => ", interrupted",
        Some(Stop::Tolerance) => ", within tolerance",
        Some(Stop::TooLarge) => ", too large",
        _ => "",
    };
    format!("{:.2} s{stopped}", report.seconds)
}

/// It reads 0 only where that is certified, and gives no estimate that the bounds say nothing of.
fn rate(report: &Report) -> String {
    let Bounds { lower, upper } = report.closest();
    let share = |digits: usize| {
        let percent = rounded(100.0 * report.estimate, digits.min(4));
        format!("{} ({percent}%)", rounded(report.estimate, digits))
    };
    if report.certified.upper == 0.0 {
        "0".into()
    } else if lower == 0.0 && upper == 1.0 {
        "unknown".into()
    } else if lower == 0.0 {
        let hedge = if upper < report.certified.upper {
            "likely "
        } else {
            ""
        };
        format!("{hedge}at most {}", figures::directed(upper, 3, true))
    } else if report.exact {
        share(6)
    } else {
        let settled = (upper / (upper - lower)).log10() as usize;
        format!("about {}", share(settled.min(4) + 2))
    }
}

/// Rows of a title and values: in the description's units where there is one.
fn counterexample(example: &Counterexample) -> Vec<Vec<String>> {
    let situation = &example.situation;
    let mut rows = Vec::new();
    let mut add = |title: &str, values: String| rows.push(vec![format!("  {title}"), values]);
    if let Some(time) = example.time_s {
        add("time", format!("{time:.3} s into the recording"));
    }
    for shape in &situation.scene {
        let parameter = |(key, value)| format!("{key} = {}", rounded(value, 6));
        let parameters = shape.parameters().into_iter().map(parameter);
        wrap(&printable(shape.label()), parameters, 4, &mut add);
    }
    for scan in &situation.scans {
        let beams = scan.angles_deg.iter().zip(&scan.ranges_m);
        let beams = beams.map(|(&angle, &range)| (rounded(angle, 4), rounded(range, 4)));
        let beams = beams.map(|(angle, range)| format!("{range} m at {angle}°"));
        wrap("lidar", beams, VALUES_PER_LINE / 2, &mut add);
    }
    let named = |one: &NamedValue| format!("{} = {}", one.name, rounded(one.value, 6));
    wrap(
        "features",
        situation.features.iter().map(named),
        3,
        &mut add,
    );
    let float32 = |value: &f64| format!("{:?}", *value as f32);
    if situation.scans.is_empty() && situation.features.is_empty() {
        wrap(
            "input",
            example.input.iter().map(float32),
            VALUES_PER_LINE,
            &mut add,
        );
    }
    match &situation.actions[..] {
        [] => wrap(
            "commands",
            situation.commands.iter().map(named),
            3,
            &mut add,
        ),
        [action] => add("chooses", action.clone()),
        tied => add("chooses", format!("{} (a tie)", tied.join(" or "))),
    }
    wrap(
        "output",
        example.output.iter().map(float32),
        VALUES_PER_LINE,
        &mut add,
    );
    if let Some(end) = example.path.last() {
        let [time, x, y, clearance] =
            [end.time_s, end.x_m, end.y_m, end.clearance_m].map(|it| rounded(it, 4));
        add(
            "then",
            format!("after {time} s it is at x_m = {x}, y_m = {y}, with clearance_m = {clearance}"),
        );
    }
    rows
}

fn wrap(
    mut title: &str,
    values: impl ExactSizeIterator<Item = String>,
    per_line: usize,
    add: &mut impl FnMut(&str, String),
) {
    let hidden = values.len().saturating_sub(MAX_VALUES);
    let shown: Vec<_> = values.take(MAX_VALUES).collect();
    for line in shown.chunks(per_line) {
        add(std::mem::take(&mut title), line.join(", "));
    }
    if hidden > 0 {
        add("", format!("and {hidden} more; --json has them all"));
    }
}

pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<_> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths);
        let padded: String = cells
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()))
            .collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}
