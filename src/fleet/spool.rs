//! Holds counterexamples in a temporary file, so that memory does not grow with the fleet.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use safecount_core::error::{Error, ErrorKind, Result};
use tempfile::SpooledTempFile;

use crate::count::{Counterexample, restore};

/// Small rankings stay in memory, and so need no temporary folder.
const BYTES_IN_MEMORY: usize = 256 << 10;

pub struct Spool(Mutex<SpooledTempFile>);

pub struct Slot {
    start: u64,
    length: usize,
}

impl Default for Spool {
    fn default() -> Self {
        Self(Mutex::new(tempfile::spooled_tempfile(BYTES_IN_MEMORY)))
    }
}

impl Spool {
    pub fn put(&self, examples: &[Counterexample]) -> Result<Slot> {
        let bytes = serde_json::to_vec(examples).map_err(Error::invalid)?;
        self.with_file(|file| {
            let (start, length) = (file.seek(SeekFrom::End(0))?, bytes.len());
            file.write_all(&bytes).map(|()| Slot { start, length })
        })
    }

    pub fn get(&self, slot: &Slot) -> Result<Vec<Counterexample>> {
        let mut bytes = vec![0; slot.length];
        self.with_file(|file| {
            file.seek(SeekFrom::Start(slot.start))?;
            file.read_exact(&mut bytes)
        })?;
        let mut examples: Vec<_> = serde_json::from_slice(&bytes).map_err(Error::invalid)?;
        restore(&mut examples);
        Ok(examples)
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut SpooledTempFile) -> io::Result<T>) -> Result<T> {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)).map_err(|error| {
            let cause = format!("cannot use a temporary file: {error}; set TMPDIR");
            Error::new(ErrorKind::Io, cause).in_file(std::env::temp_dir().display())
        })
    }
}
