//! Limits that relate an action to its situation, discrete velocities, and headings that wrap.

use safecount::{Policy, Properties, Source, Verdict};
use serde_json::json;

use super::{assert_rate, assert_refused, count, identity, resolve, rule, summary, tiny};

const LIDAR: &str = "range_m: [0, 2], encoded: [0, 1]";

/// Its speed is its input `wish`.
fn wisher(lidar: &str, action: &str) -> Policy {
    let description = format!(
        "observation:
  - lidar: {{angles_deg: [-30, 0, 30], {lidar}}}
  - {{name: wish, range: [0, 1]}}
  - {{name: last, from: command.speed, range: [0, 0.5], encoded: [1, -1]}}
actions: {{continuous: [{{name: speed, {action}}}]}}"
    );
    let network = tiny::network(&[vec![vec![0.0, 0.0, 0.0, 1.0, 0.0]]], None);
    Policy::from_bytes("robot", &network, Some(&description)).unwrap()
}

/// It chooses the largest of its first inputs.
fn chooser(width: usize, actions: &str) -> Policy {
    let description =
        format!("observation: [{{name: x, size: {width}, range: [0, 1]}}]\nactions: {{{actions}}}");
    identity(width, Some(&description)).unwrap()
}

const MOVES: &str = "discrete: [{name: stop, speed: 0, turn: 0}, \
    {name: left, speed: 0.2, turn: 1}, {name: ahead, speed: 0.6, turn: 0}]";

#[test]
fn a_sum_names_inputs_in_their_own_units() {
    let policy = wisher(LIDAR, "range: [0, 1]");
    for (keys, rate) in [
        ("never: {sum: {speed: 1, last: -1}, above: 0}", 0.75),
        ("always: {sum: {speed: 1, last: -1}, at_most: 0.25}", 0.5),
        (
            "when: {last: 0.4}, never: {sum: {speed: 1, last: -2}, above: 0}",
            0.2,
        ),
        (
            "never: {all: [{speed: {above: 0.5}}, {last: {below: 0.1}}]}",
            0.1,
        ),
    ] {
        assert_rate(&policy, &rule(keys), rate);
    }
    // The speed is at most 0.25, so it is above the last one with a chance of the mean of twice that.
    let clipped = wisher(LIDAR, "range: [0, 0.25], clip: true");
    let keys = "never: {sum: {speed: 1, last: -1}, above: 0}";
    assert_rate(&clipped, &rule(keys), 0.25 * 0.25 + 0.75 * 0.5);
}

#[test]
fn the_nearest_reading_is_the_least_of_its_sector() {
    let nearest =
        "nearest: {all_m: {}, left_m: {sector_deg: [0, 90]}, right_m: {sector_deg: [-90, 0]}}";
    for lidar in [LIDAR, "range_m: [0, 2], encoded: [3, -1]"] {
        let policy = wisher(lidar, "range: [0, 1]");
        // A uniform number is above the least of n others with the chance n / (n + 1).
        for (keys, rate) in [
            ("never: {sum: {speed: 1, all_m: -0.5}, above: 0}", 0.75),
            (
                "never: {sum: {speed: 1, left_m: -0.5}, below: 0}",
                1.0 / 3.0,
            ),
            (
                "always: {sum: {speed: 2, left_m: -1}, at_most: 0}",
                2.0 / 3.0,
            ),
            (
                "never: {all: [{speed: {above: 0.5}}, {all_m: {below: 1}}]}",
                0.5 * 0.875,
            ),
            // The right beam is the least of the three.
            (
                "never: {all: [{speed: {above: 0.5}}, {sum: {left_m: 1, right_m: -1}, above: 0}]}",
                0.5 / 3.0,
            ),
        ] {
            assert_rate(&policy, &rule(&format!("{nearest}, {keys}")), rate);
        }
    }
}

#[test]
fn the_nearest_reading_is_that_of_the_newest_scan() {
    let description = "observation: [lidar: {angles_deg: 0, range_m: [0, 1], frames_ago: [1, 0]}]";
    let policy = identity(2, Some(description)).unwrap();
    for (beams, rate) in [
        ("{}", 0.5),
        ("{frames_ago: 1}", 0.0),
        ("{frames_ago: [0, 1]}", 0.5),
    ] {
        let keys = format!("nearest: {{r: {beams}}}, never: {{sum: {{0: 1, r: -1}}, above: 0}}");
        assert_rate(&policy, &rule(&keys), rate);
    }
}

