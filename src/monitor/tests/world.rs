//! What the policy's beams do not show: other rays, narrow gaps, and places where the robot is not.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::monitor::Mounting;
use crate::{Options, SceneShape, count};

const NEAR: &str = "properties: [{name: near, never: forward,
    when: {lidar: [{sector_deg: [-40, 40], range_m: [0, 0.4], beams: any}]}}]";

fn with(rays: impl IntoIterator<Item = (usize, f32)>) -> LaserScan {
    let mut scan = ahead(3.0);
    rays.into_iter()
        .for_each(|(ray, range)| scan.ranges[ray] = range);
    scan
}

#[test]
fn a_property_applies_just_where_a_ray_of_its_sector_is_in_range() {
    let mut random = Pcg64::seed_from_u64(3);
    for _ in 0..20 {
        let (from, to): (i32, i32) = (random.random_range(-170..=0), random.random_range(0..170));
        let rule = NEAR.replace("[-40, 40]", &format!("[{from}, {to}]"));
        let mut robot = Robot::new(&careful(), &rule, &[]);
        for angle in [from - 1, from, random.random_range(-180..180), to, to + 1] {
            let status = robot.see(with([((angle + 180) as usize, 0.3)]));
            assert_eq!(
                status.applying.len(),
                usize::from((from..=to).contains(&angle)),
                "{rule} {angle}"
            );
        }
    }
}

#[test]
fn rays_on_both_sides_of_a_range_do_not_bring_it_into_force() {
    let rule = NEAR
        .replace("never", "always")
        .replace("[0, 0.4]", "[1, 2]");
    let mut robot = Robot::new(&careful(), &rule, &[]);
    assert!(robot.see(with([(190, 0.3)])).applying.is_empty());
    assert_eq!(robot.see(with([(190, 0.3), (191, 1.5)])).applying, [0]);
}

#[test]
fn a_policy_that_heeds_its_beams_is_at_risk_from_a_leg_between_them() {
    // It goes forward only with more than half of the goal, encoded, ahead.
    let wary = policy(
        [[0., 0., 1., 0., 0., 0.], [0., 0., 0., 0., 0., 0.5]],
        DISCRETE,
    );
    let rule = WALL
        .replace("sector_deg: 0", "sector_deg: [-20, 20]")
        .replace("when: {", "when: {goal: 180, ");
    let mut robot = Robot::new(&wary, &rule.replace("0.1,", "0,"), &[("lock_hold", "0")]);
    let report = count(robot.watch.problems().next().unwrap(), &Options::default()).unwrap();
    assert_eq!(report.certified.upper, 0.0);
    robot.watch.record(0, &report);
    assert!(!robot.see(ahead(0.3)).lock);
    let status = robot.see(with([(187, 0.14)]));
    assert_locked(&status, State::AtRisk, "100.0%");
    let situation = &status.risks[0].counterexample.as_ref().unwrap().situation;
    assert!(situation.scans[0].ranges_m[2] > 2.9);
}

#[test]
fn a_narrow_gap_takes_its_nearer_neighbour_and_a_wide_one_may_hide_anything() {
    let gap = |rays: std::ops::Range<usize>, reading| rays.map(move |ray| (ray, reading));
    for resampling in ["nearest", "minimum"] {
        for (scan, locks) in [
            (with(gap(179..182, 0.0)), false),
            (with(gap(190..193, f32::NAN)), false),
            (with(gap(179..183, 0.0)), true),
            (with(gap(190..194, f32::NAN)), true),
            (with(gap(190..191, f32::NEG_INFINITY)), true),
            // The neighbour is outside the sector, and the gap reaches into it.
            (with(gap(220..222, 0.0).chain([(222, 0.3)])), true),
        ] {
            let status = Robot::new(
                &tempted(),
                NEAR,
                &[("lock_hold", "0"), ("resampling", resampling)],
            )
            .see(scan);
            assert_eq!(
                !status.applying.is_empty(),
                locks,
                "{resampling}: {}",
                status.reason
            );
        }
    }
    let mut strict = Robot::new(&tempted(), NEAR, &[("max_gap_deg", "0")]);
    assert_eq!(strict.see(with([(190, 0.0)])).applying, [0]);

    // A gap may run through the seam.
    for (rays, applies) in [(vec![359, 0, 1], false), (vec![358, 359, 0, 1], true)] {
        let scan = LaserScan {
            angle_min: 0.0,
            ..with(rays.into_iter().map(|ray| (ray, 0.0)))
        };
        assert_eq!(
            Robot::new(&tempted(), NEAR, &[]).see(scan).applying.len(),
            usize::from(applies)
        );
    }
}

#[test]
fn a_bridged_beam_may_still_be_anything_to_the_policy() {
    let mut robot = Robot::new(&tempted(), NEAR, &[("lock_hold", "0")]);
    robot.goal(90.0);
    assert!(!robot.see(with([(200, 0.3)])).lock);
    assert_locked(
        &robot.see(with([(200, 0.3), (180, 0.0)])),
        State::AtRisk,
        "reading_zero",
    );
}

