//! A study of one policy and one property: the region, some counterexamples, and where the rest lie.

use safecount_core::error::Result;
use safecount_core::query::Condition;
use safecount_spec::property::{Problem, Scan, Situation};

use super::inputs::{blank_situation, extent};
use super::polar::Polar;
use super::rates::{Cell, Figure};
use super::rule::{forbidden, output_name};
use super::spread::{self, Spread};
use crate::count::{Cancel, Counterexample, Options, Report, Verdict, Violations, described};
use crate::figures::rounded;

/// The style sheet has a rule for each.
const MOST_EXAMPLES: usize = 6;

const MOST_POLARS: usize = 4;
const MOST_TRACKS: usize = 12;
const MOST_OUTPUTS: usize = 12;

/// How many violations are gathered, and how many samples of a region that is not one box.
const VIOLATIONS: usize = 3000;
const REGION_SAMPLES: usize = 12_000;

/// What the page shows of one policy and one property.
pub struct Study {
    pub(super) policy: String,
    /// Why this policy is shown.
    pub(super) role: String,
    pub(super) cell: Cell,
    pub(super) bounds: String,
    pub(super) notes: Vec<String>,
    pub(super) forbidden: Option<String>,
    pub(super) polars: Vec<Polar>,
    pub(super) tracks: Vec<Track>,
    pub(super) hidden_tracks: usize,
    pub(super) examples: Vec<Example>,
    pub(super) spread: Spread,
    pub(super) violations: usize,
    pub(super) is_uniform: bool,
}

/// An input that is no beam, and each example's value of it.
pub(super) struct Track {
    pub name: String,
    pub ends: [String; 2],
    /// A percentage of the way from one end to the other, and the value.
    pub values: Vec<(f64, String)>,
}

pub(super) struct Example {
    pub action: String,
    pub outputs: Vec<Output>,
}

pub(super) struct Output {
    pub name: String,
    pub value: String,
    /// A percentage of the way from the lowest output to the highest.
    pub place: f64,
    pub is_chosen: bool,
}

impl Study {
    /// The most time that a page should give to one study.
    pub const TIME: std::time::Duration = std::time::Duration::from_secs(4);

    /// Gathers violations for as long as `options` allow. Without `problem`, it has only the report to show.
    pub fn new(
        problem: Option<&Problem>,
        report: &Report,
        options: &Options,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut examples = report.counterexamples.clone();
        let (mut violations, mut spread) = (Violations::default(), Spread::default());
        if let Some(problem) = problem.filter(|_| report.verdict == Verdict::Unsafe) {
            violations = Violations::gather(
                &problem.query,
                Some(&crate::count::bare(report)),
                VIOLATIONS,
                options,
                cancel,
            )?;
            spread = profile(problem, report, &violations, options, cancel)?;
            if examples.is_empty() {
                let found = violations.confirm(&problem.query, MOST_EXAMPLES, &|| false);
                examples = found.iter().map(|it| described(problem, it)).collect();
            }
        }
        examples.truncate(MOST_EXAMPLES);
        let ends = problem.map_or(Vec::new(), ends);
        let mut tracks = tracks(&ends, &examples, &spread.order);
        let hidden_tracks = tracks.len().saturating_sub(MOST_TRACKS);
        tracks.truncate(MOST_TRACKS);
        let notices = problem.map_or(&[][..], Problem::notices);
        Ok(Self {
            policy: String::new(),
            role: String::new(),
            cell: Cell::new(report),
            bounds: Figure::from(report).title(),
            notes: report.note.iter().chain(notices).cloned().collect(),
            forbidden: problem.map(forbidden),
            polars: polars(&ends, &examples),
            tracks,
            hidden_tracks,
            examples: examples
                .iter()
                .map(|it| Example::new(problem, it))
                .collect(),
            spread,
            violations: violations.inputs().len(),
            is_uniform: violations.is_uniform,
        })
    }

    /// Says which policy of a ranking this is, and why it is shown.
    pub(super) fn of(self, policy: &str, role: &str) -> Self {
        Self {
            policy: policy.into(),
            role: role.into(),
            ..self
        }
    }

    pub(super) fn has_spread(&self) -> bool {
        !self.spread.order.is_empty()
    }
}

fn profile(
    problem: &Problem,
    report: &Report,
    violations: &Violations,
    options: &Options,
    cancel: &Cancel,
) -> Result<Spread> {
    let (points, figure) = (violations.inputs(), Figure::from(report));
    if points.len() < spread::FEWEST {
        return Ok(Spread::default());
    }
    let is_known = violations.is_uniform && figure.is_estimated();
    let rate = is_known.then_some(figure.estimate);
    if matches!(&problem.query.pieces[..], [piece] if piece.within == Condition::TRUE) {
        return Ok(Spread::new(problem, &points, None, rate));
    }
    let mut whole = problem.query.clone();
    (whole.pieces.iter_mut()).for_each(|piece| piece.forbidden = piece.within.clone());
    let region = Violations::gather(&whole, None, REGION_SAMPLES, options, cancel)?;
    Ok(match &region.inputs()[..] {
        region if region.len() < spread::FEWEST => Spread::default(),
        region => Spread::new(problem, &points, Some(region), rate),
    })
}

