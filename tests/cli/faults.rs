//! Files from real trainers that are easy to misread, from the folder that `SAFECOUNT_DATA` names.

use std::io::Write;
use std::path::Path;

use crate::{Ran, TestDir};

/// Runs the command in that folder of `faults`, if the data is there.
fn run(folder: &str, line: &str) -> Option<Ran> {
    let Some(root) = std::env::var_os("SAFECOUNT_DATA").filter(|root| !root.is_empty()) else {
        // Written directly, because the test harness hides `eprintln!` when a test passes.
        _ = writeln!(
            std::io::stderr(),
            "SKIPPED {folder}: SAFECOUNT_DATA is not set"
        );
        return None;
    };
    let (dir, folder) = (TestDir::new(), Path::new(&root).join("faults").join(folder));
    Some(
        dir.command(line)
            .current_dir(folder)
            .output()
            .unwrap()
            .into(),
    )
}

#[test]
fn a_squashed_action_is_scaled_to_its_box() {
    let line = "count car.policy.yaml car.properties.yaml --json --tolerance 0.01 --time-limit 5";
    let Some(ran) = run("sac-action-box", line) else {
        return;
    };
    let result = &ran.exits(1).json()["results"][0];
    assert!(result["estimate"].as_f64().unwrap() > 0.99, "{result}");
}

#[test]
fn the_zoos_best_model_takes_the_statistics_of_its_run() {
    if let Some(ran) = run("zoo-best-model", "eval best_model.zip --inputs io.json") {
        assert!(ran.exits(0).stderr.contains("all outputs match"));
    }
}

#[test]
fn what_cannot_be_matched_is_asked_about_or_refused() {
    for (folder, line, words) in [
        (
            "stats-as-lists",
            "inspect agent.pt --describe describe.yaml",
            "obs_rms",
        ),
        ("softmax-all-axes", "inspect policy.keras", "`axis: None`"),
        ("dilated-pool", "inspect policy.onnx", "runtimes disagree"),
    ] {
        let Some(ran) = run(folder, line) else { return };
        let said = ran.exits(2).stderr;
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_folder_of_checkpoints_ranks_as_it_is() {
    let line = "rank run --describe nav.policy.yaml --properties nav.properties.yaml --json \
                --time-limit 5 --spare-time 0";
    let Some(ran) = run("sb3-checkpoints", line) else {
        return;
    };
    let document = ran.exits(0).json();
    let lines = document["ranking"].as_array().unwrap();
    assert_eq!(lines.len(), 3);
    for line in lines {
        let result = &line["results"][0];
        if line["policy"]["name"] == "rl_model_4096_steps" {
            assert!(
                (result["estimate"].as_f64().unwrap() - 0.0043).abs() < 1e-3,
                "{result}"
            );
        } else {
            let upper = line["score"]["upper"].as_f64().unwrap();
            assert!(result["verdict"] != "unsafe" && upper < 1e-3, "{line}");
        }
    }
}
