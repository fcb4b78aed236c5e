//! `count` and `rank` with `--scans`, on the drive of `scripts/fixtures/bags.py`.
//!
//! It has 32 scans, of which 8 show a wall 0.3 m ahead. The goal is to the left in the last 3 of those,
//! from 3.5 s. The policy goes forward if the goal, from -1 to 1, is at least the reading ahead over 4 m.

use std::fs;

use serde_json::{Value, json};

use super::replay::{DESCRIPTION, RULES, dir};
use super::{TestDir, published, tiny};

/// Without a recorded goal: the mean of `(1 - reading / 4) / 2`. In half of the scans the ray
/// that is nearest to ahead is a 50th of a turn off.
fn any_goal() -> f64 {
    let reading = 0.3_f64.midpoint(0.3 / 7.2_f64.to_radians().cos());
    (1.0 - reading / 4.0) / 2.0
}

fn line(policy: &str, bag: &str) -> String {
    format!("count {policy} rules.yaml --set open_ground=true --scans {bag}")
}

fn result(dir: &TestDir, line: &str, status: i32) -> Value {
    dir.run(&format!("{line} --json")).exits(status).json()["results"][0].take()
}

fn bounds(result: &Value, kind: &str) -> [f64; 2] {
    ["lower", "upper"].map(|end| result[kind][end].as_f64().unwrap())
}

/// With `unaimed.yaml`, whose goal is not recorded, and `turner.yaml`, which never goes forward.
fn fleet() -> TestDir {
    let dir = dir();
    dir.write("unaimed.yaml", DESCRIPTION.replace("goal", "aim"));
    let rows = vec![vec![0., -1., 0., 0.], vec![0., 1., 0., 0.]];
    dir.write("turner.onnx", tiny::network(&[rows], None));
    dir.write("turner.yaml", DESCRIPTION.replace("robot", "turner"));
    dir
}

#[test]
fn the_rate_is_the_mean_over_the_scans_to_which_the_property_applies() {
    let dir = dir();
    let sources = DESCRIPTION.replace("name: goal,", "name: goal, from: goal.bearing_deg,");
    dir.write("stock.yaml", sources);
    for (policy, bag) in [
        ("robot.yaml", "mcap"),
        ("robot.yaml", "sqlite --threads 1"),
        ("robot.yaml", "other_clock.mcap --trust-stamps"),
        ("robot.yaml", "two_lidars.mcap --scan scan"),
        ("stock.yaml", "stock.mcap"),
    ] {
        let result = result(&dir, &line(policy, bag), 0);
        assert_eq!(bounds(&result, "certified"), [0.375; 2], "{bag}");
        let (scans, examples) = (&result["scans"], &result["counterexamples"]);
        assert_eq!([&scans["total"], &scans["applied"]], [32, 8]);
        assert_eq!(
            [&result["verdict"], &result["stopped"]],
            ["unsafe", "finished"]
        );
        let times = examples
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["time_s"].clone());
        assert_eq!(times.collect::<Value>(), json!([3.5, 3.6, 3.7]));
    }
    let ran = dir.run(&line("robot.yaml", "mcap --max-rate 0.3 --html page.html"));
    let (ran, page) = (ran.exits(1), dir.0.path().join("page.html"));
    ran.assert_says("0.3 exceeded 8 of 32");
    for words in ["3.500 s into the recording", "no independent evidence"] {
        ran.assert_says(words);
        assert!(fs::read_to_string(&page).unwrap().contains(words));
    }
}

#[test]
fn features_that_are_not_recorded_take_the_ranges_of_the_property() {
    let dir = fleet();
    let holds = |[lower, upper]: [f64; 2], rate: f64| lower <= rate + 1e-6 && rate - 1e-6 <= upper;
    let exact = result(&dir, &line("unaimed.yaml", "mcap --time-limit 2"), 0);
    let [lower, upper] = bounds(&exact, "certified");
    assert!(
        holds([lower, upper], any_goal()) && upper - lower < 0.01,
        "{exact}"
    );
    assert!(
        exact["note"]
            .as_str()
            .unwrap()
            .contains("In 8 scans, features took")
    );

    dir.write(
        "rules.yaml",
        RULES.replace("when: {", "when: {aim: [0, 180], "),
    );
    let options = "mcap --method sample --tolerance 0.02";
    let sampled = result(&dir, &line("unaimed.yaml", options), 0);
    let [lower, upper] = bounds(&sampled, "statistical");
    assert!(
        holds([lower, upper], 2.0 * any_goal()) && upper - lower <= 0.02,
        "{sampled}"
    );
    assert_eq!(bounds(&sampled, "certified"), [0.0, 1.0]);
    assert_eq!(sampled["stopped"], "tolerance");
}

