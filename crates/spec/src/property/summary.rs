//! What a property means for one policy, for a user to check.

use std::fmt;

use safecount_core::number::rational::nearest;
use safecount_core::source::decimal::show_float;
use safecount_core::source::{counted, one_line};
use serde::Serialize;

use super::reading::{self, Selection};
use super::{Condition, Piece, Problem, Side, wording};
use crate::policy::{Lidar, Scale, Sensor};

#[derive(Serialize)]
pub(super) struct ProblemSummary {
    property: String,
    statement: Option<String>,
    max_rate: Option<f64>,
    weight: f64,
    /// In the box that has the most.
    free_inputs: usize,
    notices: Vec<String>,
    sectors: Vec<Selection>,
    /// If there is one, its shapes decide the beams, and its parameters follow each box's inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    scene: Option<Scene>,
    boxes: Vec<Part>,
    /// The box around a YAML property's region, which says more than its many pieces.
    #[serde(skip)]
    outer: Option<Part>,
}

#[derive(Serialize)]
struct Scene {
    /// The name of each, or else its kind.
    shapes: Vec<String>,
    noise_m: f64,
}

#[derive(Serialize)]
struct Part {
    weight: f64,
    inputs: Vec<Input>,
    within: Option<String>,
    forbidden: String,
}

#[derive(Serialize)]
struct Input {
    /// In the network's units.
    bounds: Interval,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// Which sensor and frame a beam belongs to, unless it is the newest of one without a name.
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    angle_deg: Option<f64>,
    /// In the description's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Interval>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
struct Interval {
    low: f64,
    high: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    low_open: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    high_open: bool,
}

impl ProblemSummary {
    pub(super) fn new(problem: &Problem) -> Self {
        let forbidden = |condition: &Condition| match problem.query.drive() {
            Some(drive) => format!(
                "clearance_m < {} after any step",
                show_float(nearest(&drive.clearance_m))
            ),
            None => wording::condition(condition),
        };
        let part = |piece: &Piece| Part {
            weight: nearest(&piece.weight),
            inputs: inputs(&piece.sides, problem),
            within: (piece.within != Condition::TRUE).then(|| wording::condition(&piece.within)),
            forbidden: forbidden(&piece.forbidden),
        };
        let reading = problem.reading.as_deref();
        Self {
            weight: problem.weight,
            notices: problem.notices.clone(),
            sectors: reading.map_or_else(Vec::new, |it| it.selections.clone()),
            outer: reading.map(|it| Part {
                weight: 1.0,
                inputs: inputs(&it.sides, problem),
                within: None,
                forbidden: forbidden(&it.forbidden),
            }),
            property: problem.name().into(),
            max_rate: problem.query.max_rate,
            statement: problem.statement().map(String::from),
            scene: problem.query.scene.as_ref().map(|scene| Scene {
                shapes: problem
                    .shapes()
                    .iter()
                    .map(|it| it.label().into())
                    .collect(),
                noise_m: nearest(&scene.noise_m),
            }),
            free_inputs: problem.query.free_inputs(),
            boxes: problem.query.pieces.iter().map(part).collect(),
        }
    }
}

fn inputs(sides: &[Side], problem: &Problem) -> Vec<Input> {
    let bare = |side| Input {
        bounds: Interval::new(side),
        name: None,
        block: None,
        angle_deg: None,
        range: None,
    };
    let mut inputs: Vec<_> = sides.iter().map(bare).collect();
    for (positions, sensor) in problem.policy.description().sensors() {
        let (name, block, angles) = match sensor {
            Sensor::Feature(feature) => (feature.name.as_str(), None, Vec::new()),
            Sensor::Lidar(lidar) => {
                let label = Lidar::label_of(lidar.name.as_deref(), lidar.frames_ago);
                let block = Some(label).filter(|label| label != "lidar");
                ("lidar", block, lidar.angles().collect())
            }
        };
        for (offset, position) in positions.enumerate() {
            inputs[position].name = Some(name.into());
            inputs[position].block.clone_from(&block);
            inputs[position].angle_deg = angles.get(offset).map(nearest);
            inputs[position].range = Some(Interval::decoded(&sides[position], sensor.scale()));
        }
    }
    for (variable, name, _) in problem.shapes().iter().flat_map(|it| it.parameters()) {
        inputs[variable].name = Some(name);
        inputs[variable].range = Some(inputs[variable].bounds);
    }
    inputs
}

impl Interval {
    fn new(side: &Side) -> Self {
        Self {
            low: nearest(&side.low),
            high: nearest(&side.high),
            low_open: side.low_open,
            high_open: side.high_open,
        }
    }

