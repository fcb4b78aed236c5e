//! Where the ranking goes: to stdout in one format, and to files in others.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use safecount::fleet;

use super::fleet::{Fleet, Row};
use super::{Rank, csv, json, junit, table};
use crate::{Result, output};

const STDOUT: &str = "-";

fn files(arguments: &Rank) -> impl Iterator<Item = &PathBuf> {
    arguments.csv.iter().chain(&arguments.junit)
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new(STDOUT)
}

/// Finds a fault before any time is spent.
pub fn check(arguments: &Rank) -> Result<()> {
    if files(arguments).filter(|path| is_stdout(path)).count() + usize::from(arguments.json) > 1 {
        return Err(
            "only one of --json, --csv and --junit can print; give the others a file".into(),
        );
    }
    let inputs = arguments.paths.iter().chain(&arguments.properties);
    let inputs = inputs.chain(&arguments.describe).chain(&arguments.baseline);
    let mut taken: Vec<_> = inputs.filter_map(|path| path.canonicalize().ok()).collect();
    for path in files(arguments).filter(|path| !is_stdout(path)) {
        // Opening a pipe would wait for its reader.
        if path.exists() && !path.is_file() && !path.is_dir() {
            continue;
        }
        // A forgotten file name makes the first of the policies the output.
        let is_policy = path.is_file() && fleet::is_policy(path);
        let is_new = !path.exists();
        let opened = File::options().append(true).create(true).open(path);
        let real = opened
            .and_then(|_| path.canonicalize())
            .map_err(|error| unwritable(path, &error))?;
        if is_new {
            fs::remove_file(&real).map_err(|error| unwritable(path, &error))?;
        }
        if is_policy || taken.contains(&real) {
            let cause = "this is a policy, an input or another output, and is not overwritten";
            return Err(format!("{}: {cause}", path.display()).into());
        }
        taken.push(real);
    }
    Ok(())
}

/// One output that fails does not cost the others.
pub fn write(arguments: &Rank, fleet: &Fleet, rows: &[Row]) -> Result<()> {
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
    outcomes.into_iter().collect()
}

fn deliver(path: &Path, text: &str) -> Result<()> {
    match is_stdout(path) {
        true => output::print(text),
        false => Ok(fs::write(path, text).map_err(|error| unwritable(path, &error))?),
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> String {
    format!("{}: cannot write: {error}", path.display())
}
