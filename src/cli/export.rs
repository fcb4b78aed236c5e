//! `safecount export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use safecount::Problem;
use safecount_spec::export;

use crate::cli::arguments::{self, PolicyFiles};
use crate::cli::{Result, Status, destination, logger, output};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    properties: PathBuf,
    /// What to write
    #[arg(long)]
    format: Format,
    /// Which property, if the file has several
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The property; sat means unsafe
    Vnnlib,
    /// The network and the property as Horn clauses; sat means safe
    Chc,
}

pub fn run(arguments: &Export) -> Result<Status> {
    logger::install(false);
    let inputs = arguments.policy.paths().chain([&*arguments.properties]);
    destination::check(arguments.output.as_deref(), inputs)?;
    let problems = arguments::problems(&arguments.properties, &arguments.policy.load()?)?;
    let problem = choose(&problems, arguments.property.as_deref())
        .map_err(|cause| format!("{}: {cause}", arguments.properties.display()))?;
    let text = match arguments.format {
        Format::Vnnlib => export::vnnlib(problem),
        Format::Chc => export::chc(problem),
    };
    let text = text.map_err(|error| format!("{}: {error}", arguments.properties.display()))?;
    match &arguments.output {
        Some(path) => destination::write(path, text.as_bytes())?,
        None => output::print(&text)?,
    }
    Ok(Status::Met)
}

fn choose<'a>(problems: &'a [Problem], name: Option<&str>) -> Result<&'a Problem> {
    let names = problems
        .iter()
        .map(Problem::name)
        .collect::<Vec<_>>()
        .join(", ");
    Ok(match (problems, name) {
        ([only], None) => only,
        (_, None) => Err(format!(
            "one export holds one property; choose with --property from: {names}"
        ))?,
        (_, Some(name)) => (problems.iter().find(|it| it.name() == name))
            .ok_or_else(|| format!("no property is named `{name}`; there are: {names}"))?,
    })
}
