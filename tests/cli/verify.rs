use super::{PROPERTIES, TestDir};

const CLEAR: &str = "properties: [{name: clear, when: {goal: [-180, -90]}, never: [ahead]}]";

fn result(dir: &TestDir) -> String {
    std::fs::read_to_string(dir.0.path().join("result")).unwrap()
}

#[test]
fn every_search_gives_the_verdicts() {
    let dir = TestDir::new();
    for search in ["auto", "polytopes", "inputs", "abonn", "breadth-first"] {
        let line = format!("verify robot.yaml rules.yaml --json --no-attack --search {search}");
        let results = &dir.run(&line).exits(1).json()["results"];
        assert_eq!(results[0]["verdict"], "unsafe", "{search}");
        assert_eq!(results[0]["counterexamples"][0]["actions"][0], "ahead");
        assert_eq!(results[1]["verdict"], "safe", "{search}");
        assert_eq!(results[1]["certified"]["upper"], 0.0);
    }
    dir.run("verify robot.yaml rules.yaml")
        .exits(1)
        .assert_says("third unsafe attack");
}

#[test]
fn the_status_and_the_result_file_follow_the_verdict() {
    let dir = TestDir::new();
    let line = "verify robot.yaml rules.yaml --result-file result";
    dir.run(line).exits(1);
    let text = result(&dir);
    let number = |line: &str| {
        line.trim_matches(['(', ')', ' '])[4..]
            .parse::<f64>()
            .unwrap()
    };
    let values: Vec<_> = text.lines().skip(1).map(number).collect();
    assert!(
        text.starts_with("sat\n((X_0 ") && text.ends_with("))\n"),
        "{text}"
    );
    assert!(values[..3] == values[3..] && values[2] >= values[0].max(values[1]));

    dir.write("rules.yaml", CLEAR);
    dir.run(line).exits(0);
    assert_eq!(result(&dir), "unsat\n");
    dir.run(&format!("{line} --time-limit 0")).exits(3);
    assert_eq!(result(&dir), "timeout\n");
    dir.write("rules.yaml", PROPERTIES.replace("goal", "goat"));
    dir.assert_refused(line, "goat");
    assert_eq!(result(&dir), "error\n");
}

#[test]
fn version_2_of_vnnlib_gets_its_own_result_file() {
    let dir = TestDir::new();
    let query = "(vnnlib-version <2.0>)
        (declare-network f (declare-input X float32 [1, 3]) (declare-output Y float32 [3]))
        (assert (and (== X[0,0] 0.25) (== X[0,1] 0.5) (<= 0 X[0,2] 1) (>= Y[2] 1)))";
    dir.write("query.vnnlib", query);
    dir.run("verify robot.onnx query.vnnlib --result-file result")
        .exits(1);
    assert_eq!(
        result(&dir),
        "sat\nX float32 [1,3]\n0.25\n0.5\n1\nY float32 [3]\n0.25\n0.5\n1\n"
    );
}

#[test]
fn bad_options_are_refused() {
    let dir = TestDir::new();
    for (options, words) in [
        ("--lambda 2", "from 0 to 1"),
        ("-c -1", "exploration: -1"),
        ("--search attack --no-attack", "contradicts"),
        ("--result-file rules.yaml", "not overwritten"),
    ] {
        dir.assert_refused(&format!("verify robot.yaml rules.yaml {options}"), words);
    }
}
