//! Every kind of file, damaged in every usual way, within 2 GiB of address space.

mod checkpoints;
mod endless;
mod texts;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Ran, TestDir};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";

const VNNLIB: &str = "
(declare-const X_0 Real) (declare-const X_1 Real) (declare-const X_2 Real)
(declare-const Y_0 Real) (declare-const Y_1 Real) (declare-const Y_2 Real)
(assert (and (<= 0 X_0 1) (<= 0 X_1 1) (<= 2 X_2 3)))
(assert (>= Y_0 Y_2))
";

/// A place on the command line that takes a file.
struct Slot {
    /// The file that belongs there.
    file: &'static str,
    line: &'static str,
}

const fn slot(file: &'static str, line: &'static str) -> Slot {
    Slot { file, line }
}

const SLOTS: [Slot; 12] = [
    slot("robot.onnx", "count {} rule.vnnlib"),
    slot("robot.yaml", "count {} rules.yaml"),
    slot("robot.yaml", "count robot.onnx rules.yaml --describe {}"),
    slot("rules.yaml", "count robot.yaml {}"),
    slot("rule.vnnlib", "verify robot.onnx {}"),
    slot("rules.yaml", "rank robot.yaml --properties {}"),
    slot("io.json", "eval robot.onnx --inputs {}"),
    slot("list.csv", "compete {}"),
    slot("known.csv", "compete list.csv --expected {}"),
    slot("run.json", "rank --merge {}"),
    slot("bag.mcap", "replay {} robot.yaml rules.yaml"),
    slot(
        "params.yaml",
        "replay bag.mcap robot.yaml rules.yaml --params {}",
    ),
];

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// With a sound file for each slot.
fn dir() -> TestDir {
    let dir = TestDir::new();
    dir.write("rule.vnnlib", VNNLIB);
    dir.write(
        "io.json",
        r#"{"inputs": [[1, 2, 3]], "outputs": [[1, 2, 3]]}"#,
    );
    dir.write("list.csv", "robot.onnx,rule.vnnlib,60\n");
    dir.write("known.csv", "robot.onnx,rule.vnnlib,safe\n");
    dir.write("params.yaml", "{/**: {ros__parameters: {lock_hold: 1.0}}}");
    dir.write(
        "bag.mcap",
        std::fs::read(source("tests/bags/lz4.mcap")).unwrap(),
    );
    let run = dir.run("rank robot.yaml --properties rules.yaml --json --threads 1");
    dir.write("run.json", run.exits(0).stdout);
    dir
}

impl TestDir {
    fn content(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    /// As on a machine with 256 cores, where glibc reserves 64 MiB for each thread.
    fn confined_command(&self, line: &str) -> Command {
        let (free, mut command) = (self.command(line), Command::new("sh"));
        command.args(["-c", r#"ulimit -v 2097152 && exec "$0" "$@""#]);
        command.arg(free.get_program()).args(free.get_args());
        command
            .current_dir(self.0.path())
            .env_remove("SAFECOUNT_STORE");
        command.env("XDG_CACHE_HOME", self.0.path().join(".cache"));
        command.envs([("RAYON_NUM_THREADS", "256"), ("MALLOC_ARENA_MAX", "2048")]);
        command
    }

    fn confined(&self, line: &str) -> Ran {
        self.confined_command(line).output().unwrap().into()
    }

    /// Gives `content` as the file `name`, in the place of the `{}` in `line`.
    #[track_caller]
    fn assert_file_refused(&self, line: &str, name: &str, content: impl AsRef<[u8]>, words: &str) {
        self.write(name, content);
        self.confined(&line.replace("{}", name))
            .assert_names(name, words);
    }
}

impl Ran {
    /// A short refusal, with the file's name and one of the `words`, which `|` separates.
    #[track_caller]
    fn assert_names(&self, file: &str, words: &str) {
        let said = &self.stderr;
        assert_eq!(self.status, Some(2), "{file}: {}{said}", self.stdout);
        let is_clear = said.contains(file) && words.split('|').any(|it| said.contains(it));
        assert!(
            is_clear && said.len() < 5000,
            "{file}: {said}lacks: {words}"
        );
    }
}

#[test]
fn sound_files_are_served_within_the_same_address_space() {
    let dir = dir();
    for Slot { file, line } in SLOTS {
        let ran = dir.confined(&line.replace("{}", file));
        assert!(
            matches!(ran.status, Some(0 | 1 | 3)),
            "{line}: {}",
            ran.stderr
        );
    }
    let many = "count robot.yaml rules.yaml --threads 256 --method sample --tolerance 0.01";
    dir.confined(many).exits(0);
}

#[test]
fn a_bad_policy_among_many_threads_is_named_and_the_rest_is_ranked() {
    let dir = dir();
    dir.write("pointer.onnx", POINTER);
    dir.write("bomb.onnx", endless::gzip_bomb());
    let line =
        "rank robot.onnx pointer.onnx bomb.onnx --properties rule.vnnlib --threads 256 --json";
    let document = dir.confined(line).exits(2).json();
    assert_eq!(document["ranking"][0]["results"][0]["verdict"], "safe");
    let failed = document["failed"].to_string();
    assert!(
        failed.contains("git lfs pull") && failed.contains("256 MiB"),
        "{failed}"
    );
}
