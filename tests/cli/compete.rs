use std::fs::read_to_string;

use serde_json::{Value, json};

use super::{Ran, TestDir};

/// The first instance is unsafe, and the second safe. One file's name would be a command in a shell.
fn arena() -> TestDir {
    let dir = TestDir::new();
    for (name, level) in [("low", "0.5"), ("$(touch hit) high", "2")] {
        let declared = (0..3).map(|it| {
            format!("(declare-const X_{it} Real)(declare-const Y_{it} Real)(assert (>= X_{it} 0))(assert (<= X_{it} 1))")
        });
        let text = declared.collect::<String>() + &format!("(assert (>= Y_0 {level}))");
        dir.write(&format!("{name}.vnnlib"), text);
    }
    dir.write(
        "list.csv",
        "\u{feff}robot.onnx,low.vnnlib,60\r\n\r\nrobot.onnx, $(touch hit) high.vnnlib ,60\r\n",
    );
    dir
}

fn compete(dir: &TestDir, options: &str, solvers: &[&str]) -> Ran {
    let mut command = dir.command(format!("compete list.csv -o out {options}").trim_end());
    for solver in solvers {
        command.args(["--solver", solver]);
    }
    command.output().unwrap().into()
}

fn written(dir: &TestDir, name: &str) -> String {
    let text = read_to_string(dir.0.path().join(name)).unwrap();
    if name.ends_with(".csv") {
        text.replace('"', "")
    } else {
        text
    }
}

fn column(document: &Value, key: &str) -> Value {
    document["standings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

/// It decides the unsafe instance, and notes each call.
const HALF: &str =
    "<b>=echo >>calls; test -s {onnx} && grep -q 0.5 '{vnnlib}' && echo sat >{result}";

#[test]
fn solvers_are_scored_and_a_second_run_repeats_no_job() {
    let dir = arena();
    let crash = "crash=: {onnx} {vnnlib}; echo unsat; kill -SEGV $$";
    let document = compete(&dir, "--json", &[crash, HALF, "abonn --no-attack"])
        .exits(0)
        .json();
    assert_eq!(
        column(&document, "solver"),
        json!(["abonn --no-attack", "<b>", "crash"])
    );
    assert_eq!(column(&document, "score"), json!([2, 1, 0]));
    assert_eq!(column(&document, "unique"), json!([1, 0, 0]));
    assert!(!dir.0.path().join("hit").exists());
    assert_eq!(
        written(&dir, "out/results.csv").matches(",crashed").count(),
        2
    );
    let plot = written(&dir, "out/cactus.svg");
    assert!(plot.matches("<polyline").count() == 3 && !plot.contains("<b>"));

    compete(&dir, "", &[HALF, "auto"])
        .exits(0)
        .assert_says("1 auto 2 1 1 1 0");
    assert_eq!(written(&dir, "calls").len(), 2);
    dir.write("robot.onnx", super::tiny::identity(4));
    compete(&dir, "", &[HALF]).exits(0);
    assert_eq!(written(&dir, "calls").len(), 4);
}

#[test]
fn contradictions_are_reported() {
    let dir = arena();
    let liar = "liar=: {onnx} {vnnlib}; echo chatter; echo unsat";
    let ran = compete(&dir, "", &["auto", liar]).exits(1);
    ran.assert_says("contradiction: robot.onnx low.vnnlib: safe for liar; unsafe for auto");
    dir.write(
        "expected_verdicts.csv",
        "policy,property,verdict\nrobot.onnx,low.vnnlib,unsafe",
    );
    let document = compete(&dir, "--json", &[liar]).exits(1).json();
    assert_eq!(
        [column(&document, "score"), column(&document, "wrong")],
        [json!([1]), json!([1])]
    );
    assert_eq!(document["contradictions"][0]["known"], "unsafe");
}

#[test]
fn for_horn_clauses_sat_means_safe() {
    let document = compete(&arena(), "--json", &["horn=grep -q HORN {chc} && echo sat"])
        .exits(0)
        .json();
    assert_eq!(column(&document, "safe"), json!([2]));
}

#[test]
fn limits_end_a_job_and_all_that_it_started() {
    let dir = arena();
    let sleeper = "sleeper=: {onnx} {vnnlib}; echo sat; exec 9>lock; flock 9; sleep 600 & wait";
    compete(&dir, "--time-limit 0.3", &[sleeper]).exits(0);
    assert_eq!(
        written(&dir, "out/results.csv")
            .matches(",time limit")
            .count(),
        2
    );
    // This would wait for a `sleep` that lived on.
    let lock = std::fs::File::create(dir.0.path().join("lock")).unwrap();
    lock.lock().unwrap();

    let hog = "hog=: {onnx} {vnnlib}; (head -c 40000000 /dev/zero; sleep 600) | tail";
    compete(&dir, "--memory-limit 20M", &[hog]).exits(0);
    assert_eq!(
        written(&dir, "out/results.csv")
            .matches(",memory limit")
            .count(),
        2
    );
}

#[test]
fn instances_are_rated_and_selected() {
    let dir = arena();
    let document = compete(
        &dir,
        "--select 1 --rating-time-limit 60 --json",
        &["auto", HALF],
    )
    .exits(0)
    .json();
    assert_eq!(document["instances"], 1);
    let ratings = written(&dir, "out/ratings.csv");
    assert!(
        ratings.contains("low.vnnlib,A,false") && ratings.contains("high.vnnlib,B,true"),
        "{ratings}"
    );
}

#[test]
fn bad_input_is_refused() {
    let dir = arena();
    for (solver, words) in [
        ("z3", "NAME=COMMAND"),
        ("x=true", "needs {onnx}"),
        ("abonn --lamda 1", "--lamda"),
        ("x=no-such-solver {chc}", "cannot run"),
    ] {
        let ran = compete(&dir, "", &[solver]).exits(2);
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
    for (list, words) in [
        ("# none", "lists no instance"),
        ("robot.onnx;low.vnnlib;60", "line 1: expected three cells"),
        (
            "robot.onnx,low.vnnlib,60\nrobot.onnx,gone.vnnlib,60",
            "line 2:",
        ),
        ("robot.onnx,low.vnnlib,soon", "`soon`"),
    ] {
        dir.write("list.csv", list);
        dir.assert_refused("compete list.csv", words);
    }
}
