//! Every output says when its results are about a stochastic policy's deterministic action.

use crate::{TestDir, tiny};

const WORDS: &str = "deterministic action";

fn dir() -> TestDir {
    let dir = TestDir::new();
    let layers = [vec![vec![1.0, 0.0], vec![0.0, 1.0]]];
    dir.write("drawn.onnx", tiny::network(&layers, Some("Softmax")));
    dir.write("fixed.onnx", tiny::network(&layers, None));
    let rule = "{name: p, when: {inputs: [[0, 1], [0, 1]]}, never: [0]}";
    dir.write("p.yaml", format!("properties: [{rule}]"));
    dir
}

#[test]
fn each_output_has_the_note_and_only_for_a_stochastic_policy() {
    let dir = dir();
    for line in [
        "inspect POLICY",
        "count POLICY p.yaml",
        "count POLICY p.yaml --json",
        "verify POLICY p.yaml",
        "verify POLICY p.yaml --json",
        "rank POLICY --properties p.yaml",
        "rank POLICY --properties p.yaml --json",
        "rank POLICY --properties p.yaml --csv -",
        "rank POLICY --properties p.yaml --junit -",
        "rank POLICY --properties p.yaml --html -",
    ] {
        for (policy, is_said) in [("drawn.onnx", true), ("fixed.onnx", false)] {
            let ran = dir.run(&line.replace("POLICY", policy));
            assert!(ran.stdout.contains(&policy[..5]), "{line}: {}", ran.stderr);
            assert_eq!(ran.stdout.contains(WORDS), is_said, "{line}: {policy}");
        }
    }
    dir.run("count drawn.onnx p.yaml --html page.html").exits(0);
    let page = std::fs::read_to_string(dir.0.path().join("page.html"));
    assert!(page.unwrap().contains(WORDS));
}

#[test]
fn a_merged_ranking_names_the_stochastic_policies() {
    let dir = dir();
    let ranked = dir.run("rank drawn.onnx fixed.onnx --properties p.yaml --json");
    dir.write("part.json", ranked.exits(0).stdout);
    let merged = dir.run("rank --merge part.json").exits(0);
    merged.assert_says("drawn is stochastic");
}
