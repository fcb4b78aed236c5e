//! What earlier releases stored opens, and only what still holds of it is used.

use std::process::Command;

use serde_json::{Value, json};

use crate::TestDir;

fn stored() -> TestDir {
    let dir = TestDir::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores/.");
    let copied = Command::new("cp")
        .args(["-R", fixture])
        .arg(dir.0.path())
        .status();
    assert!(copied.unwrap().success());
    dir
}

fn ranked(dir: &TestDir, options: &str) -> (Value, Value) {
    let line = format!("rank sigmoid.onnx --properties rules.yaml --store . --json {options}");
    let document = dir.run(line.trim_end()).exits(0).json();
    let results = document["ranking"][0]["results"].as_array().unwrap().iter();
    let verdicts = results.map(|result| result["verdict"].clone());
    (document["counts"]["reused"].clone(), verdicts.collect())
}

#[test]
fn version_1_of_the_store_serves_real_arithmetic_whole() {
    let verdicts = json!(["unsafe", "safe", "unsafe", "safe"]);
    assert_eq!(ranked(&stored(), "--arithmetic real"), (json!(4), verdicts));
}

#[test]
fn in_float32_its_proofs_and_its_stretches_are_counted_again() {
    let (dir, verdicts) = (stored(), json!(["unsafe", "safe", "unsafe", "unsafe"]));
    assert_eq!(ranked(&dir, ""), (json!(1), verdicts.clone()));
    assert_eq!(ranked(&dir, ""), (json!(4), verdicts));
    assert_eq!(ranked(&dir, "--method sample --tolerance 0.1").0, 1);
    // The key of an exact result, and that of one which depends on every setting.
    for name in [
        "57/ae4e15c7d485e168c617b9b6fc643f321ea488e31722b8c1f3f61eb697baf5",
        "ff/94d04b53504a55b120998f09f135848a07c6ff95c2c82267ca2ac1b15a81c6",
    ] {
        assert!(
            dir.0.path().join("results-v2").join(name).exists(),
            "{name}"
        );
    }
}

#[test]
fn version_1_of_the_journal_repeats_only_what_our_searches_left_undecided() {
    let dir = stored();
    let mut command = dir.command("compete list.csv -o . --threads 1");
    for solver in [
        "auto",
        "attack --time-limit=0",
        "other=: {onnx} {vnnlib}; echo unknown",
    ] {
        command.args(["--solver", solver]);
    }
    let log = crate::Ran::from(command.output().unwrap()).exits(0).stderr;
    assert!(log.lines().count() == 1 && log.contains("attack"), "{log}");
}
