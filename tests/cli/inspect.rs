use serde_json::json;

use crate::{TestDir, tiny};

const NEAR: &str = "
properties:
  - {name: near, when: {lidar: [{sector_deg: [0, 90], range_m: 1}]}, never: left, max_rate: 0.1}";

#[test]
fn it_shows_which_beams_a_property_means() {
    let dir = TestDir::new();
    dir.write("rules.yaml", NEAR);
    let ran = dir.run("inspect robot.yaml rules.yaml").exits(0);
    ran.assert_says("lidar: 2 beams from 30 to -30 deg, [0, 4] m encoded as [0, 1]");
    ran.assert_says("property near: 2 free inputs, max_rate 0.1");
    ran.assert_says("lidar[0]: every beam in [0, 90] deg at 1 m: 1 beam, X_0 (30 deg)");
    ran.assert_says("X_0 0.25 1 beam at 30 deg: 1 m X_1 [0, 1] 1 beam at -30 deg: [0, 4] m");
    ran.assert_says("forbidden: Y_0 >= Y_1 and Y_0 >= Y_2");

    let document = dir.run("inspect robot.yaml rules.yaml --json").json();
    let property = &document["properties"][0];
    assert_eq!(property["free_inputs"], 2);
    let beam = json!({"bounds": {"low": 0.25, "high": 0.25}, "name": "lidar", "angle_deg": 30.0,
                      "range": {"low": 1.0, "high": 1.0}});
    assert_eq!(property["boxes"][0]["inputs"][0], beam);
}

#[test]
fn it_lists_the_layers() {
    let dir = TestDir::new();
    let layers = [vec![vec![1.0; 3]; 4], vec![vec![1.0; 4]; 2]];
    dir.write("deep.onnx", tiny::network(&layers, Some("Softmax")));
    let ran = dir.run("inspect deep.onnx").exits(0);
    ran.assert_says("layers dense 3 -> 4, relu dense 4 -> 2, linear softmax");
}

#[test]
fn it_words_linear_conditions_and_open_ends() {
    let dir = TestDir::new();
    let declare = |index| format!("(declare-const X_{index} Real)(declare-const Y_{index} Real)");
    let assertions = "(assert (and (< 0 X_0 1) (= X_1 X_2) (<= 0 X_1 1) (<= 0 X_2 1)))
        (assert (or (< Y_0 0.5) (> Y_0 -2) (>= (* 2 Y_1) (+ Y_2 1)) (>= Y_1 (- Y_2 1))))";
    dir.write(
        "p.vnnlib",
        (0..3).map(declare).collect::<String>() + assertions,
    );
    let ran = dir.run("inspect robot.onnx p.vnnlib").exits(0);
    ran.assert_says("X_0 (0, 1) X_1..X_2 [0, 1] within: X_1 >= X_2 and X_2 >= X_1");
    ran.assert_says("(Y_0 < 0.5 or Y_0 > -2 or 2 Y_1 >= Y_2 + 1 or Y_1 + 1 >= Y_2)");
}

#[test]
fn a_clipped_range_is_noticed_by_inspect_and_by_count() {
    let dir = TestDir::new();
    dir.write(
        "rules.yaml",
        "properties: [{name: far, when: {lidar: [{range_m: [3, 9], beams: any}]}, never: left}]",
    );
    let notice = "when.lidar[0]: range_m: [3, 9] reaches past the description's range [0, 4], \
                  so it counts as [3, 4]";
    let ran = dir.run("inspect robot.yaml rules.yaml").exits(0);
    ran.assert_says(notice);
    ran.assert_says("any beam at [3, 9] m: 2 beams, X_0..X_1 (30 to -30 deg)");
    ran.assert_says("counted as 2 boxes");
    let document = dir.run("inspect robot.yaml rules.yaml --json").json();
    assert_eq!(document["properties"][0]["notices"][0], notice);
    let beam = &document["properties"][0]["sectors"][0]["beams"][1];
    assert_eq!(*beam, json!({"input": 1, "angle_deg": -30.0}));
    let counted = dir.run("count robot.yaml rules.yaml --json").exits(0);
    let warning = format!("warning: rules.yaml: property `far`: {notice}");
    assert!(counted.stderr.contains(&warning), "{}", counted.stderr);
}
