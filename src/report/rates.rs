//! A rate as words, as a cell of the heat map, and as marks along an axis.

use crate::count::{Bounds, LimitOutcome, Report, Verdict};
use crate::figures::{directed, rounded};

/// A cell takes the next colour from each of these rates on.
const STEPS: [f64; 5] = [1e-4, 1e-3, 1e-2, 0.1, 0.5];

/// A rate or a score, with both kinds of bounds.
#[derive(Clone, Copy)]
pub(super) struct Figure {
    pub estimate: f64,
    pub certified: Bounds,
    pub statistical: Option<Bounds>,
    pub is_exact: bool,
}

/// Runs from 0 to a round rate.
pub(super) struct Axis {
    end: f64,
}

/// Places are percentages of the axis.
pub(super) struct Marks {
    pub certified: [f64; 2],
    /// The certified bounds reach past the axis.
    pub is_cut_off: bool,
    pub statistical: Option<[f64; 2]>,
    pub estimate: Option<f64>,
    pub limit: Option<f64>,
    pub title: String,
}

pub(super) struct Cell {
    pub class: String,
    pub text: String,
    pub title: String,
    pub exceeds: bool,
}

pub(super) fn percent(rate: f64, digits: usize) -> String {
    format!("{}%", rounded(100.0 * rate, digits))
}

/// Rounded so that it still holds as a bound.
fn percent_directed(rate: f64, digits: usize, up: bool) -> String {
    percent(directed(rate, digits, up).parse().unwrap_or(rate), digits)
}

impl From<&Report> for Figure {
    fn from(report: &Report) -> Self {
        Self {
            estimate: report.estimate,
            certified: report.certified,
            statistical: report.statistical.map(|_| report.closest()),
            is_exact: report.exact,
        }
    }
}

impl Figure {
    pub(super) fn closest(&self) -> Bounds {
        self.statistical.unwrap_or(self.certified)
    }

    /// Whether the bounds are close enough for the estimate to mean something.
    pub(super) fn is_estimated(&self) -> bool {
        let Bounds { lower, upper } = self.closest();
        self.is_exact || (lower > 0.0 && upper <= 2.0 * lower)
    }

    /// It reads 0 only where that is certified.
    pub(super) fn text(&self) -> String {
        let Bounds { lower, upper } = self.closest();
        let [least, most] =
            [(lower, false), (upper, true)].map(|it| percent_directed(it.0, 2, it.1));
        match (lower, upper) {
            _ if self.certified.upper == 0.0 => "0".into(),
            (0.0, 1.0) => "unknown".into(),
            (0.0, _) if upper < self.certified.upper => format!("likely ≤ {most}"),
            (0.0, _) => format!("≤ {most}"),
            _ if self.is_exact => percent(self.estimate, 3),
            _ if upper <= 1.02 * lower => format!("≈ {}", percent(self.estimate, 3)),
            _ if self.is_estimated() => format!("≈ {}", percent(self.estimate, 2)),
            _ => format!("{least} to {most}"),
        }
    }

    pub(super) fn certified_text(&self) -> String {
        span(self.certified, if self.is_exact { 8 } else { 4 })
    }

    pub(super) fn statistical_text(&self) -> Option<String> {
        self.statistical.map(|bounds| span(bounds, 4))
    }

    pub(super) fn title(&self) -> String {
        let statistical = self
            .statistical_text()
            .map(|it| format!("; statistical {it}"));
        format!(
            "certified {}{}",
            self.certified_text(),
            statistical.unwrap_or_default()
        )
    }
}

fn span(bounds: Bounds, digits: usize) -> String {
    let lower = percent_directed(bounds.lower, digits, false);
    format!(
        "{lower} to {}",
        percent_directed(bounds.upper, digits, true)
    )
}

impl Axis {
    pub(super) fn holding(rates: impl Iterator<Item = f64>) -> Self {
        let highest = rates.fold(0.0, f64::max);
        let end = if highest > 1e-12 {
            round_up(highest)
        } else {
            0.01
        };
        Self { end: end.min(1.0) }
    }

    pub(super) fn labels(&self) -> [String; 3] {
        ["0".into(), percent(self.end / 2.0, 3), percent(self.end, 3)]
    }

    pub(super) fn marks(&self, figure: &Figure, limit: Option<f64>) -> Marks {
        let place = |rate: f64| (1e4 * (rate / self.end).min(1.0)).round() / 100.0;
        let ends = |bounds: Bounds| [place(bounds.lower), place(bounds.upper)];
        Marks {
            certified: ends(figure.certified),
            is_cut_off: figure.certified.upper > self.end,
            statistical: figure.statistical.map(ends),
            estimate: figure.is_estimated().then(|| place(figure.estimate)),
            limit: limit.filter(|&it| it <= self.end).map(place),
            title: figure.title(),
        }
    }
}

/// The least round number that is not below a positive value.
pub(super) fn round_up(value: f64) -> f64 {
    let unit = 10f64.powf(value.log10().floor());
    let rounds = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0].map(|it| it * unit);
    rounds
        .into_iter()
        .find(|&it| it >= value)
        .unwrap_or(10.0 * unit)
}

impl Cell {
    /// Wide bounds are coloured by their upper end, so that they flatter no policy.
    pub(super) fn new(report: &Report) -> Self {
        let figure = Figure::from(report);
        let (rate, doubt) = match figure.is_estimated() {
            true => (figure.estimate, ""),
            false => (figure.closest().upper, " doubt"),
        };
        let class = format!("heat{}{doubt}", STEPS.partition_point(|&step| step <= rate));
        let (class, text) = match report.verdict {
            Verdict::Safe => ("safe".into(), "✓ safe".into()),
            it if figure.certified.upper == 0.0 => (class, format!("0, {it}")),
            _ => (class, figure.text()),
        };
        Self {
            class,
            text,
            title: format!("{}; {}", report.verdict, figure.title()),
            exceeds: (report.limit).is_some_and(|it| it.outcome == LimitOutcome::Exceeded),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figure(certified: [f64; 2], statistical: Option<[f64; 2]>) -> Figure {
        let bounds = |[lower, upper]: [f64; 2]| Bounds { lower, upper };
        let [lower, upper] = statistical.unwrap_or(certified);
        Figure {
            estimate: lower.midpoint(upper),
            certified: bounds(certified),
            statistical: statistical.map(bounds),
            is_exact: certified[1] - certified[0] <= 1e-9,
        }
    }

    #[test]
    fn a_rate_claims_no_more_than_its_bounds() {
        for (certified, statistical, text) in [
            ([0.0, 0.0], None, "0"),
            ([0.0, 1.0], None, "unknown"),
            ([0.0, 1.11e-14], None, "≤ 1.2e-12%"),
            ([0.0, 1.0], Some([0.0, 0.00101]), "likely ≤ 0.11%"),
            ([0.25, 0.25], None, "25%"),
            ([0.0, 1.0], Some([0.24, 0.26]), "≈ 25%"),
            ([0.0199, 0.501], None, "1.9% to 51%"),
        ] {
            assert_eq!(figure(certified, statistical).text(), text);
        }
        let close = figure([0.123_49, 0.567_81], None);
        assert_eq!(close.certified_text(), "12.34% to 56.79%");
    }
}
