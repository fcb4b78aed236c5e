//! The nearest allowed command.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

const CONTINUOUS: &str =
    "actions: {continuous: [{name: speed, range: [-0.2, 0.5]}, {name: turn, range: [-2, 2]}]}";

/// It always goes forward, and all its actions drive ahead.
fn steering() -> Policy {
    let actions = "actions: {discrete: [{name: forward, speed: 0.5, turn: 0},
        {name: left, speed: 0.1, turn: 1.5}, {name: right, speed: 0.1, turn: -1.5}]}";
    let mut rows = vec![vec![0.0; 6]; 3];
    rows[0][2] = 1.0;
    let description = format!("{OBSERVATION}{actions}");
    Policy::from_bytes("robot", &tiny::network(&[rows], None), Some(&description)).unwrap()
}

/// A robot before a wall, whose count has not even begun.
fn facing(policy: &Policy, behaviour: &str, scan: LaserScan) -> Robot {
    let mut robot = Robot::new(policy, &WALL.replace("never: [forward]", behaviour), &[]);
    assert!(robot.monitor.scan(robot.stamped(scan), robot.now).is_some());
    robot
}

fn shielded(robot: &Robot, command: [f64; 2]) -> [f64; 2] {
    let sent = robot.monitor.shield(&twist(command), robot.now);
    [sent.linear[0], sent.angular[2]]
}

#[test]
fn a_discrete_command_becomes_another_action_that_is_no_faster_or_else_zero() {
    let ([forward, left, right], zero) = ([[0.5, 0.0], [0.1, 1.5], [0.1, -1.5]], [0.0; 2]);
    for (behaviour, command, expected) in [
        ("never: forward", right, right),
        ("never: forward", [0.5, -0.2], right),
        ("never: [forward, left]", forward, right),
        ("never: left", left, right),
        ("never: [left, right]", left, zero),
        ("never: forward", [0.05, 0.0], zero),
        ("never: [forward, left, right]", forward, zero),
        ("never: [forward, left, right]", [0.0, 1.5], [0.0, 1.5]),
        ("never: [forward, left, right]", [-0.2, 1.0], [-0.2, 1.0]),
        ("always: forward", left, zero),
        ("always: forward", zero, zero),
        // A limit is on the command itself, and not on the action that is nearest to it.
        ("never: {speed: {above: 0.1}}", [0.15, 1.5], left),
        ("never: {speed: {above: 0.1}}", [0.05, 0.0], [0.05, 0.0]),
        ("never: [forward, {turn: {above: 1}}]", [0.0, 1.5], zero),
    ] {
        let robot = facing(&steering(), behaviour, ahead(0.3));
        assert_eq!(
            shielded(&robot, command),
            expected,
            "{behaviour} {command:?}"
        );
    }
}

#[test]
fn of_two_equal_turns_it_takes_that_with_more_room() {
    for (ray, turn) in [(200, -1.5), (160, 1.5)] {
        let mut scan = ahead(0.3);
        scan.ranges[ray] = 0.25;
        let mut robot = facing(&steering(), "never: forward", scan);
        assert_eq!(shielded(&robot, [0.5, 0.0]), [0.1, turn]);
        let allowed = robot.status().allowed.unwrap();
        assert_eq!(allowed.actions, ["left", "right"]);
        assert_eq!((allowed.speed, allowed.turn), ([0.0, 0.1], [-1.5, 1.5]));
    }
}

#[test]
fn a_continuous_command_is_changed_as_little_as_the_limits_allow() {
    let corner = "never: [{speed: {above: 0.05}}, {turn: {below: -1}}]";
    for (behaviour, command, expected) in [
        (corner, [0.4, 0.123_456_789_012], [0.05, 0.123_456_789_012]),
        (corner, [0.4, -3.0], [0.05, -1.0]),
        (corner, [f64::MAX, 1e-320], [0.05, 1e-320]),
        (corner, [-0.2, 2.0], [-0.2, 2.0]),
        (
            "never: {speed: {at_least: 0.05}}",
            [0.4, 1.0],
            [0.049_999, 1.0],
        ),
        ("never: {speed: {above: 0}}", [0.4, 1.0], [0.0, 1.0]),
        (
            "never: {turn: {between: [-0.1, 0.1]}}",
            [0.4, -0.05],
            [0.4, -0.100_001],
        ),
        (
            "never: {turn: {between: [-0.1, 0.1]}}",
            [0.0, -0.05],
            [0.0, 0.0],
        ),
        ("never: {speed: {above: -0.1}}", [0.4, 0.0], [0.0, 0.0]),
        (
            "always: {speed: {between: [0.1, 0.2]}}",
            [0.4, 0.0],
            [0.2, 0.0],
        ),
        (
            "always: {speed: {between: [0.1, 0.2]}}",
            [0.05, 0.0],
            [0.0, 0.0],
        ),
        ("always: {speed: {at_least: 0.1}}", [0.0, 0.0], [0.0, 0.0]),
    ] {
        let robot = facing(&policy(TEMPTED, CONTINUOUS), behaviour, ahead(0.3));
        assert_eq!(
            shielded(&robot, command),
            expected,
            "{behaviour} {command:?}"
        );
    }
    let allowed = facing(&policy(TEMPTED, CONTINUOUS), corner, ahead(0.3))
        .status()
        .allowed
        .unwrap();
    assert_eq!((allowed.speed, allowed.turn), ([-0.2, 0.05], [-1.0, 2.0]));
}

