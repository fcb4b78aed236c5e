//! Where the ranking goes: to stdout in one format, and to files in others.

use std::path::{Path, PathBuf};

use super::fleet::{Fleet, Row};
use super::html::Source;
use super::{Rank, csv, html, json, junit, table};
use crate::{Result, destination, output};

const STDOUT: &str = "-";

fn files(arguments: &Rank) -> impl Iterator<Item = &PathBuf> {
    [&arguments.csv, &arguments.junit, &arguments.html]
        .into_iter()
        .flatten()
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new(STDOUT)
}

/// Finds a fault before any time is spent.
pub fn check(arguments: &Rank) -> Result<()> {
    if files(arguments).filter(|path| is_stdout(path)).count() + usize::from(arguments.json) > 1 {
        return Err(
            "only one of --json, --csv, --junit and --html can print; give the others a file"
                .into(),
        );
    }
    let inputs = arguments.paths.iter().chain(&arguments.properties);
    let inputs = inputs.chain(&arguments.describe).chain(&arguments.baseline);
    let outputs = files(arguments).filter(|path| !is_stdout(path));
    destination::check(outputs.map(PathBuf::as_path), inputs.map(PathBuf::as_path))
}

/// One output that fails does not cost the others.
pub fn write(arguments: &Rank, fleet: &Fleet, rows: &[Row], source: Source) -> Result<()> {
    let mut outcomes = Vec::new();
    if arguments.json {
        outcomes.push(json::print(fleet, rows));
    } else if !files(arguments).any(|path| is_stdout(path)) {
        outcomes.push(output::print(&table::render(fleet, rows)));
    }
    if let Some(path) = &arguments.csv {
        outcomes.push(csv::render(fleet, rows).and_then(|text| deliver(path, &text)));
    }
    if let Some(path) = &arguments.junit {
        outcomes.push(deliver(path, &junit::render(fleet, rows)));
    }
    if let Some(path) = &arguments.html {
        let page = html::render(arguments, fleet, rows, source);
        outcomes.push(page.and_then(|text| deliver(path, &text)));
    }
    outcomes.into_iter().collect()
}

fn deliver(path: &Path, text: &str) -> Result<()> {
    match is_stdout(path) {
        true => output::print(text),
        false => destination::write(path, text.as_bytes()),
    }
}
