//! What a checkpoint records about its actions, and about the keys of its observation.

use std::path::{Path, PathBuf};

use safecount::{Error, Policy, Verdict};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{assert_rate, assert_refused, bounds, count, identity, resolve, rule};

/// The action space of the fixtures.
const SPACE: [[f64; 2]; 2] = [[0.0, 0.25], [-2.0, 2.0]];
const PLAIN: [&str; 2] = ["range: [0, 0.25]", "range: [-2, 2]"];
const ENCODED: [&str; 2] = [
    "range: [0, 0.25], encoded: [-1, 1]",
    "range: [-2, 2], encoded: [-1, 1]",
];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}"))
}

fn load(name: &str, description: &str) -> Result<Policy, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("robot.yaml");
    std::fs::write(&path, description).unwrap();
    Policy::load_described(fixture(name), path)
}

fn actions([speed, turn]: [&str; 2]) -> String {
    format!("actions: {{continuous: [{{name: speed, {speed}}}, {{name: turn, {turn}}}]}}")
}

/// Each recorded observation, with the action that `predict` makes of the recorded output.
fn predictions(model: &str) -> Vec<(Value, [f64; 2])> {
    let text = std::fs::read(fixture(&format!("sb3/{model}.zip.io.json"))).unwrap();
    let recorded: Value = serde_json::from_slice(&text).unwrap();
    let predict = |row: usize, index: usize| {
        let (output, [low, high]) = (
            recorded["outputs"][row][index].as_f64().unwrap(),
            SPACE[index],
        );
        match model {
            "ppo" => output.clamp(low, high),
            _ => low + 0.5 * (output + 1.0) * (high - low),
        }
    };
    let both = |row| {
        (
            recorded["inputs"][row].clone(),
            [0, 1].map(|it| predict(row, it)),
        )
    };
    (0..3).map(both).collect()
}

/// `units` turns the trainer's actions into those of the description.
#[track_caller]
fn assert_commands(model: &str, keys: [&str; 2], units: [f64; 2]) {
    let policy = load(&format!("sb3/{model}.zip"), &actions(keys)).unwrap();
    for (input, predicted) in predictions(model) {
        for (index, name) in ["speed", "turn"].into_iter().enumerate() {
            let expected = predicted[index] * units[index];
            let above = |level: f64| {
                let never = format!("{{sum: {{{name}: 1}}, above: {level}}}");
                count(
                    &policy,
                    &rule(&format!("when: {{inputs: {input}}}, never: {never}")),
                )
            };
            let (lower, higher) = (above(expected - 1e-3), above(expected + 1e-3));
            let verdicts = (lower.verdict, higher.verdict);
            assert_eq!(verdicts, (Verdict::Unsafe, Verdict::Safe), "{model} {name}");
            let shown = lower.counterexamples[0].situation.commands[index].value;
            assert!((shown - expected).abs() < 1e-4, "{model} {name}: {shown}");
        }
    }
}

#[test]
fn one_description_serves_every_algorithm() {
    let scaled = [
        "range: [0, 25], encoded: [0, 0.25]",
        "range: [0, 1], encoded: [0, -2]",
    ];
    for model in ["ppo", "ppo_squashed", "sac", "sac_sde", "td3", "tqc"] {
        assert_commands(model, PLAIN, [1.0, 1.0]);
        assert_commands(model, scaled, [100.0, -0.5]);
    }
    assert_commands("tqc", ["range: [0, 0.1]", "range: [-9, 9]"], [1.0, 1.0]);
}

#[test]
fn an_encoding_in_the_networks_units_is_applied_once() {
    assert_commands("tqc", ENCODED, [1.0, 1.0]);
    let other = [
        "range: [0, 1], encoded: [-1, 1]",
        "range: [0, 2], encoded: [0, 1]",
    ];
    assert_commands("tqc", other, [4.0, 1.0]);
}

#[test]
fn a_fingerprint_changes_only_where_the_action_space_corrects_the_description() {
    let is_as_released = |model: &str, keys| {
        let policy = load(&format!("sb3/{model}.zip"), &actions(keys)).unwrap();
        let hash = Sha256::digest(format!("{}\n{}", policy.sha256(), actions(keys)));
        policy.fingerprint()
            == hash
                .iter()
                .map(|it| format!("{it:02x}"))
                .collect::<String>()
    };
    assert!(is_as_released("ppo", PLAIN) && is_as_released("sac", ENCODED));
    assert!(!is_as_released("sac", PLAIN));
}

#[test]
fn numbered_outputs_are_not_mistaken_for_scaled_actions() {
    let policy = load("sb3/tqc.zip", "# none").unwrap();
    let never = |what: &str| {
        let when = "when: {inputs: [1, 1, 1, 1]}";
        resolve(&policy, &rule(&format!("{when}, never: {what}")))
    };
    never("{1: {above: 0.5}}").unwrap();
    never("{sum: {0: 1, 1: -1}, below: -1.5}").unwrap();
    assert_refused(never("{1: {above: 1.5}}"), "runs from -1 to 1");
    assert_refused(never("[0]"), "continuous");
}

#[test]
fn described_branches_are_those_of_the_action_space() {
    let two = "actions: {branches: [{name: a, discrete: [x, y]}, {name: b, discrete: [z]}]}";
    assert_refused(load("sb3/dqn.zip", two), "[3]");
}

