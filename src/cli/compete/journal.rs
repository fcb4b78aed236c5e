//! The jobs that have finished, one line of JSON each, so that a competition can go on later.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::job::Run;
use crate::cli::Result;

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    job: String,
    #[serde(flatten)]
    run: Run,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    runs: HashMap<String, Line>,
}

impl Journal {
    /// A line that is torn, or of a later version, stays as it is, and its job runs again.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("journal.jsonl");
        let open = || {
            let mut file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(&path)?;
            file.try_lock()
                .map_err(|_| io::Error::other("another competition is using it"))?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            if bytes.last().is_some_and(|&last| last != b'\n') {
                file.write_all(b"\n")?;
            }
            io::Result::Ok((file, bytes))
        };
        let (file, bytes) = open().map_err(|error| format!("{}: {error}", path.display()))?;
        let lines = bytes.split(|&byte| byte == b'\n');
        let lines = lines.filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        let runs = lines
            .filter(|line| line.version <= VERSION)
            .map(|line| (line.job.clone(), line));
        Ok(Self {
            runs: runs.collect(),
            path,
            file,
        })
    }

    /// `keeps` says whether a run from version 1 stands.
    pub fn get(&self, job: &str, keeps: impl FnOnce(&Run) -> bool) -> Option<Run> {
        let line = self.runs.get(job)?;
        (line.version == VERSION || keeps(&line.run)).then(|| line.run.clone())
    }

    pub fn add(&mut self, job: &str, run: Run) -> Result<()> {
        let line = Line {
            version: VERSION,
            job: job.into(),
            run,
        };
        let text = serde_json::to_string(&line)? + "\n";
        let written = self
            .file
            .write_all(text.as_bytes())
            .and_then(|()| self.file.sync_data());
        written.map_err(|error| format!("{}: {error}", self.path.display()))?;
        self.runs.insert(line.job.clone(), line);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use safecount::Verdict;

    use super::*;

    #[test]
    fn version_1_opens_and_a_torn_line_loses_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let stored = r#"{"version":1,"job":"a","verdict":"safe","cpu_seconds":1.5,"wall_seconds":0.75,"failure":null}
{"version":1,"job":"b","verdict":"saf"#;
        std::fs::write(folder.path().join("journal.jsonl"), stored).unwrap();
        let mut journal = Journal::open(folder.path()).unwrap();
        let run = journal.get("a", |_| true).unwrap();
        assert_eq!(journal.get("a", |_| false), None);
        assert_eq!(
            (run.verdict, run.cpu_seconds, journal.get("b", |_| true)),
            (Verdict::Safe, 1.5, None)
        );
        assert!(Journal::open(folder.path()).is_err());
        journal.add("b", run.clone()).unwrap();
        drop(journal);
        assert_eq!(
            Journal::open(folder.path()).unwrap().get("b", |_| false),
            Some(run)
        );
    }
}
