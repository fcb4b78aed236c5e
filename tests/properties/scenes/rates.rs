use std::f64::consts::{FRAC_PI_2, PI, SQRT_2};
use std::time::Duration;

use safecount::{Cancel, Method, Options, Policy, Problem, Properties, Report, Verdict};

use super::{LINEAR, cast, robot};
use crate::{identity, published, resolve, rule};

const WALL: &str = "scene: [wall: {distance_m: [0.5, 1.5], bearing_deg: [-45, 45]}]";

/// The beam ahead reads d / cos b, which is below 1 with the mean of cos b - 0.5 as its chance.
const WALL_WITHIN_1: f64 = SQRT_2 / FRAC_PI_2 - 0.5;

fn prove(problem: &Problem) -> Report {
    let mut options = Options::default();
    (options.method, options.tolerance) = (Method::Prove, Some(2e-3));
    options.time_limit = Duration::from_secs(20);
    safecount::count(problem, &options).unwrap()
}

#[track_caller]
fn assert_rate(policy: &Policy, when: &str, never: &str, rate: f64, noise: f64) {
    let text = rule(&format!("when: {{{when}}}, never: {never}"));
    let report = prove(&resolve(policy, &text).unwrap());
    let (lower, upper) = (report.certified.lower, report.certified.upper);
    let is_right = lower <= rate + 1e-12 && rate - 1e-12 <= upper && upper - lower <= 2e-3;
    assert!(is_right, "{text}: {rate} is not [{lower}, {upper}]");
    assert!(!report.counterexamples.is_empty(), "{text}");
    (report.counterexamples.iter()).for_each(|it| drop(cast::again(it, noise)));
}

#[test]
fn each_shape_has_its_rate_in_closed_form() {
    let door = "doorway: {distance_m: 1, bearing_deg: 0, offset_m: [-0.1, 0.9], width_m: 0.5}";
    let turned = "doorway: {distance_m: 1, bearing_deg: -45, offset_m: [0, 2], width_m: 0.5}";
    let corridor = "corridor: {bearing_deg: 0, left_m: [0.5, 1.5], right_m: 0.1, end_m: [1, 3]}";
    let walls = "wall: {name: a, distance_m: [1, 2], bearing_deg: 0}, \
        wall: {name: b, distance_m: [1, 3], bearing_deg: 0}";
    for (scene, never, rate) in [
        (
            &WALL[8..WALL.len() - 1],
            "{ahead: {below: 1}}",
            WALL_WITHIN_1,
        ),
        // The post's centre lies in a rectangle with half a disc on its end.
        (
            "post: {x_m: [1, 2], y_m: [-0.4, 0.4], radius_m: 0.2}",
            "{ahead: {below: 1.5}}",
            (0.2 + 0.02 * PI) / 0.8,
        ),
        (
            "post: {x_m: [-0.5, 0.5], y_m: 1, radius_m: 0.1}",
            "{left: {below: 2}}",
            0.2,
        ),
        (
            corridor,
            "{all: [{left: {below: 0.75}}, {ahead: {above: 1.5}}, {behind: {above: 3.9}}]}",
            0.25 * 0.75,
        ),
        (door, "{ahead: {above: 2}}", 0.35),
        // The beam lands 1 m to the left of the normal's foot.
        (turned, "{ahead: {above: 2}}", 0.25),
        (walls, "{ahead: {above: 1.5}}", 0.5 * 0.75),
        (
            walls,
            "{sum: {ahead: 1, a.distance_m: -1}, below: -0.5}",
            0.0625,
        ),
        // The beam behind reads 1 / cos of the way from 180 degrees.
        (
            "wall: {distance_m: 1, bearing_deg: [170, -100]}",
            "{behind: {below: 2}}",
            70.0 / 90.0,
        ),
        (
            "wall: {distance_m: 1, bearing_deg: [330, 90]}",
            "{ahead: {below: 2}}",
            0.75,
        ),
    ] {
        assert_rate(
            &robot(LINEAR),
            &format!("scene: [{scene}], heading: 0"),
            never,
            rate,
            0.0,
        );
    }
}

#[test]
fn every_encoding_gives_the_same_rate() {
    for (lidar, never) in [
        ("range_m: [0, 4], encoded: [1, 0]", "{ahead: {above: 3}}"),
        (
            "range_m: [0.75, 1.25], encoded: [0, 1]",
            "{ahead: {below: 2}}",
        ),
        (
            "range_m: [0.5, 4], encoding: reciprocal, encoded: [1, 0.125]",
            "{ahead: {above: 2}}",
        ),
        (
            "range_m: [0.5, 4], encoding: reciprocal, encoded: [0, 0.875]",
            "{ahead: {below: 2}}",
        ),
    ] {
        assert_rate(
            &robot(lidar),
            &format!("{WALL}, heading: 0"),
            never,
            WALL_WITHIN_1,
            0.0,
        );
    }
    let stacked = "observation: [lidar: {angles_deg: 0, range_m: [0, 4], frames_ago: [1, 0]}]";
    let never = "{sum: {0: 1, 1: 1}, below: 2}";
    assert_rate(
        &identity(2, Some(stacked)).unwrap(),
        WALL,
        never,
        WALL_WITHIN_1,
        0.0,
    );
}

