//! `safecount eval`.

use std::path::PathBuf;

use clap::Args;
use safecount_spec::policy::recording::Recording;

use crate::cli::arguments::PolicyFiles;
use crate::cli::{Result, Status, output, values};

#[derive(Args)]
pub struct Eval {
    #[command(flatten)]
    policy: PolicyFiles,
    /// JSON like {"inputs": [[...], ...]}, with "outputs" too if they are to be checked
    #[arg(long, value_name = "FILE")]
    inputs: PathBuf,
    /// The largest accepted difference, relative for recorded outputs larger than 1
    #[arg(long, value_name = "WIDTH", default_value = "1e-4", value_parser = values::fraction)]
    tolerance: f64,
    /// Changes nothing: eval always prints JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Eval) -> Result<Status> {
    let policy = arguments.policy.load()?;
    let shown = arguments.inputs.display();
    let in_file = |error| format!("{shown}: {error}");
    let recording = Recording::read(&arguments.inputs).map_err(in_file)?;
    let outputs = recording.evaluate(&policy).map_err(in_file)?;
    let mismatch = recording.compare(&outputs, arguments.tolerance);
    let mismatch = mismatch.map_err(in_file)?;
    output::print(&format!("{}\n", serde_json::json!({"outputs": outputs})))?;
    if let Some(mismatch) = mismatch {
        output::log(&format!("mismatch: {shown}: {mismatch}"));
        return Ok(Status::Exceeded);
    }
    if recording.has_outputs() {
        output::log(&format!("all outputs match {shown}"));
    }
    Ok(Status::Met)
}
