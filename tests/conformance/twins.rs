//! Published properties that exist both in metres and in the network's units mean the same.

use std::collections::HashSet;
use std::path::Path;

use safecount::{Policy, Properties};
use safecount_core::number::rational::nearest;
use safecount_core::query::{Condition, Formula, Side};

use crate::data;

fn alternatives(condition: &Condition) -> HashSet<&Condition> {
    match condition {
        Formula::Any(parts) => parts.iter().collect(),
        other => HashSet::from([other]),
    }
}

fn assert_twins(folder: &Path, checkpoint: &str, stem: &str, twins: &[&str]) {
    let description = folder.join(format!("{stem}.policy.yaml"));
    let policy = Policy::load_described(folder.join(checkpoint), description).unwrap();
    let properties = Properties::load(folder.join(format!("{stem}.properties.yaml"))).unwrap();
    assert_eq!(properties.iter().len(), twins.len());
    for (property, twin) in properties.iter().zip(twins) {
        let twin = Properties::load(folder.join(format!("{twin}.vnnlib"))).unwrap();
        let [ours, theirs] = [property, twin.iter().next().unwrap()]
            .map(|one| one.resolve(&policy).unwrap().query.pieces);
        assert_eq!((ours.len(), theirs.len()), (1, 1));
        assert_eq!(ours[0].sides, theirs[0].sides, "{}", property.name());
        assert_eq!(
            alternatives(&ours[0].forbidden),
            alternatives(&theirs[0].forbidden)
        );
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn table1() {
    let folder = data("table1");
    assert_twins(&folder, "model_9_1.onnx", "model_9", &["model_9"]);
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn fleet() {
    let folder = data("fleet");
    let twins = ["obstacle_left", "obstacle_right", "corridor"];
    assert_twins(&folder, "seed1_epoch4896_success91.onnx", "fleet", &twins);
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn every_published_vnnlib_file_loads() {
    for folder in ["acasxu", "mnistfc", "oval21", "policies"] {
        let folder = data(folder);
        let paths = folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let files = paths.filter(|path| path.to_string_lossy().contains(".vnnlib"));
        let loaded = files.map(|path| Properties::load(path).unwrap());
        assert!(loaded.count() >= 10, "{}", folder.display());
    }
}

/// ProVe's jobs for the fleet, rebuilt from the published boxes, have the published rates.
#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn prove_jobs_have_the_rates_of_the_fleet() {
    let folder = data("fleet");
    let policy = Policy::load(folder.join("seed1_epoch4896_success91.onnx")).unwrap();
    let twin = Properties::load(folder.join("corridor.vnnlib")).unwrap();
    let sides = &twin
        .iter()
        .next()
        .unwrap()
        .resolve(&policy)
        .unwrap()
        .query
        .pieces[0]
        .sides;
    let ends = |side: &Side| [&side.low, &side.high].map(nearest);
    let area: Vec<_> = sides.iter().map(ends).collect();
    let job = format!("input_area: {area:?}\ncondition_a: [0, 6]\ncondition_b: [1, 2, 3, 4, 5]");
    let job = Properties::parse("job", &job).unwrap();
    let report = safecount::count(
        &job.iter().next().unwrap().resolve(&policy).unwrap(),
        &Default::default(),
    )
    .unwrap();
    let table = std::fs::read_to_string(folder.join("expected.csv")).unwrap();
    let row = format!("{}.onnx,corridor.vnnlib,", policy.name());
    let rate = table.lines().find_map(|line| line.strip_prefix(&row));
    let rate: f64 = rate.unwrap().parse().unwrap();
    assert!(report.exact && (report.estimate - rate).abs() < 1e-9);
}
