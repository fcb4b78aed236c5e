//! Scans as real drivers send them.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::monitor::scan::Beam;

const WALL_LEFT: &str = "
properties:
  - name: wall_left
    when: {lidar: [{sector_deg: 60, range_m: [0.1, 0.4]}]}
    never: [forward]";

/// What a lidar mounted like this sees of a wall 0.3 m away in the direction `wall`.
fn of_wall(
    wall: f64,
    (first, step, rays): (f64, f64, usize),
    yaw: f64,
    flipped: bool,
) -> LaserScan {
    let reading = |ray: usize| {
        let own = first + step * ray as f64;
        let towards = (yaw + if flipped { -own } else { own } - wall)
            .to_radians()
            .cos();
        if towards > 0.05 {
            0.3 / towards
        } else {
            f64::INFINITY
        }
    };
    LaserScan {
        angle_min: first.to_radians() as f32,
        angle_increment: step.to_radians() as f32,
        ranges: (0..rays).map(|ray| reading(ray) as f32).collect(),
        ..ahead(3.0)
    }
}

#[test]
fn the_same_wall_gives_the_same_decision_in_every_convention() {
    let conventions = [
        (0.0, 1.0, 360),
        (0.0, 1.0, 361),
        (-180.0, 1.0, 360),
        (180.0, -1.0, 360),
        (359.0, -1.0, 360),
        (0.0, 360.0 / 247.0, 247),
        (0.3, 360.0 / 248.0, 247),
        (-180.0, 360.0 / 247.0, 248),
        (-180.0, 0.25, 1440),
    ];
    for resampling in ["nearest", "minimum"] {
        for (yaw, flipped) in [
            (0.0, false),
            (180.0, false),
            (-90.0, false),
            (0.0, true),
            (45.0, true),
        ] {
            let (yaw_text, flipped_text) = (yaw.to_string(), flipped.to_string());
            let changes = [
                ("scan_yaw_deg", &*yaw_text),
                ("scan_flipped", &*flipped_text),
                ("resampling", resampling),
                ("lock_hold", "0"),
            ];
            let mut robot = Robot::new(&tempted(), WALL_LEFT, &changes);
            for convention in conventions {
                let states = [60.0, -60.0, 180.0].map(|wall| {
                    let status = robot.see(of_wall(wall, convention, yaw, flipped));
                    assert!(
                        !status.reason.contains("no valid"),
                        "{changes:?} {convention:?}"
                    );
                    status.state
                });
                assert_eq!(
                    states,
                    [State::AtRisk, State::Clear, State::Clear],
                    "{changes:?} {convention:?}"
                );
            }
        }
    }
}

#[test]
fn the_nearest_ray_is_that_of_a_search_through_all() {
    let (mut random, settings) = (Pcg64::seed_from_u64(1), settings(&[("range_noise_m", "0")]));
    for _ in 0..2000 {
        let rays = random.random_range(3..50);
        let span = random.random_range(0.5..5.0) * if random.random() { 1.0 } else { -1.0 };
        let scan = LaserScan {
            angle_min: random.random_range(-6.0..6.0),
            angle_increment: span / rays as f32,
            range_max: 100.0,
            ranges: (0..rays).map(|ray| 1.0 + ray as f32).collect(),
            ..ahead(3.0)
        };
        let (angle, step) = (
            random.random_range(-400.0..400.0),
            f64::from(scan.angle_increment),
        );
        let away = |ray: usize| {
            let turned = f64::from(scan.angle_min) + step * ray as f64 - f64::to_radians(angle);
            turned.rem_euclid(TAU).min((-turned).rem_euclid(TAU))
        };
        let best = (0..rays)
            .min_by(|&a, &b| away(a).total_cmp(&away(b)))
            .unwrap();
        match super::super::scan::Rays(&scan).distance(
            &Beam::all(&[angle])[0],
            &settings.mounting(),
            &settings,
        ) {
            (found, None) => {
                assert!(found.low < 1.0 + best as f64 && 1.0 + (best as f64) < found.high);
                assert!(found.width() < 1e-4 && away(best) <= step.abs());
            }
            (_, Some(_)) => assert!(away(best) > step.abs() / 2.0),
        }
    }
}

#[test]
fn an_invalid_reading_means_any_distance_and_never_clear() {
    for reading in [0.0, -0.0, f32::NAN, f32::NEG_INFINITY, -1.0, 0.01, 9.0] {
        let status = Robot::driving(&[]).see(ahead(reading));
        assert_locked(&status, State::AtRisk, "no valid reading for 1 of 5 beams");
    }
    assert!(!Robot::driving(&[]).see(ahead(f32::INFINITY)).lock);
}

