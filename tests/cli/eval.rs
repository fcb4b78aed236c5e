use serde_json::json;

use crate::{TestDir, tiny};

const EVAL: &str = "eval robot.onnx --inputs io.json";

#[test]
fn it_prints_the_outputs() {
    let dir = TestDir::new();
    let recording = "\u{feff}{\"inputs\": [[1, -2, 0.5], [0, 0, 3]], \"runtime\": \"any\"}";
    dir.write("io.json", tiny::gzip(recording.as_bytes()));
    let expected = json!({"outputs": [[1.0, -2.0, 0.5], [0.0, 0.0, 3.0]]});
    assert_eq!(dir.run(EVAL).exits(0).json(), expected);
}

#[test]
fn recorded_outputs_are_checked() {
    let dir = TestDir::new();
    dir.write(
        "io.json",
        r#"{"inputs": [[0, 1000, 0]], "outputs": [[0.00005, 1000.05, 0]]}"#,
    );
    dir.run(EVAL).exits(0);
    dir.write(
        "io.json",
        r#"{"inputs": [[0, 1, 0]], "outputs": [[0, 1, 0.001]]}"#,
    );
    let ran = dir.run(EVAL).exits(1);
    assert!(
        ran.stderr.contains("outputs[0][2], recorded as 0.001"),
        "{}",
        ran.stderr
    );
    assert_eq!(ran.json(), json!({"outputs": [[0.0, 1.0, 0.0]]}));
    dir.run(&format!("{EVAL} --tolerance 0.01")).exits(0);
}

#[test]
fn a_recording_that_does_not_fit_is_refused() {
    let dir = TestDir::new();
    dir.assert_refused(EVAL, "io.json: no such file");
    for (recording, words) in [
        (
            r#"{"inputs": [[0, 0]]}"#,
            "io.json: inputs[0]: 2 values given",
        ),
        (r#"{"inputs": []}"#, "empty"),
        (r#"{"inputs": [0, 0, 0]}"#, "the form is"),
        (r#"{"input": [[0, 0, 0]]}"#, "missing field `inputs`"),
        (r#"{"inputs": [[0, 0, 1e39]]}"#, "inputs[0][2]"),
        (
            r#"{"inputs": [[0, 0, 0]], "outputs": []}"#,
            "`outputs` has length 0",
        ),
        (
            r#"{"inputs": [[0, 0, 0]], "outputs": [[0]]}"#,
            "outputs[0] has length 1",
        ),
    ] {
        dir.write("io.json", recording);
        dir.assert_refused(EVAL, words);
    }
}
