//! Where the ranking goes: to stdout in one format, and to files in others.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use safecount::fleet::{RankOptions, Ranking};
use safecount::{Cancel, report};

use super::{Rank, csv, junit, table};
use crate::cli::{Answer, Format, Host, Result, destination, output, threads};

const STDOUT: &str = "-";

pub struct Ranked {
    pub ranking: Ranking,
    pub options: RankOptions,
}

impl Answer for Ranked {
    fn json(&self, to: &mut dyn Write) -> Result<()> {
        Ok(serde_json::to_writer_pretty(to, &self.ranking)?)
    }

    fn table(&self) -> String {
        table::render(&self.ranking, &self.ranking.rows())
    }

    fn page(&self, cancel: &Cancel) -> Result<String> {
        let pool = threads::pool(self.options.threads)?;
        Ok(pool.install(|| report::rank_page(&self.ranking, &self.options.counting, cancel))?)
    }
}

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
pub fn write(
    arguments: &Rank,
    host: &dyn Host,
    ranked: &Arc<Ranked>,
    cancel: &Cancel,
) -> Result<()> {
    let format = match files(arguments).any(|path| is_stdout(path)) {
        true => Format::Nothing,
        false => Format::of(arguments.json),
    };
    let mut outcomes = vec![host.deliver(ranked.clone(), format)];
    let (ranking, rows) = (&ranked.ranking, &ranked.ranking.rows());
    if let Some(path) = &arguments.csv {
        outcomes.push(csv::render(ranking, rows).and_then(|text| deliver(path, &text)));
    }
    if let Some(path) = &arguments.junit {
        outcomes.push(junit::render(ranking, rows).and_then(|text| deliver(path, &text)));
    }
    if let Some(path) = &arguments.html {
        outcomes.push(ranked.page(cancel).and_then(|text| deliver(path, &text)));
    }
    outcomes.into_iter().collect()
}

fn deliver(path: &Path, text: &str) -> Result<()> {
    match is_stdout(path) {
        true => output::print(text),
        false => destination::write(path, text.as_bytes()),
    }
}
