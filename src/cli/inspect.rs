//! `safecount inspect`.

use std::path::PathBuf;

use clap::Args;
use safecount::Problem;
use serde::Serialize;

use crate::cli::arguments::{self, PolicyFiles};
use crate::cli::{Result, SCHEMA, Status, output};

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    properties: Option<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document<P, Q> {
    schema: u32,
    policy: P,
    properties: Vec<Q>,
}

pub fn run(arguments: &Inspect) -> Result<Status> {
    let policy = arguments.policy.load()?;
    let problems = match &arguments.properties {
        Some(path) => arguments::problems(path, &policy)?,
        None => Vec::new(),
    };
    let document = Document {
        schema: SCHEMA,
        policy: policy.summary(),
        properties: problems.iter().map(Problem::summary).collect(),
    };
    if arguments.json {
        output::print_json(&document)?;
    } else {
        let mut sections = vec![document.policy.to_string()];
        sections.extend(document.properties.iter().map(ToString::to_string));
        output::print(&sections.join("\n"))?;
    }
    Ok(Status::Met)
}
