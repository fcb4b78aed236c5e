//! Where each target starts: the fixtures, the examples, and the YAML in the manual.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use super::COMPANIONS;
use super::parcel::{MAIN, Parcel};

/// For nine inputs and three outputs.
const DESCRIPTIONS: [&str; 3] = [
    "observation:
  - lidar: {name: front, beams: 3, angles_deg: [-60, 60], range_m: [0.1, 4], frames_ago: [1, 0], encoding: reciprocal}
  - {name: goal_heading, range: [-180, 180], encoded: [1, -1], clip: true}
  - {name: goal, parts: [x, y], range: [-5, 5]}
actions:
  continuous:
    - {name: left, range: [0, 0.5], encoded: [0, 1], clip: true}
    - {name: right, range: [0, 0.5], encoded: [1, -1], clip: true}
    - {name: turn, range: [-2, 2]}
  derived: [{name: speed, sum: {left: 0.5, right: 0.5}}]
",
    "observation:
  - lidar: {beams: 4, angles_deg: 0, full_circle: clockwise, range_m: [0, 2]}
  - lidar: {name: rear, angles_deg: [170, 180, 195], range_m: [0, 1]}
  - {name: goal_heading, size: 2, range: [-90, 90]}
actions:
  branches: [{name: go, discrete: [forward, left, right]}]
",
    "network: {activations: [linear]}
recorded: {inputs: [[1, 0, 0, 0, 0, 0, 0, 0, 2]], outputs: [[3, 3, 3]], tolerance: 0.01}
",
];
const RULES: [&str; 3] = [
    "properties:
  - name: a
    when: {lidar: [{name: front, frames_ago: 0, sector_deg: [300, 70], range_m: [1, 1.1], beams: any}], goal: [0, 1], goal.x: 2}
    always: {any: [{sum: {speed: 2, turn: -1}, between: [0, 1]}, {left: {below: 0.2}}]}
",
    "properties:
  - {name: a, when: {lidar: [{range_m: [0.4, 0.5], beams: any}]}, always: [go.left, {all: [forward, 2]}]}
",
    "properties:
  - {name: a, when: {inputs: [[0, 1], 0, 1, 2, [-1, 1], 3, 4, 5, 6]}, never: [0, {1: {above: 0.5}}]}
",
];
const DECLARATIONS: &str = "(set-logic QF_LRA)
(declare-const X_0 Real) (declare-const X_1 Real) (declare-fun |X_2| () Real)
(declare-const Y_0 Real) (declare-const Y_1 Real)
(assert (<= -1 X_0 1)) (assert (<= 0 X_1 2e0)) (assert (>= 5 X_2 .5))
";
const ASSERTIONS: [&str; 3] = [
    "(assert (or (and (< X_0 0.5) (>= Y_0 Y_1)) (and (> X_0 (- 0.25)) (<= X_1 1) (= X_2 1) (< Y_0 3))))",
    "(assert (<= (+ X_0 (* 2 X_1) (/ X_2 3)) 4))\n(assert (not (=> (> X_1 1) (>= (- Y_0 Y_1) X_0) false)))",
    "(assert (or (<= X_0 0) (>= X_1 1) (< 1 X_2 2)))\n(assert (or (> X_0 -0.5) (<= Y_1 0) true)) (check-sat)",
];

/// All under a folder, in order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let below = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => vec![path],
    };
    let mut all: Vec<_> = entries.flat_map(below).collect();
    all.sort();
    all
}

fn named(repository: &Path, ends: &[&str]) -> Vec<PathBuf> {
    let folders = ["examples", "tests/fixtures", "tests/refused"];
    let all = folders.iter().flat_map(|it| files(&repository.join(it)));
    let has_end = |path: &PathBuf| ends.iter().any(|end| path.to_str().unwrap().ends_with(end));
    all.filter(has_end).collect()
}

