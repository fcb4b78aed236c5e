//! Keeps what the node was sent on disk, one file for each id, so that a restart finds it again.

#[cfg(test)]
mod tests;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use safecount_core::digest::sha256;
use safecount_core::storage::{RecordFormat, Survives, split_line, write_atomically};
use serde::{Deserialize, Serialize};

/// Its version names the archive's folder too.
const FORMAT: RecordFormat = RecordFormat {
    name: "safecount-input",
    version: 1,
    key: "",
};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

/// File systems allow names of 255 bytes.
const LONGEST_NAME: usize = 200;

/// A kind of record, and the subfolder that holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Category {
    Policies,
    Sources,
    /// At most one record, whose `text` is the id of the policy that the monitor watches.
    Deployed,
}

/// The last message under one id.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    /// Why it was refused. A refusal is kept, or a restart would lift the lock that it causes.
    pub refusal: Option<String>,
    /// The description or the definition.
    pub text: String,
    pub path: String,
    pub sha256: String,
    pub deployed: bool,
    #[serde(skip)]
    pub data: Vec<u8>,
}

/// One node's records.
pub struct Archive {
    folder: PathBuf,
    _lock: File,
}

impl Archive {
    /// Opens the records of the node with the full name `node`, which no other process may hold.
    pub fn open(store: &Path, node: &str) -> Result<Self, String> {
        let name = node.trim_start_matches('/').replace('/', ".");
        let folder = store.join(format!("nodes-v{}", FORMAT.version)).join(name);
        let at = |error: io::Error| format!("{}: {error}", folder.display());
        fs::create_dir_all(&folder).map_err(at)?;
        let lock = File::create(folder.join("lock")).map_err(at)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(at(io::Error::other("a node of the same name is using it")));
            }
            // Some network file systems have no locks.
            Err(TryLockError::Error(error)) => log::warn!("cannot lock {}", at(error)),
        }
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    /// Replaces the record with the same id. If it cannot, it leaves an empty file where it can,
    /// so that a restart reports damage instead of bringing the old record back.
    pub fn put(&self, category: Category, record: &Record) -> Result<(), String> {
        let path = self.path(category, &record.id);
        let mut body = serde_json::to_vec(record).map_err(|error| error.to_string())?;
        body.push(b'\n');
        body.extend(&record.data);
        write_atomically(&path, &FORMAT.encode(&body), Survives::PowerCut).map_err(|error| {
            let _ = File::create(&path);
            error.to_string()
        })
    }

    pub fn remove(&self, category: Category, id: &str) -> Result<(), String> {
        let path = self.path(category, id);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(format!("{}: cannot remove it: {error}", path.display()))
            }
            _ => {
                // Not every file system can sync a folder.
                let _ = File::open(self.subfolder(category)).and_then(|folder| folder.sync_all());
                Ok(())
            }
        }
    }

    /// Reads the records one at a time. A damaged one comes as a refusal.
    pub fn records(
        &self,
        category: Category,
    ) -> Result<impl Iterator<Item = Record> + use<>, String> {
        let folder = self.subfolder(category);
        let at = |error: io::Error| format!("{}: {error}", folder.display());
        fs::create_dir_all(&folder).map_err(at)?;
        let mut names = Vec::new();
        for entry in fs::read_dir(&folder).map_err(at)? {
            let entry = entry.map_err(at)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') {
                names.push(name);
            } else if name.ends_with(".tmp") {
                let _ = fs::remove_file(entry.path());
            }
        }
        names.sort();
        Ok(names.into_iter().map(move |name| {
            let path = folder.join(&name);
            read(&path).unwrap_or_else(|cause| Record {
                id: percent_decode_str(&name).decode_utf8_lossy().into(),
                refusal: Some(format!("{}: {cause}; send it again", path.display())),
                ..Record::default()
            })
        }))
    }

    fn subfolder(&self, category: Category) -> PathBuf {
        self.folder.join(match category {
            Category::Policies => "policies",
            Category::Sources => "sources",
            Category::Deployed => "deployed",
        })
    }

    fn path(&self, category: Category, id: &str) -> PathBuf {
        self.subfolder(category).join(file_name(id))
    }
}

fn read(path: &Path) -> io::Result<Record> {
    let file = fs::read(path)?;
    let damaged = || io::Error::other("the stored copy is damaged");
    let (fields, data) = split_line(FORMAT.decode(&file).ok_or_else(damaged)?);
    Ok(Record {
        data: data.to_vec(),
        ..serde_json::from_slice(fields)?
    })
}

/// Percent-encodes the id, so that even a damaged file says whose it is.
fn file_name(id: &str) -> String {
    // The stored names have their escapes in lower case.
    let lower = |part: &str| {
        if part.starts_with('%') {
            part.to_lowercase()
        } else {
            part.into()
        }
    };
    let name: String = utf8_percent_encode(id, ESCAPED).map(lower).collect();
    match name.len() {
        1..=LONGEST_NAME => name,
        _ => sha256(&[id.as_bytes()]),
    }
}