#[test]
fn scans_that_are_not_judged_may_have_any_rate() {
    let dir = fleet();
    let safe = result(&dir, &line("turner.yaml", "mcap --max-rate 0"), 0);
    assert_eq!(
        (&safe["verdict"], bounds(&safe, "certified")),
        (&json!("safe"), [0.0; 2])
    );

    // Away from the wall every ray is +inf, which is blind unless the ground is open.
    let blind = "mcap --set open_ground=false";
    let violated = result(&dir, &line("robot.yaml", blind), 0);
    assert_eq!(bounds(&violated, "certified"), [3.0 / 32.0, 27.0 / 32.0]);
    assert_eq!(violated["estimate"], 0.375);

    let whole = fs::read(dir.0.path().join("mcap/mcap.mcap")).unwrap();
    dir.write("cut.mcap", &whole[..whole.len() - 30]);
    // The count of rays follows the scan's `range_min` and `range_max`.
    let mut broken = fs::read(dir.0.path().join("sqlite/sqlite.db3")).unwrap();
    let rays = [
        0.1_f32.to_le_bytes(),
        8_f32.to_le_bytes(),
        24_u32.to_le_bytes(),
    ]
    .concat();
    let place = broken.windows(12).position(|it| it == rays).unwrap();
    broken[place + 9] = 0xff;
    dir.write("broken.db3", broken);
    for (bag, field, expected, upper) in [
        (blind, "blind", json!(24), Some(0.75)),
        ("other_clock.mcap", "stale", json!(32), Some(1.0)),
        ("mcap --time-limit 0", "unreached", json!(32), Some(1.0)),
        ("cut.mcap", "complete", json!(false), Some(1.0)),
        ("broken.db3", "damaged", json!(1), None),
    ] {
        let result = result(&dir, &(line("turner.yaml", bag) + " --max-rate 0"), 3);
        assert_eq!(result["scans"][field], expected, "{bag}");
        assert_eq!(result["verdict"], "unknown", "{bag}");
        let found = bounds(&result, "certified")[1];
        assert!(upper.map_or(found > 0.11, |it| it == found), "{result}");
    }
}

#[test]
fn a_property_that_applies_to_no_scan_is_unknown() {
    let dir = dir();
    dir.write("rules.yaml", RULES.replace("0.4]", "0.2]"));
    let result = result(&dir, &line("robot.yaml", "mcap --max-rate 0.5"), 3);
    assert_eq!(
        (&result["verdict"], &result["scans"]["applied"]),
        (&json!("unknown"), &json!(0))
    );
    assert_eq!(bounds(&result, "certified"), [0.0, 1.0]);
}

#[test]
fn what_cannot_be_done_on_scans_is_refused() {
    let dir = dir();
    for (rest, words) in [
        ("mcap --arithmetic real", "float32 only"),
        ("mcap --method exact", "auto or sample"),
        ("mcap --export-regions regions.json", "cannot be used with"),
        ("mcap --html mcap/mcap.mcap", "is not overwritten"),
        ("two_lidars.mcap", "choose one with --scan"),
        ("nowhere", "nowhere"),
    ] {
        dir.assert_refused(&line("robot.yaml", rest), words);
    }
    dir.assert_refused("count robot.yaml rules.yaml --trust-stamps", "--scans");
    let scene =
        "{name: wall, when: {scene: [wall: {distance_m: 1, bearing_deg: 0}]}, never: [left]}";
    dir.write("rules.yaml", format!("properties: [{scene}]"));
    dir.assert_refused(&line("robot.yaml", "mcap"), "not judged on recorded scans");
}

#[test]
fn rankings_over_scans_are_gated_and_merge_only_with_their_like() {
    let dir = fleet();
    let rank = "rank robot.yaml turner.yaml unaimed.yaml --properties rules.yaml --time-limit 2";
    let recorded = format!("{rank} --set open_ground=true --scans mcap");
    let estimates = |ranking: &Value| {
        let rows = ranking["ranking"].as_array().unwrap().iter();
        Vec::from_iter(rows.map(|it| (it["score"]["estimate"].as_f64().unwrap() * 100.0) as u32))
    };
    // This fills the store with rates over whole regions.
    dir.write(
        "whole.json",
        dir.run(&format!("{rank} --json")).exits(0).stdout,
    );

    let outputs = "--baseline robot.yaml --csv rank.csv --junit rank.xml --html rank.html";
    let ran = dir.run(&format!("{recorded} {outputs}")).exits(1);
    ran.assert_says("exceeded: unaimed.yaml: wall");
    ran.assert_says("of 32: wall to 8.");
    for (file, words) in [
        ("rank.csv", ",32,8,0"),
        ("rank.xml", "applied to 8 of 32 recorded scans"),
        ("rank.html", "3.500 s into the recording"),
    ] {
        let text = fs::read_to_string(dir.0.path().join(file)).unwrap();
        assert!(text.contains(words), "{text}");
    }

    for (name, rest) in [
        ("1.json", "1/2 --memory-limit 1M"),
        ("2.json", "2/2"),
        ("noisier.json", "2/2 --set range_noise_m=0.03"),
    ] {
        dir.write(
            name,
            dir.run(&format!("{recorded} --json --shard {rest}"))
                .exits(0)
                .stdout,
        );
    }
    let merged = dir.run("rank --merge 1.json 2.json --json").exits(0).json();
    assert_eq!(estimates(&merged), [0, 37, 46]);
    assert_eq!(
        merged["ranking"][1]["results"][0]["counterexamples"][0]["time_s"],
        3.5
    );
    dir.assert_refused("rank --merge 1.json noisier.json", "monitor settings");
    dir.assert_refused(
        "rank --merge whole.json 1.json",
        "only one is over recorded scans",
    );
    dir.assert_refused(&format!("{recorded} --store kept"), "cannot be used with");
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn a_published_policy_turns_from_its_goal_among_people() {
    let (dir, scans) = (TestDir::new(), published::data("scans"));
    let mut command = dir.command("count --json --method sample --tolerance 0.05 --time-limit 600");
    command.arg(published::data("scenes").join("robotis.policy.yaml"));
    command.arg(scans.join("goal_ahead.properties.yaml"));
    let output = command.arg("--scans").arg(scans.join("people")).output();
    let result = &super::Ran::from(output.unwrap()).exits(0).json()["results"][0];
    assert_eq!(
        [&result["scans"]["total"], &result["scans"]["applied"]],
        [1265; 2]
    );
    assert!(
        (result["estimate"].as_f64().unwrap() - 0.813).abs() < 0.01,
        "{result}"
    );
}
