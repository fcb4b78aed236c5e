//! `safecount replay`: the monitor's decisions over a recording.

mod moments;
mod parameters;
mod player;
mod table;

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use safecount::unstable::bag;
use safecount::unstable::monitor::{State, Watch};
use safecount::{Limit, Properties, count};
use serde::Serialize;

use self::moments::{Moment, Totals};
use self::parameters::Parameters;
use self::player::{Player, Topics};
use crate::arguments::{Counting, PolicyFiles};
use crate::{Result, SCHEMA, Status, logger, output};

pub const STATUSES: &str = "\
Exit status:
  0  all was clear
  1  the policy was at risk or over a max_rate, or a command was forbidden or not finite
  2  bad input or environment
  3  none of those, but something was stale or unknown, or the bag is damaged";

#[derive(Args)]
pub struct Replay {
    /// A rosbag2 folder, or one MCAP or SQLite file
    bag: PathBuf,
    #[command(flatten)]
    policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    properties: PathBuf,
    #[command(flatten)]
    parameters: Parameters,
    #[command(flatten)]
    topics: Topics,
    /// Take the time from the scans' stamps, if the recorder's clock was another
    #[arg(long)]
    trust_stamps: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Counting whole regions for max_rate")]
    counting: Counting,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    policy: PolicyName<'a>,
    scan_topic: String,
    /// When the bag starts, in seconds on the recorder's clock. The moments count from there.
    start: f64,
    duration: f64,
    #[serde(flatten)]
    totals: Totals,
    limits: Vec<PropertyLimit>,
    moments: Vec<Moment>,
    damage: Vec<String>,
}

#[derive(Serialize)]
struct PolicyName<'a> {
    name: &'a str,
    sha256: &'a str,
}

#[derive(Serialize)]
struct PropertyLimit {
    property: String,
    #[serde(flatten)]
    limit: Limit,
}

pub fn run(arguments: &Replay) -> Result<Status> {
    logger::install(arguments.counting.resources.verbose);
    let mut options = arguments.counting.options();
    let (settings, max_rate) = arguments.parameters.read()?;
    options.max_rate = options.max_rate.or(max_rate);
    // Only the limit matters here.
    options.tolerance = options.tolerance.or(Some(1.0));
    let policy = arguments.policy.load()?;
    let properties = Properties::load(&arguments.properties)?;
    let watch = Arc::new(Watch::new(
        &policy,
        properties.iter(),
        options.max_rate,
        &settings,
    )?);
    let mut player = Player::new(
        &settings,
        watch.clone(),
        &arguments.topics,
        arguments.trust_stamps,
    )?;
    bag::check(&arguments.bag)?;

    let (pool, mut limits) = (arguments.counting.resources.thread_pool()?, Vec::new());
    for (index, problem) in watch.problems().enumerate() {
        if watch.max_rate(index).is_some() {
            let report = pool.install(|| count(problem, &options))?;
            watch.record(index, &report);
            let property = report.property;
            limits.extend(report.limit.map(|limit| PropertyLimit { property, limit }));
        }
    }
    let summary = pool.install(|| bag::read(&arguments.bag, &mut player))?;
    for fault in &summary.damage {
        output::log(&format!(
            "warning: {}",
            output::printable(&fault.to_string())
        ));
    }
    let finished = player.finish(&summary);
    let (scan_topic, journal) =
        finished.map_err(|it| format!("{}: {it}", arguments.bag.display()))?;
    let [start, end] = summary.span.unwrap_or_default();
    let (totals, moments) = journal.finish(start);
    let document = Document {
        schema: SCHEMA,
        policy: PolicyName {
            name: policy.name(),
            sha256: policy.sha256(),
        },
        scan_topic,
        start: moments::seconds(0, start),
        duration: moments::seconds(start, end),
        totals,
        limits,
        moments,
        damage: summary.damage.iter().map(ToString::to_string).collect(),
    };
    match arguments.json {
        true => output::print_json(&document)?,
        false => output::print(&table::render(&document))?,
    }
    if document.totals.stale == document.totals.scans && !arguments.trust_stamps {
        output::log(
            "note: every scan was stale; if the recorder had another clock, add --trust-stamps",
        );
    }
    Ok(status(&document))
}

fn status(document: &Document) -> Status {
    let is_bad = |moment: &Moment| {
        matches!(moment.state, State::AtRisk | State::OverLimit)
            || !moment.command_forbidden_by.is_empty()
            || moment.command_not_finite
    };
    if document.moments.iter().any(is_bad) {
        Status::Exceeded
    } else if document.moments.is_empty() && document.damage.is_empty() {
        Status::Met
    } else {
        Status::Undecided
    }
}
