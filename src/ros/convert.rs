//! The table's contents as messages.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use r2r::Clock;
use r2r::geometry_msgs::msg::{Pose, PoseStamped};
use r2r::safecount::msg::{Counterexample, ErrorReport, NamedValue, Obstacle, ViolationRate};
use r2r::std_msgs::msg::Header;
use safecount::{LimitOutcome, Policy, Property, Report, Scan, SceneShape, Verdict, Waypoint};
use safecount_programs::output::word;

use crate::scan::laser_scan;
use crate::table::{self, Pair, State};

/// The table, with the library's types.
pub type Results = table::Table<Policy, Property, Report>;
pub type Row = table::Row<Policy, Property, Report>;

/// A string that r2r can send: it panics on NUL, which names in a bad file may hold.
pub fn text(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A header with the time on `clock`.
pub fn header(clock: &Mutex<Clock>) -> r2r::Result<Header> {
    let mut clock = clock.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Header {
        stamp: Clock::to_builtin_time(&clock.get_now()?),
        frame_id: String::new(),
    })
}

/// The rate of one pair. A pair without figures claims nothing: its bounds are 0 and 1.
pub fn rate(pair: &Pair, row: &Row) -> ViolationRate {
    let unknown = ViolationRate {
        policy_id: text(&pair.policy_id),
        policy_sha256: row.policy.sha256().into(),
        source_id: text(&pair.source_id),
        property: text(row.property.name()),
        verdict: ViolationRate::UNKNOWN as u8,
        estimate: 0.5,
        certified_upper: 1.0,
        statistical_upper: 1.0,
        limit_outcome: ViolationRate::LIMIT_UNDECIDED as u8,
        max_rate: f64::NAN,
        restored: row.restored,
        note: row.policy.stochastic_note().unwrap_or("").into(),
        ..ViolationRate::default()
    };
    match &row.state {
        State::Waiting => unknown,
        State::Narrowing(report) => with_figures(unknown, report),
        State::Finished(report) => ViolationRate {
            finished: true,
            stopped: word(report.stopped),
            ..with_figures(unknown, report)
        },
        State::Failed(error) => ViolationRate {
            finished: true,
            stopped: "error".into(),
            note: text(error),
            ..unknown
        },
    }
}

fn with_figures(unknown: ViolationRate, report: &Report) -> ViolationRate {
    let (statistical, limit) = (report.statistical, report.limit);
    let own = Some(&*unknown.note).filter(|note| !note.is_empty());
    let notes: Vec<_> = report.note.as_deref().into_iter().chain(own).collect();
    let note = text(&notes.join("; "));
    ViolationRate {
        verdict: verdict(report.verdict),
        exact: report.exact,
        estimate: report.estimate,
        certified_lower: report.certified.lower,
        certified_upper: report.certified.upper,
        statistical_lower: statistical.map_or(0.0, |bounds| bounds.lower),
        statistical_upper: statistical.map_or(1.0, |bounds| bounds.upper),
        statistical_confidence: statistical.map_or(0.0, |bounds| bounds.confidence),
        limit_outcome: limit_outcome(limit.map(|limit| limit.outcome)),
        max_rate: limit.map_or(f64::NAN, |limit| limit.max_rate),
        limit_decided_by: word(limit.and_then(|limit| limit.decided_by)),
        counterexample_count: report.counterexamples.len() as u32,
        method: word(report.method),
        backend: word(report.backend),
        seconds: report.seconds,
        boxes: report.work.boxes,
        samples: report.work.samples,
        note,
        ..unknown
    }
}

pub fn verdict(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Unknown => ViolationRate::UNKNOWN as u8,
        Verdict::Safe => ViolationRate::SAFE as u8,
        Verdict::Unsafe => ViolationRate::UNSAFE as u8,
    }
}

pub fn limit_outcome(outcome: Option<LimitOutcome>) -> u8 {
    match outcome {
        Some(LimitOutcome::Undecided) => ViolationRate::LIMIT_UNDECIDED as u8,
        Some(LimitOutcome::Met) => ViolationRate::LIMIT_MET as u8,
        Some(LimitOutcome::Exceeded) => ViolationRate::LIMIT_EXCEEDED as u8,
        None => ViolationRate::LIMIT_NONE as u8,
    }
}

/// The counterexamples of one pair. `header` goes on their scans.
pub fn counterexamples(pair: &Pair, row: &Row, header: &Header) -> Vec<Counterexample> {
    let Some(report) = row.state.figures() else {
        return Vec::new();
    };
    let scan = |scan: &Scan| {
        let limits = (scan.range_min_m, scan.range_max_m);
        laser_scan(header, &scan.angles_deg, &scan.ranges_m, limits)
    };
    let named = |named: &safecount::NamedValue| NamedValue {
        name: text(&named.name),
        value: named.value,
    };
    let obstacle = |shape: &SceneShape| {
        let parameter = |(name, value): (&str, f64)| NamedValue {
            name: name.into(),
            value,
        };
        Obstacle {
            kind: shape.kind().into(),
            name: Some(shape.label())
                .filter(|it| *it != shape.kind())
                .map(text)
                .unwrap_or_default(),
            parameters: shape.parameters().into_iter().map(parameter).collect(),
        }
    };
    let pose = |step: &Waypoint| {
        let mut stamped = PoseStamped {
            header: header.clone(),
            ..PoseStamped::default()
        };
        stamped.header.stamp = Clock::to_builtin_time(&Duration::from_secs_f64(step.time_s));
        let Pose {
            position,
            orientation,
        } = &mut stamped.pose;
        (position.x, position.y) = (step.x_m, step.y_m);
        (orientation.z, orientation.w) = (step.heading_deg.to_radians() / 2.0).sin_cos();
        stamped
    };
    let convert = |found: &safecount::Counterexample| {
        let situation = &found.situation;
        let mut scans = situation.scans.iter().map(scan);
        Counterexample {
            policy_id: text(&pair.policy_id),
            policy_sha256: row.policy.sha256().into(),
            source_id: text(&pair.source_id),
            property: text(row.property.name()),
            input: found.input.clone(),
            output: found.output.clone(),
            scene: situation.scene.iter().map(obstacle).collect(),
            path: found.path.iter().map(pose).collect(),
            scan: scans.next().unwrap_or_default(),
            extra_scans: scans.collect(),
            features: situation.features.iter().map(named).collect(),
            actions: situation.actions.iter().map(|name| text(name)).collect(),
            commands: situation.commands.iter().map(named).collect(),
        }
    };
    report.counterexamples.iter().map(convert).collect()
}

/// The errors of policies, then of sources, then of pairs.
pub fn errors(table: &Results) -> Vec<ErrorReport> {
    let report = |policy_id: &str, source_id: &str, property: &str, message: &str| ErrorReport {
        policy_id: text(policy_id),
        source_id: text(source_id),
        property: text(property),
        message: text(message),
    };
    let policies = table.bad_policies().map(|(id, e)| report(id, "", "", e));
    let sources = table.bad_sources().map(|(id, e)| report("", id, "", e));
    let pairs = table.rows().filter_map(|(pair, row)| {
        let State::Failed(error) = &row.state else {
            return None;
        };
        let property = row.property.name();
        Some(report(&pair.policy_id, &pair.source_id, property, error))
    });
    policies.chain(sources).chain(pairs).collect()
}
