use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;

use super::{RULES, assert_holds, column, fleet, labels, policy};
use crate::{Ran, TestDir};

fn entries(dir: &TestDir) -> Vec<PathBuf> {
    let list = |folder| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    list(dir.path("store/results-v2")).flat_map(list).collect()
}

#[test]
fn a_second_run_counts_only_what_has_changed() {
    let dir = fleet();
    let made = |options: &str| dir.ranked(options, 0)["counts"]["made"].clone();
    let first = dir.ranked("fleet", 0);
    assert_eq!(dir.ranked("fleet", 0)["ranking"], first["ranking"]);
    assert_eq!(
        made("fleet --time-limit 7 --max-rate 0.9 --confidence 0.9"),
        0
    );
    assert_eq!(made("fleet --no-store"), 6);
    assert_eq!(made("fleet --counterexamples 2"), 6);
    dir.write("plain.yaml", "actions: {discrete: [a, b]}");
    assert_eq!(made("fleet --describe plain.yaml"), 6);
    dir.add("fleet/best.onnx", policy(0.5, 0.5));
    let changed = dir.ranked("fleet", 0);
    assert_eq!(changed["counts"], json!({"made": 2, "reused": 4}));
    assert_eq!(labels(&changed), json!(["uneven", "even", "best"]));
    dir.write(
        "rules.yaml",
        RULES
            .replace("left", "renamed")
            .replace("[0, 1]]}", "[0, 0.5]]}"),
    );
    let changed = dir.ranked("fleet", 0);
    assert_eq!(changed["counts"], json!({"made": 3, "reused": 3}));
    assert_eq!(changed["ranking"][0]["results"][0]["property"], "renamed");
    assert_holds(&changed["ranking"][0]["results"][1]["certified"], 0.125);
}

#[test]
fn a_result_that_ran_out_of_time_serves_only_the_same_limit() {
    let dir = fleet();
    dir.ranked("fleet --time-limit 0", 0);
    let again = dir.ranked("fleet --time-limit 0", 0);
    assert_eq!(again["counts"]["made"], 0);
    assert_eq!(again["ranking"][0]["results"][0]["stopped"], "time_limit");
    assert_eq!(
        column(&dir.ranked("fleet", 0), "/results/0/exact"),
        json!([true, true, true])
    );
}

#[test]
fn a_damaged_entry_costs_only_itself() {
    let dir = fleet();
    let first = dir.ranked("fleet --store store", 0);
    let paths = entries(&dir);
    let text = |index: usize| fs::read_to_string(&paths[index]).unwrap();
    fs::write(&paths[0], text(0).replace("\"unsafe\"", "\"safe\"")).unwrap();
    fs::write(&paths[1], &text(1)[..100]).unwrap();
    fs::write(&paths[2], text(5)).unwrap();
    fs::write(&paths[3], "").unwrap();
    let ran = dir.rank("fleet --store store --json").exits(0);
    assert_eq!(
        ran.stderr.matches("the stored result is damaged").count(),
        4
    );
    assert_eq!(ran.json()["counts"], json!({"made": 4, "reused": 2}));
    assert_eq!(column(&ran.json(), "/score"), column(&first, "/score"));
    assert_eq!(dir.ranked("fleet --store store", 0)["counts"]["made"], 0);
}

#[test]
fn processes_share_a_store() {
    let dir = fleet();
    let expected = column(&dir.ranked("fleet --no-store", 0), "/score");
    let start = || {
        let mut command = dir.command("rank --properties rules.yaml fleet --json");
        let command = command
            .env("SAFECOUNT_STORE", "store")
            .stderr(Stdio::piped());
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    for child in [(); 4].map(|()| start()) {
        let ran = Ran::from(child.wait_with_output().unwrap()).exits(0);
        assert_eq!(
            (column(&ran.json(), "/score"), &*ran.stderr),
            (expected.clone(), "")
        );
    }
    assert_eq!(entries(&dir).len(), 6);
}

#[test]
fn only_a_store_that_was_asked_for_must_open() {
    let dir = fleet();
    let line = "rank --properties rules.yaml fleet --store rules.yaml";
    dir.assert_refused(line, "rules.yaml: cannot write");
    dir.write(".cache", "a file");
    assert!(
        dir.rank("fleet")
            .exits(0)
            .stderr
            .contains("results are not being stored")
    );
}

#[test]
fn scans_and_actions_come_back_from_the_store_and_from_a_merge() {
    let dir = TestDir::new();
    let counted = dir.run("count robot.yaml rules.yaml --json").json();
    let examples = &counted["results"][0]["counterexamples"];
    assert!(examples[0]["scans"].is_array());
    dir.ranked("robot.yaml", 0);
    let stored = dir.ranked("robot.yaml", 0);
    assert_eq!(stored["counts"]["made"], 0);
    dir.write("run.json", stored.to_string());
    let merged = dir.run("rank --merge run.json --json").exits(0).json();
    assert_eq!(
        &merged["ranking"][0]["results"][0]["counterexamples"],
        examples
    );
}
