//! A replay as one HTML file without scripts: a timeline, and the scans at risk from above.

use askama::Template;
use safecount_core::error::{Error, Result};
use safecount_core::source::counted;

use super::moments::seconds;
use super::{Moment, Replay};
use crate::Policy;
use crate::figures::{self, rounded};
use crate::monitor::{Sector, State};

/// The radius of a picture, and the height of the plot of distances, in the page's units.
const RADIUS: f64 = 150.0;
const PLOT_HEIGHT: f64 = 60.0;

/// The table lists this many moments.
const MOST_ROWS: usize = 1000;

#[derive(Template)]
#[template(path = "replay.html")]
struct Page<'a> {
    policy: &'a Policy,
    replay: &'a Replay,
    summary: String,
    ticks: [String; 5],
    /// Each moment's class, its place on the timeline, and its title.
    states: Vec<(&'static str, Bar, String)>,
    commands: Vec<Bar>,
    lanes: Vec<Lane<'a>>,
    /// The path of the shortest reading, and the metres at its top.
    nearest: (String, String),
    rows: Vec<Row<'a>>,
}

/// Where a stretch starts and how long it is, in percent of the recording.
struct Bar(String, String);

struct Lane<'a> {
    name: &'a str,
    summary: String,
    bars: Vec<Bar>,
}

struct Row<'a> {
    moment: &'a Moment,
    class: &'static str,
    time: String,
    property: &'a str,
    rate: String,
    picture: Option<Picture>,
}

/// The strings are SVG paths, but for the last two.
struct Picture {
    sectors: String,
    rays: String,
    beams: String,
    reach: String,
    action: String,
}

impl Replay {
    /// The page of `safecount replay --html`, for the policy that was replayed.
    pub fn page(&self, policy: &Policy) -> Result<String> {
        let totals = &self.totals;
        let forbids = |it: &&Moment| it.command_not_finite || !it.command_forbidden_by.is_empty();
        let locked = self.moments.iter().filter(|it| it.state != State::Clear);
        let state = |it: &Moment| {
            let title = format!("{}, {}: {}", time(it), it.state.name(), it.reason);
            (class(it.state), self.bar([it.from, it.to]), title)
        };
        let page = Page {
            policy,
            replay: self,
            summary: format!(
                "{} on {} in {:.1} s: {} locked, {} at risk, {} stale, {} not decided in time.",
                counted(totals.scans as usize, "scan"),
                self.scan_topic,
                self.duration,
                totals.locked,
                totals.at_risk,
                totals.stale,
                totals.undecided
            ),
            ticks: [0.0, 0.25, 0.5, 0.75, 1.0]
                .map(|share| format!("{:.1} s", share * self.duration)),
            states: locked.map(state).collect(),
            commands: self
                .moments
                .iter()
                .filter(forbids)
                .map(|it| self.bar([it.from, it.to]))
                .collect(),
            lanes: (0..totals.properties.len())
                .map(|it| self.lane(it))
                .collect(),
            nearest: self.nearest(),
            rows: self
                .moments
                .iter()
                .take(MOST_ROWS)
                .map(|it| self.row(it))
                .collect(),
        };
        page.render()
            .map_err(|error| Error::invalid(format!("cannot make the page: {error}")))
    }

    fn has_pictures(&self) -> bool {
        self.moments.iter().any(|it| it.picture.is_some())
    }

    fn percent(&self, seconds: f64) -> f64 {
        (100.0 * seconds / self.duration.max(1e-9)).clamp(0.0, 100.0)
    }

    /// A stretch lasts until the next scan is due, and is never too short to see.
    fn bar(&self, span: [f64; 2]) -> Bar {
        let [from, to] = span.map(|it| self.percent(it));
        let length = (to - from + 100.0 / self.totals.scans.max(1) as f64)
            .min(100.0 - from)
            .max(0.2);
        Bar(
            format!("{:.2}", from.min(100.0 - length)),
            format!("{length:.2}"),
        )
    }

