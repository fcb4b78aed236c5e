//! How a YAML property was read for one policy, before its region was cut into pieces.

use std::fmt;

use safecount_core::source::counted;
use safecount_core::source::decimal::show_float;
use serde::{Deserialize, Serialize};

use super::shape::Placed;
use super::{Condition, Side};

#[derive(Debug)]
pub(crate) struct Reading {
    /// One for each entry of `when.lidar`.
    pub(super) selections: Vec<Selection>,
    /// A box that holds the region.
    pub(super) sides: Vec<Side>,
    /// Without what shapes the region.
    pub(super) forbidden: Condition,
    /// Empty without a scene.
    pub(super) shapes: Vec<Placed>,
    /// The property in words.
    pub(super) statement: String,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Selection {
    pub sector_deg: Option<[f64; 2]>,
    pub quantifier: Quantifier,
    /// As written.
    pub range_m: [f64; 2],
    /// At least one, in the network's input order.
    pub beams: Vec<Beam>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Beam {
    pub input: usize,
    pub angle_deg: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Quantifier {
    #[default]
    Every,
    Any,
}

/// `X_3`, or `X_3..X_5`.
pub(super) fn inputs(first: usize, last: usize) -> String {
    match first == last {
        true => format!("X_{first}"),
        false => format!("X_{first}..X_{last}"),
    }
}

pub(super) fn degrees(angle: f64) -> f64 {
    (angle * 1e3).round() / 1e3
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |[first, last]: [f64; 2]| match first == last {
            true => show_float(first),
            false => format!("[{}, {}]", show_float(first), show_float(last)),
        };
        f.write_str(match self.quantifier {
            Quantifier::Every => "every beam",
            Quantifier::Any => "any beam",
        })?;
        if let Some(sector) = self.sector_deg {
            write!(f, " in {} deg", pair(sector))?;
        }
        let run = |run: &[Beam]| {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let (from, to) = (degrees(first.angle_deg), degrees(last.angle_deg));
            match run.len() {
                1 => format!("X_{} ({from} deg)", first.input),
                _ => format!("{} ({from} to {to} deg)", inputs(first.input, last.input)),
            }
        };
        let runs = self.beams.chunk_by(|a, b| a.input + 1 == b.input);
        let runs = runs.map(run).collect::<Vec<_>>().join(", ");
        let (range, beams) = (pair(self.range_m), counted(self.beams.len(), "beam"));
        write!(f, " at {range} m: {beams}, {runs}")
    }
}
