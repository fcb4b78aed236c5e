//! Each way in which it is not known to be fine to drive.

use super::*;
use crate::{Options, count};

const SECOND: i64 = 1_000_000_000;

#[test]
fn start_up_locks() {
    let mut monitor = Monitor::new(&Settings::default());
    assert!(monitor.scan(ahead(3.0), Time::default()).is_none());
    let status = monitor.decide(Time::default());
    assert_locked(&status, State::Unknown, "no policy");
    assert_eq!((status.rate.lower, status.rate.upper), (0.0, 1.0));
    assert_locked(
        &Robot::new(&tempted(), WALL, &[]).status(),
        State::Stale,
        "no scan",
    );
}

#[test]
fn a_wall_locks_a_policy_that_may_drive_into_it() {
    let status = Robot::driving(&[]).see(ahead(0.3));
    assert_locked(&status, State::AtRisk, "wall");
    // The goal has its whole range, and the reading averages 0.075 when encoded.
    assert!(status.rate.lower <= 0.462501 && 0.462499 <= status.rate.upper);
    assert!(status.rate.upper - status.rate.lower <= 0.01);
    let situation = &status.risks[0].counterexample.as_ref().unwrap().situation;
    assert!((situation.scans[0].ranges_m[2] - 0.3).abs() < 0.0201);
    assert_eq!(situation.actions, ["forward"]);
}

#[test]
fn a_wall_does_not_lock_a_policy_that_is_proved_to_turn() {
    let mut robot = Robot::new(&careful(), WALL, &[]);
    robot.recover();
    let status = robot.see(ahead(0.3));
    assert!(!status.lock && status.rate.upper == 0.0 && status.risks.len() == 1);
}

#[test]
fn a_live_rate_within_its_limit_does_not_lock() {
    assert!(
        !Robot::driving(&[("max_live_rate", "0.47")])
            .see(ahead(0.3))
            .lock
    );
    assert!(
        Robot::driving(&[("max_live_rate", "0.46")])
            .see(ahead(0.3))
            .lock
    );
}

#[test]
fn a_missed_deadline_locks() {
    let mut settings = settings(&[]);
    settings.live_deadline = Duration::ZERO;
    let mut robot = Robot::driving(&[]);
    let watch = Arc::new(watch(&careful(), WALL, &settings).unwrap());
    robot.monitor.watch(watch.clone(), robot.now);
    assert_locked(
        &robot.see(ahead(0.3)),
        State::Unknown,
        "not decided in time",
    );

    // A proof for the whole region needs no time.
    watch.record(
        0,
        &count(watch.problems().next().unwrap(), &Options::default()).unwrap(),
    );
    assert_eq!(robot.see(ahead(0.3)).rate.upper, 0.0);
}

#[test]
fn stale_missing_and_invalid_features_have_their_whole_range() {
    let mut robot = Robot::driving(&[]);
    robot.goal(-90.0);
    let locks = [(); 6].map(|()| robot.see(ahead(0.3)).lock);
    assert_eq!(locks, [false, false, false, false, false, true]);

    for (names, values) in [
        (vec!["goal"], vec![f64::NAN]),
        (vec!["goal"], vec![f64::NEG_INFINITY]),
        (vec!["goal"], vec![]),
        (vec!["goal", "goal"], vec![90.0, -90.0]),
    ] {
        robot.goal(-90.0);
        let names: Vec<String> = names.into_iter().map(String::from).collect();
        let result = robot.monitor.features(&names, &values, robot.now);
        assert_eq!(result.is_ok(), names.len() == values.len());
        assert!((robot.see(ahead(0.3)).estimate - 0.4625).abs() < 0.01);
    }
}

#[test]
fn the_reason_names_missing_misspelt_and_invalid_features() {
    let mut robot = Robot::driving(&[]);
    (robot
        .monitor
        .features(&["gaol".into()], &[-90.0], robot.now))
    .unwrap();
    assert_eq!(robot.see(ahead(3.0)).reason, "no property applies here");
    let status = robot.see(ahead(0.3));
    assert_locked(
        &status,
        State::AtRisk,
        "missing or stale features, which may be anything: goal",
    );
    assert_locked(&status, State::AtRisk, "the policy does not have: gaol");
    robot.goal(f64::NAN);
    assert_locked(&robot.see(ahead(0.3)), State::AtRisk, "not finite");
    robot.goal(90.0);
    assert!(!robot.see(ahead(0.3)).reason.contains("features"));
}

