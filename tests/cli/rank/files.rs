use serde_json::json;

use super::{RULES, column, fleet, labels, policy};
use crate::tiny;

#[test]
fn a_folder_yields_each_checkpoint_once_and_nothing_else() {
    let desk = fleet();
    desk.add("fleet/best.policy.yaml", "checkpoint: best.onnx");
    desk.add("fleet/general.policy.yaml", "actions: {discrete: [a, b]}");
    desk.add("fleet/train.yaml", "checkpoint:\nepochs: 3");
    desk.add("fleet/rules.yaml", RULES);
    desk.add(
        "fleet/rule.vnnlib.gz",
        tiny::gzip(b"(declare-const X_0 Real)"),
    );
    desk.add("fleet/best.onnx.io.json", "{}");
    desk.add("fleet/best.onnx.data", policy(0.5, 0.5));
    desk.add("fleet/vecnormalize.pkl", b"\x80\x04\x95 a pickle");
    desk.add("fleet/.partial.onnx", "");
    desk.add(
        "fleet/deep/er/packed.onnx.gz",
        tiny::gzip(&policy(0.5, 0.25)),
    );
    desk.add("fleet/bare", policy(0.5, 0.5));
    desk.add("fleet/mystery.dat", "?");
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", desk.path("fleet/deep/loop")).unwrap();
    let ran = desk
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
    let desk = fleet();
    desk.add("fleet/cut.onnx", &policy(0.5, 0.5)[..40]);
    desk.add("fleet/empty.pt", "");
    desk.add("fleet/narrow.onnx", tiny::identity(2));
    desk.add("fleet/orphan.yaml", "checkpoint: gone.onnx");
    desk.add("fleet/typo.yaml", "checkpoint: even.onnx\n  actions: [");
    desk.add("fleet/model/saved_model.pb", "damaged");
    desk.add("fleet/model/variables/variables.index", "");
    desk.add("void/notes.txt", "");
    let ran = desk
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
    desk.rank("fleet")
        .exits(2)
        .assert_says("failed: fleet/cut.onnx");
    desk.assert_refused(
        "rank --properties rules.yaml void",
        "void: this folder holds no checkpoint",
    );
}

#[test]
fn equal_names_are_told_apart_by_their_paths() {
    let desk = fleet();
    desk.add("other/best.onnx", policy(0.5, 0.5));
    let expected = json!(["fleet/best.onnx", "uneven", "even", "other/best.onnx"]);
    assert_eq!(labels(&desk.ranked("fleet other", 0)), expected);
}

#[test]
fn describe_serves_the_checkpoints_without_a_description() {
    let desk = fleet();
    desk.add(
        "fleet/all.yaml",
        "checkpoint: even.onnx\nactions: {discrete: [go, stop]}",
    );
    desk.add(
        "fleet/own.yaml",
        "checkpoint: best.onnx\nactions: {discrete: [drive, halt]}",
    );
    let document = desk.ranked("fleet --describe fleet/all.yaml", 0);
    let actions = column(&document, "/results/0/counterexamples/0/actions/0");
    assert_eq!(actions, json!(["drive", "go", "go"]));
}

#[test]
fn an_output_is_checked_first_and_never_replaces_an_input() {
    let desk = fleet();
    let refused = |options: &str, words| {
        desk.assert_refused(&format!("rank --properties rules.yaml {options}"), words);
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
        desk.ranked("fleet", 0)["counts"],
        json!({"made": 6, "reused": 0})
    );
}
