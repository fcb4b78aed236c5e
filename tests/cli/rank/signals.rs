use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::{column, fleet, labels, policy};
use crate::{Ran, TestDir};

const LINE: &str = "fleet/best.onnx fleet/even.onnx slow.onnx fleet/uneven.onnx --threads 1";

fn shell(dir: &TestDir, line: &str) {
    let mut command = Command::new("sh");
    assert!(
        command
            .args(["-c", line])
            .current_dir(dir.path(""))
            .status()
            .unwrap()
            .success()
    );
}

/// The third policy is a pipe, so the run has reached it, and waits there, once the pipe opens.
fn halfway(dir: &TestDir, options: &str) -> (Child, File) {
    shell(dir, "mkfifo slow.onnx");
    let mut command = dir.command(&format!("rank --properties rules.yaml {LINE} {options}"));
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    let pipe = File::options()
        .write(true)
        .open(dir.path("slow.onnx"))
        .unwrap();
    fs::remove_file(dir.path("slow.onnx")).unwrap();
    (child, pipe)
}

#[test]
fn a_killed_run_resumes_without_recounting() {
    let dir = fleet();
    let (mut child, _pipe) = halfway(&dir, "--json");
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    dir.write("slow.onnx", policy(0.5, 0.5));
    let resumed = dir.ranked(LINE, 0);
    assert_eq!(resumed["counts"], json!({"made": 4, "reused": 4}));
    let whole = dir.ranked(&format!("{LINE} --no-store"), 0);
    for field in [
        "/policy",
        "/score",
        "/results/1/certified",
        "/results/1/counterexamples",
    ] {
        assert_eq!(column(&resumed, field), column(&whole, field));
    }
}

#[test]
fn ctrl_c_reports_what_is_known_and_stores_no_cancelled_count() {
    let dir = fleet();
    // Samples of the third policy, which are all safe, can never decide a limit of 0.
    let options = "--method sample --tolerance 0.5 --max-rate 0 --time-limit 1e6 --json";
    let (child, mut pipe) = halfway(&dir, options);
    shell(&dir, &format!("kill -INT {}", child.id()));
    pipe.write_all(&policy(-0.5, -0.5)).unwrap();
    drop(pipe);
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(1);
    let document = ran.json();
    assert_eq!(labels(&document)[2], "slow");
    assert_eq!(document["ranking"][2]["results"][1]["stopped"], "cancelled");
    assert_eq!(
        document["interrupted"],
        json!(["fleet/uneven.onnx", "slow.onnx"])
    );
    let list = |folder| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let stored = list(dir.path(".cache/safecount"))
        .flat_map(list)
        .flat_map(list)
        .flat_map(list);
    assert_eq!(stored.count(), 4);
    dir.write("run.json", ran.stdout);
    dir.assert_refused(
        "rank --merge run.json",
        "run.json: this run was interrupted",
    );
}

#[test]
fn an_interrupted_ranking_never_exits_with_0() {
    let dir = fleet();
    let line = "rank --properties rules.yaml slow.onnx --method sample --time-limit 1e6";
    shell(&dir, "mkfifo slow.onnx");
    let child = dir.command(line).stdout(Stdio::piped()).spawn().unwrap();
    dir.write("slow.onnx", policy(0.5, 0.5));
    shell(&dir, &format!("kill -INT {}", child.id()));
    Ran::from(child.wait_with_output().unwrap())
        .exits(130)
        .assert_says("Interrupted.");
}
