//! Holds counterexamples in a temporary file, so that memory does not grow with the fleet.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use safecount::Counterexample;

use crate::Result;

/// Small rankings stay in memory, and so need no temporary folder.
const BYTES_IN_MEMORY: usize = 256 << 10;

#[derive(Default)]
pub struct Spool(Mutex<State>);

#[derive(Default)]
struct State {
    in_memory: usize,
    file: Option<File>,
}

pub enum Slot {
    Memory(Vec<u8>),
    File { start: u64, length: usize },
}

impl Spool {
    pub fn put(&self, examples: &[Counterexample]) -> Result<Slot> {
        let mut bytes = serde_json::to_vec(examples)?;
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if state.in_memory + bytes.len() <= BYTES_IN_MEMORY {
            state.in_memory += bytes.len();
            bytes.shrink_to_fit();
            return Ok(Slot::Memory(bytes));
        }
        let start = state.append(&bytes).map_err(unusable)?;
        let length = bytes.len();
        Ok(Slot::File { start, length })
    }

    pub fn get(&self, slot: &Slot) -> Result<Vec<Counterexample>> {
        Ok(match *slot {
            Slot::Memory(ref bytes) => serde_json::from_slice(bytes)?,
            Slot::File { start, length } => {
                let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
                serde_json::from_slice(&state.read(start, length).map_err(unusable)?)?
            }
        })
    }
}

impl State {
    fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let file = self.file()?;
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes).map(|()| start)
    }

    fn read(&mut self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (self.file()?, vec![0; length]);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn file(&mut self) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(nameless_file, Ok)?;
        Ok(self.file.insert(file))
    }
}

/// It loses its name at once, so that not even a kill leaves it behind.
fn nameless_file() -> io::Result<File> {
    let unique = RandomState::new().hash_one(std::process::id());
    let path = std::env::temp_dir().join(format!("safecount-{unique:016x}"));
    let file = File::create_new(&path)?;
    fs::remove_file(path).map(|()| file)
}

fn unusable(error: io::Error) -> String {
    let folder = std::env::temp_dir();
    format!(
        "{}: cannot use a temporary file: {error}; set TMPDIR",
        folder.display()
    )
}
