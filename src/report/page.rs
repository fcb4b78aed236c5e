//! The page: one file without scripts, which asks nothing of the network. The templates escape all text.

use askama::Template;
use safecount_core::error::{Error, Result};
use safecount_core::source::counted;
use safecount_spec::policy::Policy;

use super::rates::{Axis, Cell, Figure, Marks, percent};
use super::studies::studies;
use super::study::Study;
use crate::count::{Cancel, Evidence, LimitOutcome, Options, Report, Verdict};
use crate::fleet::{Order, Ranking, Row};
use crate::recording;

/// More policies than this are counted in a sentence, and not named.
const MOST_LABELS: usize = 6;

struct Section<'a> {
    name: &'a str,
    summary: String,
    studies: &'a [Study],
}

#[derive(Template)]
#[template(path = "count.html")]
struct CountPage<'a> {
    title: &'a str,
    sha256: &'a str,
    summary: String,
    recorded: Option<String>,
    stochastic: Option<String>,
    axis: [String; 3],
    rows: Vec<PropertyRow<'a>>,
    confidence: Option<String>,
    has_limits: bool,
    sections: Vec<Section<'a>>,
}

struct PropertyRow<'a> {
    name: &'a str,
    verdict: Verdict,
    cell: Cell,
    marks: Marks,
    certified: String,
    statistical: Option<String>,
    /// Its outcome, and the same in full.
    limit: Option<(LimitOutcome, String)>,
}

#[derive(Template)]
#[template(path = "rank.html")]
struct RankPage<'a> {
    title: String,
    summary: String,
    recorded: Option<String>,
    stochastic: Option<String>,
    score: &'static str,
    axis: [String; 3],
    /// Each property's name, and its weight if they differ.
    columns: Vec<(&'a str, Option<f64>)>,
    rows: Vec<PolicyRow<'a>>,
    confidence: Option<String>,
    has_limits: bool,
    has_gates: bool,
    failures: Vec<(&'a str, &'a str)>,
    sections: Vec<Section<'a>>,
}

struct PolicyRow<'a> {
    ranked: &'a Row<'a>,
    score: String,
    marks: Marks,
    cells: Vec<Cell>,
    gate: Option<LimitOutcome>,
}

/// The page for one policy, with a report and a study for each property.
pub fn count_page(policy: &Policy, reports: &[Report], studies: &[Study]) -> Result<String> {
    let uppers = reports.iter().map(|it| Figure::from(it).closest().upper);
    let axis =
        Axis::holding(uppers.chain(reports.iter().filter_map(|it| Some(it.limit?.max_rate))));
    let mut statistics = reports.iter().filter_map(|it| it.statistical);
    let sections = reports.iter().zip(studies.chunks(1));
    render(&CountPage {
        title: policy.name(),
        sha256: policy.sha256(),
        summary: verdicts(reports.iter(), ["property", "properties"]),
        recorded: recording::summary(reports),
        stochastic: stochastic([(policy.name(), policy.stochastic_note().is_some())]),
        axis: axis.labels(),
        rows: reports
            .iter()
            .map(|it| PropertyRow::new(it, &axis))
            .collect(),
        confidence: statistics.next().map(|it| percent(it.confidence, 12)),
        has_limits: reports.iter().any(|it| it.limit.is_some()),
        sections: Vec::from_iter(sections.map(|(report, studies)| Section {
            name: &report.property,
            summary: String::new(),
            studies,
        })),
    })
}

/// The page for a ranking. It studies a few pairs on the current rayon pool, for up to a minute.
pub fn rank_page(ranking: &Ranking, options: &Options, cancel: &Cancel) -> Result<String> {
    let (rows, properties) = (&ranking.rows(), &ranking.run.properties);
    let studies = studies(ranking, rows, options, cancel)?;
    let failures = ranking.without_results().into_iter();
    let axis = Axis::holding(rows.iter().map(|it| it.place.score.bounds.upper));
    let reports = || rows.iter().flat_map(|it| &it.entry.reports);
    let is_weighted = ranking.run.order == Order::Mean
        && properties.windows(2).any(|it| it[0].weight != it[1].weight);
    let of = |index: usize| {
        rows.iter()
            .filter_map(move |it| it.entry.reports.get(index))
    };
    render(&RankPage {
        title: format!("Ranking of {}", plural(rows.len(), ["policy", "policies"])),
        summary: lead(rows),
        recorded: recording::summary(reports()),
        stochastic: stochastic(
            rows.iter()
                .map(|it| (&*it.entry.policy.label, it.entry.policy.note.is_some())),
        ),
        score: match ranking.run.order {
            Order::Mean if is_weighted => "Weighted mean",
            Order::Mean => "Mean rate",
            Order::Worst => "Worst rate",
        },
        axis: axis.labels(),
        columns: properties
            .iter()
            .map(|it| (&*it.name, is_weighted.then_some(it.weight)))
            .collect(),
        rows: rows.iter().map(|it| PolicyRow::new(it, &axis)).collect(),
        confidence: (reports().any(|it| it.statistical.is_some()))
            .then(|| percent(ranking.run.confidence, 12)),
        has_limits: reports().any(|it| it.limit.is_some()),
        has_gates: rows.iter().any(|it| it.gate().is_some()),
        failures: failures
            .map(|(_, path, error)| (path, cause(path, error)))
            .collect(),
        sections: Vec::from_iter(properties.iter().enumerate().map(|(index, it)| Section {
            name: &it.name,
            summary: verdicts(of(index), ["policy", "policies"]),
            studies: &studies[index],
        })),
    })
}

