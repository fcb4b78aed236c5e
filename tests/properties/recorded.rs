//! Recorded inputs and outputs in a description.

use safecount::Policy;

use crate::{assert_refused, identity, tiny};

fn load(keys: &str) -> Result<Policy, safecount::Error> {
    identity(2, Some(&format!("recorded: {{{keys}}}")))
}

#[test]
fn they_are_checked_at_load() {
    let policy = load("inputs: [[1, 2e3]], outputs: [[1.00005, 2000.1]]").unwrap();
    let summary = policy.summary().to_string();
    assert!(summary.contains("match for 1 recorded input"), "{summary}");
    let off = "inputs: [[1, 2]], outputs: [[1, 2.01]]";
    assert_refused(
        load(off),
        "outputs[0][1], recorded as 2.01 and computed as 2",
    );
    load(&format!("{off}, tolerance: 0.01")).unwrap();
}

#[test]
fn a_recording_that_checks_nothing_is_refused() {
    for (keys, words) in [
        ("", "give either `file`"),
        ("inputs: [[1, 2]]", "`outputs` is missing"),
        (
            "inputs: [], outputs: []",
            "recorded: inputs: the list is empty",
        ),
        ("inputs: [[1, 2]], outputs: [[1, .nan]]", "recorded as NaN"),
        ("inputs: [[1, 2]], outputs: [[1, .inf]]", "recorded as inf"),
        (
            "inputs: [[1, 2]], outputs: [[1]]",
            "outputs[0] has length 1",
        ),
        ("inputs: [[1]], outputs: [[1]]", "inputs[0]: 1 values given"),
        (
            "inputs: [[1, 2]], outputs: [[0, 0]], tolerance: .nan",
            "from 0 to 1",
        ),
        ("file: io.json", "given as text cannot name a file"),
    ] {
        assert_refused(load(keys), words);
    }
}

#[test]
fn a_file_is_found_from_the_description() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    let checkpoint = write("robot.onnx", &tiny::identity(1));
    let description = write(
        "robot.yaml",
        b"checkpoint: robot.onnx\nrecorded: {file: io.json}",
    );
    assert_refused(
        Policy::load(&description),
        "recorded: io.json: no such file",
    );
    write("io.json", br#"{"inputs": [[3]], "outputs": [[3]]}"#);
    Policy::load(&description).unwrap();
    write("io.json", br#"{"inputs": [[3]], "outputs": [[4]]}"#);
    let described = Policy::load_described(checkpoint, description);
    assert_refused(described, "robot does not compute what was recorded");
}