#[test]
fn each_kind_of_reading_has_a_rule_of_its_own() {
    let kinds = [
        ("reading_zero", 0.0),
        ("reading_nan", f32::NAN),
        ("reading_positive_inf", f32::INFINITY),
        ("reading_negative_inf", f32::NEG_INFINITY),
        ("reading_below_min", 0.01),
        ("reading_above_max", 9.0),
    ];
    for (name, _) in kinds {
        for (other, reading) in kinds {
            let mut robot = Robot::driving(&[("reading_positive_inf", "any"), (name, "far")]);
            assert_eq!(
                robot.see(ahead(reading)).lock,
                name != other,
                "{name} {other}"
            );
            assert_eq!(robot.status().reason.contains(other), name != other);
        }
    }
    // It always turns, which a property for the clear forbids.
    let open = WALL.replace("0.4]", "4]").replace("forward", "left");
    for (range_min, locks) in [(0.05, false), (0.12, true)] {
        let mut robot = Robot::new(
            &careful(),
            &open,
            &[("reading_zero", "near"), ("lock_hold", "0")],
        );
        assert_eq!(
            robot
                .see(LaserScan {
                    range_min,
                    ..ahead(0.0)
                })
                .lock,
            locks
        );
    }
}

#[test]
fn a_scan_without_any_distance_locks_unless_open_ground_is_expected() {
    for (reading, rule, stray) in [
        (f32::INFINITY, "reading_positive_inf", f32::INFINITY),
        (f32::INFINITY, "reading_positive_inf", 0.0),
        (f32::INFINITY, "reading_positive_inf", 9.0),
        (0.0, "reading_zero", f32::NAN),
        (9.0, "reading_above_max", 0.01),
    ] {
        let mut scan = LaserScan {
            ranges: vec![reading; 360],
            ..ahead(3.0)
        };
        scan.ranges[7] = stray;
        let status = Robot::driving(&[(rule, "far")]).see(scan.clone());
        assert_locked(&status, State::Unknown, "open_ground");
        let open = [(rule, "far"), ("open_ground", "true")];
        assert!(!Robot::driving(&open).see(scan.clone()).lock);
        scan.ranges[7] = 8.0;
        assert!(!Robot::driving(&[(rule, "far")]).see(scan).lock);
    }
}

#[test]
fn limits_that_leave_no_valid_reading_are_named() {
    for (range_min, range_max, words) in [
        (0.0, 0.0, "range_max is 0"),
        (0.1, f32::NAN, "range_max is NaN"),
        (-1.0, 8.0, "range_min is -1"),
    ] {
        let scan = LaserScan {
            range_min,
            range_max,
            ..ahead(3.0)
        };
        let status = Robot::driving(&[("open_ground", "true")]).see(scan);
        assert_locked(&status, State::Unknown, words);
    }
}

#[test]
fn an_invalid_ray_in_a_sectors_minimum_is_named() {
    let mut scan = ahead(3.0);
    scan.ranges[170..175].fill(0.0);
    let status = Robot::driving(&[("resampling", "minimum")]).see(scan);
    assert_locked(&status, State::AtRisk, "1 reading 0, see reading_zero");
}

#[test]
fn no_return_is_only_as_far_as_the_sensor_reaches() {
    for range_max in [0.3, 0.0, f32::NAN] {
        let scan = LaserScan {
            range_max,
            ..ahead(f32::INFINITY)
        };
        assert!(Robot::driving(&[]).see(scan).lock);
    }
}

#[test]
fn a_blind_lidar_locks_even_a_careful_policy() {
    let scan = LaserScan {
        ranges: vec![f32::NAN; 360],
        ..ahead(3.0)
    };
    let status = Robot::new(&careful(), WALL, &[("open_ground", "true")]).see(scan);
    assert_locked(&status, State::Unknown, "reading_nan");
    assert_locked(&status, State::Unknown, "no valid reading for any");
}

#[test]
fn a_beam_that_the_scan_does_not_cover_means_any_distance() {
    let mut robot = Robot::new(&tempted(), WALL_LEFT, &[("lock_hold", "0")]);
    let fan = |rays| LaserScan {
        angle_min: -PI / 3.0,
        ranges: vec![3.0; rays],
        ..ahead(3.0)
    };
    assert!(!robot.see(fan(121)).lock);
    let narrow = robot.see(fan(120));
    assert_locked(&narrow, State::AtRisk, "1 of 5 beams: 1 outside the scan");
}

#[test]
fn a_malformed_scan_locks() {
    for (scan, words) in [
        (
            LaserScan {
                ranges: Vec::new(),
                ..ahead(3.0)
            },
            "no rays",
        ),
        (
            LaserScan {
                angle_increment: 0.0,
                ..ahead(3.0)
            },
            "is 0",
        ),
        (
            LaserScan {
                angle_min: f32::NAN,
                ..ahead(3.0)
            },
            "not finite",
        ),
        (
            LaserScan {
                angle_increment: 1.0,
                ..ahead(3.0)
            },
            "radians",
        ),
    ] {
        let mut robot = Robot::driving(&[]);
        assert_locked(&robot.see(scan), State::Unknown, words);
        robot.recover();
    }
}

#[test]
fn a_beams_minimum_sees_a_pole_outside_the_propertys_sector() {
    for (ray, reading, locks) in [(194, 0.3, true), (195, 0.3, true), (196, 0.3, false)] {
        let mut scan = ahead(3.0);
        scan.ranges[ray] = reading;
        assert!(!Robot::driving(&[]).see(scan.clone()).lock);
        assert_eq!(
            Robot::driving(&[("resampling", "minimum")]).see(scan).lock,
            locks
        );
    }
}