#[test]
fn the_reason_names_use_sim_time_if_stamps_are_on_another_clock() {
    let (wall, simulated) = (1_700_000_000 * SECOND, 40 * SECOND);
    for (ros, stamp, words) in [
        (wall, simulated, "simulated time, which needs use_sim_time"),
        (simulated, wall, "wall clock, while use_sim_time is set"),
        (0, wall, "use_sim_time until /clock"),
        (wall, 0, "its stamp is 0"),
        (wall, wall - 3600 * SECOND, "if a bag is playing"),
    ] {
        let mut robot = Robot::driving(&[]);
        robot.now.ros = ros;
        let status = robot.send(LaserScan {
            stamp,
            ..ahead(3.0)
        });
        assert_locked(&status, State::Stale, words);
    }
}

#[test]
fn feature_noise_widens_the_box() {
    for (noise, locks) in [("0.05", false), ("0.07", true)] {
        let mut robot = Robot::driving(&[("feature_noise_ratio", noise)]);
        robot.goal(-10.0);
        assert_eq!(robot.see(ahead(0.3)).lock, locks);
    }
}

#[test]
fn flicker_keeps_the_lock() {
    let mut robot = Robot::driving(&[]);
    for _ in 0..3 {
        assert!(robot.see(ahead(0.3)).lock);
        let status = robot.see(ahead(3.0));
        assert!(status.is_holding && status.state == State::AtRisk);
    }
    robot.see(ahead(0.3));
    robot.recover();
}

#[test]
fn silence_locks_even_if_nobody_asks_meanwhile() {
    let mut robot = Robot::driving(&[]);
    robot.wait(500);
    assert!(!robot.status().lock);
    robot.wait(1);
    assert_locked(&robot.status(), State::Stale, "no scan has arrived");
    robot.recover();
    robot.wait(1000);
    robot.recover();
}

#[test]
fn silence_locks_while_simulated_time_stands_still() {
    let mut robot = Robot::driving(&[]);
    robot.now.steady += Duration::from_secs(1);
    assert_locked(&robot.status(), State::Stale, "no scan has arrived");
}

#[test]
fn old_repeated_earlier_and_future_stamps_lock() {
    for (offset, words) in [
        (-SECOND, "old"),
        (i64::MIN, "old"),
        (0, "repeats"),
        (-1, "before an earlier"),
        (SECOND, "future"),
        (i64::MAX, "future"),
    ] {
        let mut robot = Robot::driving(&[]);
        let stamp = robot.now.ros.saturating_add(offset);
        robot.wait(100);
        assert_locked(
            &robot.send(LaserScan {
                stamp,
                ..ahead(3.0)
            }),
            State::Stale,
            words,
        );
        robot.recover();
    }
}

#[test]
fn a_scan_ages_from_its_stamp() {
    let mut robot = Robot::new(&tempted(), WALL, &[("lock_hold", "0")]);
    let scan = robot.stamped(ahead(3.0));
    robot.wait(400);
    assert!(!robot.send(scan).lock);
    robot.wait(101);
    assert_locked(&robot.status(), State::Stale, "aged");
}

#[test]
fn time_jumps_lock_and_forget_the_features() {
    for (jump, words) in [(-100 * SECOND, "jumped back"), (100 * SECOND, "no scan")] {
        let mut robot = Robot::driving(&[("feature_timeout", "60")]);
        robot.goal(-90.0);
        robot.now.ros += jump;
        assert_locked(&robot.status(), State::Stale, words);
        robot.recover();
        assert!(robot.see(ahead(0.3)).lock);
    }
}

#[test]
fn a_stalled_worker_locks_and_its_late_outcome_does_not_unlock() {
    let changes = [("live_deadline", "0.02"), ("lock_hold", "0")];
    let mut robot = Robot::new(&tempted(), WALL, &changes);
    assert!(!robot.see(ahead(3.0)).lock);
    let mut jobs = Vec::new();
    for waited in (0..=600).step_by(100) {
        robot.wait(100);
        jobs.extend(robot.monitor.scan(robot.stamped(ahead(3.0)), robot.now));
        assert_eq!(robot.status().lock, waited > 270);
    }
    assert_locked(&robot.status(), State::Stale, "stalled");
    robot.monitor.finish(jobs.remove(0).run(), robot.now);
    assert_locked(&robot.status(), State::Stale, "aged");
}

#[test]
fn an_overtaken_outcome_is_dropped() {
    let mut robot = Robot::new(&tempted(), WALL, &[("lock_hold", "0")]);
    let job = robot
        .monitor
        .scan(robot.stamped(ahead(3.0)), robot.now)
        .unwrap();
    robot.see(ahead(0.3));
    robot.monitor.finish(job.run(), robot.now);
    assert_locked(&robot.status(), State::AtRisk, "wall");
}

