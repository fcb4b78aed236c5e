//! The options that choose and tune a counting method.

use clap::Args;
use safecount::parameters::{BACKENDS, METHODS};
use safecount::{Backend, CountingOptions, Method, Options, Propagation};

use crate::cli::values;

#[derive(Args)]
#[command(next_help_heading = "Methods")]
pub struct MethodArguments {
    /// How to count
    #[arg(long, default_value = "auto", value_parser = values::choice(METHODS))]
    method: Method,
    #[command(flatten)]
    backend: BackendArguments,
    /// How boxes are bounded
    #[arg(long, default_value = "affine", value_parser = values::choice(PROPAGATIONS))]
    propagation: Propagation,
    /// Count a box only once all of it is decided, as ProVe does
    #[arg(long)]
    whole_boxes: bool,
    /// For counting: how often a trial halves the region, s [default: automatic]
    #[arg(long, value_name = "N")]
    cuts: Option<u32>,
    /// For counting: a trial's result is divided by 2 to this power [default: automatic]
    #[arg(long, value_name = "BETA")]
    beta: Option<f64>,
    /// For counting: trials for each bound, t [default: automatic]
    #[arg(long, value_name = "N")]
    trials: Option<u32>,
    /// For counting: samples that place each cut [default: automatic]
    #[arg(long, value_name = "N")]
    cut_samples: Option<u32>,
}

#[derive(Args)]
pub struct BackendArguments {
    /// Where to bound boxes and run samples; exact counting always runs on the CPU
    #[arg(long, default_value = "auto", value_parser = values::choice(BACKENDS))]
    // With its path, clap takes `None` for a value and not for its absence.
    backend: std::option::Option<Backend>,
    /// The most memory to allocate on a GPU
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = values::size)]
    device_memory_limit: usize,
}

const PROPAGATIONS: &[(&str, Propagation)] = &[
    ("affine", Propagation::Affine),
    ("interval", Propagation::Interval),
    ("symbolic", Propagation::Symbolic),
    ("slr", Propagation::Slr),
];

impl MethodArguments {
    pub fn apply(&self, options: &mut Options) {
        options.method = self.method;
        options.propagation = self.propagation;
        self.backend.apply(options);
        options.whole_boxes = self.whole_boxes;
        options.counting = CountingOptions {
            cuts: self.cuts,
            beta: self.beta,
            trials: self.trials,
            samples: self.cut_samples,
        };
    }
}

impl BackendArguments {
    pub fn apply(&self, options: &mut Options) {
        options.backend = self.backend;
        options.device_memory_limit = self.device_memory_limit;
    }
}