/// What results mean for the stochastic ones among some labelled policies, if there are any.
pub fn stochastic<'a>(policies: impl IntoIterator<Item = (&'a str, bool)>) -> Option<String> {
    let labels = policies.into_iter().filter(|it| it.1).map(|it| it.0);
    let subject = match &labels.collect::<Vec<_>>()[..] {
        [] => return None,
        [one] => format!("{one} is"),
        [first @ .., last] if first.len() < MOST_LABELS => {
            format!("{} and {last} are", first.join(", "))
        }
        all => format!("{} policies are", all.len()),
    };
    Some(format!(
        "{subject} stochastic. Results are about the deterministic action, not about sampled ones."
    ))
}

fn render(page: &impl Template) -> Result<String> {
    page.render().map_err(Error::invalid)
}

fn plural(count: usize, nouns: [&str; 2]) -> String {
    format!("{count} {}", nouns[usize::from(count != 1)])
}

/// "Of 3 properties: 2 unsafe, 1 proved safe."
fn verdicts<'a>(reports: impl Iterator<Item = &'a Report> + Clone, nouns: [&str; 2]) -> String {
    let kinds = [
        (Verdict::Unsafe, "unsafe"),
        (Verdict::Unknown, "unknown"),
        (Verdict::Safe, "proved safe"),
    ];
    let part = |(verdict, word)| {
        let count = reports.clone().filter(|it| it.verdict == verdict).count();
        (count > 0).then(|| format!("{count} {word}"))
    };
    let parts: Vec<_> = kinds.into_iter().filter_map(part).collect();
    match reports.count() {
        0 => String::new(),
        count => format!("Of {}: {}.", plural(count, nouns), parts.join(", ")),
    }
}

/// Most errors start with the path.
fn cause<'a>(path: &str, error: &'a str) -> &'a str {
    let rest = error.strip_prefix(&format!("{path}: "));
    rest.unwrap_or(error)
}

fn lead(rows: &[Row]) -> String {
    let Some(first) = rows.first() else {
        return "No policy was ranked.".into();
    };
    let is_safe = |it: &&Row| {
        it.entry
            .reports
            .iter()
            .all(|it| it.verdict == Verdict::Safe)
    };
    let rivals = rows.iter().filter(|it| it.place.possible[0] == 1).count();
    let mut text = match rivals.saturating_sub(1) {
        0 => format!("{} ranks first.", first.entry.policy.label),
        others => format!(
            "{} ranks first, tied with {}.",
            first.entry.policy.label,
            counted(others, "other")
        ),
    };
    text += &match rows.iter().filter(is_safe).count() {
        0 => " None is proved safe on every property.".into(),
        1 => " One is proved safe on every property.".into(),
        count => format!(" {count} are proved safe on every property."),
    };
    for (gate, words) in [
        (LimitOutcome::Exceeded, "Failing"),
        (LimitOutcome::Undecided, "Undecided at"),
    ] {
        let count = rows.iter().filter(|it| it.gate() == Some(gate)).count();
        if count > 0 {
            text += &format!(" {words} a gate: {count}.");
        }
    }
    text
}

impl<'a> PropertyRow<'a> {
    fn new(report: &'a Report, axis: &Axis) -> Self {
        let figure = Figure::from(report);
        let limit = report.limit.map(|limit| {
            let (rate, word) = (percent(limit.max_rate, 12), limit.outcome);
            let hedge = match limit.decided_by {
                Some(Evidence::Statistical) => " (statistically)",
                _ => "",
            };
            (word, format!("{rate} {word}{hedge}"))
        });
        Self {
            name: &report.property,
            verdict: report.verdict,
            cell: Cell::new(report),
            marks: axis.marks(&figure, report.limit.map(|it| it.max_rate)),
            certified: figure.certified_text(),
            statistical: figure.statistical_text(),
            limit,
        }
    }
}

impl<'a> PolicyRow<'a> {
    fn new(ranked: &'a Row, axis: &Axis) -> Self {
        let score = ranked.place.score;
        let figure = Figure {
            estimate: score.estimate,
            certified: score.certified,
            statistical: (score.bounds != score.certified).then_some(score.bounds),
            is_exact: ranked.entry.reports.iter().all(|it| it.exact),
        };
        Self {
            ranked,
            score: figure.text(),
            marks: axis.marks(&figure, None),
            cells: ranked.entry.reports.iter().map(Cell::new).collect(),
            gate: ranked.gate(),
        }
    }
}
