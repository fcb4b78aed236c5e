//! A study of one policy and one property: the region, some counterexamples, and where the rest lie.

use safecount_core::error::Result;
use safecount_core::query::Condition;
use safecount_spec::property::{Problem, Scan, Situation};

use super::chart::Chart;
use super::inputs::{blank_situation, extent};
use super::plan::Plan;
use super::polar::Polar;
use super::rates::{Cell, Figure};
use super::rule::{forbidden, output_name};
use super::spread::{self, Spread};
use super::tracks::{MOST_TRACKS, Track, place, tracks};
use crate::count::{
    Cancel, Counterexample, Options, Report, Verdict, Violations, described, maps, restore,
};
use crate::figures::rounded;

/// The style sheet has a rule for each.
const MOST_EXAMPLES: usize = 6;

const MOST_POLARS: usize = 4;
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
    pub(super) statement: Option<String>,
    /// A scene has a plan and charts, and a box has polars and a spread.
    pub(super) plan: Option<Plan>,
    pub(super) charts: Vec<Chart>,
    pub(super) polars: Vec<Polar>,
    pub(super) tracks: Vec<Track>,
    pub(super) hidden_tracks: usize,
    pub(super) examples: Vec<Example>,
    pub(super) spread: Spread,
    pub(super) violations: usize,
    pub(super) is_uniform: bool,
    pub(super) is_recorded: bool,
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
        let scene = problem.filter(|it| it.is_scene());
        let mut gathering = options.clone();
        gathering.time_limit /= if scene.is_some() { 4 } else { 1 };
        let is_recorded = report.scans.is_some();
        if let Some(problem) = problem.filter(|_| report.verdict == Verdict::Unsafe && !is_recorded)
        {
            let (query, bare) = (
                &*crate::monitor::shielded(problem)?,
                crate::count::bare(report),
            );
            violations = Violations::gather(query, Some(&bare), VIOLATIONS, &gathering, cancel)?;
            if scene.is_none() {
                spread = profile(problem, report, &violations, options, cancel)?;
            }
            if examples.is_empty() {
                let found = violations.confirm(&problem.query, MOST_EXAMPLES, &|| false);
                examples = found.iter().map(|it| described(problem, it)).collect();
            }
        }
        examples.truncate(MOST_EXAMPLES);
        restore(&mut examples);
        let mut charts = Vec::new();
        if let Some(problem) = scene {
            let time_limit = options.time_limit - gathering.time_limit;
            let (maps, sampled) = (
                maps(&problem.query, report.arithmetic, time_limit, cancel)?,
                violations.inputs(),
            );
            charts.extend(
                maps.iter()
                    .filter_map(|it| Chart::new(problem, it, &examples, &sampled)),
            );
        }
        let ends = Vec::from_iter(
            problem
                .iter()
                .flat_map(|it| [0.0, 1.0].map(|end| along(it, end))),
        );
        let plan = Plan::new(
            problem,
            scene.map(|it| along(it, 0.5).1).as_ref(),
            &examples,
        );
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
            forbidden: problem.filter(|it| it.statement().is_none()).map(forbidden),
            statement: problem.and_then(Problem::statement).map(String::from),
            polars: if plan.is_some() {
                Vec::new()
            } else {
                polars(&ends, &examples)
            },
            plan,
            charts,
            tracks,
            hidden_tracks,
            examples: examples
                .iter()
                .map(|it| Example::new(problem, it).at(it.time_s))
                .collect(),
            spread,
            violations: violations.inputs().len(),
            is_uniform: violations.is_uniform,
            is_recorded,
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

/// The point that is this share of the way from every variable's least value to its greatest.
fn along(problem: &Problem, share: f64) -> (Vec<f64>, Situation) {
    let between = |[low, high]: [f64; 2]| (1.0 - share) * low + share * high;
    let values: Vec<f64> = extent(problem).into_iter().map(between).collect();
    let input: Vec<f32> = values.iter().map(|&it| it as f32).collect();
    let output = vec![0.0; blank_situation(problem).1[1]];
    (values, problem.situation(&input, &output))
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

impl Example {
    fn at(mut self, time_s: Option<f64>) -> Self {
        (self.action).extend(time_s.map(|it| format!(", {it:.3} s into the recording")));
        self
    }

    fn new(problem: Option<&Problem>, example: &Counterexample) -> Self {
        let (situation, values) = (&example.situation, &example.output);
        if let Some(last) = example.path.last() {
            let [clearance, time] = [last.clearance_m, last.time_s].map(|it| rounded(it, 3));
            return Self {
                action: format!("{clearance} m clear after {time} s"),
                outputs: Vec::new(),
            };
        }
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