#[test]
fn a_swap_locks_and_voids_the_count_under_way() {
    let mut robot = Robot::driving(&[]);
    robot.wait(10);
    let job = robot
        .monitor
        .scan(robot.stamped(ahead(3.0)), robot.now)
        .unwrap();
    robot.monitor.suspend("loading", robot.now);
    assert_locked(&robot.status(), State::Unknown, "loading");
    robot.monitor.watch(robot.watch.clone(), robot.now);
    robot.monitor.finish(job.run(), robot.now);
    assert_locked(&robot.status(), State::Stale, "no scan has been counted");
    robot.recover();
    robot.monitor.watch(robot.watch.clone(), robot.now);
    robot.recover();
}

#[test]
fn nothing_is_watched_without_properties_or_lidar_or_with_one_that_does_not_fit() {
    let settings = settings(&[]);
    let refusal = |result: safecount_core::error::Result<Watch>| result.err().unwrap().to_string();
    assert!(refusal(Watch::new(&tempted(), [], None, &settings)).contains("no property"));
    let unfit = format!("{WALL}\n  - {{name: other, when: {{goal: 0}}, never: [reverse]}}");
    assert!(refusal(watch(&tempted(), &unfit, &settings)).contains("reverse"));
    let bare = Policy::from_bytes("bare", &tiny::identity(2), None).unwrap();
    let raw = "properties: [{name: raw, when: {inputs: [0, 1]}, never: [0]}]";
    assert!(refusal(watch(&bare, raw, &settings)).contains("lidar"));
}

#[test]
fn a_max_rate_locks_until_it_is_shown_to_be_met() {
    for (max_rate, is_met) in [(0.5, true), (0.4, false)] {
        let mut robot = Robot::new(
            &tempted(),
            &format!("{WALL}\n    max_rate: {max_rate}"),
            &[],
        );
        assert_locked(&robot.see(ahead(3.0)), State::Unknown, "not yet shown");
        let problem = robot.watch.problems().next().unwrap().clone();
        let mut hurried = Options::default();
        hurried.time_limit = Duration::ZERO;
        robot.watch.record(0, &count(&problem, &hurried).unwrap());
        assert_locked(&robot.see(ahead(3.0)), State::Unknown, "not yet shown");
        robot
            .watch
            .record(0, &count(&problem, &Options::default()).unwrap());
        match is_met {
            true => robot.recover(),
            false => assert_locked(&robot.see(ahead(3.0)), State::OverLimit, "46.9%"),
        }
    }
}

#[test]
fn a_report_against_a_looser_limit_meets_nothing() {
    let (policy, settings) = (tempted(), settings(&[]));
    let properties = Properties::parse("rules", &format!("{WALL}\n    max_rate: 0.9")).unwrap();
    let watch = Arc::new(Watch::new(&policy, properties.iter(), Some(0.1), &settings).unwrap());
    watch.record(
        0,
        &count(watch.problems().next().unwrap(), &Options::default()).unwrap(),
    );
    let mut robot = Robot::driving(&[]);
    robot.monitor.watch(watch, robot.now);
    assert_locked(&robot.see(ahead(3.0)), State::Unknown, "10.0%");
}

#[test]
fn a_feature_beyond_its_range_proves_nothing() {
    let mut robot = Robot::driving(&[]);
    robot.goal(-180.00001);
    assert!(!robot.see(ahead(0.3)).lock);
    robot.goal(-200.0);
    assert!(!robot.see(ahead(3.0)).lock);
    assert_locked(
        &robot.see(ahead(0.3)),
        State::Unknown,
        "goal is -200, outside",
    );
}

#[test]
fn a_region_beyond_a_features_range_is_not_overlooked() {
    let beyond = "properties: [{name: spun, when: {inputs: [[0, 1], [0, 1], [0, 1], [0, 1], [0, 1], [1.1, 2]]}, never: [0]}]";
    for (goal, noise, state) in [
        (170.0, "0", State::Clear),
        (270.0, "0", State::Unknown),
        (170.0, "0.1", State::AtRisk),
    ] {
        let changes = [("lock_hold", "0"), ("feature_noise_ratio", noise)];
        let mut robot = Robot::new(&tempted(), beyond, &changes);
        robot.goal(goal);
        assert_eq!(robot.see(ahead(3.0)).state, state, "{goal} {noise}");
    }
}
