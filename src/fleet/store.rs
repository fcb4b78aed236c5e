//! A folder of results, one file for each, that several processes may share without locks.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::apply_limit;
use super::key::{Key, hash};
use crate::count::{Report, Stop, Verdict};
use crate::error::{Error, ErrorKind, Result};

/// Names the format, in the folder of the entries and in each one's first line.
const VERSION: u32 = 1;

const MOST_ENTRY_BYTES: u64 = 1 << 30;

/// Results on disk.
#[derive(Clone, Debug)]
pub struct Store {
    entries: PathBuf,
}

impl Store {
    /// Opens the store in `folder`, and creates it if need be. It keeps to the subfolders `results-v*`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let entries = folder.as_ref().join(format!("results-v{VERSION}"));
        fs::create_dir_all(&entries).map_err(|error| unwritable(folder.as_ref(), &error))?;
        Ok(Self { entries })
    }

    /// An exact result, or else the one that the very same settings gave. A damaged entry is logged and passed over.
    pub fn get(&self, key: &Key) -> Option<Report> {
        let mut report = self
            .read(&key.question)
            .or_else(|| self.read(&key.attempt))?;
        report.property.clone_from(&key.property);
        apply_limit(&mut report, key.max_rate.map(f64::from_bits));
        Some(report)
    }

    /// Keeps `report`, unless its count was cancelled or is still running.
    pub fn put(&self, key: &Key, report: &Report) -> Result<()> {
        let is_final =
            report.exact && report.verdict != Verdict::Unknown && report.statistical.is_none();
        let name = match report.stopped {
            None | Some(Stop::Cancelled) => return Ok(()),
            Some(Stop::Finished) if is_final => &key.question,
            Some(_) => &key.attempt,
        };
        let path = self.path(name);
        let body = serde_json::to_vec(report).map_err(Error::invalid)?;
        let entry = [header(name, &body).into_bytes(), body].concat();
        // The checksum shows what a power cut has torn, so no count waits for the disk.
        replace(&path, &entry, false).map_err(|error| unwritable(&path, &error))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.entries.join(&name[..2]).join(&name[2..])
    }

    fn read(&self, name: &str) -> Option<Report> {
        let path = self.path(name);
        let cause = match read_entry(&path, name) {
            Ok(report) => return Some(report),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => error,
        };
        log::warn!("{}: {cause}; the pair is counted again", path.display());
        None
    }
}

/// The checksum covers the entry's name, so that it is of no use under another.
fn header(name: &str, body: &[u8]) -> String {
    let checksum = hash(&[name.as_bytes(), body]);
    format!("safecount-result {VERSION} {checksum}\n")
}

fn read_entry(path: &Path, name: &str) -> io::Result<Report> {
    let mut entry = Vec::new();
    (File::open(path)?.take(MOST_ENTRY_BYTES)).read_to_end(&mut entry)?;
    let line = entry.iter().position(|&byte| byte == b'\n');
    let (first_line, body) = entry.split_at(line.map_or(0, |end| end + 1));
    if first_line != header(name, body).as_bytes() {
        return Err(io::Error::other("the stored result is damaged"));
    }
    serde_json::from_slice(body).map_err(io::Error::other)
}

/// Replaces or creates a file, and its folder. After a crash or a power cut it holds the old bytes or the new.
///
/// A killed writer may leave a file `.*.tmp` beside it, which readers of the folder should pass over.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, true).map_err(|error| unwritable(path, &error))
}

fn replace(path: &Path, bytes: &[u8], is_durable: bool) -> io::Result<()> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Process ids repeat across the machines and containers that share a folder.
    let unique = RandomState::new().hash_one(std::process::id());
    let temporary = folder.join(format!(".{unique:016x}.tmp"));
    let mut file = File::create_new(&temporary)?;
    let mut finish = || {
        file.write_all(bytes)?;
        if is_durable {
            file.sync_all()?;
        }
        fs::rename(&temporary, path)
    };
    finish().inspect_err(|_| drop(fs::remove_file(&temporary)))?;
    if is_durable {
        // Not every file system can sync a folder, and the file is whole either way.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write: {error}")).in_file(path.display())
}
