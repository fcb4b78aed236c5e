//! The real `safecount` binary, on tiny networks with known rates.

#[cfg(target_os = "linux")]
mod bad_input;
#[cfg(target_os = "linux")]
mod compete;
mod completions;
mod count;
mod eval;
mod export;
mod faults;
mod inspect;
#[cfg(target_os = "linux")]
mod interrupt;
#[path = "../published/mod.rs"]
mod published;
mod rank;
mod replay;
mod scans;
mod scenes;
mod stochastic;
#[path = "../tiny/mod.rs"]
mod tiny;
mod upgrade;
mod verify;

use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const DESCRIPTION: &str = "
checkpoint: robot.onnx
observation:
  - lidar: {beams: 2, angles_deg: [30, -30], range_m: [0, 4], encoded: [0, 1]}
  - {name: goal, range: [-180, 180], encoded: [-1, 1]}
actions: {discrete: [left, right, ahead]}";

/// The outputs of `robot.onnx` are its inputs, so these have the rates 1/3 and 0.
const PROPERTIES: &str = "
properties:
  - {name: third, when: {goal: [0, 180]}, never: [ahead]}
  - {name: clear, when: {goal: [-180, -90]}, never: [ahead]}";

/// A folder with `robot.onnx`, `robot.yaml` and `rules.yaml`, in which the command runs.
struct TestDir(TempDir);

struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl TestDir {
    fn new() -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        dir.write("robot.onnx", tiny::identity(3));
        dir.write("robot.yaml", DESCRIPTION);
        dir.write("rules.yaml", PROPERTIES);
        dir
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_safecount"));
        command.env("XDG_CACHE_HOME", self.0.path().join(".cache"));
        command.env_remove("SAFECOUNT_STORE");
        command.current_dir(self.0.path()).args(line.split(' '));
        command
    }

    fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, words: &str) {
        let ran = self.run(line).exits(2);
        assert!(ran.stderr.contains(words), "{line}: {}", ran.stderr);
        assert_eq!(ran.stdout, "");
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Whether stdout has `words`, however its columns are spaced.
    #[track_caller]
    fn assert_says(&self, words: &str) {
        let spaced: Vec<_> = self.stdout.split_whitespace().collect();
        assert!(spaced.join(" ").contains(words), "{}", self.stdout);
    }
}
