//! The check of commanded velocities.

use super::*;
use crate::{Options, count};

const WHEELS: &str = "actions: {continuous: [{name: l, range: [-1, 1], encoded: [1, -1]}, {name: r, range: [-1, 1]}]}";

fn judged(robot: &mut Robot, range: f32, command: Twist) -> Judgement {
    robot.monitor.command(command, robot.now);
    robot.see(ahead(range)).command.unwrap()
}

fn is_forbidden(robot: &mut Robot, range: f32, velocity: [f64; 2]) -> bool {
    let judgement = judged(robot, range, twist(velocity));
    assert!(judgement == Judgement::Allowed || judgement.forbidden_by() == ["wall"]);
    judgement != Judgement::Allowed
}

#[test]
fn a_command_counts_as_the_nearest_discrete_action() {
    let changes = [("action_velocities", "['forward 0.2 0', 'left 0 1.5']")];
    let mut robot = Robot::new(&careful(), WALL, &changes);
    for (command, expected) in [
        ([0.2, 0.0], true),
        ([0.15, 0.2], true),
        ([0.1, 0.0], true),
        ([0.01, 0.0], true),
        ([5.0, 0.0], true),
        ([0.2, 1.6], true),
        ([0.0, 0.1], false),
        ([0.05, 1.4], false),
        ([0.0, 0.0], false),
        ([-0.2, 0.0], false),
    ] {
        assert_eq!(
            is_forbidden(&mut robot, 0.3, command),
            expected,
            "{command:?}"
        );
        assert!(!is_forbidden(&mut robot, 3.0, command));
    }
}

#[test]
fn a_forbidden_command_does_not_lock_and_expires() {
    let changes = [("action_velocities", "['forward 0.2 0', 'left 0 1.5']")];
    let mut robot = Robot::new(&careful(), WALL, &changes);
    robot.recover();
    assert!(is_forbidden(&mut robot, 0.3, [0.2, 0.0]) && !robot.status().lock);
    let flags = [(); 5].map(|()| robot.see(ahead(0.3)).command.is_some());
    assert_eq!(flags, [true, true, true, true, false]);
}

#[test]
fn a_command_is_solved_for_continuous_actions() {
    let rule = WALL.replace("[forward]", "{l: {above: 0.05}}");
    let changes = [("action_velocities", "['l 0.5 -2', 'r 0.5 2']")];
    let mut robot = Robot::new(&policy(TEMPTED, WHEELS), &rule, &changes);
    for (command, expected) in [
        ([0.05, 0.0], false),
        ([0.051, 0.0], true),
        ([0.0, -0.21], true),
        ([0.1, 0.2], false),
    ] {
        assert_eq!(
            is_forbidden(&mut robot, 0.3, command),
            expected,
            "{command:?}"
        );
    }
}

#[test]
fn creeping_is_not_standing_still_and_racing_is_no_slow_turn() {
    let stopping = policy(TEMPTED, "actions: {discrete: [forward, stop]}");
    for (policy, velocities, command, expected) in [
        (&stopping, "[forward 1 0, stop 0 0]", [0.3, 0.0], true),
        (&stopping, "[forward 1 0, stop 0 0]", [-0.3, 0.0], false),
        (
            &careful(),
            "[forward 0.15 0, left 0.15 1.5]",
            [0.15, 1.5],
            false,
        ),
        (
            &careful(),
            "[forward 0.15 0, left 0.15 1.5]",
            [0.3, 1.5],
            true,
        ),
    ] {
        let mut robot = Robot::new(policy, WALL, &[("action_velocities", velocities)]);
        assert_eq!(
            is_forbidden(&mut robot, 0.3, command),
            expected,
            "{command:?}"
        );
    }
}

