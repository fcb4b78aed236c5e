//! Transforms, odometry, the goal, and commands that are not the network's.

use super::*;
use crate::monitor::{Destination, Odometry, Pose, Transform};

fn pose(x: f64, y: f64, yaw_deg: f64) -> Pose {
    let (sin, cos) = (yaw_deg.to_radians() / 2.0).sin_cos();
    Pose {
        position: [x, y, 0.0],
        orientation: [0.0, 0.0, sin, cos],
    }
}

fn turned(orientation: [f64; 4]) -> Pose {
    let position = [0.0; 3];
    Pose {
        position,
        orientation,
    }
}

impl Robot {
    fn link(&mut self, [parent, child]: [&str; 2], pose: Pose, is_static: bool) {
        let transform = Transform {
            frame_id: parent.into(),
            child_frame_id: child.into(),
            pose,
        };
        self.monitor.transforms(&[transform], is_static, self.now);
    }

    /// The lidar reads this within five degrees of one of its own angles.
    fn see_at(&mut self, degrees: i32, range: f32) -> Status {
        let is_near = |ray: i32| (ray - degrees).rem_euclid(360).abs_diff(180) <= 5;
        self.see(LaserScan {
            frame_id: "laser".into(),
            ranges: (0..360)
                .map(|ray| if is_near(ray) { range } else { 3.0 })
                .collect(),
            ..ahead(3.0)
        })
    }

    fn is_at(&mut self, pose: Pose) {
        let odometry = Odometry {
            frame_id: "odom".into(),
            child_frame_id: "base_link".into(),
            pose,
            twist: twist([0.25, -0.5]),
        };
        self.monitor.odometry(odometry, self.now);
    }

    fn head_for(&mut self, frame: &str, x: f64, y: f64) {
        let (frame_id, position) = (frame.into(), [x, y, 0.0]);
        self.monitor
            .goal(&Destination { frame_id, position }, self.now);
    }
}

#[test]
fn the_yaw_and_the_flip_come_from_a_chain_of_transforms() {
    let rule = WALL.replace("sector_deg: 0", "sector_deg: 60");
    for (mount, yaw, own) in [
        (pose(0.0, 0.0, 0.0), 180.0, -120),
        (pose(0.0, 0.0, 45.0), 45.0, -30),
        (turned([1.0, 0.0, 0.0, 0.0]), 0.0, -60),
        (turned([0.0, 1.0, 0.0, 0.0]), 20.0, 100),
    ] {
        let mut robot = Robot::new(&tempted(), &rule, &[]);
        robot.link(["/tb3/base_link", "mount"], mount, true);
        robot.link(["mount", "/laser"], pose(0.0, 0.0, yaw), false);
        let found = [own, -own, own + 180].map(|it| robot.see_at(it, 0.3).applying.len());
        assert_eq!(found, [1, 0, 0], "{mount:?} {yaw}");
        assert!(
            robot
                .status()
                .mounting_note
                .ends_with("from tb3/base_link to laser")
        );
    }
}

#[test]
fn a_distance_counts_from_the_lidar_and_from_the_robots_origin() {
    for (x, reading, applies) in [
        (-0.2, 0.6, 1),
        (-0.2, 0.63, 0),
        (0.2, 0.4, 1),
        (0.2, 0.43, 0),
    ] {
        let mut robot = Robot::new(&tempted(), WALL, &[]);
        robot.link(["base_link", "laser"], pose(x, 0.0, 0.0), true);
        assert_eq!(
            robot.see_at(0, reading).applying.len(),
            applies,
            "{x} {reading}"
        );
    }
    // What lies straight ahead of the robot is at 45 degrees to a lidar on its right.
    let mut robot = Robot::new(&tempted(), WALL, &[]);
    robot.link(["base_link", "laser"], pose(0.0, -0.3, 0.0), true);
    assert_eq!(robot.see_at(45, 0.3 * 2_f32.sqrt() - 0.01).applying, [0]);
}

#[test]
fn a_transform_that_is_contradicted_tilted_malformed_stale_or_lacking_locks() {
    let (back, upright) = (pose(0.0, 0.0, 180.0), ("scan_flipped", "false"));
    for (parent, mount, setting, words) in [
        (
            "base_link",
            back,
            ("scan_yaw_deg", "0"),
            "scan_yaw_deg is 0",
        ),
        ("base_link", back, ("scan_flipped", "true"), "upright"),
        (
            "base_link",
            turned([1.0, 0.0, 0.0, 0.0]),
            upright,
            "upside down",
        ),
        (
            "base_link",
            turned([0.0, 0.6, 0.0, 0.8]),
            upright,
            "not level",
        ),
        ("base_link", turned([0.0; 4]), upright, "no pose"),
        ("base_link", pose(f64::NAN, 0.0, 0.0), upright, "no pose"),
        ("chassis", back, upright, "set robot_frame"),
        ("laser", back, upright, "set robot_frame"),
        (
            "base_link",
            back,
            ("robot_frame", "chassis"),
            "robot_frame asks",
        ),
    ] {
        let mut robot = Robot::driving(&[setting]);
        robot.link([parent, "laser"], mount, true);
        assert_locked(&robot.see_at(0, 3.0), State::Unknown, words);
        assert!(robot.status().allowed.is_none());
    }
    let mut robot = Robot::driving(&[("scan_yaw_deg", "-178")]);
    assert!(
        robot
            .see_at(0, 3.0)
            .mounting_note
            .contains("since there is no transform")
    );
    robot.link(["base_link", "laser"], back, false);
    assert!((0..20).all(|_| !robot.see_at(0, 3.0).lock));
    assert_locked(&robot.see_at(0, 3.0), State::Unknown, "transform_timeout");
}

