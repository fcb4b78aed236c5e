//! The page: one file without scripts, which asks nothing of the network. The templates escape all text.

use askama::Template;
use safecount_core::error::{Error, Result};
use safecount_core::source::counted;
use safecount_spec::policy::Policy;

use super::rates::{Axis, Cell, Figure, Marks, percent};
use super::study::Study;
use crate::count::{Evidence, LimitOutcome, Report, Verdict};
use crate::fleet::{Order, Place};

/// More policies than this are counted in a sentence, and not named.
const MOST_LABELS: usize = 6;

/// A ranking, as the page needs it.
pub struct Ranking<'a> {
    /// What the scores are.
    pub order: Order,
    /// Each property's name and weight, and the studies of it.
    pub properties: Vec<(&'a str, f64, Vec<Study>)>,
    /// Safest first.
    pub standings: Vec<Standing<'a>>,
    /// The probability with which all statistical bounds hold together.
    pub confidence: f64,
    /// The path of each policy without results, and why it has none.
    pub failures: Vec<(&'a str, &'a str)>,
}

/// One policy of a ranking.
pub struct Standing<'a> {
    /// Its name.
    pub label: &'a str,
    /// Where it stands.
    pub place: Place,
    /// One for each property.
    pub reports: &'a [Report],
    /// How it stands to its limits and the baseline, if it has any.
    pub gate: Option<LimitOutcome>,
    /// Whether the others are compared with it.
    pub is_baseline: bool,
    /// Whether it draws its actions at random.
    pub is_stochastic: bool,
}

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
    stochastic: Option<String>,
    score: &'static str,
    axis: [String; 3],
    /// Each property's name, and its weight if they differ.
    columns: Vec<(&'a str, Option<f64>)>,
    rows: Vec<PolicyRow<'a>>,
    confidence: Option<String>,
    has_limits: bool,
    has_gates: bool,
    failures: &'a [(&'a str, &'a str)],
    sections: Vec<Section<'a>>,
}

struct PolicyRow<'a> {
    standing: &'a Standing<'a>,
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

/// The page for a ranking.
pub fn rank_page(ranking: &Ranking) -> Result<String> {
    let (standings, properties) = (&ranking.standings, &ranking.properties);
    let axis = Axis::holding(standings.iter().map(|it| it.place.score.bounds.upper));
    let reports = || standings.iter().flat_map(|it| it.reports);
    let is_weighted =
        ranking.order == Order::Mean && properties.windows(2).any(|it| it[0].1 != it[1].1);
    let of = |index: usize| standings.iter().filter_map(move |it| it.reports.get(index));
    render(&RankPage {
        title: format!(
            "Ranking of {}",
            plural(standings.len(), ["policy", "policies"])
        ),
        summary: lead(ranking),
        stochastic: stochastic(standings.iter().map(|it| (it.label, it.is_stochastic))),
        score: match ranking.order {
            Order::Mean if is_weighted => "Weighted mean",
            Order::Mean => "Mean rate",
            Order::Worst => "Worst rate",
        },
        axis: axis.labels(),
        columns: properties
            .iter()
            .map(|it| (it.0, is_weighted.then_some(it.1)))
            .collect(),
        rows: standings
            .iter()
            .map(|it| PolicyRow::new(it, &axis))
            .collect(),
        confidence: (reports().any(|it| it.statistical.is_some()))
            .then(|| percent(ranking.confidence, 12)),
        has_limits: reports().any(|it| it.limit.is_some()),
        has_gates: standings.iter().any(|it| it.gate.is_some()),
        failures: &ranking.failures,
        sections: Vec::from_iter(properties.iter().enumerate().map(|(index, it)| Section {
            name: it.0,
            summary: verdicts(of(index), ["policy", "policies"]),
            studies: &it.2,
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

fn lead(ranking: &Ranking) -> String {
    let standings = &ranking.standings;
    let Some(first) = standings.first() else {
        return "No policy was ranked.".into();
    };
    let is_safe = |it: &&Standing| it.reports.iter().all(|it| it.verdict == Verdict::Safe);
    let rivals = standings
        .iter()
        .filter(|it| it.place.possible[0] == 1)
        .count();
    let mut text = match rivals.saturating_sub(1) {
        0 => format!("{} ranks first.", first.label),
        others => format!(
            "{} ranks first, tied with {}.",
            first.label,
            counted(others, "other")
        ),
    };
    text += &match standings.iter().filter(is_safe).count() {
        0 => " None is proved safe on every property.".into(),
        1 => " One is proved safe on every property.".into(),
        count => format!(" {count} are proved safe on every property."),
    };
    for (gate, words) in [
        (LimitOutcome::Exceeded, "Failing"),
        (LimitOutcome::Undecided, "Undecided at"),
    ] {
        let count = standings.iter().filter(|it| it.gate == Some(gate)).count();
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
    fn new(standing: &'a Standing, axis: &Axis) -> Self {
        let score = standing.place.score;
        let figure = Figure {
            estimate: score.estimate,
            certified: score.certified,
            statistical: (score.bounds != score.certified).then_some(score.bounds),
            is_exact: standing.reports.iter().all(|it| it.exact),
        };
        Self {
            standing,
            score: figure.text(),
            marks: axis.marks(&figure, None),
            cells: standing.reports.iter().map(Cell::new).collect(),
            gate: standing.gate,
        }
    }
}
