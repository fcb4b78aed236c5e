//! The ways in which a description can lay out the inputs and the outputs.

use safecount::Policy;

use crate::{assert_rate, assert_refused, bounds, identity, resolve, rule, summary};

fn robot(width: usize, entries: &str) -> Policy {
    identity(width, Some(&format!("observation: [{entries}]"))).unwrap()
}

/// The inputs that one entry of `when.lidar` selects.
fn selected(policy: &Policy, keys: &str) -> Vec<u64> {
    let text = rule(&format!(
        "when: {{lidar: [{{range_m: 1, {keys}}}]}}, never: 0"
    ));
    let summary = summary(&resolve(policy, &text).unwrap());
    let beams = summary["sectors"][0]["beams"].as_array().unwrap().iter();
    beams.map(|beam| beam["input"].as_u64().unwrap()).collect()
}

#[test]
fn beams_may_be_listed_or_share_a_circle() {
    let lidar = |width, keys| robot(width, &format!("lidar: {{range_m: [0, 2], {keys}}}"));
    let listed = lidar(5, "angles_deg: [0, -30, 30, -60, 60]");
    assert_eq!(selected(&listed, "sector_deg: [0, 90]"), [0, 2, 4]);
    let round = lidar(7, "beams: 7, angles_deg: 0, full_circle: counter_clockwise");
    assert_eq!(selected(&round, "sector_deg: [-52, 51]"), [0, 6]);
    let reversed = lidar(4, "beams: 4, angles_deg: 180, full_circle: clockwise");
    assert_eq!(selected(&reversed, "sector_deg: [0, 90]"), [1, 2]);
}

#[test]
fn entries_choose_among_sensors_and_frames() {
    let policy = robot(
        7,
        "lidar: {name: front, beams: 2, angles_deg: [0, 9], range_m: [0, 2], frames_ago: [2, 1, 0]},
         lidar: {name: rear, angles_deg: 180, range_m: [0, 2]}",
    );
    assert_eq!(selected(&policy, "sector_deg: 0"), [0, 2, 4]);
    assert_eq!(selected(&policy, "frames_ago: 0"), [4, 5, 6]);
    assert_eq!(
        selected(&policy, "name: front, frames_ago: [0, 2]"),
        [0, 1, 4, 5]
    );
    for (keys, words) in [
        (
            "name: top",
            "no lidar named `top`; it has lidar front, 2 frames ago;",
        ),
        (
            "name: rear, frames_ago: [0, 1]",
            "no scan with `frames_ago: 1`",
        ),
    ] {
        let text = rule(&format!(
            "when: {{lidar: [{{range_m: 1, {keys}}}]}}, never: 0"
        ));
        assert_refused(resolve(&policy, &text), words);
    }
}

#[test]
fn a_reciprocal_is_uniform_in_what_the_network_sees() {
    let policy = robot(
        2,
        "lidar: {angles_deg: 0, range_m: [0.5, 5], encoded: [1, 0.1], encoding: reciprocal},
         {name: goal, range: [1, 4], encoding: reciprocal}",
    );
    let when = "when: {lidar: [{range_m: [1, 2]}], goal: [2, .inf]}";
    assert_eq!(
        bounds(&policy, &format!("{when}, never: 0")),
        [[0.25, 0.5]; 2]
    );
    let text = rule(&format!("{when}, never: {{0: {{above: 0.375}}}}"));
    let example = &assert_rate(&policy, &text, 0.5).counterexamples[0];
    assert!((example.situation.scans[0].ranges_m[0] - 0.5 / example.input[0]).abs() < 1e-12);

    let past_the_pole = rule("when: {inputs: [[-1, 0], 0]}, never: 1");
    let example = &assert_rate(&policy, &past_the_pole, 1.0).counterexamples[0];
    assert!(example.situation.scans[0].ranges_m[0] > 1e38);
}

#[test]
fn a_member_overrides_its_group() {
    let policy = robot(
        4,
        "{name: goal, parts: [x, y], range: [-5, 5]}, {name: last, size: 2, range: [-1, 1]}",
    );
    assert_eq!(
        bounds(
            &policy,
            "when: {goal.y: 3, goal: [0, 1], last.0: 0}, never: 0"
        ),
        [[0.0, 1.0], [3.0, 3.0], [0.0, 0.0], [-1.0, 1.0]]
    );
}