/// The corners of the region where every input of the network is least and greatest.
fn ends(problem: &Problem) -> Vec<(Vec<f64>, Situation)> {
    let (extent, output) = (extent(problem), vec![0.0; blank_situation(problem).1[1]]);
    let corner = |end: usize| {
        let input: Vec<f32> = extent.iter().map(|it| it[end] as f32).collect();
        let situation = problem.situation(&input, &output);
        (extent.iter().map(|it| it[end]).collect(), situation)
    };
    vec![corner(0), corner(1)]
}

fn polars(ends: &[(Vec<f64>, Situation)], examples: &[Counterexample]) -> Vec<Polar> {
    let polar = |index: usize| {
        let ends: Vec<&Scan> = ends.iter().filter_map(|it| it.1.scans.get(index)).collect();
        let scans = examples
            .iter()
            .filter_map(|it| it.situation.scans.get(index));
        Polar::new(&ends, &scans.collect::<Vec<_>>())
    };
    (0..MOST_POLARS).map_while(polar).collect()
}

/// The features or, without a description, the network's inputs. Where they are too many to show,
/// those of `order` come first, and the fixed ones last.
fn tracks(
    ends: &[(Vec<f64>, Situation)],
    examples: &[Counterexample],
    order: &[usize],
) -> Vec<Track> {
    let ends = ends.iter().map(|it| (&it.0, &it.1));
    let points: Vec<_> = (examples.iter().map(|it| (&it.input, &it.situation)))
        .chain(ends)
        .collect();
    let Some(&(
        input,
        Situation {
            scans, features, ..
        },
    )) = points.first()
    else {
        return Vec::new();
    };
    let is_bare = scans.is_empty() && features.is_empty();
    let track = |index: usize| {
        let value = |(input, situation): &(&Vec<f64>, &Situation)| match is_bare {
            true => input.get(index).copied(),
            false => situation.features.get(index).map(|it| it.value),
        };
        let values: Vec<f64> = points.iter().map(|it| value(it).unwrap_or(0.0)).collect();
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let marks = values[..examples.len()].iter();
        Track {
            name: features
                .get(index)
                .map_or(format!("X_{index}"), |it| it.name.clone()),
            ends: [low, high].map(|end| rounded(end, 4)),
            values: marks
                .map(|&it| (place(it, low, high), rounded(it, 4)))
                .collect(),
        }
    };
    let count = if is_bare { input.len() } else { features.len() };
    let mut tracks: Vec<(usize, Track)> = (0..count).map(|index| (index, track(index))).collect();
    if count > MOST_TRACKS {
        let rank = |index| {
            order
                .iter()
                .take(MOST_TRACKS)
                .position(|&it| it == index && is_bare)
        };
        tracks.sort_by_key(|(index, it)| (rank(*index).unwrap_or(MOST_TRACKS), it.is_fixed()));
    }
    tracks.into_iter().map(|it| it.1).collect()
}

fn place(value: f64, low: f64, high: f64) -> f64 {
    let share = (value - low) / (high - low);
    if share.is_finite() {
        (1e3 * share).round() / 10.0
    } else {
        50.0
    }
}

impl Track {
    pub(super) fn is_fixed(&self) -> bool {
        self.ends[0] == self.ends[1]
    }
}

impl Example {
    fn new(problem: Option<&Problem>, example: &Counterexample) -> Self {
        let (situation, values) = (&example.situation, &example.output);
        let commands = situation.commands.iter();
        let commands: Vec<_> = commands
            .map(|it| format!("{} {}", it.name, rounded(it.value, 4)))
            .collect();
        if !commands.is_empty() {
            return Self {
                action: format!("commands {}", commands.join(", ")),
                outputs: Vec::new(),
            };
        }
        let mut shown: Vec<usize> = (0..values.len()).collect();
        shown.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let [high, low] = [shown.first(), shown.last()].map(|it| it.map_or(0.0, |&it| values[it]));
        let name = |index| output_name(problem.map(|it| &it.policy), index);
        let action = match (&situation.actions[..], shown.first()) {
            ([], Some(&best)) if values.len() > 1 => {
                format!("{} is the highest output", name(best))
            }
            ([], _) => format!("outputs {}", rounded(high, 4)),
            (actions, _) => format!("chooses {}", actions.join(", ")),
        };
        shown.truncate(MOST_OUTPUTS);
        shown.sort_unstable();
        let output = |index: usize| Output {
            is_chosen: values[index] == high || situation.actions.contains(&name(index)),
            name: name(index),
            value: rounded(values[index], 5),
            place: place(values[index], low, high),
        };
        Self {
            action,
            outputs: shown.into_iter().map(output).collect(),
        }
    }
}