#[test]
fn a_reciprocal_reading_is_limited_alone_or_refused() {
    let policy = wisher("range_m: [0.5, 2], encoding: reciprocal", "range: [0, 1]");
    let rule = |never| {
        rule(&format!(
            "nearest: {{r: {{sector_deg: 0}}}}, never: {never}"
        ))
    };
    for (limit, share) in [
        ("below: 1", 2.0 / 3.0),
        ("above: 1", 1.0 / 3.0),
        ("above: -1", 1.0),
    ] {
        let never = format!("{{all: [{{speed: {{above: 0.5}}}}, {{r: {{{limit}}}}}]}}");
        assert_rate(&policy, &rule(never), 0.5 * share);
    }
    let sum = rule("{sum: {speed: 1, r: -1}, above: 0}".into());
    assert_refused(resolve(&policy, &sum), "`r` has a reciprocal encoding");
}

#[test]
fn an_input_never_passes_for_an_action() {
    let description = "observation: [{name: speed, range: [0, 1]}, {name: steer, range: [0, 1]}]
actions: {continuous: [{name: left, range: [0, 1]}, {name: right, range: [0, 1]}]}";
    let policy = identity(2, Some(description)).unwrap();
    for (keys, words) in [
        ("never: {speed: {above: 0.5}}", "has no action `speed`"),
        (
            "never: {steer: {above: 0.5}}",
            "this names no action of robot",
        ),
        (
            "never: {sum: {left: 1, stear: 1}, above: 0}",
            "did you mean `steer`?",
        ),
        (
            "nearest: {r: {}}, never: {left: {above: 0}}",
            "nearest.r: the description has no lidar",
        ),
    ] {
        assert_refused(resolve(&policy, &rule(keys)), words);
    }
    let keys = "never: {sum: {right: 1, input.speed: -1}, above: 0.5}";
    assert_rate(&policy, &rule(keys), 0.125);
    let clash = rule("nearest: {wish: {}}, never: {speed: {above: 0}}");
    assert_refused(
        resolve(&wisher(LIDAR, "range: [0, 1]"), &clash),
        "already names an input",
    );
}

#[test]
fn a_limit_on_discrete_actions_forbids_those_that_meet_it() {
    let policy = chooser(3, MOVES);
    let fingerprint = |keys: &str| resolve(&policy, &rule(keys)).unwrap().fingerprint();
    for keys in [
        "never: {speed: {above: 0.2}}",
        "always: {speed: {at_most: 0.2}}",
        "never: {all: [{speed: {above: 0}}, {turn: {between: [-0.5, 0.5]}}]}",
        "never: {sum: {speed: 1, turn: -1}, above: 0}",
    ] {
        assert_eq!(fingerprint(keys), fingerprint("never: [ahead]"), "{keys}");
    }
    assert_rate(&policy, &rule("never: {speed: {at_least: 0.2}}"), 2.0 / 3.0);
    assert_rate(
        &policy,
        &rule("never: [stop, {turn: {above: 0}}]"),
        2.0 / 3.0,
    );
    // An action is chosen and its speed is above x.0 with the chance (s - s^3 / 3) / 2.
    let share = |speed: f64| (speed - speed.powi(3) / 3.0) / 2.0;
    let keys = "never: {sum: {speed: 1, x.0: -1}, above: 0}";
    assert_rate(&policy, &rule(keys), share(0.2) + share(0.6));
}

#[test]
fn limits_on_tied_actions_hold_for_one_action_at_a_time() {
    let policy = chooser(3, MOVES);
    let verdict = |keys| count(&policy, &rule(&format!("when: {{x: 0.5}}, {keys}"))).verdict;
    let both = "never: {all: [{speed: {above: 0.5}}, {turn: {above: 0.5}}]}";
    assert_eq!(verdict(both), Verdict::Safe);
    assert_eq!(verdict("never: {speed: {above: 0.5}}"), Verdict::Unsafe);
    assert_eq!(
        verdict("always: [{speed: {above: 0}}, {turn: {at_most: 0}}]"),
        Verdict::Safe
    );
}

#[test]
fn the_velocities_of_branches_add_up() {
    let policy = chooser(
        4,
        "branches: [{name: drive, discrete: [{name: stop, speed: 0}, {name: go, speed: 0.5}]}, \
         {name: steer, discrete: [{name: on, speed: 0, turn: 0}, {name: left, speed: -0.2, turn: 1}]}]",
    );
    assert_rate(&policy, &rule("never: {speed: {above: 0.4}}"), 0.25);
    assert_rate(&policy, &rule("never: {turn: {above: 0}}"), 0.5);
    assert_rate(&policy, &rule("always: {speed: {at_least: 0}}"), 0.25);
}

