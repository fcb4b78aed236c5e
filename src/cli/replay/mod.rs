//! `safecount replay`: the monitor's decisions over a recording.

mod table;

use std::path::PathBuf;

use clap::Args;
use safecount::Properties;
use safecount::replay::{self, replay};
use serde::Serialize;

use crate::arguments::{Counting, PolicyFiles};
use crate::exports::Identity;
use crate::playback::Playback;
use crate::{Result, SCHEMA, Status, destination, logger, output};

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
    playback: Playback,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also write a page with a timeline and the scans at risk
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Counting whole regions for max_rate")]
    counting: Counting,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    policy: Identity<'a>,
    #[serde(flatten)]
    replay: &'a replay::Replay,
}

pub fn run(arguments: &Replay) -> Result<Status> {
    logger::install(arguments.counting.resources.verbose);
    let options = arguments.playback.options(arguments.counting.options())?;
    let policy = arguments.policy.load()?;
    let properties = Properties::load(&arguments.properties)?;
    let inputs = [&*arguments.bag, &arguments.properties]
        .into_iter()
        .chain(arguments.policy.paths());
    let inputs = inputs.chain(arguments.playback.paths());
    destination::check(arguments.html.as_deref(), inputs)?;
    let pool = arguments.counting.resources.thread_pool()?;
    let replay = &pool.install(|| replay(&arguments.bag, &policy, properties.iter(), &options))?;
    match arguments.json {
        true => output::print_json(&Document {
            schema: SCHEMA,
            policy: Identity::of(&policy),
            replay,
        })?,
        false => output::print(&table::render(policy.name(), replay))?,
    }
    if let Some(path) = &arguments.html {
        destination::write(path, replay.page(&policy)?.as_bytes())?;
    }
    if replay.totals.stale == replay.totals.scans && !options.trust_stamps {
        output::log(
            "note: every scan was stale; if the recorder had another clock, add --trust-stamps",
        );
    }
    Ok(Some(replay.outcome()).into())
}