#[test]
fn inputs_noise_and_nearest_readings_count_in_a_scene() {
    let (policy, square) = (
        robot(LINEAR),
        "scene: [wall: {distance_m: [0.5, 1.5], bearing_deg: 0}]",
    );
    let both = "{all: [{ahead: {below: 1}}, {turn: {above: 0}}]}";
    assert_rate(&policy, WALL, both, WALL_WITHIN_1 / 2.0, 0.0);
    assert_rate(
        &policy,
        &format!("{WALL}, heading: [150, -170]"),
        both,
        WALL_WITHIN_1 * 0.75,
        0.0,
    );
    assert_rate(
        &policy,
        &format!("{square}, heading: [180, -90]"),
        "{ahead: {below: 1}}",
        0.5,
        0.0,
    );
    assert_rate(
        &policy,
        &format!("{square}, heading: 0, noise_m: 0.1"),
        "{ahead: {below: 1}}",
        0.6,
        0.1,
    );
    let braking = "{sum: {turn: 1, wall.distance_m: -0.5}, above: 0}";
    assert_rate(&policy, square, braking, 0.25, 0.0);
    let nearest = "{sum: {turn: 1, r: -0.5}, above: 0}, nearest: {r: {}}";
    assert_rate(&policy, square, nearest, 0.25, 0.0);
}

#[test]
fn a_scene_is_safe_where_the_box_around_it_is_not() {
    let text = rule(&format!(
        "when: {{{WALL}}}, never: {{ahead: {{below: 0.49}}}}"
    ));
    let problem = resolve(&robot(LINEAR), &text).unwrap();
    for method in [Method::Auto, Method::Verify] {
        let mut options = Options::default();
        options.method = method;
        assert_eq!(
            safecount::count(&problem, &options).unwrap().verdict,
            Verdict::Safe
        );
    }
}

#[test]
fn a_report_from_json_leads_to_more_counterexamples() {
    let text = rule(&format!(
        "when: {{{WALL}}}, never: {{ahead: {{below: 0.51}}}}"
    ));
    let problem = resolve(&robot(LINEAR), &text).unwrap();
    let report = serde_json::from_value(serde_json::to_value(prove(&problem)).unwrap()).unwrap();
    let (options, cancel) = (Options::default(), Cancel::default());
    let found = safecount::many_counterexamples(&problem, &report, 20, &options, &cancel).unwrap();
    assert_eq!(found.len(), 20);
    assert!(
        found
            .iter()
            .all(|it| cast::again(it, 0.0)[0][0] < 0.510_001)
    );
}

/// Whether the policy, run on the readings cast here, does what the published properties forbid.
fn violates(policy: &Policy, problem: &Problem, example: &safecount::Counterexample) -> bool {
    let description = serde_json::to_value(policy.summary()).unwrap();
    let mut input: Vec<f32> = example.input.iter().map(|&it| it as f32).collect();
    let entries = description["observation"].as_array().unwrap();
    let first = entries
        .iter()
        .position(|it| it.get("lidar").is_some())
        .unwrap();
    let end = |key: &str, end: usize| entries[first]["lidar"][key][end].as_f64().unwrap();
    for (value, reading) in input[first..].iter_mut().zip(&cast::again(example, 0.0)[0]) {
        let share = (reading - end("range_m", 0)) / (end("range_m", 1) - end("range_m", 0));
        *value = (end("encoded", 0) + share * (end("encoded", 1) - end("encoded", 0))) as f32;
    }
    let done = problem.situation(&input, &policy.eval(&input).unwrap());
    let Some(speed) = done.commands.iter().find(|it| it.name == "speed") else {
        return done.actions.iter().any(|it| it == "straight");
    };
    let limit = match (policy.name(), problem.name()) {
        (_, "braking") => 0.3 * example.situation.scene[0].parameters()[0].1,
        ("drlnav_ddpg_actor", _) => 0.05,
        ("hospitalbot_ppo", _) => 0.2,
        _ => 2.0,
    };
    speed.value > limit
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn published_scenes_agree_with_their_sampled_rates() {
    let folder = published::data("scenes");
    let rows = csv::Reader::from_path(folder.join("expected.csv")).unwrap();
    let mut counted = 0;
    for row in rows.into_deserialize() {
        let (policy, file, name, sampled, error): (String, String, String, f64, f64) = row.unwrap();
        let policy = Policy::load(folder.join(policy)).unwrap();
        let properties = Properties::load(folder.join(&file)).unwrap();
        let property = properties.iter().find(|it| it.name() == name).unwrap();
        let (problem, mut options) = (property.resolve(&policy).unwrap(), Options::default());
        (options.time_limit, options.confidence) = (Duration::from_secs(1), 0.9999);
        let report = safecount::count(&problem, &options).unwrap();
        let (lower, upper) = (report.certified.lower, report.certified.upper);
        let examples = &report.counterexamples;
        println!(
            "{file} {name}: {sampled} in [{lower}, {upper}], {} counterexamples",
            examples.len()
        );
        // The file rounds both to four places.
        let room = 4.0 * (error + 5e-5) + 5e-5;
        assert!(
            lower <= sampled + room && sampled - room <= upper,
            "{file} {name}"
        );
        let likely = report.closest();
        assert!(
            likely.lower <= sampled + room && sampled - room <= likely.upper,
            "{file} {name}"
        );
        for example in examples.iter().filter(|it| it.path.is_empty()) {
            assert!(
                violates(&policy, &problem, example),
                "{file} {name}: {:?}",
                example.situation.scene
            );
        }
        counted += examples.len();
    }
    assert!(counted > 0);
}
