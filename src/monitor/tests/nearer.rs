//! Obstacles that are nearer than a property's range.

use super::*;
use crate::{Options, Verdict, count};

const SPEED_AND_TURN: &str =
    "actions: {continuous: [{name: speed, range: [-1, 1]}, {name: turn, range: [-1, 1]}]}";

fn rule(lidar: &str, behaviour: &str) -> String {
    format!("properties: [{{name: wall, when: {{lidar: [{lidar}]}}, {behaviour}}}]")
}

fn applies(policy: &Policy, rule: &str, changes: &[(&str, &str)], scan: LaserScan) -> bool {
    !Robot::new(policy, rule, changes).see(scan).risks.is_empty()
}

#[test]
fn the_nearest_range_of_a_never_reaches_down_to_the_robot() {
    let whole = "[0, 1], [0, 1]";
    let declared = (0..6).map(|it| format!("(declare-const X_{it} Real)"));
    let bounded = [0, 1, 3, 4, 5].map(|it| format!("(assert (<= 0 X_{it} 1))"));
    for rule in [
        rule("{sector_deg: 0, range_m: [0.6, 0.8]}", "never: forward"),
        rule("{sector_deg: 0, range_m: 0.8}", "never: forward"),
        rule("{range_m: [0.6, 0.8], beams: any}", "never: forward"),
        rule(
            "{range_m: [2, 4]}, {range_m: [0.6, 0.8], beams: any}",
            "never: forward",
        ),
        rule(
            "{range_m: [2, 3.5]}, {sector_deg: 0, range_m: [0.6, 0.8]}",
            "never: forward",
        ),
        format!(
            "properties: [{{name: wall, never: 0, when: {{inputs: [{whole}, [0.15, 0.2], {whole}, [0, 1]]}}}}]"
        ),
        format!(
            "{}(declare-const Y_0 Real)(declare-const Y_1 Real){}\
             (assert (< 0.15 X_2 0.2))(assert (>= Y_0 Y_1))",
            String::from_iter(declared),
            bounded.concat()
        ),
    ] {
        let mut robot = Robot::new(&tempted(), &rule, &[("lock_hold", "0")]);
        let states = [0.9, 0.8, 0.3, 0.05].map(|range| robot.see(ahead(range)).state);
        assert_eq!(states[0], State::Clear, "{rule}");
        assert_eq!(states[1..], [State::AtRisk; 3], "{rule}");
    }
}

#[test]
fn the_near_end_is_found_in_every_encoding() {
    for encoding in [
        "encoded: [1, 0]",
        "encoding: reciprocal",
        "encoded: [-1, 1]",
    ] {
        let lidar = format!("{{beams: 2, angles_deg: [0, 90], range_m: [0.15, 4], {encoding}}}");
        let policy = with_lidars(&format!("{{lidar: {lidar}}}"));
        let rule = rule("{sector_deg: 0, range_m: [0.6, 0.8]}", "never: forward");
        let found = [0.06, 0.3, 0.7, 0.9].map(|it| applies(&policy, &rule, &[], ahead(it)));
        assert_eq!(found, [true, true, true, false], "{encoding}");
    }
}

#[test]
fn a_farther_range_stays_unless_it_overlaps_the_nearest() {
    let mut corner = ahead(0.1);
    corner.ranges[240] = 0.1;
    for (left, expected) in [
        ("[0.5, 0.9]", true),
        ("[0.8, 2]", false),
        ("[0.5, 4]", false),
    ] {
        let lidar =
            format!("{{sector_deg: 0, range_m: [0.4, 0.8]}}, {{sector_deg: 60, range_m: {left}}}");
        let rule = rule(&lidar, "never: forward");
        assert_eq!(
            applies(&tempted(), &rule, &[], corner.clone()),
            expected,
            "{left}"
        );
    }
}

