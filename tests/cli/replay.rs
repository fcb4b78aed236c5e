//! `replay`, on the one drive that `scripts/fixtures/bags.py` records in every format.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{TestDir, tiny};

pub const DESCRIPTION: &str = "
checkpoint: robot.onnx
observation:
  - lidar: {beams: 3, angles_deg: [-90, 90], range_m: [0, 4], encoded: [0, 1]}
  - {name: goal, range: [-180, 180], encoded: [-1, 1]}
actions: {discrete: [forward, left]}";

pub const RULES: &str = "
properties:
  - name: wall
    when: {lidar: [{sector_deg: 0, range_m: [0.1, 0.4]}]}
    never: [forward]";

const PARAMETERS: &str = "
/**:
  ros__parameters:
    threads: 2
    live_deadline: 5
    open_ground: true
    action_velocities: [forward 0.2 0, left 0 1]
other_node:
  ros__parameters: {max_live_rate: 1.0}";

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// With the bags, and a policy that goes forward near a wall only if the goal is to its left.
pub fn dir() -> TestDir {
    let dir = TestDir::new();
    let rows = vec![vec![0., 0., 0., 1.], vec![0., 1., 0., 0.]];
    dir.write("robot.onnx", tiny::network(&[rows], None));
    dir.write("robot.yaml", DESCRIPTION);
    dir.write("rules.yaml", RULES);
    dir.write("params.yaml", PARAMETERS);
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bags"),
        dir.0.path(),
    );
    dir
}

fn line(bag: &str) -> String {
    format!("replay {bag} robot.yaml rules.yaml --params params.yaml")
}

fn replayed(dir: &TestDir, bag: &str, options: &str, status: i32) -> Value {
    dir.run(&format!("{} --json{options}", line(bag)))
        .exits(status)
        .json()
}

fn moments(document: &Value) -> Value {
    let brief = |it: &Value| {
        json!([
            it["from"],
            it["to"],
            it["state"],
            it["command_forbidden_by"]
        ])
    };
    document["moments"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect()
}

#[test]
fn every_format_gives_the_same_moments() {
    let dir = dir();
    let expected = json!([
        [1.0, 1.3, "clear", ["wall"]],
        [2.5, 2.9, "stale", []],
        [3.5, 3.7, "at_risk", []],
    ]);
    for (bag, options) in [
        ("mcap", ""),
        ("mcap/mcap.mcap", ""),
        ("mcap/metadata.yaml", ""),
        ("sqlite", ""),
        ("sqlite/sqlite.db3", ""),
        ("sqlite_zstd", ""),
        ("file.mcap.zstd", ""),
        ("lz4.mcap", ""),
        ("messages.mcap", ""),
        ("big_endian_stamped.mcap", ""),
        ("by_topic.mcap", ""),
        ("split", ""),
        ("simulated.mcap", ""),
        ("other_clock.mcap", " --trust-stamps"),
        ("two_lidars.mcap", " --scan scan"),
    ] {
        let document = replayed(&dir, bag, options, 1);
        assert_eq!(moments(&document), expected, "{bag}");
        let totals = [
            "scans",
            "at_risk",
            "overlapping",
            "forbidden_commands",
            "damage",
        ];
        assert_eq!(
            json!(totals.map(|key| &document[key])),
            json!([32, 3, 8, 3, []]),
            "{bag}"
        );
        assert_eq!(document["moments"][2]["risk"]["certified"]["lower"], 1.0);
    }
}

#[test]
fn the_table_lists_the_moments() {
    let ran = dir().run(&line("mcap")).exits(1);
    ran.assert_says("robot on /scan: 32 scans in 3.90 s");
    ran.assert_says("wall applied to 8 of 32 scans, 3 at risk");
    ran.assert_says("3.50 3.70 3 at risk wall [1, 1] the policy violates wall");
    assert!(ran.stderr.contains("does not use threads"));
}

#[test]
fn a_recording_to_which_no_property_applied_says_so() {
    let dir = dir();
    dir.write("rules.yaml", RULES.replace("0.4]", "0.2]"));
    let options = " --set scan_timeout=1";
    let ran = dir.run(&(line("mcap") + options)).exits(0);
    ran.assert_says("wall applied to no scan");
    assert!(!ran.stdout.contains("No risky moment"));
    let expected = json!([{"property": "wall", "watched": true, "applied": 0, "at_risk": 0}]);
    assert_eq!(replayed(&dir, "mcap", options, 0)["properties"], expected);

    // Away from the wall, every ray of the recording is +inf.
    let blind = replayed(&dir, "mcap", &format!("{options} --set open_ground=no"), 3);
    assert_eq!(blind["moments"][0]["scans"], 10);
    assert!(
        blind["moments"][0]["reason"]
            .to_string()
            .contains("open_ground")
    );
}

#[test]
fn it_asks_which_robots_parameters_are_meant() {
    let dir = dir();
    let front = "\n/front: {safecount: {ros__parameters: {lock_hold: 0}}}";
    let back = "\n/back/*: {ros__parameters: {scan_yaw_deg: 180}}";
    dir.write("params.yaml", format!("{PARAMETERS}{front}{back}"));
    dir.assert_refused(
        &line("mcap"),
        "/front/safecount, /back/safecount; choose one with --node",
    );
    assert_eq!(
        replayed(&dir, "mcap", " --node /front/safecount", 1)["at_risk"],
        3
    );
    assert_eq!(
        replayed(&dir, "mcap", " --node back/safecount", 3)["at_risk"],
        0
    );

    dir.write("params.yaml", format!("{PARAMETERS}{back}"));
    let ran = dir.run(&line("mcap")).exits(3);
    assert!(
        ran.stderr
            .contains("read for /back/safecount, without other_node")
    );
    dir.write("params.yaml", back);
    dir.assert_refused(
        &(line("mcap") + " --node /front/safecount"),
        "no ros__parameters for /front",
    );
}

/// The recordings in `faults/lock` of the folder that `SAFECOUNT_DATA` names.
#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn recordings_of_known_faults() {
    let dir = TestDir::new();
    copy(&crate::published::data("faults/lock"), dir.0.path());
    for (bag, rest, status, words) in [
        (
            "open_floor",
            "wall.yaml",
            0,
            "wall_ahead applied to no scan",
        ),
        ("blind", "wall.yaml", 3, "open_ground"),
        ("blind", "wall.yaml --set open_ground=true", 0, "0 at risk"),
        ("nearer", "band.yaml", 1, "violates wall_ahead"),
        ("wall_behind", "wall.yaml", 0, "0 at risk"),
        (
            "wall_behind",
            "wall.yaml --params wildcard.params.yaml",
            1,
            "violates wall_ahead",
        ),
        ("leg_between_beams", "wall.yaml", 1, "30 at risk"),
        ("one_dropout", "wall.yaml", 0, "0 at risk"),
        ("range_max_zero", "wall.yaml", 3, "range_max is 0"),
    ] {
        let line = format!("replay {bag} policy.yaml {rest} --set live_deadline=60");
        dir.run(&line).exits(status).assert_says(words);
    }
    let ran = dir
        .run("replay three_lidars policy.yaml wall.yaml")
        .exits(2);
    let (_, topics) = ran.stderr.split_once("each of").unwrap();
    assert_eq!(topics.split(", ").count(), 3, "{topics}");
}

/// The counts are those of a search through each scan's valid rays. A beam's minimum reaches out to
/// 22.5 degrees, and so a little beyond the sector.
#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn a_real_recording_is_at_risk_only_where_something_is_near() {
    let dir = TestDir::new();
    copy(&crate::published::data("faults/lock"), dir.0.path());
    copy(&crate::published::data("scans"), dir.0.path());
    let near = fs::read_to_string(dir.0.path().join("wall.yaml")).unwrap();
    dir.write("wider.yaml", near.replace("0.3]", "0.8]"));
    for (rules, resampling, at_risk) in [
        ("wall", "nearest", 0),
        ("wall", "minimum", 0),
        ("wider", "nearest", 27),
        ("wider", "minimum", 31),
    ] {
        let options = format!("--json --set live_deadline=60 --set resampling={resampling}");
        let ran = dir.run(&format!("replay people policy.yaml {rules}.yaml {options}"));
        assert_eq!(ran.json()["at_risk"], at_risk, "{rules} {resampling}");
    }
}

/// A policy that needs nothing but a stock recording.
fn without_glue() -> TestDir {
    let (dir, actions) = (
        dir(),
        "{name: forward, speed: 0.2, turn: 0}, {name: left, speed: 0, turn: 1}",
    );
    let description = DESCRIPTION.replace("name: goal,", "name: goal, from: goal.bearing_deg,");
    dir.write("robot.yaml", description.replace("forward, left", actions));
    dir.write(
        "params.yaml",
        "/**: {ros__parameters: {live_deadline: 5, open_ground: true}}",
    );
    dir
}

#[test]
fn a_stock_recording_gives_the_same_moments_from_odometry_goal_and_transforms() {
    let dir = without_glue();
    let (stock, own) = (
        replayed(&dir, "stock.mcap", "", 1),
        replayed(&dir, "mcap", "", 1),
    );
    assert_eq!(
        (moments(&stock), &stock["at_risk"]),
        (moments(&own), &json!(3))
    );
    let ran = dir.run(&line("stock.mcap")).exits(1);
    ran.assert_says("yaw 180 degrees, by the transform from base_link to laser");
    ran.assert_says("are not what the watched network gives");
    assert_eq!(stock["commands_differ"], true);

    let contradicted = dir.run(&(line("stock.mcap") + " --set scan_yaw_deg=0"));
    contradicted.exits(3).assert_says("but scan_yaw_deg is 0");
    dir.assert_refused(
        &(line("stock.mcap") + " --goal /aim"),
        "no PoseStamped on /aim, only on /goal_pose, /pose",
    );
}

#[test]
fn the_page_has_each_moment_and_keeps_names_as_text() {
    let dir = without_glue();
    let scene = "
  - name: brakes
    when: {scene: [{wall: {distance_m: [0.2, 0.5], bearing_deg: 0}}]}
    never: [forward]";
    dir.write(
        "rules.yaml",
        RULES.replace("name: wall", "name: '<i>wall'") + scene,
    );
    let ran = dir
        .run(&(line("stock.mcap") + " --html page.html"))
        .exits(1);
    ran.assert_says("brakes was not watched");
    let page = fs::read_to_string(dir.0.path().join("page.html")).unwrap();
    for words in [
        "3.50 to 3.70 s",
        "may choose forward",
        "not watched",
        "i&#62;wall",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("<i>") && !page.contains("NaN"));
    assert_eq!(page.matches("<figure").count(), 2);
    dir.assert_refused(
        &(line("stock.mcap") + " --html stock.mcap"),
        "not overwritten",
    );
    dir.write("rules.yaml", format!("properties:{scene}"));
    dir.assert_refused(
        &line("stock.mcap"),
        "does not watch properties about scenes: brakes",
    );
}

#[test]
fn the_exit_status_tells_clear_from_unknown_from_over_a_limit() {
    let dir = dir();
    let lenient = " --set action_velocities=[] --set max_live_rate=1";
    replayed(&dir, "mcap", lenient, 3);
    let lenient = format!("{lenient} --set scan_timeout=1");
    assert_eq!(replayed(&dir, "mcap", &lenient, 0)["moments"], json!([]));
    replayed(&dir, "mcap", &format!("{lenient} --max-rate 0.5"), 0);
    let over = replayed(&dir, "mcap", &format!("{lenient} --max-rate 0.4"), 1);
    assert_eq!(moments(&over), json!([[0.0, 3.9, "over_limit", []]]));
    assert!(
        dir.run(&line("other_clock.mcap"))
            .exits(3)
            .stderr
            .contains("--trust-stamps")
    );
}

#[test]
fn a_damaged_bag_is_read_up_to_the_fault_and_is_never_clear() {
    let dir = dir();
    let lenient = " --set action_velocities=[] --set max_live_rate=1 --set scan_timeout=9";
    for (bag, missing, least_scans) in [
        ("mcap/mcap.mcap", 12_000, 10),
        ("mcap/mcap.mcap", 1, 32),
        ("sqlite/sqlite.db3", 4096, 10),
        ("sqlite/sqlite.db3", 10, 10),
        ("lz4.mcap", 3000, 10),
    ] {
        let bytes = fs::read(dir.0.path().join(bag)).unwrap();
        dir.write("cut", &bytes[..bytes.len() - missing]);
        let document = replayed(&dir, "cut", lenient, 3);
        assert!(
            document["scans"].as_u64().unwrap() >= least_scans,
            "{bag}: {document}"
        );
        assert!(document["damage"][0].as_str().unwrap().starts_with("cut: "));
    }
    let listing =
        "rosbag2_bagfile_information: {relative_file_paths: [lost.mcap, split/run_10.mcap]}";
    dir.write("split/metadata.yaml", listing);
    let document = replayed(&dir, "split", lenient, 3);
    let unlisted = "split/run_9.mcap: it is not read, since metadata.yaml does not list it; \
                    is that cut short?";
    let lost = "split/lost.mcap: no such file";
    assert_eq!(document["damage"], json!([lost, unlisted]));
}

#[test]
fn no_flipped_byte_makes_it_panic() {
    let dir = dir();
    for bag in [
        "mcap/mcap.mcap",
        "sqlite/sqlite.db3",
        "lz4.mcap",
        "messages.mcap",
    ] {
        let bytes = fs::read(dir.0.path().join(bag)).unwrap();
        for at in (0..bytes.len()).step_by(bytes.len() / 12) {
            let mut flipped = bytes.clone();
            flipped[at] ^= 0xff;
            dir.write("flipped", flipped);
            let ran = dir.run(&line("flipped"));
            assert!(
                matches!(ran.status, Some(1..=3)),
                "{bag} at {at}: {}",
                ran.stderr
            );
        }
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let dir = dir();
    dir.write("old.bag", "#ROSBAG V2.0\n");
    dir.write("bad.yaml", "/**: {ros__parameters: {lock_hold: soon}}");
    fs::create_dir(dir.0.path().join("empty")).unwrap();
    for (bag, options, words) in [
        ("lost", "", "lost: no such file"),
        ("empty", "", "no .mcap or .db3"),
        ("old.bag", "", "ROS 1 bag; convert it with `rosbags-convert"),
        ("rules.yaml", "", "neither"),
        (
            "two_lidars.mcap",
            "",
            "/rear, /scan has a LaserScan; choose one with --scan",
        ),
        (
            "mcap",
            " --scan /laser",
            "no LaserScan on /laser, only on /scan",
        ),
        ("mcap", " --set lock_hol=1", "lock_hol: unknown"),
        ("mcap", " --set lock_hold", "NAME=VALUE"),
    ] {
        dir.assert_refused(&(line(bag) + options), words);
    }
    dir.assert_refused(
        &line("mcap").replace("params.yaml", "bad.yaml"),
        "bad.yaml: lock_hold",
    );
}
