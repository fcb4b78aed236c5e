use std::time::Duration;

use safecount::{Method, Options, Policy, Problem, Properties, Report, Verdict};

use crate::{assert_refused, resolve, rule, tiny};

const STRAIGHT: &str = "when: {scene: [wall: {distance_m: [0.5, 1.5], bearing_deg: 0}]}";
const DRIVE: &str = "drive: {steps: 4, step_s: 0.5}";
const NEVER: &str = "never: {clearance_m: {below: 0.25}}";

/// Its outputs are its inputs: the beam ahead, and the beam behind, which meets nothing.
fn robot(actions: &str) -> Policy {
    let description = format!(
        "observation: [lidar: {{beams: 2, angles_deg: [0, 180], range_m: [0, 4], encoded: [0, 1]}}]\n{actions}"
    );
    Policy::from_bytes("robot", &tiny::identity(2), Some(&description)).unwrap()
}

/// It always drives on at 0.25 m/s.
fn heedless() -> Policy {
    robot(
        "actions: {discrete: [{name: turn, speed: 0, turn: 1}, {name: go, speed: 0.25, turn: 0}]}",
    )
}

fn drive(
    policy: &Policy,
    when: &str,
    drive: &str,
    never: &str,
) -> Result<Problem, safecount::Error> {
    resolve(policy, &rule(&format!("{when}, {drive}, {never}")))
}

fn count(problem: &Problem, method: Method, tolerance: f64) -> Report {
    let mut options = Options::default();
    (options.method, options.tolerance) = (method, Some(tolerance));
    options.time_limit = Duration::from_secs(20);
    safecount::count(problem, &options).unwrap()
}

#[test]
fn discrete_and_derived_velocities_have_their_closed_forms() {
    // Each step halves the way to the wall, which takes 2 m to 0.125 m.
    let braking = robot(
        "actions:
  continuous: [{name: ahead, range: [0, 8], encoded: [0, 1]}, {name: rest, range: [-1, 0], encoded: [0, 1]}]
  derived: [{name: speed, sum: {ahead: 0.5}}, {name: turn, sum: {rest: 1}}]",
    );
    let always = "always: {clearance_m: {at_least: 0.075}}";
    for (policy, never, rate) in [(heedless(), NEVER, 0.25), (braking, always, 0.7)] {
        let report = count(
            &drive(&policy, STRAIGHT, DRIVE, never).unwrap(),
            Method::Prove,
            1e-6,
        );
        let (lower, upper) = (report.certified.lower, report.certified.upper);
        assert!(
            lower <= rate && rate <= upper && upper - lower <= 1e-6,
            "{report:#?}"
        );
        let example = &report.counterexamples[0];
        let (wall, end) = (
            example.situation.scene[0].parameters()[0].1,
            example.path.last().unwrap(),
        );
        assert!(
            (wall - end.x_m - end.clearance_m).abs() < 1e-6,
            "{example:?}"
        );
        assert_eq!(end.time_s, 0.5 * example.path.len() as f64);
        let stored: Report =
            serde_json::from_value(serde_json::to_value(&report).unwrap()).unwrap();
        assert_eq!(stored.counterexamples[0].path, example.path);
    }
}

#[test]
fn the_shield_stops_the_robot_where_its_property_applies() {
    let problem = |within: f64| {
        let text = format!(
            "properties:
- {{name: p, {STRAIGHT}, drive: {{steps: 4, step_s: 0.5, shield: [stop]}}, {NEVER}}}
- {{name: stop, when: {{lidar: [{{sector_deg: [-10, 10], range_m: [0, {within}], beams: any}}]}}, never: [go]}}"
        );
        resolve(&heedless(), &text).unwrap()
    };
    // With 2 cm of noise it stops within 0.32 m, so it ends below 0.25 m from starts that are up to
    // 0.055 m short of a whole number of steps.
    for (within, rate) in [(0.3, 0.11), (0.5, 0.0)] {
        let report = count(&problem(within), Method::Auto, 0.1);
        let bounds = report.closest();
        assert!(
            bounds.lower <= rate && rate <= bounds.upper && bounds.upper < 0.25,
            "{report:#?}"
        );
        assert_eq!(report.certified.upper, 1.0);
        assert_eq!(report.verdict == Verdict::Unknown, rate == 0.0);
    }
    let plain = drive(&heedless(), STRAIGHT, DRIVE, NEVER).unwrap();
    let longer = drive(
        &heedless(),
        STRAIGHT,
        "drive: {steps: 5, step_s: 0.5}",
        NEVER,
    )
    .unwrap();
    let fingerprints = [plain, longer, problem(0.3), problem(0.5)].map(|it| it.fingerprint());
    assert_eq!(std::collections::HashSet::from(fingerprints).len(), 4);
}

#[test]
fn what_cannot_be_driven_says_why() {
    let door = "when: {scene: [doorway: {distance_m: 1, bearing_deg: 0, offset_m: 0, width_m: 1}]}";
    for (when, keys, never, words) in [
        ("when: {}", DRIVE, NEVER, "drive: it needs shapes"),
        (
            STRAIGHT,
            "drive: {steps: 0, step_s: 1}",
            NEVER,
            "drive.steps: 0 is not from 1",
        ),
        (
            STRAIGHT,
            "drive: {steps: 1, step_s: 0}",
            NEVER,
            "drive.step_s: 0 is not above 0",
        ),
        (
            STRAIGHT,
            DRIVE,
            "never: [go]",
            "never: a drive has one limit",
        ),
        (
            STRAIGHT,
            DRIVE,
            "never: {clearance_m: {above: 1}}",
            "a drive has one limit",
        ),
        (
            STRAIGHT,
            DRIVE,
            "never: {clearance_m: {below: -1}}",
            "-1 is not a distance",
        ),
        (STRAIGHT, "weight: 1", NEVER, "needs `drive:"),
        (
            STRAIGHT,
            "drive: {steps: 1, step_s: 1, shield: [q]}",
            NEVER,
            "no property `q`",
        ),
        (
            STRAIGHT,
            "drive: {steps: 1, step_s: 1, shield: [p]}",
            NEVER,
            "`p` is a scene",
        ),
        (
            door,
            "drive: {steps: 4, step_s: 2}",
            NEVER,
            "could pass through the doorway's wall",
        ),
    ] {
        assert_refused(drive(&heedless(), when, keys, never), words);
    }
    for (actions, words) in [
        ("actions: {discrete: [a, b]}", "give each action both"),
        (
            "actions: {continuous: [{name: speed, range: [0, 1]}, {name: steer, range: [0, 1]}]}",
            "`derived` ones",
        ),
        ("", "nothing says at what `speed`"),
    ] {
        assert_refused(drive(&robot(actions), STRAIGHT, DRIVE, NEVER), words);
    }
}

#[test]
fn the_careful_example_is_proved_to_keep_clear_where_the_reckless_one_never_does() {
    let text = std::fs::read_to_string("examples/drive.properties.yaml").unwrap();
    let properties = Properties::parse("drive", &text.replace("[-45, 45]", "[10, 20]")).unwrap();
    for (name, rate) in [("careful", 0.0), ("reckless", 1.0)] {
        let policy = Policy::load(format!("examples/{name}.policy.yaml")).unwrap();
        let problem = properties.iter().next().unwrap().resolve(&policy).unwrap();
        let report = count(&problem, Method::Prove, 0.0);
        assert_eq!([report.certified.lower, report.certified.upper], [rate; 2]);
        assert_ne!(report.verdict, Verdict::Unknown);
    }
}