#[test]
fn ranges_are_clipped_as_the_policy_clips_them() {
    let policy = robot(
        2,
        "lidar: {angles_deg: 0, range_m: [1, 3], encoded: [1, 0]},
         {name: goal, range: [0, 5], clip: true}",
    );
    for (when, expected, notices) in [
        ("lidar: [{range_m: [0, 2]}]", [[0.5, 1.0], [0.0, 5.0]], 1),
        (
            "lidar: [{range_m: [4, 9]}], goal: 7",
            [[0.0; 2], [5.0; 2]],
            2,
        ),
        ("lidar: [{range_m: [2, .inf]}]", [[0.0, 0.5], [0.0, 5.0]], 0),
    ] {
        let keys = format!("when: {{{when}}}, never: 0");
        assert_eq!(bounds(&policy, &keys), expected);
        assert_eq!(
            resolve(&policy, &rule(&keys)).unwrap().notices().len(),
            notices
        );
    }
}

#[test]
fn faults_in_a_layout_are_named() {
    let refused = |text: String, words| assert_refused(identity(2, Some(&text)), words);
    for (keys, words) in [
        ("angles_deg: [0, 9]", "missing field `beams`"),
        ("beams: 2, angles_deg: [0, 1, 2]", "3 angles for 2 beams"),
        (
            "angles_deg: 0, full_circle: clockwise",
            "missing field `beams`",
        ),
        (
            "beams: 2, angles_deg: [0, 9], full_circle: clockwise",
            "angle alone",
        ),
        ("angles_deg: 0, frames_ago: [1, 1]", "a frame twice"),
        ("angles_deg: 0, frames_ago: -1", "not -1"),
        ("angles_deg: 0, encoding: reciprocal", "range above 0"),
    ] {
        refused(
            format!("observation: [lidar: {{range_m: [0, 1], {keys}}}]"),
            words,
        );
    }
    for (keys, words) in [
        ("size: 4000000000", "4000000000 inputs"),
        ("size: 0", "at least one input"),
        ("size: 2, parts: [x, y]", "either `size` or `parts`"),
        ("parts: [x, x]", "two inputs are named `a.x`"),
    ] {
        refused(
            format!("observation: [{{name: a, range: [0, 1], {keys}}}]"),
            words,
        );
    }
    let two = "continuous: [{name: a, range: [0, 1]}, {name: b, range: [0, 1]}]";
    for (keys, words) in [
        ("branches: [{name: a, discrete: []}]", "`a` has no actions"),
        (
            "discrete: [a, b], derived: [{name: c, sum: {a: 1}}]",
            "only continuous",
        ),
        (
            &format!("{two}, derived: [{{name: c, sum: {{d: 1}}}}]"),
            "`d` is not among",
        ),
        (
            &format!("{two}, derived: [{{name: a, sum: {{b: 1}}}}]"),
            "named `a`",
        ),
    ] {
        refused(format!("actions: {{{keys}}}"), words);
    }
}

#[test]
fn a_sector_holds_the_beams_that_whole_numbers_say() {
    let angles = [0, 360, -90, 45, 45, 725, -180, 180, -1, 270, -400];
    let keys = format!("lidar: {{range_m: [0, 2], angles_deg: {angles:?}}}");
    let policy = robot(angles.len(), &keys);
    for start in (-450..=450).step_by(45).chain([-1, 359]) {
        for width in [0, 1, 45, 180, 315, 359, 360] {
            let holds = |angle: i32| (angle - start).rem_euclid(360) <= width;
            let held = (0..).zip(angles).filter(|it| holds(it.1)).map(|it| it.0);
            let expected: Vec<u64> = held.collect();
            let sector = format!("sector_deg: [{start}, {}]", start + width);
            if expected.is_empty() {
                let keys = format!("when: {{lidar: [{{range_m: 1, {sector}}}]}}, never: 0");
                assert_refused(resolve(&policy, &rule(&keys)), "holds no beam");
            } else {
                assert_eq!(selected(&policy, &sector), expected, "{sector}");
            }
        }
    }
}

#[test]
fn a_group_cannot_have_the_name_of_another_groups_member() {
    let entries = "observation: [{name: a, parts: [b], range: [0, 1]}, \
                   {name: a.b, size: 1, range: [0, 100], encoded: [0, 1]}]";
    assert_refused(identity(2, Some(entries)), "two inputs are named `a.b`");
}
