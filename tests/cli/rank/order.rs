use serde_json::json;

use super::{RULES, assert_holds, column, fleet, labels, policy};

#[test]
fn the_mean_orders_the_policies() {
    let dir = fleet();
    let document = dir.ranked("fleet", 0);
    assert_eq!(document["schema"], 1);
    assert_eq!(
        column(&document, "/policy/name"),
        json!(["best", "uneven", "even"])
    );
    assert_eq!(column(&document, "/rank"), json!([1, 2, 3]));
    assert_eq!(column(&document, "/tied"), json!([false, false, false]));
    for (line, mean) in [0.078125, 0.21875, 0.25].into_iter().enumerate() {
        assert_holds(&document["ranking"][line]["score"], mean);
    }
    let counted = dir.run("count fleet/best.onnx rules.yaml --json").json();
    let best = &document["ranking"][0];
    assert_eq!(best["policy"]["sha256"], counted["policy"]["sha256"]);
    for field in ["property", "certified", "verdict", "counterexamples"] {
        assert_eq!(best["results"][1][field], counted["results"][1][field]);
    }
    let table = dir.rank("fleet").exits(0);
    table.assert_says("rank policy mean rate bounds left right 1 best 0.078");
    table.assert_says("3 even 0.25 [0.2499, 0.2501] 0.25 0.25");
}

#[test]
fn the_worst_rate_or_a_weight_changes_the_order() {
    let dir = fleet();
    let expected = json!(["best", "even", "uneven"]);
    assert_eq!(labels(&dir.ranked("fleet --by worst", 0)), expected);
    dir.write("rules.yaml", RULES.replace("left,", "left, weight: 3,"));
    let document = dir.ranked("fleet", 0);
    assert_eq!(labels(&document), expected);
    assert_holds(&document["ranking"][2]["score"], 0.296875);
    dir.rank("fleet").assert_says("Weights: left 3, right 1.");
}

#[test]
fn equal_scores_share_a_rank() {
    let dir = fleet();
    dir.add("fleet/mirror.onnx", policy(0.0625, 0.375));
    let document = dir.ranked("fleet", 0);
    assert_eq!(column(&document, "/rank"), json!([1, 2, 2, 4]));
    assert_eq!(
        column(&document, "/tied"),
        json!([false, true, true, false])
    );
    dir.rank("fleet").assert_says("2 (tied 2-3) mirror");
}

#[test]
fn properties_may_come_from_several_files() {
    let dir = fleet();
    dir.write(
        "more.yaml",
        RULES.replace("left", "port").replace("right", "starboard"),
    );
    let document = dir.ranked("--properties more.yaml fleet", 0);
    assert_eq!(
        document["ranking"][0]["results"][3]["property"],
        "starboard"
    );
    let twice = "rank --properties rules.yaml --properties rules.yaml fleet";
    dir.assert_refused(twice, "has a property named `left` too");
}

#[test]
fn without_time_nothing_is_safe_and_all_are_tied() {
    let document = fleet().ranked("fleet --time-limit 0", 0);
    assert_eq!(column(&document, "/score/upper"), json!([1.0, 1.0, 1.0]));
    assert_eq!(column(&document, "/tied"), json!([true, true, true]));
}

#[test]
fn spare_time_goes_to_the_pairs_that_decide_the_order() {
    let dir = fleet();
    dir.add("fleet/close.onnx", policy(0.25, 0.265625));
    let line = "fleet --method sample --time-limit 0 --spare-time 100000";
    let document = dir.ranked(line, 0);
    assert_eq!(
        labels(&document),
        json!(["best", "uneven", "even", "close"])
    );
    assert_eq!(
        column(&document, "/tied"),
        json!([false, false, false, false])
    );
    for (line, mean) in [0.078125, 0.21875, 0.25, 0.2578125].into_iter().enumerate() {
        assert_holds(&document["ranking"][line]["score"], mean);
    }
    let samples = column(&document, "/results/0/work/samples");
    assert!(samples[3].as_u64() > samples[0].as_u64().map(|few| 20 * few));

    let risks =
        ["0", "1"].map(|it| column(&document, &format!("/results/{it}/statistical/confidence")));
    let risks = risks.iter().flat_map(|it| it.as_array().unwrap());
    assert!(risks.map(|it| 1.0 - it.as_f64().unwrap()).sum::<f64>() <= 0.01);

    let again = dir.ranked(line, 0);
    assert_eq!(again["counts"]["made"], 0);
    assert_eq!(again["ranking"], document["ranking"]);
}

#[test]
fn counterexamples_beyond_the_memory_allowance_come_back_whole() {
    let dir = fleet();
    for step in 1..=24 {
        dir.add(
            &format!("many/{step}.onnx"),
            policy(step as f32 / 64.0, 0.5),
        );
    }
    let options = "--counterexamples 200 --method sample --tolerance 0.1";
    let document = dir.ranked(&format!("many {options}"), 0);
    let mut examples = 0;
    for line in document["ranking"].as_array().unwrap() {
        let step: f64 = line["policy"]["name"].as_str().unwrap().parse().unwrap();
        for result in line["results"].as_array().unwrap() {
            for example in result["counterexamples"].as_array().unwrap() {
                let input = |index: usize| example["input"][index].as_f64().unwrap();
                let output = example["output"][0].as_f64().unwrap();
                assert!((step / 32.0 * input(0) + input(2) - output).abs() < 1e-6);
                examples += 1;
            }
        }
    }
    assert!(examples > 4000, "{examples}");
}
