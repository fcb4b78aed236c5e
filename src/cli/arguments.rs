//! The arguments that several subcommands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use safecount::{Arithmetic, Options, Policy, Problem, Properties};

use crate::cli::methods::MethodArguments;
use crate::cli::{Result, values};

#[derive(Args)]
pub struct PolicyFiles {
    /// A checkpoint, or a YAML description that names one
    policy: PathBuf,
    /// A YAML description of the checkpoint's inputs and actions
    #[arg(long, value_name = "FILE")]
    describe: Option<PathBuf>,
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
        crate::cli::threads::count(self.threads)
    }

    pub fn thread_pool(&self) -> Result<rayon::ThreadPool> {
        crate::cli::threads::pool(self.threads())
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