#[test]
fn a_limit_needs_the_value_of_each_discrete_action() {
    let never = rule("never: {speed: {above: 0}}");
    let partly = chooser(2, "discrete: [stop, {name: go, speed: 1}]");
    assert_rate(&partly, &rule("never: [go]"), 0.5);
    assert_refused(
        resolve(&partly, &never),
        "the action `stop` of robot has no `speed`",
    );
    let bare = chooser(2, "discrete: [-1, true]");
    assert_rate(&bare, &rule("never: ['-1']"), 0.5);
    assert_refused(
        resolve(&bare, &never),
        "among -1, true, or give each its `speed`",
    );
}

#[test]
fn a_description_says_where_inputs_come_from() {
    let load = |keys: &str| identity(1, Some(&format!("observation: [{{name: a, {keys}}}]")));
    let policy = load("from: odom.turn, range: [-2, 2]").unwrap();
    let shown = serde_json::to_value(policy.summary()).unwrap();
    assert_eq!(shown["observation"][0]["from"], json!(Source::OdomTurn));
    assert_eq!(Source::OdomTurn.to_string(), "odom.turn");
    for (keys, words) in [
        ("from: goal.bearing, range: [0, 360]", "`goal.bearing_deg`"),
        (
            "from: goal.bearing_deg, range: [-3.14, 3.14]",
            "is in degrees",
        ),
        ("from: goal.x_m, size: 1, range: [0, 1]", "not a group"),
        ("from: , range: [0, 1]", "from"),
    ] {
        assert_refused(load(keys), words);
    }
}

/// Its output 0 is the heading, from 0 to 1 over its range.
fn compass(keys: &str) -> Policy {
    let description = format!("observation: [{{name: heading, encoded: [0, 1], {keys}}}]");
    identity(1, Some(&description)).unwrap()
}

#[test]
fn a_heading_wraps_through_the_seam() {
    let keys = |heading| {
        rule(&format!(
            "when: {{heading: {heading}}}, never: {{0: {{above: 0.5}}}}"
        ))
    };
    let plain = compass("range: [-180, 180]");
    assert_rate(&plain, &keys("[150, -170]"), 0.75);
    assert_rate(&plain, &keys("[30, -30]"), 0.5);
    assert_eq!(
        assert_rate(&plain, &keys("[180, -170]"), 0.0).verdict,
        Verdict::Unsafe
    );
    assert_refused(
        resolve(&plain, &keys("[180, -180]")),
        "the whole circle is [-180, 180]",
    );
    assert_refused(resolve(&plain, &keys("[150, 190]")), "not within");

    let known = compass("from: goal.bearing_deg, range: [0, 360]");
    for (heading, rate) in [
        ("[350, 30]", 0.25),
        ("[-10, 30]", 0.25),
        ("[150, -170]", 0.25),
        ("-90", 1.0),
        ("[-180, 180]", 0.5),
    ] {
        assert_rate(&known, &keys(heading), rate);
    }
    for other in [
        "range: [-3.14, 3.14]",
        "from: goal.distance_m, range: [0, 360]",
    ] {
        let reversed = resolve(&compass(other), &keys("[3, 1]"));
        assert_refused(
            reversed,
            "rules: property `p`: when.heading: the bounds [3, 1] are reversed",
        );
    }
}

#[test]
fn a_box_is_stated_in_words() {
    let text = rule(
        "when: {lidar: [{range_m: [1, .inf]}, {sector_deg: [-30, 0], range_m: [0, 0.5], beams: any}], last: 0.1},
   nearest: {ahead_m: {sector_deg: [-15, 15]}},
   never: {sum: {speed: 1, ahead_m: -0.3}, above: 0},
   always: [{speed: {between: [0, 0.5]}}, {all: [{last: {below: 0.2}}, {wish: {at_least: 1}}]}]",
    );
    let problem = resolve(&wisher(LIDAR, "range: [0, 1]"), &text).unwrap();
    let words = "When every beam reads at least 1 m, some beam from -30 to 0 deg reads 0 to 0.5 m and \
        last is 0.1 m/s, it must never be that speed - 0.3 * ahead_m is above 0 m/s, and it must \
        always be that (speed is from 0 to 0.5 m/s) or (last is below 0.2 m/s and wish is at least 1). \
        Here ahead_m is the nearest reading from -15 to 15 deg.";
    assert_eq!(problem.statement(), Some(words));
    assert_eq!(summary(&problem)["statement"], words);
    let properties = Properties::parse("rules", &text).unwrap();
    assert!(!problem.is_scene() && properties.iter().all(|it| !it.is_scene()));
}
