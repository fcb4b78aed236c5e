//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use safecount::{Arithmetic, Options, Policy, Problem, Properties};

use crate::methods::MethodArguments;
use crate::{Result, values};

const STATUSES: &str = "\
Exit status:
  0  it ran, and every stated limit is met
  1  a limit is exceeded, or eval found a mismatch
  2  bad input or environment
  3  a limit was stated, and the run could not decide it";

/// Exact violation rates and counterexamples for neural robot policies
#[derive(Parser)]
#[command(version, after_help = STATUSES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Count violation rates and find counterexamples
    #[command(after_help = STATUSES, allow_negative_numbers = true)]
    Count(Box<Count>),
    /// Say safe or unsafe, as soon as either is known
    #[command(after_help = crate::verify::STATUSES, allow_negative_numbers = true)]
    Verify(Box<crate::verify::Verify>),
    /// Order policies, safest first, and gate them on limits or a baseline
    #[command(after_help = STATUSES, allow_negative_numbers = true)]
    Rank(Box<crate::rank::Rank>),
    /// Run the network on recorded inputs, and check recorded outputs
    #[command(allow_negative_numbers = true)]
    Eval(Eval),
    /// Show what was loaded, and which beams and bounds each property means
    Inspect(Inspect),
    /// Run the monitor over a rosbag2 recording, and list the risky moments
    #[command(after_help = crate::replay::STATUSES, allow_negative_numbers = true)]
    Replay(Box<crate::replay::Replay>),
    /// Send a checkpoint or properties to a running ROS 2 node
    #[command(after_help = crate::send_arguments::STATUSES)]
    Send(Box<crate::send_arguments::SendArguments>),
    /// Write a property as VNN-LIB, or a network and a property as Horn clauses
    Export(crate::export::Export),
    /// Score our searches and other solvers on a list of instances
    #[cfg(unix)]
    #[command(after_help = crate::compete::STATUSES, allow_negative_numbers = true)]
    Compete(Box<crate::compete::Compete>),
    /// Print a script that makes a shell complete these commands and options
    #[command(after_help = crate::completions::SETUP)]
    Completions(crate::completions::Completions),
}

#[derive(Args)]
pub struct PolicyFiles {
    /// A checkpoint, or a YAML description that names one
    policy: PathBuf,
    /// A YAML description of the checkpoint's inputs and actions
    #[arg(long, value_name = "FILE")]
    describe: Option<PathBuf>,
}

#[derive(Args)]
pub struct Count {
    #[command(flatten)]
    pub policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    pub properties: PathBuf,
    /// Print JSON instead of a table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub counting: Counting,
    #[command(flatten)]
    pub exports: crate::exports::Exports,
}

// The options of every subcommand that counts.
#[derive(Args)]
pub struct Counting {
    /// Stop once the bounds are this close, and any limit is decided
    #[arg(long, value_name = "WIDTH", value_parser = values::fraction)]
    tolerance: Option<f64>,
    /// The probability with which statistical bounds hold
    #[arg(long, value_name = "LEVEL", default_value = "0.99", value_parser = values::confidence)]
    confidence: f64,
    /// The highest acceptable rate, from 0 to 1; a stricter max_rate of a property still holds
    #[arg(long, value_name = "RATE", value_parser = values::fraction)]
    max_rate: Option<f64>,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    method: MethodArguments,
}

// The options of every subcommand that counts or verifies.
#[derive(Args)]
pub struct Resources {
    /// What the result answers for
    #[arg(long, default_value = "float32")]
    arithmetic: ArithmeticName,
    /// Stop each property after this long, with the bounds reached
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = values::seconds)]
    time_limit: Duration,
    /// Threads to count on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Seeds the samples and the choice of counterexamples
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The most counterexamples for each property
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    counterexamples: u16,
    /// The most memory for the search, such as 512M or 4G
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = values::size)]
    memory_limit: usize,
    /// Also log notices, such as why no GPU is used
    #[arg(long, short)]
    pub verbose: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ArithmeticName {
    /// The network as robots run it
    Float32,
    /// Real arithmetic alone, as in VNN-COMP
    Real,
}

#[derive(Args)]
pub struct Eval {
    #[command(flatten)]
    pub policy: PolicyFiles,
    /// JSON like {"inputs": [[...], ...]}, with "outputs" too if they are to be checked
    #[arg(long, value_name = "FILE")]
    pub inputs: PathBuf,
    /// The largest accepted difference, relative for recorded outputs larger than 1
    #[arg(long, value_name = "WIDTH", default_value = "1e-4", value_parser = values::fraction)]
    pub tolerance: f64,
    /// Changes nothing: eval always prints JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    pub properties: Option<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    pub json: bool,
}

impl PolicyFiles {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [self.policy.as_path()]
            .into_iter()
            .chain(self.describe.as_deref())
    }

    pub fn load(&self) -> Result<Policy> {
        Ok(match &self.describe {
            Some(description) => Policy::load_described(&self.policy, description)?,
            None => Policy::load(&self.policy)?,
        })
    }
}

/// Every property of a file, so that a fault in the last shows before the first is counted.
pub fn problems(path: &Path, policy: &Policy) -> Result<Vec<Problem>> {
    let properties = Properties::load(path)?;
    let resolved = properties
        .iter()
        .map(|property| Ok(property.resolve(policy)?));
    resolved.collect()
}

impl Resources {
    pub fn threads(&self) -> usize {
        crate::threads::count(self.threads)
    }

    pub fn thread_pool(&self) -> Result<rayon::ThreadPool> {
        let threads = self.threads();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        Ok(pool.map_err(|error| format!("cannot start the threads: {error}"))?)
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.arithmetic = match self.arithmetic {
            ArithmeticName::Float32 => Arithmetic::Float32,
            ArithmeticName::Real => Arithmetic::Real,
        };
        options.time_limit = self.time_limit;
        options.seed = self.seed;
        options.counterexamples = self.counterexamples.into();
        options.memory_limit = self.memory_limit;
        options
    }
}

impl Counting {
    pub fn options(&self) -> Options {
        let mut options = self.resources.options();
        self.method.apply(&mut options);
        options.confidence = self.confidence;
        options.tolerance = self.tolerance;
        options.max_rate = self.max_rate;
        options
    }
}
