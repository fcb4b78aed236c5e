use serde_json::json;

use super::{RULES, column, fleet, labels, policy};
use crate::tiny;

#[test]
fn a_folder_yields_each_checkpoint_once_and_nothing_else() {
    let dir = fleet();
    dir.add("fleet/best.policy.yaml", "checkpoint: best.onnx");
    dir.add("fleet/general.policy.yaml", "actions: {discrete: [a, b]}");
    dir.add("fleet/train.yaml", "checkpoint:\nepochs: 3");
    dir.add("fleet/rules.yaml", RULES);
    dir.add(
        "fleet/rule.vnnlib.gz",
        tiny::gzip(b"(declare-const X_0 Real)"),
    );
    dir.add("fleet/best.onnx.io.json", "{}");
    dir.add("fleet/best.onnx.data", policy(0.5, 0.5));
    dir.add("fleet/vecnormalize.pkl", b"\x80\x04\x95 a pickle");
    dir.add("fleet/.partial.onnx", "");
    dir.add(
        "fleet/deep/er/packed.onnx.gz",
        tiny::gzip(&policy(0.5, 0.25)),
    );
    dir.add("fleet/bare", policy(0.5, 0.5));
    dir.add("fleet/mystery.dat", "?");
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", dir.path("fleet/deep/loop")).unwrap();
    let ran = dir
        .rank("--json fleet fleet/best.onnx ./fleet/even.onnx fleet/deep")
        .exits(0);
    assert_eq!(
        labels(&ran.json()),
        json!(["best", "uneven", "even", "packed", "bare"])
    );
    assert_eq!(
        ran.json()["ranking"][0]["policy"]["path"],
        "fleet/best.policy.yaml"
    );
    assert_eq!(
        ran.stderr,
        "warning: passed over as no known kind of checkpoint: fleet/mystery.dat\n"
    );
}

#[test]
fn what_cannot_be_counted_is_listed_and_stops_nothing() {
    let dir = fleet();
    dir.add("fleet/cut.onnx", &policy(0.5, 0.5)[..40]);
    dir.add("fleet/empty.pt", "");
    dir.add("fleet/narrow.onnx", tiny::identity(2));
    dir.add("fleet/orphan.yaml", "checkpoint: gone.onnx");
    dir.add("fleet/typo.yaml", "checkpoint: even.onnx\n  actions: [");
    dir.add("fleet/model/saved_model.pb", "damaged");
    dir.add("fleet/model/variables/variables.index", "");
    dir.add("void/notes.txt", "");
    let ran = dir
        .rank("--json fleet void missing.onnx --max-rate 0.3")
        .exits(2);
    let document = ran.json();
    assert_eq!(labels(&document), json!(["best", "uneven", "even"]));
    let failed = document["failed"].as_array().unwrap();
    let names: Vec<_> = failed.iter().map(|it| &it["policy"]["name"]).collect();
    assert_eq!(
        names,
        [
            "cut", "empty", "model", "narrow", "orphan", "typo", "missing", "void"
        ]
    );
    for failure in failed {
        assert!(ran.stderr.contains(failure["error"].as_str().unwrap()));
        let path = failure["policy"]["path"].as_str().unwrap();
        assert!(ran.stderr.contains(&format!("error: {path}")));
    }
    dir.rank("fleet")
        .exits(2)
        .assert_says("failed: fleet/cut.onnx");
    dir.assert_refused(
        "rank --properties rules.yaml void",
        "void: this folder holds no checkpoint",
    );
}

#[test]
fn equal_names_are_told_apart_by_their_paths() {
    let dir = fleet();
    dir.add("other/best.onnx", policy(0.5, 0.5));
    let expected = json!(["fleet/best.onnx", "uneven", "even", "other/best.onnx"]);
    assert_eq!(labels(&dir.ranked("fleet other", 0)), expected);
}

#[test]
fn describe_serves_the_checkpoints_without_a_description() {
    let dir = fleet();
    dir.add(
        "fleet/all.yaml",
        "checkpoint: even.onnx\nactions: {discrete: [go, stop]}",
    );
    dir.add(
        "fleet/own.yaml",
        "checkpoint: best.onnx\nactions: {discrete: [drive, halt]}",
    );
    let document = dir.ranked("fleet --describe fleet/all.yaml", 0);
    let actions = column(&document, "/results/0/counterexamples/0/actions/0");
    assert_eq!(actions, json!(["drive", "go", "go"]));
}

#[test]
fn an_output_is_checked_first_and_never_replaces_an_input() {
    let dir = fleet();
    let refused = |options: &str, words| {
        dir.assert_refused(&format!("rank --properties rules.yaml {options}"), words);
    };
    refused(
        "--csv fleet/best.onnx fleet/even.onnx",
        "is not overwritten",
    );
    refused("--junit ./rules.yaml fleet", "is not overwritten");
    refused("--csv both --junit both fleet", "is not overwritten");
    refused(
        "--csv no/such/folder.csv fleet",
        "no/such/folder.csv: cannot write",
    );
    refused("--csv - --json fleet", "only one of");
    assert_eq!(
        dir.ranked("fleet", 0)["counts"],
        json!({"made": 6, "reused": 0})
    );
}
