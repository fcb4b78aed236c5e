//! Where the violations lie along the inputs that matter most.

use safecount_spec::property::Problem;

use super::inputs::{Input, extent, inputs, physical};
use super::rates::percent;
use crate::figures::rounded;

const BINS: usize = 12;

/// With fewer violations than this, the bars would be noise.
pub(super) const FEWEST: usize = 100;

/// Chance alone takes Pearson's statistic past this for about one input in 200,000.
const SIGNIFICANT: f64 = 45.0;

const MOST_PROFILES: usize = 4;
const MOST_DOTS: usize = 700;

/// The width and the height of a chart's plot, in the units of the template's SVG.
const PLOT: [f64; 2] = [192.0, 96.0];

#[derive(Default)]
pub(super) struct Spread {
    /// Every free input, the one that matters most first.
    pub order: Vec<usize>,
    pub profiles: Vec<Profile>,
    pub map: Option<Map>,
    /// How many inputs matter, of which only the first have a profile.
    pub telling: usize,
}

/// How the rate changes along one input.
pub(super) struct Profile {
    pub scale: Scale,
    pub bars: String,
    /// The height of the whole region's rate.
    pub level: f64,
    pub peak: String,
    /// Where the middle 80% of the violations lie.
    pub bulk: String,
}

/// Violations over two inputs.
pub(super) struct Map {
    pub across: Scale,
    pub up: Scale,
    pub dots: String,
}

pub(super) struct Scale {
    pub label: String,
    pub ticks: [String; 3],
}

/// One free input, turned so that its physical value rises.
struct Column<'a> {
    problem: &'a Problem,
    index: usize,
    input: &'a Input,
    ends: [f64; 2],
    /// For each bin, its share of the violations over its share of the region.
    ratios: [f64; BINS],
    statistic: f64,
}

impl Spread {
    /// `region` has uniform samples of the region, unless that is one box. `rate` is given if it is
    /// well known, and the violations are uniform samples too.
    pub(super) fn new(
        problem: &Problem,
        violations: &[&[f32]],
        region: Option<&[&[f32]]>,
        rate: Option<f64>,
    ) -> Self {
        let (inputs, extent) = (inputs(&problem.policy), extent(problem));
        let free = (0..inputs.len()).filter(|&it| extent[it][0] < extent[it][1]);
        let column = |index: usize| {
            let mut column = Column::new(problem, index, &inputs[index], extent[index]);
            column.compare(violations, region);
            column
        };
        let mut columns: Vec<Column> = free.map(column).collect();
        columns.sort_by(|a, b| b.statistic.total_cmp(&a.statistic));
        let telling = columns.partition_point(|it| it.statistic > SIGNIFICANT);
        let shown = &columns[..telling.min(MOST_PROFILES)];
        Self {
            order: columns.iter().map(|it| it.index).collect(),
            profiles: shown
                .iter()
                .map(|it| it.profile(violations, rate))
                .collect(),
            map: match shown {
                [across, up, ..] => Some(Map::new(across, up, violations)),
                _ => None,
            },
            telling,
        }
    }
}

impl<'a> Column<'a> {
    fn new(problem: &'a Problem, index: usize, input: &'a Input, mut ends: [f64; 2]) -> Self {
        let [first, last] = ends.map(|end| physical(&problem.policy, index, end));
        if first > last {
            ends.reverse();
        }
        Self {
            problem,
            index,
            input,
            ends,
            ratios: [0.0; BINS],
            statistic: 0.0,
        }
    }

    /// From 0 to 1.
    fn place(&self, point: &[f32]) -> f64 {
        let [first, last] = self.ends;
        ((f64::from(point[self.index]) - first) / (last - first)).clamp(0.0, 1.0)
    }

    fn value(&self, place: f64) -> String {
        let [first, last] = self.ends;
        let at = |place: f64| {
            physical(
                &self.problem.policy,
                self.index,
                first + place * (last - first),
            )
        };
        // Enough digits to tell the hundredths of the range apart.
        let (value, range) = (at(place), at(1.0) - at(0.0));
        let digits = (value.abs() / range).log10().ceil() + 2.0;
        match digits {
            ..0.0 => "0".into(),
            _ => rounded(value, (digits as usize).clamp(3, 9)),
        }
    }

    fn shares(&self, points: &[&[f32]]) -> [f64; BINS] {
        let mut shares = [0.0; BINS];
        for point in points {
            let bin = (self.place(point) * BINS as f64) as usize;
            shares[bin.min(BINS - 1)] += 1.0 / points.len() as f64;
        }
        shares
    }

    fn compare(&mut self, violations: &[&[f32]], region: Option<&[&[f32]]>) {
        let own = self.shares(violations);
        let even = region.map_or([1.0 / BINS as f64; BINS], |it| self.shares(it));
        let variance =
            1.0 / violations.len() as f64 + region.map_or(0.0, |it| 1.0 / it.len() as f64);
        for bin in (0..BINS).filter(|&bin| even[bin] > 0.0) {
            self.ratios[bin] = own[bin] / even[bin];
            self.statistic += (own[bin] - even[bin]).powi(2) / (even[bin] * variance);
        }
    }

    fn unit(&self) -> &'static str {
        self.input.angle_deg.map_or("", |_| " m")
    }

    fn scale(&self) -> Scale {
        Scale {
            label: self.input.label(),
            ticks: [
                self.value(0.0),
                self.value(0.5),
                self.value(1.0) + self.unit(),
            ],
        }
    }

    fn profile(&self, violations: &[&[f32]], rate: Option<f64>) -> Profile {
        let highest = self.ratios.into_iter().fold(1.0, f64::max);
        let (width, floor) = (PLOT[0] / BINS as f64, PLOT[1]);
        let bar = |(bin, ratio): (usize, &f64)| {
            let (left, top) = (bin as f64 * width + 1.0, floor * (1.0 - ratio / highest));
            format!("M{left} {floor}V{top:.1}h{}V{floor}z", width - 2.0)
        };
        let mut places: Vec<f64> = violations.iter().map(|it| self.place(it)).collect();
        places.sort_by(f64::total_cmp);
        let [from, to] = [1, 9].map(|tenths| self.value(places[places.len() * tenths / 10]));
        Profile {
            scale: self.scale(),
            bars: self.ratios.iter().enumerate().map(bar).collect(),
            level: (floor * (1.0 - 1.0 / highest)).round(),
            peak: match rate {
                Some(rate) => percent((rate * highest).min(1.0), 2),
                None => format!("{}×", rounded(highest, 2)),
            },
            bulk: format!("{from} to {to}{}", self.unit()),
        }
    }
}

impl Map {
    fn new(across: &Column, up: &Column, violations: &[&[f32]]) -> Self {
        let dot = |point: &&[f32]| {
            let (x, y) = (across.place(point), 1.0 - up.place(point));
            format!("M{:.1} {:.1}h0", PLOT[0] * x, PLOT[1] * y)
        };
        Self {
            across: across.scale(),
            up: up.scale(),
            dots: violations.iter().take(MOST_DOTS).map(dot).collect(),
        }
    }
}
