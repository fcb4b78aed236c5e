//! VNN-COMP's list of instances, and the answers that are known for them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use safecount::Verdict;
use safecount_core::digest::sha256;
use safecount_core::limits;
use safecount_core::source::file;

use crate::cli::{Result, values};

const KNOWN_BESIDE: &str = "expected_verdicts.csv";

pub struct Instance {
    /// The network and the property, as the list has them.
    pub names: [String; 2],
    pub paths: [PathBuf; 2],
    /// A hash of each file.
    pub hashes: [String; 2],
    pub time_limit: Duration,
    pub known: Verdict,
}

impl Instance {
    pub fn name(&self) -> String {
        self.names.join(" ")
    }
}

pub fn read(list: &Path, expected: Option<&Path>) -> Result<Vec<Instance>> {
    let folder = list.parent().unwrap_or(list);
    let beside = Some(folder.join(KNOWN_BESIDE)).filter(|path| path.is_file());
    let known = match expected.or(beside.as_deref()) {
        Some(path) => each_row(path, |[policy, property, verdict]| {
            Ok(([policy, property].map(String::from), read_verdict(verdict)?))
        })?,
        None => Vec::new(),
    };
    let (known, mut hashes) = (HashMap::<_, _>::from_iter(known), HashMap::new());
    let instances = each_row(list, |[policy, property, seconds]| {
        let paths = [locate(folder, policy)?, locate(folder, property)?];
        for path in &paths {
            if !hashes.contains_key(path) {
                let bytes =
                    file::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
                hashes.insert(path.clone(), sha256(&[&bytes]));
            }
        }
        let names = [policy, property].map(String::from);
        Ok(Instance {
            known: known.get(&names).copied().unwrap_or(Verdict::Unknown),
            hashes: paths.each_ref().map(|path| hashes[path].clone()),
            time_limit: values::seconds(seconds)
                .map_err(|cause| format!("`{seconds}`: {cause}"))?,
            names,
            paths,
        })
    })?;
    match expected {
        _ if instances.is_empty() => Err(format!("{}: this lists no instance", list.display()))?,
        Some(path) if !instances.iter().any(|it| known.contains_key(&it.names)) => Err(format!(
            "{}: this names none of the instances",
            path.display()
        ))?,
        _ => Ok(instances),
    }
}

/// The competition publishes its files gzipped, and lists them without the `.gz`.
fn locate(folder: &Path, name: &str) -> Result<PathBuf> {
    let (plain, packed) = (folder.join(name), folder.join(format!("{name}.gz")));
    Ok(std::path::absolute(
        if !plain.exists() && packed.exists() {
            packed
        } else {
            plain
        },
    )?)
}

fn read_verdict(word: &str) -> Result<Verdict> {
    Ok(match &*word.to_lowercase() {
        "safe" | "unsat" | "holds" => Verdict::Safe,
        "unsafe" | "sat" | "violated" => Verdict::Unsafe,
        "unknown" | "timeout" | "" => Verdict::Unknown,
        _ => Err(format!("`{word}` is not safe, unsafe or unknown"))?,
    })
}

/// Reads the first three cells of each row, after any row of titles.
fn each_row<T>(path: &Path, mut read: impl FnMut([&str; 3]) -> Result<T>) -> Result<Vec<T>> {
    let text = file::read_text(path).map_err(|error| format!("{}: {error}", path.display()))?;
    (limits::CSV.check(text.len())).map_err(|excess| format!("{}: {excess}", path.display()))?;
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .comment(Some(b'#'));
    let mut rows = Vec::new();
    for record in builder.from_reader(text.as_bytes()).into_records() {
        let record = record.map_err(|error| format!("{}: {error}", path.display()))?;
        let row = match &record.iter().collect::<Vec<_>>()[..] {
            cells if cells.iter().all(|cell| cell.is_empty()) => continue,
            [first, ..] if ["policy", "network", "onnx"].contains(&&*first.to_lowercase()) => {
                continue;
            }
            &[first, second, third, ..] => read([first, second, third]),
            _ => Err("expected three cells, with commas between them".into()),
        };
        let line = record.position().map_or(0, csv::Position::line);
        rows.push(row.map_err(|cause| format!("{}: line {line}: {cause}", path.display()))?);
    }
    Ok(rows)
}
