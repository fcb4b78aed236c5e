use safecount::{ErrorKind, Policy};

use crate::{assert_refused, identity, tiny};

#[test]
fn faults_in_the_observation_are_named_with_their_place() {
    for (entry, words) in [
        (
            "{name: a, range: [1, 0]}",
            "line 2, column 20: observation[0].range: the bounds [1, 0] are reversed",
        ),
        (
            "{name: a, range: [1, 1]}",
            "observation[0]: the range must have two different ends",
        ),
        ("{name: a, range: [0, .inf]}", "not a finite number"),
        ("{name: a, range: [0, .nan]}", "not a finite number"),
        ("{name: a, range: [0, 1e39]}", "beyond the range of float32"),
        ("{name: a, range: [0, 1e999999999]}", "expected a number"),
        ("{name: a, range: [0, 0,5]}", "invalid length 3"),
        (
            "{name: a, range: [0, 1], encoded: [1, 1]}",
            "two different ends",
        ),
        ("{name: a, range: [0, 1], encoded: }", "no value"),
        (
            "{name: a, range: [0, 1], encode: [0, 2]}",
            "unknown field `encode`",
        ),
        (
            "{name: a, range: [0, 1], range: [0, 2]}",
            "duplicate field `range`",
        ),
        ("{name: a}", "`a` has no `range`"),
        ("{range: [0, 1]}", "needs `lidar` or `name`"),
        ("{name: lidar, range: [0, 1]}", "choose another name"),
        ("{name: \"a\\e[2J\", range: [0, 1]}", "control character"),
        (
            "{name: a, range: [0, 1]}\n- {name: a, range: [0, 1]}",
            "two inputs are named `a`",
        ),
        (
            "{name: a, range: [0, 1]}",
            "observation: this describes 1 input, but robot has 2",
        ),
        (
            "lidar: {beams: 4000000000, angles_deg: [0, 9], range_m: [0, 1]}",
            "4000000000 inputs",
        ),
        (
            "lidar: {beams: 0, angles_deg: [0, 9], range_m: [0, 1]}",
            "at least 1",
        ),
        (
            "lidar: {beams: 1, angles_deg: [0, 9], range_m: [0, 1]}",
            "one beam has one angle",
        ),
        (
            "lidar: {beams: 2, angles_deg: 9, range_m: [0, 1]}",
            "one angle",
        ),
        (
            "lidar: {beams: 2, angles_deg: [0, 361], range_m: [0, 1]}",
            "more than 360",
        ),
        (
            "lidar: {beams: 2, angles_deg: [0, 9], range_m: [-1, 1]}",
            "below 0",
        ),
        (
            "lidar: {beams: 2, range_m: [0, 1]}",
            "missing field `angles_deg`",
        ),
        (
            "lidar: {beams: 2, angles_deg: [0, 9], range_m: [0, 1]}\n  encoded: [1, 0]",
            "stands alone",
        ),
    ] {
        assert_refused(
            identity(2, Some(&format!("observation:\n- {entry}"))),
            words,
        );
    }
}

#[test]
fn faults_in_the_other_sections_are_named() {
    for (text, words) in [
        (
            "action: {discrete: [a, b]}",
            "description of robot: line 1, column 1: unknown field",
        ),
        ("actions: {discrete: [a, a]}", "two actions are named `a`"),
        (
            "actions: {discrete: [a, b, c]}",
            "this describes 3 outputs, but robot has 2",
        ),
        ("actions: {discrete: [a, b], continuous: []}", "either"),
        ("actions:", "either"),
        (
            "actions: {discrete: [a, b]}\nactions: {discrete: [b, a]}",
            "duplicate field",
        ),
        (
            "actions: {continuous: [{name: v}]}",
            "missing field `range`",
        ),
        ("properties: []", "holds properties"),
    ] {
        assert_refused(identity(2, Some(text)), words);
    }
    let error = identity(2, Some("actions: {discrete: [a]}")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Mismatch);
}

#[test]
fn every_section_is_optional() {
    for text in ["", "# nothing yet", "network:"] {
        let summary = identity(2, Some(text)).unwrap().summary().to_string();
        assert_eq!(summary.matches("not described").count(), 2);
    }
}

#[test]
fn network_keys_cannot_contradict_the_checkpoint() {
    let layer = vec![vec![1.0, 0.0], vec![0.0, 1.0]];
    let load = |head, keys: &str| {
        let checkpoint = tiny::network(&[layer.clone(), layer.clone()], head);
        Policy::from_bytes("robot", &checkpoint, Some(&format!("network: {{{keys}}}")))
    };
    load(None, "activations: [ReLU, linear]").unwrap();
    load(Some("Softmax"), "activations: [relu, softmax]").unwrap();
    assert_refused(
        load(None, "activations: [relu, tanh]"),
        "which has [relu, linear]",
    );
    assert_refused(load(None, "activations: [relu]"), "contradicts");
    assert_refused(load(None, "head: dueling"), "network.head");
    assert_refused(load(None, "output: actions"), "network.output");
}

#[test]
fn a_key_that_the_format_does_not_use_is_refused() {
    let bytes = include_bytes!("../fixtures/torch/legacy.pt");
    let unused = "network: {activations: [relu, relu, relu, tanh], epsilon: 1}";
    let loaded = safecount::Policy::from_bytes("actor", bytes, Some(unused));
    crate::assert_refused(loaded, "network.epsilon");
}
