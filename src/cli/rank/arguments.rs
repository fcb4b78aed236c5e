//! The command line of `safecount rank`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use safecount::fleet::{Compare, Order, RankOptions, Shard};

use crate::cli::arguments::Counting;
use crate::cli::playback::Scans;
use crate::cli::values;

/// Merging counts nothing, so these would have no effect.
const COUNTING_ONLY: [&str; 25] = [
    "scans",
    "playback",
    "properties",
    "describe",
    "spare_time",
    "store",
    "no_store",
    "shard",
    "time_limit",
    "tolerance",
    "confidence",
    "threads",
    "seed",
    "counterexamples",
    "memory_limit",
    "method",
    "backend",
    "device_memory_limit",
    "propagation",
    "whole_boxes",
    "cuts",
    "beta",
    "trials",
    "cut_samples",
    "verbose",
];

#[derive(Args)]
pub struct Rank {
    /// Checkpoints, descriptions that name one, and folders to search for both
    #[arg(value_name = "POLICY", required = true)]
    pub paths: Vec<PathBuf>,
    /// A YAML or VNN-LIB file; repeat it for more
    #[arg(long, value_name = "FILE", required_unless_present = "merge")]
    pub properties: Vec<PathBuf>,
    /// A YAML description for every checkpoint that has none of its own
    #[arg(long, value_name = "FILE")]
    pub describe: Option<PathBuf>,
    /// The score that orders the policies [default: mean]
    #[arg(long, value_name = "SCORE")]
    by: Option<By>,
    /// Demand that every policy is no worse than this one
    #[arg(long, value_name = "POLICY")]
    pub baseline: Option<PathBuf>,
    /// What must be no worse than the baseline's [default: each]
    #[arg(long, value_name = "WHAT", requires = "baseline")]
    compare: Option<What>,
    /// How far a rate may lie above the baseline's [default: 0]
    #[arg(long, value_name = "RATE", requires = "baseline", value_parser = values::fraction)]
    pub margin: Option<f64>,
    /// Further time for the pairs that decide the order or a gate [default: what the pairs left
    /// unused, up to four time limits]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    #[arg(conflicts_with = "scans")]
    pub spare_time: Option<Duration>,
    /// Keep and reuse results here [default: $SAFECOUNT_STORE, or else in the user's cache]
    #[arg(long, value_name = "FOLDER", conflicts_with = "scans")]
    pub store: Option<PathBuf>,
    /// Neither keep nor reuse results
    #[arg(long, conflicts_with = "store")]
    pub no_store: bool,
    /// Take only part K, from 1, of N parts of the policies
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Count nothing: each POLICY is the JSON of an earlier run, and they are ranked together
    #[arg(long, conflicts_with_all = COUNTING_ONLY)]
    pub merge: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    pub json: bool,
    /// Also write a row for each pair; with -, print that instead of the table
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Also write JUnit XML; with -, print that instead of the table
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a page with the ranking, a heat map and counterexamples; with -, print that instead of the table
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub counting: Counting,
    #[command(flatten)]
    pub scans: Scans,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    /// The weighted mean of the rates
    Mean,
    /// The highest rate
    Worst,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    /// The rate of each property
    Each,
    /// Only the score
    Score,
}

impl Rank {
    pub fn options(&self) -> RankOptions {
        let mut options = RankOptions::default();
        options.counting = self.counting.options();
        options.threads = self.counting.resources.threads();
        options.describe.clone_from(&self.describe);
        options.order = self.by.map(|by| match by {
            By::Mean => Order::Mean,
            By::Worst => Order::Worst,
        });
        options.baseline.clone_from(&self.baseline);
        if let Some(What::Score) = self.compare {
            options.compare = Compare::Score;
        }
        options.margin = self.margin.unwrap_or(0.0);
        options.spare_time = self.spare_time;
        options.shard = self.shard;
        options
    }
}
