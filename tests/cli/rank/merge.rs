use serde_json::json;

use super::{RULES, column, fleet, labels};
use crate::TestDir;

const SAMPLES: &str = "--method sample --tolerance 0.02";

fn save(dir: &TestDir, name: &str, line: &str) {
    dir.write(name, dir.rank(&format!("--json {line}")).stdout);
}

#[test]
fn shards_merge_into_the_ranking_of_one_run() {
    let dir = fleet();
    dir.add("fleet/broken.onnx", "?");
    let line = "fleet --baseline fleet/even.onnx --max-rate 0.3";
    let whole = dir.ranked(line, 2);
    for shard in 1..=4 {
        save(
            &dir,
            &format!("{shard}.json"),
            &format!("{line} --shard {shard}/4"),
        );
    }
    let merged = dir
        .run("rank --merge 3.json 1.json 4.json 2.json --json")
        .exits(2)
        .json();
    assert_eq!(merged["ranking"], whole["ranking"]);
    assert_eq!(merged["failed"], whole["failed"]);
    dir.assert_refused("rank --merge 1.json 2.json 4.json", "shard 3/4 is missing");
    dir.assert_refused("rank --merge 1.json 1.json", "shard 1/4 was given already");
    save(
        &dir,
        "3.json",
        "fleet/best.onnx --baseline fleet/even.onnx --shard 3/4",
    );
    dir.assert_refused(
        "rank --merge 1.json 2.json 3.json 4.json",
        "run on other policies",
    );
}

#[test]
fn a_merge_may_choose_the_order_and_add_gates() {
    let dir = fleet();
    save(&dir, "a.json", "fleet/best.onnx fleet/even.onnx");
    save(
        &dir,
        "b.json",
        "fleet/even.onnx fleet/uneven.onnx --by worst",
    );
    dir.assert_refused(
        "rank --merge a.json b.json",
        "b.json: it is ordered by another score",
    );
    let merged = dir
        .run("rank --merge a.json b.json --by worst --json")
        .exits(0);
    assert_eq!(labels(&merged.json()), json!(["best", "even", "uneven"]));
    dir.write("both.json", merged.stdout);
    dir.run("rank --merge both.json --max-rate 0.3").exits(1);
    let gated = dir
        .run("rank --merge both.json --baseline even --json")
        .exits(1);
    assert_eq!(
        column(&gated.json(), "/gate"),
        json!(["met", null, "exceeded"])
    );
    dir.assert_refused("rank --merge both.json --baseline odd", "--baseline: odd");
    dir.assert_refused(
        "rank --merge both.json --time-limit 1",
        "cannot be used with",
    );
}

#[test]
fn the_risks_of_separate_runs_add_up_and_those_of_shards_do_not() {
    let dir = fleet();
    let merged = |runs: [&str; 2]| {
        save(&dir, "a.json", &format!("{} {SAMPLES}", runs[0]));
        save(&dir, "b.json", &format!("{} {SAMPLES}", runs[1]));
        dir.run("rank --merge a.json b.json --json")
    };
    let shards = merged(["fleet --shard 1/2", "fleet --shard 2/2"]).exits(0);
    assert_eq!(
        (&shards.json()["confidence"], &*shards.stderr),
        (&json!(0.99), "")
    );
    let runs = merged(["fleet/best.onnx", "fleet/even.onnx"]).exits(0);
    assert!((0.97999..=0.98).contains(&runs.json()["confidence"].as_f64().unwrap()));
    assert!(runs.stderr.contains("a confidence of only 0.98"));
    merged([
        "fleet/best.onnx --confidence 0.7",
        "fleet/even.onnx --confidence 0.7",
    ])
    .exits(2);
}

#[test]
fn runs_that_do_not_belong_together_are_refused() {
    let dir = fleet();
    save(&dir, "a.json", "fleet/best.onnx");
    let refused = |words| dir.assert_refused("rank --merge a.json b.json", words);
    for (pointer, value, words) in [
        ("/schema", json!(2), "b.json: its schema is 2"),
        ("/version", json!("0.0.1"), "another version"),
        ("/risk", json!(-1), "out of range"),
        (
            "/ranking/0/results",
            json!([]),
            "not those of the run's properties",
        ),
        (
            "/ranking/0/results/0/certified/upper",
            json!(0),
            "contradict",
        ),
        ("/ranking/0/results/0/verdict", json!("safe"), "contradict"),
    ] {
        let mut document = dir.ranked("fleet/even.onnx", 0);
        *document.pointer_mut(pointer).unwrap() = value;
        dir.write("b.json", document.to_string());
        refused(words);
    }
    dir.write(
        "b.json",
        dir.run("count fleet/even.onnx rules.yaml --json").stdout,
    );
    refused("b.json: this is not what `rank --json` prints");
    save(&dir, "b.json", "fleet/even.onnx --baseline fleet/best.onnx");
    refused("its baseline");
    dir.write("rules.yaml", RULES.replace("[0, 1]]}", "[0, 0.5]]}"));
    save(&dir, "b.json", "fleet/even.onnx");
    refused("b.json: its property files");
}
