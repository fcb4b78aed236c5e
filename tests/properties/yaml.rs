use safecount::{Properties, Verdict};

use crate::{assert_rate, assert_refused, bounds, count, identity, resolve, rule};

const DISCRETE: &str = "
observation:
  - lidar: {beams: 2, angles_deg: [30, -30], range_m: [0, 4], encoded: [1, 0]}
  - {name: goal, range: [-180, 180], encoded: [-1, 1]}
actions: {discrete: [left, right, ahead]}";

const CONTINUOUS: &str = "
actions:
  continuous:
    - {name: speed, range: [0, 0.2], encoded: [-1, 1]}
    - {name: turn, range: [-2, 2], encoded: [1, -1]}";

/// The beams that a sector selects, on a lidar given as `beams` and `angles_deg`.
fn selected(beams: usize, angles: &str, sector: &str) -> Vec<usize> {
    let lidar = format!("{{beams: {beams}, angles_deg: {angles}, range_m: [0, 2]}}");
    let policy = identity(beams, Some(&format!("observation: [lidar: {lidar}]"))).unwrap();
    let keys = format!("when: {{lidar: [{{sector_deg: {sector}, range_m: 1}}]}}, never: [0]");
    let bounds = bounds(&policy, &keys);
    (0..beams)
        .filter(|&beam| bounds[beam] == [1.0; 2])
        .collect()
}

