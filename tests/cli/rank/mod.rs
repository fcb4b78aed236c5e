//! `safecount rank`, on linear policies whose rates are chosen at will.

mod files;
mod gates;
mod merge;
mod order;
#[cfg(target_os = "linux")]
mod signals;
mod store;

use std::path::PathBuf;

use serde_json::Value;

use crate::{Ran, TestDir, tiny};

const RULES: &str = "
properties:
  - {name: left, when: {inputs: [[0, 1], [0, 1], [0, 0]]}, never: [0]}
  - {name: right, when: {inputs: [[0, 0], [0, 1], [0, 1]]}, never: [0]}";

/// It violates where `2 * left * x0 + 2 * right * x2 >= x1`, so rates up to 1/2 are as given.
fn policy(left: f32, right: f32) -> Vec<u8> {
    tiny::network(
        &[vec![
            vec![2.0 * left, 0.0, 2.0 * right],
            vec![0.0, 1.0, 0.0],
        ]],
        None,
    )
}

/// By the mean the order is `best`, `uneven`, `even`; by the worst rate the last two swap.
fn fleet() -> TestDir {
    let dir = TestDir::new();
    dir.write("rules.yaml", RULES);
    dir.add("fleet/even.onnx", policy(0.25, 0.25));
    dir.add("fleet/uneven.onnx", policy(0.375, 0.0625));
    dir.add("fleet/best.onnx", policy(0.125, 0.03125));
    dir
}

impl TestDir {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and makes its folders.
    fn add(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write(name, content);
    }

    fn rank(&self, line: &str) -> Ran {
        self.run(&format!("rank --properties rules.yaml {line}"))
    }

    #[track_caller]
    fn ranked(&self, line: &str, status: i32) -> Value {
        self.rank(&format!("--json {line}")).exits(status).json()
    }
}

/// One field of each policy in the ranking, by its JSON pointer.
fn column(document: &Value, pointer: &str) -> Value {
    let lines = document["ranking"].as_array().unwrap().iter();
    lines
        .map(|line| line.pointer(pointer).unwrap().clone())
        .collect()
}

fn labels(document: &Value) -> Value {
    column(document, "/policy/label")
}

#[track_caller]
fn assert_holds(bounds: &Value, value: f64) {
    let [lower, upper] = ["lower", "upper"].map(|end| bounds[end].as_f64().unwrap());
    assert!(lower <= value && value <= upper, "{value} in {bounds}");
}
