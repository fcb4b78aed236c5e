//! A scene's certified map along two parameters, as SVG paths.

use safecount_core::number::rational::nearest;
use safecount_spec::property::{Problem, Variable};

use super::rates::percent;
use super::spread::Scale;
use crate::count::{Bounds, Counterexample, Map};
use crate::figures::rounded;

/// The width and the height of the plot, in the units of the template's SVG.
const PLOT: f64 = 256.0;

/// Bounds this close give a pixel the colour of its rate.
const CLOSE: f64 = 0.25;

/// Sampled violations are drawn where at least this share is undecided.
const BLANK: f64 = 0.2;
const MOST_DOTS: usize = 700;

/// The style sheet's classes, and what they mean.
const KINDS: [(&str, &str); 6] = [
    ("is-proved", "proved safe"),
    ("some1", "under a third violate"),
    ("some2", "about half violate"),
    ("some3", "over two thirds violate"),
    ("all", "proved to violate"),
    ("open", "undecided"),
];
const UNDECIDED: usize = 5;

pub(super) struct Chart {
    pub across: Scale,
    /// `None` if only one parameter is free.
    pub up: Option<Scale>,
    pub height: f64,
    /// Whether other parameters are free, over which each pixel is taken.
    pub has_depth: bool,
    pub areas: Vec<Area>,
    pub dots: String,
    /// One for each counterexample. It is empty for those of another piece.
    pub marks: Vec<String>,
}

pub(super) struct Area {
    pub class: &'static str,
    pub label: &'static str,
    pub share: String,
    pub path: String,
}

fn kind(pixel: &Bounds, has_depth: bool) -> usize {
    match (pixel.lower, pixel.upper) {
        (_, 0.0) => 0,
        (1.0, _) => 4,
        (lower, upper) if has_depth && lower > 0.0 && upper - lower <= CLOSE => {
            1 + (1.5 * (lower + upper)) as usize
        }
        _ => UNDECIDED,
    }
}

impl Chart {
    /// `violations` has the variables of some sampled ones.
    pub(super) fn new(
        problem: &Problem,
        map: &Map,
        examples: &[Counterexample],
        violations: &[&[f32]],
    ) -> Option<Self> {
        let (sides, variables) = (&problem.query.pieces[map.piece].sides, problem.variables());
        let ends = |variable: usize| [&sides[variable].low, &sides[variable].high].map(nearest);
        let scale = |&variable: &usize| {
            Some(scale(
                variables.iter().find(|it| it.index == variable)?,
                ends(variable),
            ))
        };
        let has_depth = problem.query.free_inputs() > map.variables.len();
        let rows = map.pixels.len() / map.side;
        let height = if rows == 1 { PLOT / 8.0 } else { PLOT };
        let (width, step) = (PLOT / map.side as f64, height / rows as f64);
        let mut paths = KINDS.map(|_| (String::new(), 0));
        for (row, pixels) in map.pixels.chunks(map.side).rev().enumerate() {
            let mut column = 0;
            for run in pixels.chunk_by(|a, b| kind(a, has_depth) == kind(b, has_depth)) {
                let (path, count) = &mut paths[kind(&run[0], has_depth)];
                let (x, y, length) = (
                    column as f64 * width,
                    row as f64 * step,
                    run.len() as f64 * width,
                );
                *path += &format!("M{x} {y}h{length}v{step}h-{length}");
                (*count, column) = (*count + run.len(), column + run.len());
            }
        }
        let dot = |values: &[f32]| {
            let share = |&variable: &usize| {
                let [low, high] = ends(variable);
                let share = (f64::from(*values.get(variable)?) - low) / (high - low);
                (-1e-6..=1.000_001).contains(&share).then_some(share)
            };
            let (x, y) = (
                share(&map.variables[0])?,
                map.variables.get(1).map_or(Some(0.5), share)?,
            );
            Some(format!("M{:.1} {:.1}h0", x * PLOT, (1.0 - y) * height))
        };
        let mark = |example: &Counterexample| {
            let values: Vec<_> = example
                .input
                .iter()
                .chain(&example.parameters)
                .map(|&it| it as f32)
                .collect();
            dot(&values).unwrap_or_default()
        };
        let share = |count: usize| count as f64 / map.pixels.len() as f64;
        let dots = if share(paths[UNDECIDED].1) < BLANK {
            0
        } else {
            MOST_DOTS
        };
        let areas = KINDS.into_iter().zip(paths).filter(|it| it.1.1 > 0);
        let area = |((class, label), (path, count))| Area {
            class,
            label,
            share: percent(share(count), 2),
            path,
        };
        Some(Self {
            across: scale(&map.variables[0])?,
            up: map.variables.get(1).and_then(scale),
            height,
            has_depth,
            areas: areas.map(area).collect(),
            dots: violations
                .iter()
                .take(dots)
                .filter_map(|it| dot(it))
                .collect(),
            marks: examples.iter().map(mark).collect(),
        })
    }
}

fn scale(variable: &Variable, [low, high]: [f64; 2]) -> Scale {
    Scale {
        label: match variable.unit {
            unit if unit.is_empty() || variable.name.ends_with(&format!("_{unit}")) => {
                variable.name.clone()
            }
            unit => format!("{} ({unit})", variable.name),
        },
        ticks: [low, low.midpoint(high), high].map(|it| rounded(variable.physical(it), 4)),
    }
}
