//! Files from real trainers that are easy to misread, from the folder that `SAFECOUNT_DATA` names.

use crate::published::data;
use crate::{Ran, TestDir};

/// Runs the command in that folder of `faults`.
fn run(folder: &str, line: &str) -> Ran {
    let dir = TestDir::new();
    let mut command = dir.command(line);
    let output = command.current_dir(data("faults").join(folder)).output();
    output.unwrap().into()
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn a_squashed_action_is_scaled_to_its_box() {
    let line = "count car.policy.yaml car.properties.yaml --json --tolerance 0.01 --time-limit 5";
    let ran = run("sac-action-box", line);
    let result = &ran.exits(1).json()["results"][0];
    assert!(result["estimate"].as_f64().unwrap() > 0.99, "{result}");
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn the_zoos_best_model_takes_the_statistics_of_its_run() {
    let ran = run("zoo-best-model", "eval best_model.zip --inputs io.json");
    assert!(ran.exits(0).stderr.contains("all outputs match"));
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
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
        let ran = run(folder, line);
        let said = ran.exits(2).stderr;
        assert!(said.contains(words), "{said}");
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn a_folder_of_checkpoints_ranks_as_it_is() {
    let line = "rank run --describe nav.policy.yaml --properties nav.properties.yaml --json \
                --time-limit 5 --spare-time 0";
    let ran = run("sb3-checkpoints", line);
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

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn ordinary_files_give_their_trainers_outputs() {
    for (folder, arguments) in [
        ("skrl-preprocessor", "agent.pt --describe describe.yaml"),
        ("stats-as-arrays", "agent.pt --describe describe.yaml"),
        ("sb3-framestack", "ppo.zip --describe describe.yaml"),
        ("split-head", "policy.onnx"),
        ("split-head", "traced.pt"),
        ("split-head", "state_dict.pt --describe describe.yaml"),
        ("sector-minimum", "policy.onnx"),
        ("layer-norm", "policy.onnx"),
        ("gelu", "policy.onnx"),
        ("qr-dqn", "policy.zip"),
        ("nnet-short-header", "short.nnet"),
    ] {
        let ran = run(folder, &format!("eval {arguments} --inputs io.json"));
        let said = ran.exits(0).stderr;
        assert!(said.contains("all outputs match"), "{folder}: {said}");
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn a_query_in_the_second_version_of_vnnlib_is_counted() {
    let ran = run("vnnlib-2", "count identity.onnx p.vnnlib --json");
    let result = &ran.exits(0).json()["results"][0];
    assert!(
        (result["estimate"].as_f64().unwrap() - 0.25).abs() < 1e-9,
        "{result}"
    );
}
