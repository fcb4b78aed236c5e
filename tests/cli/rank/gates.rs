use serde_json::json;

use super::{RULES, column, fleet, labels, policy};

#[test]
fn limits_are_judged_on_the_bounds() {
    let dir = fleet();
    dir.rank("fleet --max-rate 0.4").exits(0);
    let document = dir.ranked("fleet --max-rate 0.3", 1);
    assert_eq!(
        column(&document, "/gate"),
        json!(["met", "exceeded", "met"])
    );
    let ran = dir.rank("fleet --max-rate 0.3");
    ran.assert_says("exceeded: uneven: left: [0.374999, 0.375001] exceeds the limit 0.3");
    // The estimate is within this limit, but nothing shows it.
    dir.rank("fleet --max-rate 0.9 --time-limit 0 --no-store")
        .exits(3);
    dir.write(
        "rules.yaml",
        RULES.replace("right,", "right, max_rate: 0.1,"),
    );
    let document = dir.ranked("fleet --max-rate 0.4", 1);
    assert_eq!(
        column(&document, "/gate"),
        json!(["met", "met", "exceeded"])
    );
}

#[test]
fn a_baseline_is_compared_on_each_property_or_on_the_score() {
    let dir = fleet();
    let document = dir.ranked("fleet --baseline ./fleet/even.onnx", 1);
    assert_eq!(column(&document, "/baseline"), json!([false, false, true]));
    assert_eq!(column(&document, "/gate"), json!(["met", "exceeded", null]));
    let outcome =
        |property: usize| &document["ranking"][1]["against_baseline"][property]["outcome"];
    assert_eq!([outcome(0), outcome(1)], ["exceeded", "met"]);
    for (options, status) in [
        ("--compare score", 0),
        ("--compare score --by worst", 1),
        ("--margin 0.13", 0),
        ("--margin 0.12", 1),
        ("--time-limit 0 --no-store", 3),
    ] {
        dir.rank(&format!("fleet --baseline fleet/even.onnx {options}"))
            .exits(status);
    }
}

#[test]
fn an_equal_rate_is_no_worse() {
    let dir = fleet();
    dir.add("same.onnx", policy(0.25, 0.125));
    dir.rank("same.onnx --baseline fleet/even.onnx").exits(0);
    dir.add("copy.onnx", policy(0.25, 0.25));
    dir.rank("copy.onnx --baseline fleet/even.onnx --time-limit 0 --no-store")
        .exits(0);
}

#[test]
fn a_baseline_that_is_no_candidate_need_not_meet_the_limits() {
    let dir = fleet();
    let options = "--baseline fleet/even.onnx --max-rate 0.2";
    let document = dir.ranked(&format!("fleet/best.onnx {options}"), 0);
    assert_eq!(labels(&document), json!(["best", "even"]));
    dir.rank(&format!("fleet/best.onnx fleet/even.onnx {options}"))
        .exits(1);
    dir.assert_refused(
        "rank --properties rules.yaml fleet --baseline gone.onnx",
        "--baseline: gone.onnx",
    );
}

#[test]
fn spare_time_decides_a_comparison() {
    let dir = fleet();
    dir.add("better.onnx", policy(0.234375, 0.125));
    let line = "better.onnx --baseline fleet/even.onnx --method sample --tolerance 0.2";
    dir.rank(&format!("{line} --spare-time 0")).exits(3);
    let judged = &dir.ranked(line, 0)["ranking"][0]["against_baseline"][0];
    assert_eq!(
        *judged,
        json!({"outcome": "met", "decided_by": "statistical"})
    );
}