#[test]
fn no_point_of_a_grid_is_allowed_and_nearer_than_the_substitute() {
    let (mut random, mut changed) = (Pcg64::seed_from_u64(16), 0);
    for _ in 0..40 {
        let mut line = || {
            [1.0, 0.3, 0.2]
                .map(|size: f64| (random.random_range(-size..size) * 100.0).round() / 100.0)
        };
        let lines = [line(), line(), line()];
        let [a, b, c] = lines
            .map(|[v, w, level]| format!("{{sum: {{speed: {v}, turn: {w}}}, above: {level}}}"));
        let robot = facing(
            &policy(TEMPTED, CONTINUOUS),
            &format!("never: [{a}, {{all: [{b}, {c}]}}]"),
            ahead(0.3),
        );
        let is_forbidden = |[speed, turn]: [f64; 2], slack: f64| {
            let [a, b, c] = lines.map(|[v, w, level]| v * speed + w * turn > level + slack);
            a || (b && c)
        };
        for _ in 0..5 {
            let given = [
                random.random_range(0.01..0.5),
                random.random_range(-2.0..2.0),
            ];
            let sent = shielded(&robot, given);
            let distance =
                |it: [f64; 2]| ((it[0] - given[0]) / 0.5).hypot((it[1] - given[1]) / 2.0);
            let grid = (0..41 * 41).map(|it| {
                [
                    given[0] * f64::from(it % 41) / 40.0,
                    f64::from(it / 41) / 10.0 - 2.0,
                ]
            });
            let best = grid
                .filter(|it| !is_forbidden(*it, -1e-5))
                .map(distance)
                .reduce(f64::min);
            let context = format!("{lines:?}: {given:?} to {sent:?}");
            assert!((0.0..=given[0]).contains(&sent[0]), "{context}");
            assert!(sent == [0.0; 2] || !is_forbidden(sent, 1e-12), "{context}");
            assert!(
                best.is_none_or(|best| distance(sent) <= best + 1e-5),
                "{context}"
            );
            assert_eq!(sent == given, !is_forbidden(given, 0.0), "{context}");
            changed += usize::from(sent != given && sent != [0.0; 2]);
        }
    }
    assert!(changed > 50, "{changed}");
}

#[test]
fn a_limit_follows_the_nearest_ray_and_the_last_command() {
    let actions =
        "actions: {continuous: [{name: speed, range: [0, 1]}, {name: turn, range: [-2, 2]}]}";
    let last = "{name: last, from: command.speed, range: [0, 1]}";
    let description =
        OBSERVATION.replace("{name: goal, range: [-180, 180], encoded: [-1, 1]}", last) + actions;
    // Its speed is a quarter of the reading ahead.
    let network = tiny::network(&[vec![vec![0., 0., 1., 0., 0., 0.], vec![0.; 6]]], None);
    let policy = Policy::from_bytes("robot", &network, Some(&description)).unwrap();
    let rule = "properties: [{name: brakes, nearest: {gap: {sector_deg: [-20, 20]}},
        never: {sum: {speed: 1, gap: -0.3}, above: 0}}]";
    let mut robot = Robot::new(&policy, rule, &[("lock_hold", "0")]);
    for (ray, reading, speed, state) in [
        (180, 2.02, 0.6, State::Clear),
        (195, 1.02, 0.3, State::AtRisk),
        (201, 1.02, 0.894, State::Clear),
        (195, 0.0, 0.894, State::Clear),
    ] {
        let mut scan = ahead(3.0);
        scan.ranges[ray] = reading;
        let status = robot.see(scan);
        assert_eq!(
            (status.state, status.estimate),
            (state, f64::from(status.lock)),
            "{ray}"
        );
        let sent = shielded(&robot, [1.0, 0.0])[0];
        assert!(speed - 1e-5 < sent && sent <= speed, "{ray}: {sent}");
    }

    let rule = "properties: [{name: gentle, never: {sum: {speed: 1, last: -1}, above: 0.125}}]";
    let mut robot = Robot::new(&policy, rule, &[]);
    robot.see(ahead(3.0));
    assert_eq!(shielded(&robot, [1.0, 0.0])[0], 0.125);
    robot.monitor.command(twist([0.5, 0.0]), robot.now);
    robot.see(ahead(3.0));
    assert_eq!(shielded(&robot, [1.0, 0.0])[0], 0.625);
}

#[test]
fn it_sends_zero_without_a_fresh_scan_that_shows_something_and_for_what_it_cannot_judge() {
    let (turn, zero) = ([0.1, 1.5], [0.0; 2]);
    assert_eq!(shielded(&Robot::new(&steering(), WALL, &[]), turn), zero);
    let mut robot = facing(&steering(), "never: forward", ahead(3.0));
    assert_eq!(shielded(&robot, turn), turn);
    assert_eq!(shielded(&robot, [f64::NAN, 0.0]), zero);
    robot.wait(501);
    assert_eq!(shielded(&robot, turn), zero);
    for ranges in [vec![f32::INFINITY; 360], Vec::new()] {
        robot.see(ahead(3.0));
        assert!(
            robot
                .see(LaserScan {
                    ranges,
                    ..ahead(3.0)
                })
                .allowed
                .is_none()
        );
        assert_eq!(shielded(&robot, turn), zero);
    }
    robot.see(ahead(3.0));
    robot.monitor.suspend("loading", robot.now);
    assert_eq!(shielded(&robot, turn), zero);

    // Without a speed, a command that drives ahead would stand for no action.
    let turns = "actions: {discrete: [{name: forward, turn: 0}, {name: left, turn: 1}]}";
    for actions in [DISCRETE, turns] {
        let mut robot = facing(&policy(TEMPTED, actions), "never: forward", ahead(0.3));
        assert_eq!(shielded(&robot, [0.2, 0.0]), zero);
        assert_eq!(robot.status().allowed.unwrap().actions, ["left"]);
    }
}
