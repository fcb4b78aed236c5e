//! Files that are never seen half written, and records that show any damage.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::digest::sha256;
use crate::error::{Error, ErrorKind, Result};

/// A body after one line with the format's name, its version and a checksum.
pub struct RecordFormat<'a> {
    pub name: &'a str,
    pub version: u32,
    /// The checksum covers this too, so that the record is of no use under another key.
    pub key: &'a str,
}

impl RecordFormat<'_> {
    pub fn encode(&self, body: &[u8]) -> Vec<u8> {
        [self.header(body).as_bytes(), body].concat()
    }

    /// The body, unless the record is damaged or of another format.
    pub fn decode<'a>(&self, record: &'a [u8]) -> Option<&'a [u8]> {
        let (header, body) = split_line(record);
        (header == self.header(body).as_bytes()).then_some(body)
    }

    fn header(&self, body: &[u8]) -> String {
        let checksum = sha256(&[self.key.as_bytes(), body]);
        format!("{} {} {checksum}\n", self.name, self.version)
    }
}

/// The first whole line with its end, and the rest.
pub fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    let end = bytes.iter().position(|&byte| byte == b'\n');
    bytes.split_at(end.map_or(0, |end| end + 1))
}

/// What a file must survive.
#[derive(Clone, Copy, PartialEq)]
pub enum Survives {
    Crash,
    /// The writer waits for the disk.
    PowerCut,
}

/// Replaces or creates a file, and its folder. It holds the old bytes or the new, and never a part.
///
/// A killed writer may leave a file `.*.tmp` beside it, which readers of the folder should pass over.
pub fn write_atomically(path: &Path, bytes: &[u8], survives: Survives) -> Result<()> {
    let write = || {
        fs::create_dir_all(folder_of(path))?;
        let mut file = temporary_beside(path)?;
        file.as_file_mut().write_all(bytes)?;
        if survives == Survives::PowerCut {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        if survives == Survives::PowerCut {
            // Not every file system can sync a folder, and the file is whole either way.
            let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
        }
        Ok(())
    };
    write().map_err(|error| unwritable(path, &error))
}

/// It has the mode of any new file, not tempfile's 0600, so that users can share a store.
pub fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    (tempfile::Builder::new().prefix(".").suffix(".tmp"))
        .make_in(folder_of(path), |path| File::create_new(path))
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write: {error}")).in_file(path.display())
}
