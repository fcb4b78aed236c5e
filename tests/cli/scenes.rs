use serde_json::json;

use super::TestDir;

/// Both beams read the wall's distance over cos 30 degrees, and `ahead` needs a score above theirs.
const SCENES: &str = "
properties:
  - name: near
    when: {scene: [wall: {distance_m: [1, 3], bearing_deg: 0}], goal: 90}
    never: [ahead]
  - name: leg
    when: {scene: [post: {name: '=leg', x_m: [1, 2], y_m: 0, radius_m: 0.1}], goal: 90}
    always: [ahead]
  - {name: box, when: {goal: [0, 180]}, never: [ahead]}";

const QUICK: &str = "--tolerance 0.01 --time-limit 20";

fn dir() -> TestDir {
    let dir = TestDir::new();
    dir.write("scenes.yaml", SCENES);
    dir
}

#[test]
fn count_shows_each_counterexamples_scene() {
    let dir = dir();
    let line = format!("count robot.yaml scenes.yaml {QUICK}");
    let table = dir.run(&line).exits(0);
    table.assert_says("wall distance_m = ");
    table.assert_says("y_m = 0, radius_m = 0.1 lidar 4 m at 30°");
    let results = &dir.run(&format!("{line} --json")).exits(0).json()["results"];
    let rate = (3_f64.sqrt() - 1.0) / 2.0;
    let bound = |end: &str| results[0]["certified"][end].as_f64().unwrap();
    assert!(
        bound("lower") <= rate && rate <= bound("upper"),
        "{results}"
    );
    assert!((results[0]["estimate"].as_f64().unwrap() - rate).abs() <= 0.01);
    let wall = &results[0]["counterexamples"][0]["scene"][0]["wall"];
    assert!(wall["distance_m"].as_f64().unwrap() <= 3_f64.sqrt() && wall["bearing_deg"] == 0.0);
    assert_eq!(results[2]["counterexamples"][0].get("scene"), None);
}

#[test]
fn exported_counterexamples_carry_the_parameters() {
    let dir = dir();
    let exports = "--export-counterexamples out.csv --export-regions regions.json --export-count 3";
    let ran = dir
        .run(&format!("count robot.yaml scenes.yaml {QUICK} {exports}"))
        .exits(0);
    assert!(
        ran.stderr.contains("near: regions: a scene has none"),
        "{}",
        ran.stderr
    );
    let mut reader = csv::Reader::from_path(dir.0.path().join("out.csv")).unwrap();
    let titles: Vec<_> = reader.headers().unwrap().iter().skip(2).take(6).collect();
    let expected = "scene.wall.distance_m scene.wall.bearing_deg scene.=leg.x_m scene.=leg.y_m \
        scene.=leg.radius_m range_m@30";
    assert_eq!(titles.join(" "), expected);
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 9);
    for row in &rows {
        let given = [2, 4].map(|column| !row[column].is_empty());
        assert_eq!(given, [&row[1] == "near", &row[1] == "leg"]);
    }
    let [distance, range] = [2, 7].map(|column| rows[0][column].parse::<f64>().unwrap());
    assert!((range * 30_f64.to_radians().cos() - distance).abs() < 1e-5);
}

#[test]
fn verify_proves_a_scene_safe() {
    let dir = dir();
    dir.run("verify robot.yaml scenes.yaml")
        .exits(1)
        .assert_says("near unsafe");
    let far = "properties: [{name: far, never: [ahead],
  when: {scene: [wall: {distance_m: [2, 3], bearing_deg: [-45, 45]}], goal: [-90, 80]}}]";
    dir.write("far.yaml", far);
    dir.run("verify robot.yaml far.yaml")
        .exits(0)
        .assert_says("far safe");
}

#[test]
fn the_store_tells_scenes_apart_and_keeps_their_counterexamples() {
    let dir = dir();
    let line = format!("rank robot.yaml --properties scenes.yaml --store store --json {QUICK}");
    let rank = || dir.run(&line).exits(0).json();
    let (first, second) = (rank(), rank());
    assert_eq!(second["counts"], json!({"made": 0, "reused": 3}));
    assert_eq!(
        first["ranking"][0]["results"],
        second["ranking"][0]["results"]
    );
    let post = &second["ranking"][0]["results"][1]["counterexamples"][0]["scene"][0]["post"];
    assert_eq!(post["name"], "=leg");
    dir.write(
        "scenes.yaml",
        SCENES.replace("=leg", "arm").replace("[1, 3]", "[1, 2]"),
    );
    assert_eq!(rank()["counts"], json!({"made": 2, "reused": 1}));
}

#[test]
fn inspect_states_a_scene() {
    let ran = dir().run("inspect robot.yaml scenes.yaml").exits(0);
    ran.assert_says(
        "property near: a scene with 1 free parameter When a wall stands 1 to 3 m away at a bearing \
         of 0 deg and goal is 90, it must never be that the policy chooses ahead.",
    );
    ran.assert_says("X_3 [1, 3] wall.distance_m");
}

#[test]
fn what_holds_only_boxes_refuses_a_scene() {
    let dir = dir();
    for format in ["vnnlib", "chc"] {
        let line = format!("export robot.yaml scenes.yaml --format {format} --property");
        dir.assert_refused(
            &format!("{line} near"),
            "scenes.yaml: property `near`: it is a scene",
        );
        dir.run(&format!("{line} box")).exits(0);
    }
    dir.write("one.yaml", SCENES.split("  - name: leg").next().unwrap());
    let line = "count robot.yaml one.yaml --export-regions regions.json";
    dir.assert_refused(line, "--export-regions: property `near`: it is a scene");
}
