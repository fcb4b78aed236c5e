//! Ranks the example policies. From the repository's root: `cargo run --example rank`

use safecount::figures;
use safecount::fleet::{RankOptions, rank};

fn main() -> Result<(), safecount::Error> {
    let mut options = RankOptions::default();
    options.describe = Some("examples/navigation.policy.yaml".into());
    let properties = ["examples/navigation.properties.yaml"];
    let ranking = rank(&["examples/policies"], &properties, &options)?;

    for row in ranking.rows() {
        let (name, mean) = (&row.entry.policy.label, row.place.score.bounds);
        println!("{} {name}: {}", row.place.rank, figures::bounds(mean, 4));
    }
    for failure in &ranking.failed {
        eprintln!("{}", failure.explained());
    }
    Ok(())
}
