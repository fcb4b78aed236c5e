//! Runs the monitor over a recording. From the repository's root: `cargo run --example replay`

use safecount::replay::{ReplayOptions, replay};
use safecount::{Policy, Properties};

fn main() -> Result<(), safecount::Error> {
    let policy = Policy::load("examples/reckless.policy.yaml")?;
    let wall = "properties:
      - {name: wall, when: {lidar: [{sector_deg: [-20, 20], range_m: [0, 0.4]}]}, never: [forward]}";
    let properties = Properties::parse("wall.yaml", wall)?;
    let mut options = ReplayOptions::default();
    // Most of these scans have nothing within reach.
    options.monitor.open_ground = true;
    let replay = replay("tests/bags/mcap", &policy, properties.iter(), &options)?;

    let (scans, locked) = (replay.totals.scans, replay.totals.locked);
    println!("{locked} of {scans} scans locked");
    for moment in &replay.moments {
        println!(
            "{:.2} to {:.2} s: {}",
            moment.from, moment.to, moment.reason
        );
    }
    Ok(())
}