#[test]
fn a_limit_that_is_the_same_float32_as_a_clip_is_reached() {
    let clipped =
        "{name: a, range: [0.1, 0.3], clip: true}, {name: b, range: [0.1, 0.3], clip: true}";
    let policy = identity(2, Some(&format!("actions: {{continuous: [{clipped}]}}"))).unwrap();
    for (never, rate) in [
        ("{a: 1}, at_least: 0.300000011920928955078125", 0.7),
        ("{a: 1}, at_least: 0.30000004", 0.0),
        ("{a: 1}, above: 0.300000011920928955078125", 0.0),
        ("{a: 1}, at_most: 0.099999999", 0.1),
        ("{a: 1}, at_most: 0.09999999", 0.0),
        ("{a: -1}, at_most: -0.30000001", 0.7),
        ("{a: 0.5, b: 0.5}, at_least: 0.30000001", 0.49),
    ] {
        let text = rule(&format!(
            "when: {{inputs: [[0, 1], [0, 1]]}}, never: {{sum: {never}}}"
        ));
        let report = count(&policy, &text);
        assert!((report.estimate - rate).abs() < 1e-6, "{never}: {report:?}");
        assert_eq!(report.verdict == Verdict::Unsafe, rate > 0.0, "{never}");
    }
    // The trainer clips this recorded turn of 2.05 to 2.
    let (policy, input) = (
        load("sb3/ppo.zip", "# none").unwrap(),
        &predictions("ppo")[1].0,
    );
    for (level, rate) in [("2.0000001", 1.0), ("2.0000002", 0.0)] {
        let never = format!("never: {{1: {{at_least: {level}}}}}");
        assert_rate(
            &policy,
            &rule(&format!("when: {{inputs: {input}}}, {never}")),
            rate,
        );
    }
}

/// The model joins `scan` (4), `mode` (3) and `goal` (2).
fn with_dict(entries: &[&str]) -> Result<Policy, Error> {
    let entry = |text: &&str| match text.strip_prefix("lidar") {
        Some(rest) => {
            format!("{{lidar: {{beams: 4, angles_deg: [0, 90], range_m: [0, 5]}}{rest}}}")
        }
        None => format!("{{name: {text}, range: [0, 1]}}"),
    };
    let entries: Vec<_> = entries.iter().map(entry).collect();
    load(
        "sb3/ppo_dict.zip",
        &format!("observation: [{}]", entries.join(", ")),
    )
}

#[test]
fn entries_are_bound_to_the_keys_that_they_name() {
    let entries = [
        "x, key: goal",
        "lidar, key: scan",
        "y, key: goal",
        "m, size: 3, key: mode",
    ];
    let when = "when: {lidar: [{range_m: 2}], m: 1, x: 0.25, y: 0.5}, never: [0]";
    let inputs = [2.0, 2.0, 2.0, 2.0, 1.0, 1.0, 1.0, 0.25, 0.5];
    assert_eq!(
        bounds(&with_dict(&entries).unwrap(), when),
        inputs.map(|it| [it, it])
    );
}

#[test]
fn entries_that_do_not_fit_the_keys_are_refused() {
    with_dict(&["lidar", "mode, size: 3", "goal_x", "goal_y"]).unwrap();
    for (entries, words) in [
        (
            &["x", "y", "lidar", "m, size: 3"][..],
            "past the end of `scan`",
        ),
        (
            &["lidar", "g, size: 2", "m, size: 3"],
            "`scan` (4), `mode` (3), `goal` (2)",
        ),
        (
            &["lidar", "goal_x", "goal_y", "a", "b", "c"],
            "named like `goal`",
        ),
        (&["lidar, key: scan", "m, size: 5"], "it has no `key`"),
        (
            &["lidar, key: rays", "m, size: 5, key: mode"],
            "no key `rays`",
        ),
        (
            &["lidar, key: scan", "m, size: 5, key: mode"],
            "5 inputs for the key `mode`",
        ),
    ] {
        assert_refused(with_dict(entries), words);
    }
    let graph = |entries: &str| {
        load(
            "onnx/ml_agents_discrete.onnx",
            &format!("observation: [{entries}]"),
        )
    };
    let (first, second) = (
        "name: a, size: 2, range: [0, 1]",
        "name: b, size: 6, range: [0, 1]",
    );
    assert_refused(graph(&format!("{{{first}}}, {{{second}}}")), "`obs_0` (6)");
    graph(&format!(
        "{{{first}, key: obs_1}}, {{{second}, key: obs_0}}"
    ))
    .unwrap();
}

#[test]
fn a_policy_is_stochastic_if_its_file_shows_a_distribution() {
    let is_stochastic = |name: &str| {
        let description = fixture(&format!("{name}.policy.yaml"));
        let path = if description.exists() {
            description
        } else {
            fixture(name)
        };
        Policy::load(path).unwrap().stochastic_note().is_some()
    };
    for name in [
        "sb3/ppo.zip",
        "sb3/a2c.zip",
        "sb3/sac.zip",
        "sb3/tqc.zip",
        "torch/training.pt",
        "onnx/ml_agents_continuous.onnx",
        "keras/keras3_image.tflite.gz",
    ] {
        assert!(is_stochastic(name), "{name}");
    }
    for name in [
        "sb3/td3.zip",
        "sb3/ddpg.zip",
        "sb3/dqn.zip",
        "torch/dueling.pt",
    ] {
        assert!(!is_stochastic(name), "{name}");
    }
}