/// The value that the monitor takes for an input, read from a counterexample, or else the reason.
fn taken(source: &str, range: &str, tell: impl Fn(&mut Robot)) -> Result<f64, String> {
    let input = format!("from: {source}, range: {range}");
    let description = OBSERVATION.replace("range: [-180, 180]", &input) + DISCRETE;
    let network = tiny::network(&[vec![vec![0.0; 6]; 2]], None);
    let policy = Policy::from_bytes("robot", &network, Some(&description)).unwrap();
    let mut robot = Robot::new(&policy, WALL, &[]);
    tell(&mut robot);
    let status = robot.see(ahead(0.3));
    match status.reason.contains("missing") {
        true => Err(status.reason),
        false => Ok(status.risks[0]
            .counterexample
            .as_ref()
            .unwrap()
            .situation
            .features[0]
            .value),
    }
}

#[test]
fn inputs_are_filled_from_odometry_the_goal_and_the_last_command() {
    // The robot stands at (1, 2) and faces along y. In the odometry's frame the goal is at (5, 5).
    let places: [&dyn Fn(&mut Robot); 3] = [
        &|robot| robot.head_for("odom", 5.0, 5.0),
        &|robot| {
            robot.head_for("map", 5.0, 5.0);
            robot.link(["map", "odom"], pose(10.0, 0.0, 90.0), false);
        },
        &|robot| {
            robot.is_at(pose(5.0, 4.0, 0.0));
            robot.head_for("base_link", 0.0, 1.0);
        },
    ];
    for (source, range, expected) in [
        ("goal.distance_m", "[0, 9]", 5.0),
        ("goal.bearing_deg", "[-180, 180]", -53.130_1),
        ("goal.bearing_deg", "[0, 360]", 306.869_9),
        ("goal.x_m", "[-9, 9]", 3.0),
        ("goal.y_m", "[-9, 9]", -4.0),
        ("odom.speed", "[-1, 1]", 0.25),
        ("odom.turn", "[-1, 1]", -0.5),
        ("command.speed", "[-1, 1]", 0.125),
        ("command.turn", "[-1, 1]", 0.75),
    ] {
        for place in places {
            let found = taken(source, range, |robot| {
                place(robot);
                robot.is_at(pose(1.0, 2.0, 90.0));
                robot.monitor.command(twist([0.125, 0.75]), robot.now);
            });
            assert!(
                (found.clone().unwrap() - expected).abs() < 1e-3,
                "{source}: {found:?}"
            );
        }
    }
}

#[test]
fn an_input_whose_source_is_lacking_may_be_anything_and_the_reason_says_why() {
    let distance = |tell: &dyn Fn(&mut Robot)| taken("goal.distance_m", "[0, 9]", tell);
    let lacks = |words, tell: &dyn Fn(&mut Robot)| {
        assert!(distance(tell).unwrap_err().contains(words), "{words}")
    };
    let start = |robot: &mut Robot, frame| {
        robot.is_at(pose(0.0, 0.0, 0.0));
        robot.head_for(frame, 2.0, 0.0);
    };
    lacks("no goal has come", &|robot| {
        robot.is_at(pose(0.0, 0.0, 0.0))
    });
    lacks("no odometry has come", &|robot| {
        robot.head_for("odom", 2.0, 0.0)
    });
    lacks("no transform from odom to map", &|robot| {
        start(robot, "map")
    });
    lacks("has no frame", &|robot| start(robot, ""));
    lacks("odometry is too old", &|robot| {
        start(robot, "odom");
        robot.wait(500);
    });
    let by_transform = distance(&|robot| {
        robot.head_for("odom", 2.0, 0.0);
        robot.link(["odom", "base_link"], pose(-1.0, 0.0, 0.0), false);
    });
    assert!((by_transform.unwrap() - 3.0).abs() < 1e-4);
    let by_feature = distance(&|robot| {
        start(robot, "odom");
        robot.goal(7.0);
    });
    assert!((by_feature.unwrap() - 7.0).abs() < 1e-4);
}

#[test]
fn commands_of_other_weights_are_noticed_and_late_ones_or_stops_are_not() {
    let discrete = "actions: {discrete: [{name: forward, speed: 0.2, turn: 0}, {name: left, speed: 0, turn: 1}]}";
    let continuous =
        "actions: {continuous: [{name: speed, range: [-1, 1]}, {name: turn, range: [-1, 1]}]}";
    let goal = |step: i32| if step / 3 % 2 == 0 { 0.9 } else { -0.9 };
    let chooses = |step| {
        if goal(step) > 0.75 {
            [0.2, 0.0]
        } else {
            [0.0, 1.0]
        }
    };
    let cases: [(_, &dyn Fn(i32) -> [f64; 2], _); 6] = [
        (discrete, &chooses, false),
        (discrete, &|step| chooses((step - 1).max(0)), false),
        (discrete, &|_| [0.0; 2], false),
        (discrete, &|_| [0.2, 0.0], true),
        (continuous, &|step| [goal(step), 0.7], false),
        (continuous, &|step| [goal(step), -0.7], true),
    ];
    for (case, (actions, command, differs)) in cases.into_iter().enumerate() {
        let rule = WALL.replace("[forward]", "{speed: {above: 0.1}}");
        let mut robot = Robot::new(&policy(TEMPTED, actions), &rule, &[]);
        for step in 0..40 {
            robot.goal(180.0 * goal(step));
            robot.see(ahead(3.0));
            robot.wait(20);
            robot.monitor.command(twist(command(step)), robot.now);
        }
        let status = robot.status();
        assert_eq!(
            (status.warnings.len(), status.lock),
            (usize::from(differs), false),
            "{case}"
        );
        assert!(differs || status.agreement.differing == 0, "{case}");
    }
}
