//! The gates that a policy faces, in words.

use safecount::fleet::{Compare, Ranking, Rate, Row};
use safecount::{Bounds, Evidence, LimitOutcome};

use crate::cli::figures;
use crate::cli::output::word;

pub struct Gate {
    /// `None` for the score.
    pub property: Option<usize>,
    pub outcome: LimitOutcome,
    pub words: String,
}

pub struct Gates<'a> {
    ranking: &'a Ranking,
    baseline: Option<&'a Row<'a>>,
}

impl<'a> Gates<'a> {
    pub fn new(ranking: &'a Ranking, rows: &'a [Row<'a>]) -> Self {
        let baseline = rows.iter().find(|row| row.entry.is_baseline);
        Self { ranking, baseline }
    }

    pub fn of(&self, row: &Row) -> Vec<Gate> {
        let mut gates = Vec::new();
        let mut add = |property, outcome, evidence, bar: String| {
            let relation = match outcome {
                LimitOutcome::Met => "is within",
                LimitOutcome::Exceeded => "exceeds",
                LimitOutcome::Undecided => "is not shown to be within",
            };
            let hedge = if evidence == Some(Evidence::Statistical) {
                " (statistically)"
            } else {
                ""
            };
            let words = format!("{} {relation} {bar}{hedge}", shown(row, property));
            gates.push(Gate {
                property,
                outcome,
                words,
            });
        };
        for (property, report) in row.entry.reports.iter().enumerate() {
            if let Some(limit) = report.limit.filter(|_| row.entry.is_gated) {
                let bar = format!("the limit {}", figures::plain(limit.max_rate));
                add(Some(property), limit.outcome, limit.decided_by, bar);
            }
        }
        let Some(baseline) = &self.ranking.run.baseline else {
            return gates;
        };
        for (index, comparison) in row.against_baseline.iter().enumerate() {
            let property = (baseline.compare == Compare::Each).then_some(index);
            let theirs = self
                .baseline
                .map_or("unknown rate".into(), |it| shown(it, property));
            let mut bar = format!("the baseline's {theirs}");
            if baseline.margin > 0.0 {
                bar += &format!(" plus {}", figures::plain(baseline.margin));
            }
            add(property, comparison.outcome, comparison.decided_by, bar);
        }
        gates
    }
}

/// A rate of 0 says nothing without its verdict.
fn shown(row: &Row, property: Option<usize>) -> String {
    let rate = property.map(|property| Rate::from(&row.entry.reports[property]));
    let bounds: Bounds = rate.map_or(row.place.score.bounds, |rate| rate.bounds);
    match rate {
        Some(rate) if bounds.lower == 0.0 => {
            format!("{} ({})", figures::bounds(bounds, 6), word(rate.verdict))
        }
        _ => figures::bounds(bounds, 6),
    }
}