#[test]
fn speed_and_turn_need_no_velocities_and_no_clip_limits_a_command() {
    let direct = "actions: {continuous: [{name: turn, range: [-2, 2], encoded: [1, -1]},
        {name: speed, range: [0, 0.3], encoded: [-1, 1], clip: true}]}";
    let wheels = "actions: {
        continuous: [{name: l, range: [0.1, 0.5], clip: true}, {name: r, range: [0.1, 0.5], clip: true}],
        derived: [{name: speed, sum: {l: 0.5, r: 0.5}}, {name: turn, sum: {l: -4, r: 4}}]}";
    let rule = WALL.replace("[forward]", "[{speed: {above: 0.3}}, {turn: {below: -1}}]");
    for actions in [direct, wheels] {
        let mut robot = Robot::new(&policy(TEMPTED, actions), &rule, &[]);
        for speed in [-1.0, 0.0, 0.3, 0.31, 5.0] {
            for turn in [-1.1, -1.0, 0.0, 40.0] {
                let expected = speed > 0.3 || turn < -1.0;
                assert_eq!(
                    is_forbidden(&mut robot, 0.3, [speed, turn]),
                    expected,
                    "{speed} {turn}"
                );
            }
        }
    }
}

#[test]
fn a_command_with_any_field_not_finite_is_refused_everywhere() {
    for (field, value) in (0..6).zip([f64::NAN, f64::INFINITY, f64::NEG_INFINITY].repeat(2)) {
        let mut command = Twist::default();
        [&mut command.linear, &mut command.angular][field / 3][field % 3] = value;
        assert_eq!(
            judged(&mut Robot::driving(&[]), 3.0, command),
            Judgement::NotFinite
        );
    }
}

#[test]
fn motion_is_unjudged_where_a_property_speaks_of_an_action_without_a_velocity() {
    let rule = WALL.replace("[forward]", "{r: {above: 0.05}}");
    let sideways = Twist {
        linear: [0.0, 1.0, 0.0],
        ..Twist::default()
    };
    for mut robot in [
        Robot::new(&careful(), WALL, &[]),
        Robot::new(
            &policy(TEMPTED, WHEELS),
            &rule,
            &[("action_velocities", "[l 1 0]")],
        ),
    ] {
        for command in [twist([0.2, 0.0]), sideways] {
            assert_eq!(
                judged(&mut robot, 0.3, command),
                Judgement::Unjudged(vec!["wall".into()])
            );
            assert_eq!(judged(&mut robot, 3.0, command), Judgement::Allowed);
        }
        assert_eq!(
            judged(&mut robot, 0.3, Twist::default()),
            Judgement::Allowed
        );
    }
}

#[test]
fn a_proved_property_judges_commands_just_where_it_applies_however_late_the_count_is() {
    let description =
        "observation: [{lidar: {beams: 100, angles_deg: [-99, 99], range_m: [0, 4]}}]";
    let network = tiny::network(&[vec![vec![-1.0; 100], vec![1.0; 100]]], None);
    let description = format!("{description}\n{DISCRETE}");
    let policy = Policy::from_bytes("robot", &network, Some(&description)).unwrap();
    let rule = "properties: [{name: wall, never: forward,
        when: {lidar: [{range_m: [0, 0.4], beams: any}, {sector_deg: 99, range_m: [1, 4]}]}}]";
    let mut settings = settings(&[("action_velocities", "[forward 0.2 0, left 0 1.5]")]);
    settings.live_deadline = Duration::ZERO;
    let watch = Arc::new(watch(&policy, rule, &settings).unwrap());
    watch.record(
        0,
        &count(watch.problems().next().unwrap(), &Options::default()).unwrap(),
    );
    let mut robot = Robot::driving(&[]);
    robot.monitor.watch(watch, robot.now);
    robot.recover();
    assert!(!is_forbidden(&mut robot, 3.0, [0.2, 0.0]) && robot.status().risks.is_empty());
    assert!(is_forbidden(&mut robot, 0.3, [0.2, 0.0]) && !robot.status().lock);
}

#[test]
fn velocities_that_do_not_fit_the_actions_are_refused() {
    let rule = WALL.replace("[forward]", "{l: {above: 0.05}}");
    for (policy, rule, given, words) in [
        (careful(), WALL, "['forward 0.2 0']", "each of"),
        (careful(), WALL, "['back -1 0']", "no action `back`"),
        (
            policy(TEMPTED, WHEELS),
            &rule,
            "['l 1 0', 'r 2 0']",
            "differently",
        ),
    ] {
        let error = watch(&policy, rule, &settings(&[("action_velocities", given)])).err();
        assert!(error.unwrap().to_string().contains(words), "{given}");
    }
}
