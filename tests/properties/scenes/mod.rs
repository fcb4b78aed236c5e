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