/// A checkpoint and the files that belong to it.
pub fn opened(path: &Path) -> Parcel {
    let (mut bytes, shown) = (fs::read(path).unwrap(), path.to_str().unwrap());
    if shown.ends_with(".gz") {
        let packed = std::mem::take(&mut bytes);
        GzDecoder::new(&*packed).read_to_end(&mut bytes).unwrap();
    }
    let beside = COMPANIONS.map(|name| (name, path.with_file_name(name)));
    let is_shared = |name: &str| name.ends_with(".data") && !shown.contains("dynamo");
    let others = beside.into_iter().filter(|it| !is_shared(it.0)).chain([
        ("description", format!("{shown}.policy.yaml").into()),
        ("vecnormalize.pkl", path.with_extension("vecnormalize.pkl")),
    ]);
    let found = others.filter_map(|(name, path)| Some((name, fs::read(path).ok()?)));
    let parcel = Parcel::default().with_opened(MAIN, bytes);
    found.fold(parcel, |parcel, (name, bytes)| parcel.with(name, bytes))
}

fn checkpoints(repository: &Path, ends: &[&str]) -> Vec<Parcel> {
    Vec::from_iter(named(repository, ends).iter().map(|path| opened(path)))
}

fn packed(parcels: Vec<Parcel>) -> Vec<Vec<u8>> {
    parcels.iter().map(Parcel::pack).collect()
}

pub fn onnx(repository: &Path) -> Vec<Vec<u8>> {
    packed(checkpoints(repository, &[".onnx"]))
}

pub fn pickle(repository: &Path) -> Vec<Vec<u8>> {
    packed(checkpoints(repository, &[".pt", ".safetensors", ".zip"]))
}

pub fn keras(repository: &Path) -> Vec<Vec<u8>> {
    packed(checkpoints(repository, &[".h5.gz", ".keras.gz"]))
}

/// Without Keras's metadata, a model is read by its graph.
pub fn saved_model(repository: &Path) -> Vec<Vec<u8>> {
    let mut parcels = checkpoints(repository, &["saved_model.pb"]);
    let mut bare = checkpoints(repository, &["saved_model.pb"]);
    bare.retain_mut(|parcel| parcel.0.remove("keras_metadata.pb").is_some());
    parcels.extend(bare);
    packed(parcels)
}

pub fn tflite(repository: &Path) -> Vec<Vec<u8>> {
    packed(checkpoints(repository, &[".tflite.gz"]))
}

pub fn vnnlib(repository: &Path) -> Vec<Vec<u8>> {
    let mut seeds = packed(checkpoints(repository, &[".vnnlib"]));
    seeds.extend(ASSERTIONS.map(|text| [DECLARATIONS, text].concat().into_bytes()));
    seeds
}

pub fn yaml(repository: &Path) -> Vec<Vec<u8>> {
    let read = |path: &PathBuf| fs::read_to_string(path).unwrap();
    let texts = |end| Vec::from_iter(named(repository, &[end]).iter().map(read));
    let (mut descriptions, mut rules) = (texts(".policy.yaml"), texts(".properties.yaml"));
    let manual = ["docs/properties.md", "docs/scenes.md"].map(|it| read(&repository.join(it)));
    for block in manual.concat().split("```yaml\n").skip(1) {
        let block = block.split("```").next().unwrap().to_string();
        match block.starts_with("properties") || block.starts_with("input_area") {
            true => rules.push(block),
            false => descriptions.push(block),
        }
    }
    rules.extend(RULES.map(String::from));
    let fitting = DESCRIPTIONS.iter().copied().chain([&*descriptions[0]]);
    let pairs = fitting.flat_map(|description| rules.iter().map(move |it| (description, it)));
    let pairs = pairs.chain(descriptions.iter().map(|it| (&**it, &rules[0])));
    let parcel = |(description, rules)| {
        (Parcel::default().with(MAIN, rules)).with("description", description)
    };
    packed(pairs.map(parcel).collect())
}
