//! Keeps what the node was sent on disk, one file for each id, so that a restart finds it again.

#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use safecount::unstable::fleet::{hash, write_atomically};
use serde::{Deserialize, Serialize};

/// Names the format, in the archive's folder and in each file's first line.
const VERSION: u32 = 1;

/// File systems allow names of 255 bytes.
const LONGEST_NAME: usize = 200;

/// A kind of record, and the subfolder that holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shelf {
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
        let folder = store.join(format!("nodes-v{VERSION}")).join(name);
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
    pub fn put(&self, shelf: Shelf, record: &Record) -> Result<(), String> {
        let path = self.path(shelf, &record.id);
        let mut body = serde_json::to_vec(record).map_err(|error| error.to_string())?;
        body.push(b'\n');
        body.extend(&record.data);
        let file = [first_line(&body).into_bytes(), body].concat();
        write_atomically(&path, &file).map_err(|error| {
            let _ = File::create(&path);
            error.to_string()
        })
    }

    pub fn remove(&self, shelf: Shelf, id: &str) -> Result<(), String> {
        let path = self.path(shelf, id);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(format!("{}: cannot remove it: {error}", path.display()))
            }
            _ => {
                // Not every file system can sync a folder.
                let _ = File::open(self.shelf(shelf)).and_then(|folder| folder.sync_all());
                Ok(())
            }
        }
    }

    /// Reads the records one at a time. A damaged one comes as a refusal.
    pub fn records(&self, shelf: Shelf) -> Result<impl Iterator<Item = Record> + use<>, String> {
        let folder = self.shelf(shelf);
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
                id: id_of(&name),
                refusal: Some(format!("{}: {cause}; send it again", path.display())),
                ..Record::default()
            })
        }))
    }

    fn shelf(&self, shelf: Shelf) -> PathBuf {
        self.folder.join(match shelf {
            Shelf::Policies => "policies",
            Shelf::Sources => "sources",
            Shelf::Deployed => "deployed",
        })
    }

    fn path(&self, shelf: Shelf, id: &str) -> PathBuf {
        self.shelf(shelf).join(file_name(id))
    }
}

fn first_line(body: &[u8]) -> String {
    format!("safecount-input {VERSION} {}\n", hash(&[body]))
}

fn read(path: &Path) -> io::Result<Record> {
    fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
        let end = bytes.iter().position(|&byte| byte == b'\n');
        bytes.split_at(end.map_or(0, |end| end + 1))
    }
    let file = fs::read(path)?;
    let (first, body) = split_line(&file);
    if first != first_line(body).as_bytes() {
        return Err(io::Error::other("the stored copy is damaged"));
    }
    let (fields, data) = split_line(body);
    Ok(Record {
        data: data.to_vec(),
        ..serde_json::from_slice(fields)?
    })
}

/// Percent-encodes the id, so that even a damaged file says whose it is.
fn file_name(id: &str) -> String {
    let mut name = String::new();
    for byte in id.bytes() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' => name.push(byte.into()),
            _ => drop(write!(name, "%{byte:02x}")),
        }
    }
    match name.len() {
        1..=LONGEST_NAME => name,
        _ => hash(&[id.as_bytes()]),
    }
}

fn id_of(name: &str) -> String {
    let mut parts = name.split('%');
    let mut id = parts.next().unwrap_or("").as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).unwrap_or(("", part));
        id.extend(u8::from_str_radix(digits, 16));
        id.extend(rest.bytes());
    }
    String::from_utf8_lossy(&id).into()
}
