//! How a recording is read, for `replay` and for `--scans`.

mod parameters;

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use safecount::Options;
use safecount::recording::Recording;
use safecount::replay::ReplayOptions;

use self::parameters::ParameterArguments;
use crate::cli::Result;

/// The names of all of [`Playback`]'s arguments.
const PLAYBACK: [&str; 9] = [
    "params",
    "node",
    "set",
    "scan",
    "features",
    "command",
    "odom",
    "goal",
    "trust_stamps",
];

#[derive(Args)]
pub struct Playback {
    #[command(flatten)]
    parameters: ParameterArguments,
    /// The LaserScan topic, if there are several
    #[arg(long, value_name = "TOPIC")]
    scan: Option<String>,
    /// The Features topic, if there are several
    #[arg(long, value_name = "TOPIC")]
    features: Option<String>,
    /// The Twist or TwistStamped topic, if there are several
    #[arg(long, value_name = "TOPIC")]
    command: Option<String>,
    /// The Odometry topic, if there are several
    #[arg(long, value_name = "TOPIC")]
    odom: Option<String>,
    /// The PoseStamped topic of the goal, unless just one has `goal` in its name
    #[arg(long, value_name = "TOPIC")]
    goal: Option<String>,
    /// Take the time from the scans' stamps, if the recorder's clock was another
    #[arg(long)]
    trust_stamps: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Recorded scans")]
#[command(group(ArgGroup::new("playback").args(PLAYBACK).multiple(true).requires("scans")))]
pub struct Scans {
    /// Take the rates over the scans of a rosbag2 folder, or of one MCAP or SQLite file
    #[arg(long, value_name = "BAG")]
    scans: Option<PathBuf>,
    #[command(flatten)]
    playback: Playback,
}

impl Playback {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.parameters.params.iter().map(PathBuf::as_path)
    }

    /// Without a `max_rate` in `counting`, that of the parameter files holds.
    pub fn options(&self, counting: Options) -> Result<ReplayOptions> {
        let mut options = self.parameters.read()?;
        let max_rate = counting.max_rate.or(options.counting.max_rate);
        options.counting = counting;
        options.counting.max_rate = max_rate;
        options.scan_topic.clone_from(&self.scan);
        options.features_topic.clone_from(&self.features);
        options.command_topic.clone_from(&self.command);
        options.odometry_topic.clone_from(&self.odom);
        options.goal_topic.clone_from(&self.goal);
        options.trust_stamps = self.trust_stamps;
        Ok(options)
    }
}

impl Scans {
    /// What no output may overwrite, with the files in the bag's folder that it is read from.
    pub fn paths(&self) -> Vec<PathBuf> {
        let files = |bag: &PathBuf| {
            let files = safecount_bag::files(bag).unwrap_or_default();
            files
                .into_iter()
                .chain([bag.clone(), bag.join("metadata.yaml")])
        };
        let parameters = self.playback.paths().map(PathBuf::from);
        self.scans
            .iter()
            .flat_map(files)
            .chain(parameters)
            .collect()
    }

    /// The recording, if there is one. Its parameter files may give `counting` a `max_rate`.
    pub fn recording(&self, counting: &mut Options) -> Result<Option<Recording>> {
        let Some(bag) = &self.scans else {
            return Ok(None);
        };
        let mut recording = Recording::new(bag);
        recording.replay = self.playback.options(counting.clone())?;
        counting.max_rate = recording.replay.counting.max_rate;
        Ok(Some(recording))
    }
}
