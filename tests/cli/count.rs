use serde_json::json;

use crate::{PROPERTIES, Ran, TestDir, tiny};

const COUNT: &str = "count robot.yaml rules.yaml";

#[test]
fn json_has_the_rates_and_counterexamples() {
    let dir = TestDir::new();
    dir.write("packed.onnx.gz", tiny::gzip(&tiny::identity(3)));
    let line = "count packed.onnx.gz rules.yaml --describe robot.yaml --json --method exact \
                --backend cpu --threads 1 --counterexamples 2 --confidence 0.9 --memory-limit 64M";
    let ran = dir.run(line).exits(0);
    assert_eq!(ran.stderr, "");
    let document = ran.json();
    assert_eq!(document["schema"], 1);
    assert_eq!(document["policy"]["name"], "packed");
    assert_eq!(document["policy"]["sha256"].as_str().unwrap().len(), 64);
    let (third, clear) = (&document["results"][0], &document["results"][1]);
    let keys = [
        "property",
        "verdict",
        "exact",
        "statistical",
        "method",
        "backend",
    ];
    let expected = json!(["third", "unsafe", true, null, "exact", "cpu"]);
    assert_eq!(json!(keys.map(|key| &third[key])), expected);
    let [lower, upper] = ["lower", "upper"].map(|end| third["certified"][end].as_f64().unwrap());
    assert!((lower..=upper).contains(&(1.0 / 3.0)) && upper - lower <= 1e-9);
    let examples = third["counterexamples"].as_array().unwrap();
    assert_eq!(examples.len(), 2);
    for example in examples {
        assert_eq!(example["input"], example["output"]);
        assert_eq!(example["actions"], json!(["ahead"]));
    }
    assert_eq!(clear["verdict"], "safe");
    assert_eq!(clear["counterexamples"], json!([]));
}

#[test]
fn the_table_has_verdicts_limits_and_a_counterexample_in_metres() {
    let ran = TestDir::new()
        .run(&format!("{COUNT} --max-rate 0.1"))
        .exits(1);
    ran.assert_says("third unsafe 0.333333 (33.33%) [0.3333333333, 0.3333333334] 0.1 exceeded");
    ran.assert_says("clear safe 0 [0, 0] 0.1 met");
    for words in ["m at 30°", "goal = ", "chooses ahead"] {
        ran.assert_says(words);
    }
}

#[test]
fn a_tiny_rate_does_not_show_as_zero() {
    let dir = TestDir::new();
    let rule = "properties: [{name: rare, when: {inputs: [[-1, 3e-12], 0, 0]}, never: [0]}]";
    dir.write("rules.yaml", rule);
    let ran = dir.run(COUNT).exits(0);
    ran.assert_says("rare unsafe");
    ran.assert_says("e-12");
}

#[test]
fn the_status_follows_the_limits() {
    let dir = TestDir::new();
    for (options, status) in [
        ("--max-rate 0.34", 0),
        ("--max-rate 0.33", 1),
        ("--max-rate 0", 1),
        ("--time-limit 0", 0),
        ("--time-limit 0 --max-rate 0.34", 3),
    ] {
        dir.run(&format!("{COUNT} {options}")).exits(status);
    }
    dir.write(
        "rules.yaml",
        PROPERTIES.replace("name: clear", "name: clear, max_rate: 0"),
    );
    dir.run(COUNT).exits(0);
    dir.write(
        "rules.yaml",
        PROPERTIES.replace("name: third", "name: third, max_rate: 0.1"),
    );
    dir.run(&format!("{COUNT} --max-rate 0.5")).exits(1);
}

#[test]
fn an_exceeded_limit_outranks_an_undecided_one() {
    let dir = TestDir::new();
    dir.write("wide.onnx", tiny::identity(200));
    let rule = |name: &str, first: &str, rest: &str| {
        let inputs = format!("{first}{}", format!(", {rest}").repeat(199));
        format!("- {{name: {name}, when: {{inputs: [{inputs}]}}, never: [0], max_rate: 0.5}}\n")
    };
    let large = rule("large", "[0, 1]", "[0, 1]");
    dir.write("rules.yaml", format!("properties:\n{large}"));
    let ran = dir
        .run("count wide.onnx rules.yaml --method exact")
        .exits(3);
    ran.assert_says("large: 200 inputs are free");
    dir.write(
        "rules.yaml",
        format!("properties:\n{large}{}", rule("always", "[1, 2]", "0")),
    );
    dir.run("count wide.onnx rules.yaml --method exact")
        .exits(1);
}

