//! Scenes: what they resolve to, their rates in closed form, and their counterexamples cast again.

mod cast;
mod drives;
mod rates;
mod reading;

use safecount::Policy;

use crate::tiny;

const LINEAR: &str = "range_m: [0, 4], encoded: [0, 1]";

/// Its beams point ahead, left and behind. Its outputs `ahead`, `left` and `behind` are their
/// inputs, scaled from [0, 1] to [0, 4], and `turn` is the goal's heading.
fn robot(lidar: &str) -> Policy {
    let description = format!(
        "observation:
  - {{name: heading, from: goal.bearing_deg, range: [-180, 180], encoded: [-1, 1]}}
  - lidar: {{angles_deg: [0, 90, 180], {lidar}}}
actions:
  continuous:
    - {{name: turn, range: [-1, 1]}}
    - {{name: ahead, range: [0, 4], encoded: [0, 1]}}
    - {{name: left, range: [0, 4], encoded: [0, 1]}}
    - {{name: behind, range: [0, 4], encoded: [0, 1]}}"
    );
    Policy::from_bytes("robot", &tiny::identity(4), Some(&description)).unwrap()
}

/// The network is from `examples/train.py --seed 11 --only hasty`.
#[test]
fn a_silhouette_does_not_keep_the_goals_axis_whole() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let policy = safecount::Policy::load_described(
        root.join("tests/fixtures/onnx/hasty_seed_11.onnx"),
        root.join("examples/navigation.policy.yaml"),
    );
    let rules = std::fs::read_to_string(root.join("examples/scenes.properties.yaml")).unwrap();
    let report = crate::count(&policy.unwrap(), &rules);
    assert_eq!(report.verdict, safecount::Verdict::Safe, "{report:?}");
}
