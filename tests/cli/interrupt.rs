use std::process::{Command, Stdio};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::{Ran, TestDir, tiny};

/// Interrupts a count of two properties, each of which would take days.
fn interrupted(options: &str) -> Ran {
    let mut random = Pcg64::seed_from_u64(0);
    let layers = [(8, 64), (64, 64), (64, 64), (64, 2)].map(|(inputs, outputs)| {
        let mut row = || {
            (0..inputs)
                .map(|_| random.random_range(-1.0..1.0))
                .collect()
        };
        (0..outputs).map(|_| row()).collect()
    });
    let dir = TestDir::new();
    dir.write("hard.onnx", tiny::network(&layers, None));
    let when = format!("when: {{inputs: [{}]}}", ["[-1, 1]"; 8].join(", "));
    let rules =
        format!("properties: [{{name: a, {when}, never: 0}}, {{name: b, {when}, never: 1}}]");
    dir.write("rules.yaml", rules);

    let mut command = dir.command(&format!("count hard.onnx rules.yaml --threads 1 {options}"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    // The main thread, the one that listens for Ctrl-C, and then the one that counts.
    let threads = format!("/proc/{}/task", child.id());
    while std::fs::read_dir(&threads).unwrap().count() < 3 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(10));
    }
    let kill = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    child.wait_with_output().unwrap().into()
}

#[test]
fn ctrl_c_reports_the_bounds_of_every_property() {
    let document = interrupted("--json").exits(0).json();
    for result in [&document["results"][0], &document["results"][1]] {
        assert_eq!(result["stopped"], "cancelled");
        assert_eq!(result["exact"], false);
        assert_ne!(result["verdict"], "safe");
    }
}

#[test]
fn ctrl_c_leaves_a_limit_undecided() {
    let ran = interrupted("--max-rate 0.99").exits(3);
    ran.assert_says("0.99 undecided");
    ran.assert_says("interrupted");
}
