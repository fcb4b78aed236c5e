//! Where the ranking goes: to stdout in one format, and to files in others.

use std::path::{Path, PathBuf};

use safecount::fleet::{Ranking, Row};
use safecount::{Cancel, report};

use super::{Rank, csv, junit, table};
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
    let recorded = arguments.scans.paths();
    let inputs = inputs.chain(&recorded);
    let outputs = files(arguments).filter(|path| !is_stdout(path));
    destination::check(outputs.map(PathBuf::as_path), inputs.map(PathBuf::as_path))
}

/// One output that fails does not cost the others.
pub fn write(arguments: &Rank, ranking: &Ranking, rows: &[Row], cancel: &Cancel) -> Result<()> {
    let mut outcomes = Vec::new();
    if arguments.json {
        outcomes.push(output::print_json(ranking));
    } else if !files(arguments).any(|path| is_stdout(path)) {
        outcomes.push(output::print(&table::render(ranking, rows)));
    }
    if let Some(path) = &arguments.csv {
        outcomes.push(csv::render(ranking, rows).and_then(|text| deliver(path, &text)));
    }
    if let Some(path) = &arguments.junit {
        outcomes.push(junit::render(ranking, rows).and_then(|text| deliver(path, &text)));
    }
    if let Some(path) = &arguments.html {
        let (options, pool) = (
            arguments.counting.options(),
            arguments.counting.resources.thread_pool(),
        );
        outcomes.push(pool.and_then(|pool| {
            deliver(
                path,
                &pool.install(|| report::rank_page(ranking, &options, cancel))?,
            )
        }));
    }
    outcomes.into_iter().collect()
}

fn deliver(path: &Path, text: &str) -> Result<()> {
    match is_stdout(path) {
        true => output::print(text),
        false => destination::write(path, text.as_bytes()),
    }
}
