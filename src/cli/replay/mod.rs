//! `safecount replay`: the monitor's decisions over a recording.

mod table;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use safecount::replay::{self, replay_with_progress};
use safecount::{Cancel, Policy, Properties};
use serde::Serialize;

use crate::cli::arguments::{Counting, PolicyFiles};
use crate::cli::counted::Identity;
use crate::cli::playback::Playback;
use crate::cli::progress::Bar;
use crate::cli::{Answer, Format, Host, Result, SCHEMA, Status, destination, output};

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

struct Replayed {
    policy: Policy,
    replay: replay::Replay,
}

impl Answer for Replayed {
    fn json(&self, to: &mut dyn Write) -> Result<()> {
        let document = Document {
            schema: SCHEMA,
            policy: Identity::of(&self.policy),
            replay: &self.replay,
        };
        Ok(serde_json::to_writer_pretty(to, &document)?)
    }

    fn table(&self) -> String {
        table::render(self.policy.name(), &self.replay)
    }

    fn page(&self, _: &Cancel) -> Result<String> {
        Ok(self.replay.page(&self.policy)?)
    }
}

pub fn run(arguments: &Replay, host: &dyn Host) -> Result<Status> {
    host.start_log(arguments.counting.resources.verbose);
    let options = arguments.playback.options(arguments.counting.options())?;
    let policy = arguments.policy.load()?;
    let properties = Properties::load(&arguments.properties)?;
    let inputs = [&*arguments.bag, &arguments.properties]
        .into_iter()
        .chain(arguments.policy.paths());
    let inputs = inputs.chain(arguments.playback.paths());
    destination::check(arguments.html.as_deref(), inputs)?;
    let pool = arguments.counting.resources.thread_pool()?;
    let (cancel, bar) = (host.cancel()?, Bar::for_replay(host)?);
    let replay = pool.install(|| {
        let (bag, show) = (&arguments.bag, &|done| bar.show_done(done));
        replay_with_progress(bag, &policy, properties.iter(), &options, &cancel, show)
    });
    drop(bar);
    if cancel.is_cancelled() {
        return Ok(Status::Interrupted);
    }
    let replayed = Arc::new(Replayed {
        policy,
        replay: replay?,
    });
    host.deliver(replayed.clone(), Format::of(arguments.json))?;
    if let Some(path) = &arguments.html {
        destination::write(path, replayed.page(&cancel)?.as_bytes())?;
    }
    let replay = &replayed.replay;
    if replay.totals.stale == replay.totals.scans && !options.trust_stamps {
        output::log(
            "note: every scan was stale; if the recorder had another clock, add --trust-stamps",
        );
    }
    Ok(Some(replay.outcome()).into())
}
