//! The cactus plot: how many instances each solver decides within each time.

use askama::Template;

use super::score::SolverScore;
use crate::cli::output::printable;

/// The plot's area in the template.
const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 340.0;

/// Shorter times are drawn as this.
const SHORTEST: f64 = 1e-3;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000",
];
const DASHES: [&str; 4] = ["none", "7 3", "2 3", "9 3 2 3"];

#[derive(Template)]
#[template(path = "cactus.svg", escape = "html")]
struct Cactus {
    height: usize,
    width: usize,
    clock: &'static str,
    instances: usize,
    /// The place and the label of each tick.
    across: Vec<(f64, usize)>,
    up: Vec<(f64, f64)>,
    curves: Vec<Curve>,
}

struct Curve {
    label: String,
    colour: &'static str,
    dashes: &'static str,
    points: Vec<(f64, f64)>,
}

pub fn cactus(scores: &[SolverScore], instances: usize, by_wall: bool) -> askama::Result<String> {
    let decade = |seconds: f64| seconds.max(SHORTEST).log10();
    let decades = || scores.iter().flat_map(|it| &it.times).map(|&it| decade(it));
    let low = decades().fold(0.0, f64::min).floor();
    let high = decades().fold(low + 1.0, f64::max).ceil();
    let x = |count: usize| (WIDTH * count as f64 / instances as f64 * 10.0).round() / 10.0;
    let y = |decade: f64| (HEIGHT * (high - decade) / (high - low) * 10.0).round() / 10.0;
    let steps = (0..).flat_map(|power| [1, 2, 5].map(|it| it * 10usize.pow(power)));
    let step = steps
        .into_iter()
        .find(|step| instances / step <= 10)
        .unwrap_or(1);

    let curve = |(index, it): (usize, &SolverScore)| Curve {
        label: format!("{} ({})", printable(it.solver), it.score),
        colour: COLOURS[index % COLOURS.len()],
        dashes: DASHES[index % DASHES.len()],
        points: (1..)
            .zip(&it.times)
            .map(|(count, &time)| (x(count), y(decade(time))))
            .collect(),
    };
    let curves: Vec<_> = scores.iter().enumerate().map(curve).collect();
    let longest = curves.iter().map(|it| it.label.chars().count()).max();
    Cactus {
        width: 700 + 8 * longest.unwrap_or(0),
        height: (40 + 22 * curves.len()).max(420),
        clock: if by_wall { "wall-clock" } else { "CPU" },
        instances,
        across: (0..=instances)
            .step_by(step)
            .map(|count| (x(count), count))
            .collect(),
        up: (low as i32..=high as i32)
            .map(|it| (y(it.into()), 10f64.powi(it)))
            .collect(),
        curves,
    }
    .render()
}