    fn decoded(side: &Side, scale: &Scale) -> Self {
        let mut ends = [(&side.low, side.low_open), (&side.high, side.high_open)];
        if scale.is_inverted() {
            ends.reverse();
        }
        let [(low, low_open), (high, high_open)] =
            ends.map(|(value, open)| (nearest(&scale.decode(value)), open));
        Self {
            low,
            high,
            low_open,
            high_open,
        }
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, high) = (show_float(self.low), show_float(self.high));
        let open = if self.low_open { '(' } else { '[' };
        let close = if self.high_open { ')' } else { ']' };
        match low == high {
            true => f.write_str(&low),
            false => write!(f, "{open}{low}, {high}{close}"),
        }
    }
}

impl fmt::Display for ProblemSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let free = match self.scene {
            Some(_) => format!(
                "a scene with {}",
                counted(self.free_inputs, "free parameter")
            ),
            None => counted(self.free_inputs, "free input"),
        };
        write!(f, "property {}: {free}", one_line(&self.property))?;
        if let Some(max_rate) = self.max_rate {
            write!(f, ", max_rate {}", show_float(max_rate))?;
        }
        if self.weight != 1.0 {
            write!(f, ", weight {}", show_float(self.weight))?;
        }
        writeln!(f)?;
        if let Some(statement) = &self.statement {
            writeln!(f, "  {statement}")?;
        }
        for notice in &self.notices {
            writeln!(f, "  notice: {notice}")?;
        }
        for (index, sector) in self.sectors.iter().enumerate() {
            writeln!(f, "  lidar[{index}]: {sector}")?;
        }
        if self.scene.is_some() {
            writeln!(f, "  the shapes decide each beam, within its range:")?;
        }
        if let Some(outer) = &self.outer {
            write!(f, "{outer}")?;
            return match self.boxes.len() {
                1 => Ok(()),
                parts if self.scene.is_some() => {
                    writeln!(f, "  counted in {parts} parts, which --json lists")
                }
                boxes => writeln!(f, "  counted as {boxes} boxes, which --json lists"),
            };
        }
        for (number, part) in (1..).zip(&self.boxes) {
            if self.boxes.len() > 1 {
                let weight = show_float(part.weight);
                writeln!(f, "  box {number} of {}, weight {weight}", self.boxes.len())?;
            }
            write!(f, "{part}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let alike = |one: &Input, next: &Input| {
            (one.bounds, one.range) == (next.bounds, next.range)
                && (&one.name, &one.block) == (&next.name, &next.block)
        };
        let mut start = 0;
        let mut rows = Vec::new();
        for run in self.inputs.chunk_by(alike) {
            rows.push(row(start, run));
            start += run.len();
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let [first, second] = [0, 1].map(|column| width(column).unwrap_or(0));
        for [inputs, bounds, meaning] in &rows {
            let line = format!("{inputs:first$}  {bounds:second$}  {meaning}");
            writeln!(f, "  {}", line.trim_end())?;
        }
        if let Some(within) = &self.within {
            writeln!(f, "  within: {within}")?;
        }
        writeln!(f, "  forbidden: {}", self.forbidden)
    }
}

/// Neighbouring inputs with equal bounds: which they are, their bounds, and what those mean.
fn row(start: usize, run: &[Input]) -> [String; 3] {
    let (first, last) = (&run[0], &run[run.len() - 1]);
    let angle = |input: &Input| input.angle_deg.map(reading::degrees);
    let block = first
        .block
        .as_ref()
        .map_or(String::new(), |it| format!("{it}: "));
    let meaning = match (&first.name, first.range, angle(first).zip(angle(last))) {
        (_, Some(range), Some((angle, _))) if run.len() == 1 => {
            format!("{block}1 beam at {angle} deg: {range} m")
        }
        (_, Some(range), Some((from, to))) => {
            format!(
                "{block}{} beams from {from} to {to} deg: {range} m",
                run.len()
            )
        }
        (Some(name), Some(range), None) => format!("{name}: {range}"),
        _ => String::new(),
    };
    let inputs = reading::inputs(start, start + run.len() - 1);
    [inputs, first.bounds.to_string(), meaning]
}
