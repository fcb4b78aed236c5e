//! Every output says when its results are about a stochastic policy's deterministic action.

use crate::{Desk, tiny};

const WORDS: &str = "deterministic action";

fn desk() -> Desk {
    let desk = Desk::new();
    let layers = [vec![vec![1.0, 0.0], vec![0.0, 1.0]]];
    desk.write("drawn.onnx", tiny::network(&layers, Some("Softmax")));
    desk.write("fixed.onnx", tiny::network(&layers, None));
    let rule = "{name: p, when: {inputs: [[0, 1], [0, 1]]}, never: [0]}";
    desk.write("p.yaml", format!("properties: [{rule}]"));
    desk
}

#[test]
fn each_output_has_the_note_and_only_for_a_stochastic_policy() {
    let desk = desk();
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
            let ran = desk.run(&line.replace("POLICY", policy));
            assert!(ran.stdout.contains(&policy[..5]), "{line}: {}", ran.stderr);
            assert_eq!(ran.stdout.contains(WORDS), is_said, "{line}: {policy}");
        }
    }
    desk.run("count drawn.onnx p.yaml --html page.html")
        .exits(0);
    let page = std::fs::read_to_string(desk.0.path().join("page.html"));
    assert!(page.unwrap().contains(WORDS));
}

#[test]
fn a_merged_ranking_names_the_stochastic_policies() {
    let desk = desk();
    let ranked = desk.run("rank drawn.onnx fixed.onnx --properties p.yaml --json");
    desk.write("part.json", ranked.exits(0).stdout);
    let merged = desk.run("rank --merge part.json").exits(0);
    merged.assert_says("drawn is stochastic");
}
