//! One solver on one instance.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use safecount::{Cancel, Policy, Verdict};
use safecount_core::digest::sha256;
use safecount_core::source::file;
use safecount_spec::export;
use serde::{Deserialize, Serialize};

use super::instances::Instance;
use super::process::{self, Ending};
use super::solver::{self, Invocation, Solver};
use crate::cli::output::printable;
use crate::cli::{Result, arguments};

/// How much of a solver's output is searched for its answer, at each end.
const OUTPUT_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory: usize,
    pub threads: Option<u16>,
}

pub struct Job<'a> {
    pub instance: &'a Instance,
    pub solver: &'a Solver,
    pub limits: Limits,
    /// What runs our own searches.
    pub program: &'a Path,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub verdict: Verdict,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// Why the verdict is unknown.
    pub failure: Option<String>,
}

impl Run {
    pub fn seconds(&self, by_wall: bool) -> f64 {
        if by_wall {
            self.wall_seconds
        } else {
            self.cpu_seconds
        }
    }
}

impl Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} in {:.2} s", self.verdict, self.wall_seconds)?;
        self.failure
            .iter()
            .try_for_each(|cause| write!(out, " ({})", printable(cause)))
    }
}

impl Job<'_> {
    /// The same for jobs that run the same command on the same files with the same limits.
    /// Journals outlive this code, so the hashed text is spelled out, and a test pins it.
    pub fn key(&self) -> String {
        let quoted = |texts: &[String]| {
            let texts: Vec<_> = texts.iter().map(|text| format!("{text:?}")).collect();
            texts.join(", ")
        };
        let solver = match &self.solver.invocation {
            Invocation::Own(words) => format!("Own([{}])", quoted(words)),
            Invocation::Shell(command) => {
                format!("Shell({})", quoted(std::slice::from_ref(command)))
            }
        };
        let Limits {
            time,
            memory,
            threads,
        } = self.limits;
        let threads = threads.map_or("None".into(), |count| format!("Some({count})"));
        let files = quoted(&self.instance.hashes);
        let job = format!(
            "0.1.0 {solver} [{files}] Limits {{ time: {time:?}, memory: {memory}, threads: {threads} }}"
        );
        sha256(&[job.as_bytes()])
    }

    /// Whether a run from version 1 of the journal stands. Our own searches may now decide more, and
    /// may read a checkpoint otherwise, unless it is a plain network that still loads.
    pub fn keeps(&self, run: &Run) -> bool {
        let policy = &self.instance.paths[0];
        let name = policy.to_string_lossy().to_lowercase();
        let is_plain = [".onnx", ".nnet"]
            .iter()
            .any(|it| name.trim_end_matches(".gz").ends_with(it));
        matches!(self.solver.invocation, Invocation::Shell(_))
            || (run.verdict != Verdict::Unknown && is_plain && Policy::load(policy).is_ok())
    }

    /// `None` if it was cancelled. A solver that fails is no error, but has not decided the instance.
    pub fn run(&self, cancel: &Cancel) -> Result<Option<Run>> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("no temporary folder: {error}"))?;
        let [result, stdout, stderr] =
            ["result", "stdout", "stderr"].map(|it| folder.path().join(it));
        let mut run = Run {
            verdict: Verdict::Unknown,
            cpu_seconds: 0.0,
            wall_seconds: 0.0,
            failure: None,
        };
        let mut command = match self.command(folder.path(), &result) {
            Ok(command) => command,
            Err(error) => {
                run.failure = Some(format!("error: {error}"));
                return Ok(Some(run));
            }
        };
        command
            .stdin(Stdio::null())
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?);
        let finished = process::run(command, self.limits.time, self.limits.memory, cancel)?;
        (run.cpu_seconds, run.wall_seconds) = (finished.cpu_seconds, finished.wall_seconds);

        let has_file = self.solver.asks_for("{result}")
            || matches!(self.solver.invocation, Invocation::Own(_));
        let answer = self
            .solver
            .read_answer(&ends(if has_file { &result } else { &stdout }));
        let errors = ends(&stderr);
        let last_words = errors.trim().lines().last().unwrap_or("no answer");
        let last_words: String = last_words.chars().take(300).collect();
        run.failure = match (finished.ending, answer) {
            (Ending::Cancelled, _) => return Ok(None),
            (Ending::TimeLimit, _) => Some("time limit".into()),
            (Ending::MemoryLimit, _) => Some("memory limit".into()),
            (Ending::Exited(Some(126 | 127)), None) => {
                return Err(
                    format!("solver `{}` cannot run: {last_words}", self.solver.name).into(),
                );
            }
            (Ending::Exited(None | Some(128..)), _) => Some("crashed".into()),
            (Ending::Exited(_), None) => Some(format!(
                "error: {}",
                last_words.trim_start_matches("error: ")
            )),
            (Ending::Exited(_), Some(Verdict::Unknown)) => Some("gave up".into()),
            (Ending::Exited(_), Some(verdict)) => {
                run.verdict = verdict;
                None
            }
        };
        Ok(Some(run))
    }

    fn command(&self, folder: &Path, result: &Path) -> Result<Command> {
        let ([policy, property], seconds) = (&self.instance.paths, self.limits.time.as_secs_f64());
        let script = match &self.solver.invocation {
            Invocation::Shell(command) => solver::script(command),
            Invocation::Own(words) => {
                let mut command = Command::new(self.program);
                command
                    .arg("verify")
                    .args([policy, property])
                    .arg("--result-file")
                    .arg(result);
                command.args([
                    "--time-limit",
                    &seconds.to_string(),
                    "--counterexamples",
                    "1",
                ]);
                command.arg(format!(
                    "--memory-limit={}M",
                    (self.limits.memory >> 21).max(1)
                ));
                command.args(
                    self.limits
                        .threads
                        .map(|threads| format!("--threads={threads}")),
                );
                if !words.iter().any(|word| word.starts_with("--arithmetic")) {
                    command.arg("--arithmetic=real");
                }
                command.arg("--search").args(words);
                return Ok(command);
            }
        };
        let clauses = folder.join("clauses.smt2");
        if self.solver.asks_for("{chc}") {
            let [problem] = &arguments::problems(property, &Policy::load(policy)?)?[..] else {
                return Err("Horn clauses hold one property, and the file has several".into());
            };
            fs::write(&clauses, export::chc(problem)?)?;
        }
        let mut command = Command::new("sh");
        command.args(["-c", &script, "sh"]);
        command.arg(unpacked(policy, folder.join("network.onnx"))?);
        command.arg(unpacked(property, folder.join("property.vnnlib"))?);
        command
            .arg(clauses)
            .arg(seconds.ceil().to_string())
            .arg(result);
        Ok(command)
    }
}

/// The file, or a plain `copy` if it is gzipped.
fn unpacked(path: &Path, copy: PathBuf) -> Result<PathBuf> {
    match file::unpack(&file::read(path)?)? {
        std::borrow::Cow::Borrowed(_) => Ok(path.into()),
        plain => Ok(fs::write(&copy, plain).map(|()| copy)?),
    }
}

/// A file's text, without the middle if it is long. Empty if there is no file.
fn ends(path: &Path) -> String {
    let mut bytes = Vec::new();
    if let Ok(mut file) = File::open(path) {
        let length = file.metadata().map_or(0, |it| it.len());
        _ = file.by_ref().take(OUTPUT_BYTES).read_to_end(&mut bytes);
        if length > 2 * OUTPUT_BYTES {
            // Neither of the lines that are cut may pass for an answer.
            bytes.extend(b"...");
            _ = file.seek(SeekFrom::Start(length - OUTPUT_BYTES));
        }
        _ = file.take(OUTPUT_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into()
}