    fn lane(&self, property: usize) -> Lane<'_> {
        let totals = &self.totals.properties[property];
        let runs = (self.trace.slices).chunk_by(|a, b| a.applied[property] == b.applied[property]);
        let spans = runs
            .filter(|run| run[0].applied[property])
            .map(|run| [run[0].span[0], run[run.len() - 1].span[1]]);
        Lane {
            name: &totals.property,
            summary: match (totals.watched, totals.applied) {
                (false, _) => "not watched".into(),
                (true, 0) => "applied to no scan".into(),
                (true, some) => format!("applied to {some}, {} at risk", totals.at_risk),
            },
            bars: spans
                .map(|span| self.bar(span.map(|it| seconds(self.origin, it))))
                .collect(),
        }
    }

    fn nearest(&self) -> (String, String) {
        let known = self
            .trace
            .slices
            .iter()
            .map(|it| it.nearest_m)
            .filter(|it| it.is_finite());
        let top = round_up(known.fold(0.0, f64::max));
        let mut path = String::new();
        for run in self.trace.slices.split(|it| !it.nearest_m.is_finite()) {
            for (index, slice) in run.iter().enumerate() {
                let x = self.percent(seconds(self.origin, slice.span[0]));
                let y = PLOT_HEIGHT * (1.0 - slice.nearest_m / top);
                path += &format!("{}{x:.2} {y:.1}", if index == 0 { 'M' } else { 'L' });
            }
        }
        (path, rounded(top, 3))
    }

    fn row<'a>(&self, moment: &'a Moment) -> Row<'a> {
        let risk = moment.risk.as_ref();
        Row {
            moment,
            class: class(moment.state),
            time: time(moment),
            property: risk.map_or("", |it| &it.property),
            rate: risk.map_or(String::new(), |it| figures::bounds(it.certified, 3)),
            picture: moment
                .picture
                .as_ref()
                .map(|rays| self.picture(moment, rays)),
        }
    }

    /// It reaches at least twice as far as the nearest range of the properties at fault.
    fn picture(&self, moment: &Moment, rays: &[[f64; 2]]) -> Picture {
        let is_at_fault = |it: &&Sector| {
            moment
                .risk
                .as_ref()
                .is_some_and(|risk| risk.index == it.property)
                || (moment.command_forbidden_by)
                    .contains(&self.totals.properties[it.property].property)
        };
        let sectors: Vec<&Sector> = self.trace.sectors.iter().filter(is_at_fault).collect();
        let nearest = sectors.iter().map(|it| it.far_m).reduce(f64::min);
        let reach = round_up(
            2.0 * nearest
                .or(rays.iter().map(|it| it[1]).reduce(f64::min))
                .unwrap_or(1.0),
        );
        let point = |degrees: f64, metres: f64| {
            let ((sin, cos), radius) = (
                degrees.to_radians().sin_cos(),
                RADIUS * (metres / reach).min(1.0),
            );
            format!("{:.1} {:.1}", -sin * radius, -cos * radius)
        };
        let outline = |it: &&Sector| {
            let steps = ((it.to_deg - it.from_deg) / 4.0).ceil().clamp(1.0, 90.0);
            let angles = (0..=steps as u32)
                .map(|step| it.from_deg + (it.to_deg - it.from_deg) * f64::from(step) / steps);
            let outer = angles.clone().map(|angle| point(angle, it.far_m));
            format!(
                "M{}z",
                Vec::from_iter(outer.chain(angles.rev().map(|angle| point(angle, it.near_m))))
                    .join(" ")
            )
        };
        let found = moment
            .risk
            .as_ref()
            .and_then(|it| Some(&it.counterexample.as_ref()?.situation));
        let scans = found
            .and_then(|it| it.scans.get(self.trace.lidar_block))
            .into_iter();
        let beams = scans.flat_map(|it| it.angles_deg.iter().zip(&it.ranges_m));
        let commands = found.iter().flat_map(|it| &it.commands);
        let commands = commands.map(|it| format!("{} {}", it.name, rounded(it.value, 3)));
        Picture {
            sectors: sectors.iter().map(outline).collect(),
            rays: (rays.iter().filter(|it| it[1] <= reach))
                .map(|it| format!("M{}h0", point(it[0], it[1])))
                .collect(),
            beams: beams
                .map(|(&angle, &metres)| format!("M0 0L{}", point(angle, metres)))
                .collect(),
            reach: rounded(reach, 3),
            action: Vec::from_iter(
                found
                    .iter()
                    .flat_map(|it| it.actions.clone())
                    .chain(commands),
            )
            .join(", "),
        }
    }
}

/// The next of 1, 2 and 5 times a power of ten, from a centimetre on.
fn round_up(metres: f64) -> f64 {
    let power = 10_f64.powf(metres.max(0.01).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
    steps.find(|it| *it >= metres).unwrap_or(10.0 * power)
}

fn time(moment: &Moment) -> String {
    format!("{:.2} to {:.2} s", moment.from, moment.to)
}

fn class(state: State) -> &'static str {
    match state {
        State::Clear => "clear",
        State::AtRisk | State::OverLimit => "risk",
        State::Unknown | State::Stale => "unknown",
    }
}
