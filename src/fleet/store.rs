//! A folder of results, one file for each, that several processes may share without locks.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use safecount_core::error::{Error, Result};
use safecount_core::storage::{RecordFormat, Survives, unwritable, write_atomically};
use safecount_spec::property::Problem;

use super::key::{Key, Names};
use crate::count::{Arithmetic, Method, Report, Stop, Verdict, may_have_stretch, restore};

/// Names the format, in the folder of the entries and in each one's first line.
const VERSION: u32 = 2;

const MOST_ENTRY_BYTES: u64 = 1 << 30;

/// Results on disk.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// Opens the store in `folder`, and creates it if need be. It keeps to the subfolders `results-v*`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        let entries = folder.join(format!("results-v{VERSION}"));
        fs::create_dir_all(entries).map_err(|error| unwritable(&folder, &error))?;
        Ok(Self { folder })
    }

    /// An exact result, or else the one that the very same settings gave. `key` is that of `problem`.
    /// A damaged entry is logged and passed over.
    pub fn get(&self, key: &Key, problem: &Problem) -> Option<Report> {
        let earlier = || migrated(self.find(1, &key.names_in_version_1)?, key, problem);
        let mut report = self.find(VERSION, &key.names).or_else(earlier)?;
        restore(&mut report.counterexamples);
        report.property.clone_from(&key.property);
        report.apply_limit(key.max_rate.map(f64::from_bits));
        Some(report)
    }

    /// Keeps `report`, unless its count was cancelled or is still running.
    pub fn put(&self, key: &Key, report: &Report) -> Result<()> {
        let is_final =
            report.exact && report.verdict != Verdict::Unknown && report.statistical.is_none();
        let name = match report.stopped {
            None | Some(Stop::Cancelled) => return Ok(()),
            Some(Stop::Finished) if is_final => &key.names.question,
            Some(_) => &key.names.attempt,
        };
        let path = self.path(VERSION, name);
        let body = serde_json::to_vec(report).map_err(Error::invalid)?;
        let entry = format(VERSION, name).encode(&body);
        // The checksum shows what a power cut has torn, so no count waits for the disk.
        write_atomically(&path, &entry, Survives::Crash)
    }

    fn path(&self, version: u32, name: &str) -> PathBuf {
        let entries = self.folder.join(format!("results-v{version}"));
        entries.join(&name[..2]).join(&name[2..])
    }

    fn find(&self, version: u32, names: &Names) -> Option<Report> {
        (self.read(version, &names.question)).or_else(|| self.read(version, &names.attempt))
    }

    fn read(&self, version: u32, name: &str) -> Option<Report> {
        let path = self.path(version, name);
        let cause = match read_entry(&path, version, name) {
            Ok(report) => return Some(report),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => error,
        };
        log::warn!("{}: {cause}; the pair is counted again", path.display());
        None
    }
}

/// A result of version 1, if a count would still give it. Those are in real arithmetic, and those
/// that lack a counterexample, or ended short of their method's answer, may now have one.
fn migrated(mut report: Report, key: &Key, problem: &Problem) -> Option<Report> {
    let is_short = match report.stopped? {
        Stop::TooLarge => true,
        Stop::Finished => report.method == Method::Exact && !report.exact,
        _ => false,
    };
    let holds = match report.verdict {
        Verdict::Unknown => false,
        Verdict::Safe => !key.is_float32,
        Verdict::Unsafe if report.counterexamples.is_empty() => false,
        Verdict::Unsafe => !(key.is_float32 && may_have_stretch(&problem.query)),
    };
    if key.is_float32 {
        report.arithmetic = Arithmetic::Float32;
    }
    (holds && !is_short).then_some(report)
}

fn format(version: u32, key: &str) -> RecordFormat<'_> {
    let name = "safecount-result";
    RecordFormat { name, version, key }
}

fn read_entry(path: &Path, version: u32, name: &str) -> io::Result<Report> {
    let mut entry = Vec::new();
    (File::open(path)?.take(MOST_ENTRY_BYTES)).read_to_end(&mut entry)?;
    let body = format(version, name).decode(&entry);
    let body = body.ok_or_else(|| io::Error::other("the stored result is damaged"))?;
    serde_json::from_slice(body).map_err(io::Error::other)
}