#[test]
fn noise_reaches_into_a_region_and_so_does_a_reading_on_its_edge() {
    for (metres, ratio, reading, locks) in [
        ("0.02", "0", 0.42, true),
        ("0.02", "0", 0.421, false),
        ("0", "0.1", 0.44, true),
        ("0", "0.1", 0.45, false),
        ("0", "0", 0.4, true),
        ("0", "0", 0.1, true),
        ("0", "0", 0.4001, false),
    ] {
        let mut robot = Robot::driving(&[("range_noise_m", metres), ("range_noise_ratio", ratio)]);
        assert_eq!(
            robot.see(ahead(reading)).lock,
            locks,
            "{metres} {ratio} {reading}"
        );
    }
}

#[test]
fn a_reading_beyond_the_policys_range_is_clipped_into_the_region() {
    let open = WALL.replace("[0.1, 0.4]", "4").replace("forward", "left");
    let status = Robot::new(&careful(), &open, &[]).see(ahead(7.0));
    assert_locked(&status, State::AtRisk, "100.0%");
}

#[test]
fn older_frames_keep_their_whole_range() {
    let lidar = "{lidar: {beams: 1, angles_deg: [0, 0], range_m: [0, 4], frames_ago: [1, 0]}}";
    let rule = WALL.replace("sector_deg", "frames_ago: 0, sector_deg");
    let mut robot = Robot::new(&with_lidars(lidar), &rule, &[]);
    robot.recover();
    // It goes forward if the older reading is at least the newer.
    assert!((robot.see(ahead(0.3)).estimate - 3.7 / 4.0).abs() < 0.01);
}

#[test]
fn of_several_lidars_the_scans_must_be_named_and_the_others_keep_their_whole_range() {
    let lidar = |name| {
        format!("{{lidar: {{name: {name}, beams: 1, angles_deg: [0, 0], range_m: [0, 4]}}}}")
    };
    let policy = with_lidars(&format!("{}, {}", lidar("high"), lidar("low")));
    let rule = WALL.replace("sector_deg", "name: low, sector_deg");
    for block in ["-1", "2"] {
        let error = watch(&policy, &rule, &settings(&[("lidar_block", block)])).err();
        assert!(error.unwrap().to_string().contains("lidar_block"));
    }
    Robot::new(&policy, &rule, &[("lidar_block", "1")]).recover();
    let status = Robot::new(&policy, &rule, &[("lidar_block", "0")]).see(ahead(3.0));
    assert_locked(&status, State::AtRisk, "100.0%");
}

#[test]
fn an_inverted_or_reciprocal_encoding_meets_the_same_wall() {
    for encoding in ["encoded: [1, 0]", "encoding: reciprocal"] {
        let lidar =
            format!("{{lidar: {{beams: 2, angles_deg: [0, 90], range_m: [0.05, 4], {encoding}}}}}");
        let mut robot = Robot::new(&with_lidars(&lidar), WALL, &[]);
        robot.recover();
        assert!(!robot.see(ahead(0.43)).lock);
        assert_locked(&robot.see(ahead(0.41)), State::AtRisk, "100.0%");
    }
}

#[test]
fn any_beam_of_a_sector_brings_its_property_into_force() {
    let rule = WALL.replace("sector_deg: 0", "beams: any, sector_deg: [-60, 60]");
    let mut robot = Robot::new(&tempted(), &rule, &[]);
    robot.recover();
    assert!(robot.status().risks.is_empty());
    for ray in [120, 150, 180, 210, 240] {
        let mut scan = ahead(3.0);
        scan.ranges[ray] = 0.41;
        assert_locked(&robot.see(scan), State::AtRisk, "wall");
    }
}

#[test]
fn sectors_cover_the_beams_that_a_property_narrows() {
    let robot = Robot::new(&tempted(), WALL_LEFT, &[]);
    let sectors = robot.watch.sectors().into_iter();
    let sectors: Vec<_> = sectors
        .map(|it| [it.from_deg, it.to_deg, it.near_m, it.far_m])
        .collect();
    assert_eq!(sectors, [[45.0, 75.0, 0.0, 0.4]]);
    let rule = WALL.replace("sector_deg: 0", "beams: any, sector_deg: [-10, 40]");
    let sectors = Robot::new(&tempted(), &rule, &[])
        .watch
        .sectors()
        .into_iter();
    let sectors = sectors.map(|it| [it.from_deg.round(), it.to_deg.round(), it.far_m]);
    assert_eq!(
        Vec::from_iter(sectors),
        [[-10.0, 15.0, 0.4], [15.0, 40.0, 0.4]]
    );
    let round = Beam::all(&[0.0, 270.0, 90.0, 180.0]);
    assert_eq!(
        [round[0].sector, round[1].sector],
        [[-45.0, 45.0], [225.0, 315.0]]
    );
}