#[test]
fn bad_options_are_refused() {
    let dir = TestDir::new();
    for option in [
        "--method",
        "--backend",
        "--time-limit",
        "--tolerance",
        "--confidence",
        "--max-rate",
        "--threads",
        "--seed",
        "--counterexamples",
        "--memory-limit",
        "--device-memory-limit",
        "--propagation",
    ] {
        for value in ["NaN", "inf", "-1", "1e300", "99999999999999999999999"] {
            dir.assert_refused(&format!("{COUNT} {option} {value}"), option);
        }
    }
    for option in [
        "--threads 0",
        "--counterexamples 0",
        "--confidence 1",
        "--max-rate 5%",
    ] {
        dir.assert_refused(&format!("{COUNT} {option}"), "invalid value");
    }
}

#[test]
fn mixed_up_files_are_explained() {
    let dir = TestDir::new();
    for (files, words) in [
        (
            "rules.yaml robot.onnx",
            "rules.yaml: this holds properties, not a policy",
        ),
        (
            "robot.onnx robot.yaml",
            "robot.yaml: this is a policy description",
        ),
        ("robot.onnx rules.yaml", "--describe"),
        ("robot.onnx robot.onnx", "robot.onnx: line"),
        (
            "robot.onnx rules.yaml --describe rules.yaml",
            "not a policy description",
        ),
        (
            "robot.yaml rules.yaml --describe robot.yaml",
            "not a checkpoint",
        ),
    ] {
        dir.assert_refused(&format!("count {files}"), words);
    }
}

#[test]
fn a_fault_in_the_last_property_leaves_no_results() {
    let dir = TestDir::new();
    dir.write(
        "rules.yaml",
        format!("{PROPERTIES}\n  - {{name: last, never: [back]}}"),
    );
    dir.assert_refused(COUNT, "property `last`: never: robot has no action `back`");
}

#[test]
fn a_closed_pipe_keeps_the_status() {
    let dir = TestDir::new();
    for (line, status) in [
        ("count robot.yaml rules.yaml --max-rate 0", 1),
        ("inspect gone", 2),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = dir.command(line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        Ran::from(command.output().unwrap()).exits(status);
    }
}

#[test]
#[cfg(unix)]
fn control_characters_do_not_reach_the_terminal() {
    let dir = TestDir::new();
    let name = "a\x1b[2J\u{9b}\r";
    dir.write(&format!("{name}.onnx"), tiny::identity(3));
    dir.write("bad.yaml", "properties: [{\"\\e[2J\": 1}]");
    let files = format!("{name}.onnx rules.yaml --describe robot.yaml");
    for line in [
        format!("count {files}"),
        format!("count {files} --json"),
        format!("inspect {files}"),
        format!("count {name}.onnx bad.yaml"),
    ] {
        let ran = dir.run(&line);
        let shown = ran.stdout + &ran.stderr;
        assert!(
            shown.contains("[2J") && !shown.contains(['\x1b', '\u{9b}', '\r']),
            "{shown:?}"
        );
    }
    let document = dir.run(&format!("count {files} --json")).json();
    assert_eq!(document["policy"]["name"], name);
}

#[test]
fn every_method_encloses_the_rate() {
    for method in [
        "prove",
        "prove --propagation slr --whole-boxes",
        "counting",
        "sample",
        "auto",
    ] {
        let line = format!("{COUNT} --json --backend cpu --tolerance 0.05 --method {method}");
        let document = TestDir::new().run(&line).exits(0).json();
        let third = &document["results"][0];
        assert_eq!(third["verdict"], "unsafe");
        assert_eq!(third["statistical"].is_null(), method.starts_with("prove"));
        for bounds in [&third["certified"], &third["statistical"]]
            .into_iter()
            .filter(|it| !it.is_null())
        {
            let [lower, upper] = ["lower", "upper"].map(|end| bounds[end].as_f64().unwrap());
            assert!((lower..=upper).contains(&(1.0 / 3.0)), "{method}: {third}");
        }
    }
}

#[test]
fn the_table_keeps_statistical_bounds_apart() {
    let line =
        format!("{COUNT} --method sample --tolerance 0.02 --max-rate 0.5 --confidence 0.999");
    let ran = TestDir::new().run(&line).exits(0);
    ran.assert_says("certified bounds statistical bounds");
    ran.assert_says("at 99.9% 0.5 met (statistically)");
    ran.assert_says("clear unknown likely at most");
}

#[test]
fn demanding_a_gpu_that_is_not_there_is_an_error() {
    let dir = TestDir::new();
    let mut command = dir.command(&format!("{COUNT} --backend cuda"));
    let ran: Ran = command
        .env("CUDA_VISIBLE_DEVICES", "")
        .output()
        .unwrap()
        .into();
    let stderr = ran.exits(2).stderr;
    assert!(stderr.starts_with("error: CUDA cannot be used"), "{stderr}");
}
