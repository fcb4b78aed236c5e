//! The check of commanded velocities.

use super::*;
use crate::monitor::Velocity;

const ROWS: [[f32; 6]; 2] = [[0., 0., 0., 0., 0., 1.], [0., 0., 1., 0., 0., 0.]];
const WHEELS: &str = "actions: {continuous: [{name: l, range: [-1, 1], encoded: [1, -1]}, {name: r, range: [-1, 1]}]}";

fn is_forbidden(robot: &mut Robot, range: f32, [linear, angular]: [f64; 2]) -> bool {
    robot
        .monitor
        .command(Velocity { linear, angular }, robot.now);
    !robot.see(ahead(range)).command_forbidden_by.is_empty()
}

#[test]
fn a_command_counts_as_the_nearest_discrete_action() {
    let changes = [("action_velocities", "['forward 0.2 0', 'left 0 1.5']")];
    let mut robot = Robot::new(&careful(), WALL, &changes);
    for (command, expected) in [
        ([0.2, 0.0], true),
        ([0.15, 0.2], true),
        ([0.1, 0.0], true),
        ([f64::NAN, 0.0], true),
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
    let flags = [(); 5].map(|()| robot.see(ahead(0.3)).command_forbidden_by.len());
    assert_eq!(flags, [1, 1, 1, 1, 0]);
}

#[test]
fn a_command_is_solved_for_continuous_actions() {
    let rule = WALL.replace("[forward]", "{l: {above: 0.05}}");
    let changes = [("action_velocities", "['l 0.5 -2', 'r 0.5 2']")];
    let mut robot = Robot::new(&policy(ROWS, WHEELS), &rule, &changes);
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
fn velocities_that_do_not_fit_the_actions_are_refused() {
    let rule = WALL.replace("[forward]", "{l: {above: 0.05}}");
    for (policy, rule, given, words) in [
        (careful(), WALL, "['forward 0.2 0']", "each of"),
        (careful(), WALL, "['back -1 0']", "no action `back`"),
        (
            policy(ROWS, WHEELS),
            &rule,
            "['l 1 0', 'r 2 0']",
            "differently",
        ),
    ] {
        let error = watch(&policy, rule, &settings(&[("action_velocities", given)])).err();
        assert!(error.unwrap().to_string().contains(words), "{given}");
    }
}