#[test]
fn sectors_run_counter_clockwise_and_wrap() {
    //    1  0  7
    //    2  ^  6
    //    3  4  5
    let round = |sector| selected(8, "[0, 315]", sector);
    assert_eq!(round("[-45, 45]"), [0, 1, 7]);
    assert_eq!(round("[315, 45]"), [0, 1, 7]);
    assert_eq!(round("[135, -135]"), [3, 4, 5]);
    assert_eq!(round("[10, -10]"), [1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(round("[-180, 180]").len(), 8);
    assert_eq!(round("-90"), [6]);
    assert_eq!(selected(5, "[90, -90]", "[0, 90]"), [0, 1, 2]);
    assert_eq!(selected(5, "[-180, 180]", "[170, 180]"), [0, 4]);
}

#[test]
fn a_beam_exactly_on_an_end_is_included() {
    // In floats, 3 * 0.1 lies above 0.3.
    assert_eq!(selected(11, "[0, 1]", "[0.1, 0.3]"), [1, 2, 3]);
    assert_eq!(selected(11, "[0, 1]", "[0.1000001, 0.2999999]"), [2]);
}

#[test]
fn later_entries_override_and_the_rest_keeps_its_range() {
    let policy = identity(3, Some(DISCRETE)).unwrap();
    let (all, left) = ("{range_m: [1, 2]}", "{sector_deg: [0, 90], range_m: 0.4}");
    let when = |entries: String| {
        bounds(
            &policy,
            &format!("when: {{lidar: [{entries}]}}, never: left"),
        )
    };
    assert_eq!(
        when(format!("{all}, {left}")),
        [[0.9, 0.9], [0.5, 0.75], [-1.0, 1.0]]
    );
    assert_eq!(
        when(format!("{left}, {all}")),
        [[0.5, 0.75], [0.5, 0.75], [-1.0, 1.0]]
    );
    assert_eq!(
        bounds(&policy, "never: left"),
        [[0.0, 1.0], [0.0, 1.0], [-1.0, 1.0]]
    );
}

#[test]
fn a_sector_covers_every_lidar_block() {
    let description = "
observation:
  - lidar: {beams: 2, angles_deg: [0, 90], range_m: [0, 2]}
  - {name: goal, range: [0, 5]}
  - lidar: {beams: 1, angles_deg: 0, range_m: [0, 4], encoded: [0, 1]}";
    let policy = identity(4, Some(description)).unwrap();
    let keys = "when: {lidar: [{sector_deg: 0, range_m: 1}], goal: 3}, never: [0]";
    assert_eq!(
        bounds(&policy, keys),
        [[1.0, 1.0], [0.0, 2.0], [3.0, 3.0], [0.25, 0.25]]
    );
}

#[test]
fn forbidden_actions_add_up_and_counterexamples_speak_in_metres() {
    let policy = identity(3, Some(DISCRETE)).unwrap();
    let never = |actions| rule(&format!("when: {{goal: [0, 180]}}, never: {actions}"));
    assert_rate(&policy, &never("[left, ahead, 0]"), 2.0 / 3.0);
    let report = assert_rate(&policy, &never("[right]"), 1.0 / 3.0);
    let example = &report.counterexamples[0];
    let situation = &example.situation;
    assert_eq!(situation.actions, ["right"]);
    assert_eq!(situation.scans[0].angles_deg, [30.0, -30.0]);
    assert_eq!(situation.scans[0].ranges_m[1], 4.0 - 4.0 * example.input[1]);
    assert_eq!(situation.features[0].value, 180.0 * example.input[2]);
}

#[test]
fn a_tie_counts_as_choosing_each_action() {
    let policy = identity(3, Some(DISCRETE)).unwrap();
    let text = rule("when: {lidar: [{range_m: 2}], goal: [-90, 0]}, never: [right]");
    let report = assert_rate(&policy, &text, 1.0);
    assert_eq!(
        report.counterexamples[0].situation.actions,
        ["left", "right"]
    );
}

#[test]
fn continuous_limits_are_in_the_actions_units() {
    let policy = identity(2, Some(CONTINUOUS)).unwrap();
    let never = |limits| {
        rule(&format!(
            "when: {{inputs: [[-1, 1], [-1, 0]]}}, never: {limits}"
        ))
    };
    assert_rate(&policy, &never("{speed: {above: 0.05}}"), 0.75);
    assert_rate(&policy, &never("{speed: {below: 0.05}}"), 0.25);
    assert_rate(&policy, &never("{turn: {below: 0.5}}"), 0.25);
    assert_rate(
        &policy,
        &never("[{speed: {below: 0.1}}, {turn: {above: 1}}]"),
        0.75,
    );
    let report = assert_rate(&policy, &never("{turn: {above: 0.5}}"), 0.75);
    assert!(report.counterexamples[0].situation.commands[1].value > 0.5);

    let on_the_limit = rule("when: {inputs: [-0.5, [0, 1]]}, never: {speed: {above: 0.05}}");
    assert_eq!(count(&policy, &on_the_limit).verdict, Verdict::Safe);
}

#[test]
fn faults_that_show_without_a_policy_are_found_on_reading() {
    for (keys, words) in [
        ("never: []", "no action is named"),
        ("never: ", "no action is named"),
        ("never: [-1]", "expected actions such as"),
        ("when: {goal: 0}", "missing field `never`"),
        ("never: [0], never: [1]", "duplicate field `never`"),
        (
            "never: [0], allways: [1]",
            "rules: line 2, column 25: properties[0]: unknown field `allways`",
        ),
        (
            "never: [0], when: {goal: 0, goal: 1}",
            "duplicate field `goal`",
        ),
        ("never: [0], when: {goal: }", "when.goal: no value"),
        ("never: [0], when: {lidar: [range_m: [1, 0]]}", "reversed"),
        ("never: [0], when: {goal: [1]}", "invalid length 1"),
        ("never: [0], when: {lidar: []}", "no entries"),
        (
            "never: [0], when: {lidar: [{sector_deg: [0, 1]}]}",
            "missing field `range_m`",
        ),
        (
            "never: [0], when: {lidar: [{sector_deg: , range_m: 1}]}",
            "no value",
        ),
        ("never: [0], when: {inputs: [0], goal: 0}", "no other key"),
        ("never: [0], max_rate: 5", "5% is 0.05"),
        ("never: [0], max_rate: -0.1", "from 0 to 1"),
        ("never: [0], max_rate: .nan", "from 0 to 1"),
        ("never: [0], max_rate: ", "max_rate"),
        ("never: {speed: {above: 0, below: 1}}", "all of them or any"),
        (
            "never: {speed: {above: 0}, turn: {above: 0}}",
            "all of them or any",
        ),
        ("never: {speed: {over: 0}}", "unknown field `over`"),
        ("never: {speed: {}}", "needs `above` or `below`"),
        (
            "never: [0]}\n- {name: p, never: [1]",
            "properties[1]: an earlier property is named `p`",
        ),
    ] {
        assert_refused(Properties::parse("rules", &rule(keys)), words);
    }
    assert_refused(Properties::parse("rules", "properties: []"), "empty");
    assert_refused(
        Properties::parse("rules", "# later"),
        "missing field `properties`",
    );
    let tabs = Properties::parse("rules", "# é\nproperties:\n\t- name: a");
    assert_refused(tabs, "line 3, column 1: YAML is indented with spaces");
    assert_refused(Properties::parse("rules", "```yaml"), "'`' cannot start");
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let nest = |depth| {
        rule(&format!(
            "never: {}0{}",
            "[".repeat(depth),
            "]".repeat(depth)
        ))
    };
    assert_refused(Properties::parse("rules", &nest(200)), "more than 128 deep");
    assert_refused(
        Properties::parse("rules", &nest(1 << 20)),
        "more than 128 deep",
    );
    let doubling = (1..60).map(|level| format!(", &a{level} [*a{0}, *a{0}]", level - 1));
    let text = rule(&format!("never: [&a0 0{}]", doubling.collect::<String>()));
    assert_refused(Properties::parse("rules", &text), "more than 100 times");
    let list = format!("[{}]", ["0"; 2000].join(","));
    let square = rule(&format!("never: [&a {list}{}]", ", *a".repeat(2000)));
    let words = "with its aliases written out, the YAML holds more than 1048576 values";
    assert_refused(Properties::parse("rules", &square), words);
    let hidden = rule(&format!("never: {}", "[']', # ]\n".repeat(1 << 16)));
    assert_refused(
        Properties::parse("rules", &hidden),
        "line 129: the YAML nests",
    );
    let remarks = "# [0, 1)\n".repeat(1000) + &rule("never: 0");
    assert!(Properties::parse("rules", &remarks).is_ok());
}

#[test]
fn an_alias_means_its_own_anchor_or_is_refused() {
    let policy = identity(4, None).unwrap();
    let keys = |second: &str| {
        format!("never: 0, when: {{inputs: [&a [0, 1], &{second} [2, 3], &c [4, 5], *{second}]}}")
    };
    assert_eq!(bounds(&policy, &keys("b"))[3], [2.0, 3.0]);
    let words = "line 2: the anchor `&a` of line 2 is set again";
    assert_refused(resolve(&policy, &rule(&keys("a"))), words);
    let remarks = format!("# &b [6, 7]\n{} # &b or *b", rule(&keys("b")));
    assert!(resolve(&policy, &remarks).is_ok());
}

#[test]
fn faults_that_depend_on_the_policy_say_what_it_has() {
    let discrete = identity(3, Some(DISCRETE)).unwrap();
    for (keys, words) in [
        (
            "never: [back]",
            "rules: property `p`: never: robot has no action `back`; it has left, right, ahead",
        ),
        ("never: [3]", "there is no output 3"),
        ("never: {left: {above: 0}}", "are discrete"),
        (
            "never: left, when: {gaol: 0}",
            "no input `gaol`; it has lidar, goal",
        ),
        (
            "never: left, when: {goal: [0, 181]}",
            "when.goal: [0, 181] is not within",
        ),
        (
            "never: left, when: {lidar: [{sector_deg: [-9, 9], range_m: 1}]}",
            "holds no beam; the lidar has 2 beams from 30 to -30",
        ),
        (
            "never: left, when: {lidar: [{sector_deg: [180, -180], range_m: 1}]}",
            "full turn",
        ),
        (
            "never: left, when: {inputs: [0, 0]}",
            "2 ranges given, but robot has 3 inputs",
        ),
        (
            "never: left, when: {inputs: [0, 0, [0, 1e39]]}",
            "when.inputs[2]",
        ),
    ] {
        assert_refused(resolve(&discrete, &rule(keys)), words);
    }
    for (description, never, words) in [
        (Some(CONTINUOUS), "[speed]", "are continuous"),
        (Some(CONTINUOUS), "[0]", "are continuous"),
        (
            Some(CONTINUOUS),
            "{speed: {above: 0.3}}",
            "0.3 is not within the action's range [0, 0.2]",
        ),
        (Some(CONTINUOUS), "{sped: {above: 0}}", "it has speed, turn"),
        (
            Some("actions: {discrete: [1, 2]}"),
            "[1]",
            "both an output's number",
        ),
        (
            None,
            "[left]",
            "nothing says which output of robot is `left`",
        ),
    ] {
        let text = rule(&format!("when: {{inputs: [0, 0]}}, never: {never}"));
        assert_refused(resolve(&identity(2, description).unwrap(), &text), words);
    }
    let bare = identity(1, None).unwrap();
    assert_refused(
        resolve(&bare, &rule("never: [0]")),
        "nothing says what the inputs",
    );
    assert_refused(
        resolve(&bare, &rule("when: {inputs: [0]}, never: [0]")),
        "makes no choice",
    );
}