const SCENE: &str = "
  - name: brakes
    when: {scene: [{wall: {distance_m: [0.2, 0.5], bearing_deg: 0}}]}
    never: [forward]";

#[test]
fn a_scene_is_never_passed_over_in_silence() {
    let error = watch(&tempted(), &format!("properties:{SCENE}"), &settings(&[])).err();
    assert!(
        error
            .unwrap()
            .to_string()
            .contains("does not watch properties about scenes: brakes")
    );

    let both = WALL.replace("properties:", &format!("properties:{SCENE}"));
    let mut robot = Robot::new(&tempted(), &both, &[]);
    robot.recover();
    let status = robot.status();
    assert!(status.reason.contains("brakes") && status.warnings[0].contains("brakes"));
    assert_eq!([0, 1].map(|it| robot.watch.is_watched(it)), [false, true]);
    assert_eq!(robot.see(ahead(0.3)).risks[0].index, 1);

    let limited = both.replace("name: brakes", "name: brakes\n    max_rate: 0.1");
    let status = Robot::new(&tempted(), &limited, &[]).see(ahead(3.0));
    assert_locked(&status, State::Unknown, "max_rate of brakes");
}

#[test]
fn a_scene_or_a_scan_is_judged_without_the_robot_being_there() {
    let watch = Robot::new(
        &tempted(),
        &NEAR.replace("when: {", "when: {goal: [0, 90], "),
        &[],
    )
    .watch;
    let shape = |kind, values: &[(&str, f64)]| {
        SceneShape::new(
            kind,
            &Vec::from_iter(values.iter().map(|it| (it.0.to_owned(), it.1))),
        )
    };
    let wall = |distance, bearing| {
        shape(
            "wall",
            &[("bearing_deg", bearing), ("distance_m", distance)],
        )
    };
    let post = |x, y| shape("post", &[("x_m", x), ("y_m", y), ("radius_m", 0.01)]);
    let door = |width| {
        [
            ("distance_m", 0.2),
            ("bearing_deg", 0.0),
            ("offset_m", 0.0),
            ("width_m", width),
        ]
    };
    for (obstacle, applies) in [
        (wall(0.41, 0.0), true),
        (wall(0.43, 0.0), false),
        // At 40 degrees, it is 0.26 / cos(50 degrees) = 0.404 m away.
        (wall(0.26, 90.0), true),
        (wall(0.28, 90.0), false),
        (post(0.3, 0.08), true),
        (post(-0.3, 0.08), false),
        (shape("doorway", &door(0.3)), true),
        (shape("doorway", &door(0.4)), false),
    ] {
        let found = watch.in_scene(&[obstacle.clone().unwrap()], &[]).unwrap();
        assert_eq!(
            found.applying().count(),
            usize::from(applies),
            "{obstacle:?}"
        );
        assert_eq!(found.allowed().actions.len(), 2 - usize::from(applies));
    }
    let on_scan = |name: &str, value| {
        watch.on_scan(&ahead(0.3), &Mounting::default(), &[(name.into(), value)])
    };
    assert_eq!(
        [45.0, -45.0].map(|it| on_scan("goal", it).unwrap().applying().count()),
        [1, 0]
    );

    let in_scene = |it: safecount_core::error::Result<SceneShape>| {
        it.and_then(|it| watch.in_scene(&[it], &[]))
    };
    for (refused, words) in [
        (on_scan("gaol", 0.0), "no input `gaol`"),
        (in_scene(shape("box", &[])), "`box` is not a wall"),
        (
            in_scene(shape("wall", &[("distance_m", 1.0)])),
            "needs bearing_deg",
        ),
        (in_scene(shape("wall", &door(1.0))), "has only"),
        (in_scene(wall(f64::NAN, 0.0)), "distance_m cannot be NaN"),
        (in_scene(post(0.0, 0.0)), "inside the post"),
    ] {
        assert!(
            refused.err().unwrap().to_string().contains(words),
            "{words}"
        );
    }
}

#[test]
fn readings_are_encoded_as_rationals_would_have_them() {
    use safecount_core::number::Interval;
    use safecount_core::number::rational::from_float;

    use crate::monitor::encoder::{Encoder, clipped};

    let mut random = Pcg64::seed_from_u64(4);
    for encoding in [
        "encoded: [0.3, -0.7]",
        "encoding: reciprocal",
        "encoded: [0, 1]",
    ] {
        let policy = with_lidars(&format!(
            "{{lidar: {{beams: 2, angles_deg: [0, 90], range_m: [0.1, 3.3], {encoding}}}}}"
        ));
        let scale = &policy.description().lidars().next().unwrap().1.scale;
        let ends = [0.1, 3.3]
            .into_iter()
            .flat_map(|it: f64| [it.next_down(), it, it.next_up()]);
        for metres in ends.chain((0..300).map(|_| random.random_range(0.0..4.0))) {
            let exact = clipped(scale, &from_float(metres), &from_float(metres));
            let found = Encoder::new(scale).encode(Interval::point(metres));
            assert!(
                found.hull(exact) == found && found.width() < 3e-6,
                "{encoding} {metres}"
            );
        }
    }
}