#[test]
fn what_demands_motion_does_not_start_to_apply_at_a_wall() {
    let unnamed = SPEED_AND_TURN.replace("speed", "v").replace("turn", "w");
    let (stop, numbered) = (
        "actions: {discrete: [forward, stop]}",
        "actions: {discrete: [a, b]}",
    );
    let frozen = "never: {all: [{v: {below: 0.1}}, {w: {between: [-0.1, 0.1]}}]}";
    for (actions, velocities, behaviour, extends) in [
        (
            SPEED_AND_TURN,
            "[]",
            "always: {speed: {at_least: 0.1}}",
            false,
        ),
        (
            SPEED_AND_TURN,
            "[]",
            "always: {speed: {between: [0.1, 0.2]}}",
            false,
        ),
        (
            SPEED_AND_TURN,
            "[]",
            "always: {turn: {between: [-0.1, 0.1]}}",
            false,
        ),
        (SPEED_AND_TURN, "[]", "never: {speed: {below: 0.1}}", false),
        (
            SPEED_AND_TURN,
            "[]",
            "never: {speed: {between: [-0.1, 0.1]}}",
            false,
        ),
        (SPEED_AND_TURN, "[]", "never: {speed: {above: 0.1}}", true),
        (SPEED_AND_TURN, "[]", "never: {speed: {above: -0.1}}", true),
        (
            SPEED_AND_TURN,
            "[]",
            "never: {turn: {between: [-0.1, 0.1]}}",
            true,
        ),
        (SPEED_AND_TURN, "[]", "never: {turn: {below: 0.5}}", true),
        (
            SPEED_AND_TURN,
            "[]",
            "always: {speed: {at_most: 0.1}}",
            true,
        ),
        (&unnamed, "[]", "never: {v: {below: 0.1}}", false),
        (&unnamed, "[]", frozen, false),
        (&unnamed, "[]", "always: {w: {between: [-0.1, 0.1]}}", false),
        (&unnamed, "[]", "never: {w: {between: [-0.1, 0.1]}}", true),
        (&unnamed, "[]", "always: {v: {at_most: 0.1}}", true),
        (stop, "[]", "always: forward", false),
        (stop, "[]", "never: stop", false),
        (stop, "[]", "always: stop", true),
        (numbered, "[]", "always: b", false),
        (numbered, "[]", "never: b", true),
        (numbered, "[a 0.2 0, b 0 0]", "never: b", false),
        (numbered, "[a 0.2 0, b 0 1]", "always: b", true),
    ] {
        let (policy, changes) = (
            policy(TEMPTED, actions),
            [("action_velocities", velocities)],
        );
        for (range, expected) in [("[1, 3]", extends), ("[1, 4]", false), ("[1, .inf]", false)] {
            let rule = rule(&format!("{{sector_deg: 0, range_m: {range}}}"), behaviour);
            assert!(applies(&policy, &rule, &changes, ahead(2.0)), "{rule}");
            assert_eq!(
                applies(&policy, &rule, &changes, ahead(0.3)),
                expected,
                "{rule}"
            );
        }
    }
}

#[test]
fn of_a_never_and_an_always_only_the_never_extends() {
    let both = "never: {speed: {above: 0.5}}, always: {speed: {at_least: 0.1}}";
    for lidar in [
        "{sector_deg: 0, range_m: [1, 2]}",
        "{range_m: [1, 2], beams: any}",
    ] {
        let policy = policy(TEMPTED, SPEED_AND_TURN);
        let mut robot = Robot::new(&policy, &rule(lidar, both), &[("lock_hold", "0")]);
        for (range, speed, is_violated) in [
            (1.5, 0.0, true),
            (1.5, 0.3, false),
            (1.5, 0.6, true),
            (0.3, 0.0, false),
            (0.3, 0.6, true),
        ] {
            // The policy's speed is its encoded goal.
            robot.goal(180.0 * speed);
            robot.monitor.command(twist([speed, 0.0]), robot.now);
            let status = robot.see(ahead(range));
            let is_forbidden = status.command != Some(Judgement::Allowed);
            assert_eq!(
                [status.lock, is_forbidden],
                [is_violated; 2],
                "{lidar} {range} {speed}"
            );
        }
    }
}

#[test]
fn a_proof_for_the_written_region_says_nothing_nearer() {
    // With a goal of at most 0.1 when encoded, it goes forward only within 0.4 m.
    let rule = "properties: [{name: wall, never: forward, max_rate: 0,
        when: {goal: [0, 18], lidar: [{sector_deg: 0, range_m: [0.6, 0.8]}]}}]";
    let mut robot = Robot::new(&tempted(), rule, &[]);
    let report = count(robot.watch.problems().next().unwrap(), &Options::default()).unwrap();
    assert_eq!(report.verdict, Verdict::Safe);
    robot.watch.record(0, &report);
    robot.recover();
    assert!(!robot.see(ahead(0.7)).lock && !robot.see(ahead(0.5)).lock);
    let status = robot.see(ahead(0.2));
    assert_locked(&status, State::AtRisk, "wall");
    assert!((status.estimate - 0.5).abs() < 0.01);
}
