//! Checkpoints as their trainers saved them compute what the trainers computed.

use std::path::{Path, PathBuf};

use safecount::{ErrorKind, Policy};
use safecount_spec::policy::recording::Recording;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::assert_refused;

fn ours(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(path)
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

/// Every checkpoint at or below `folder` that has a recording beside it.
fn recorded_checkpoints(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(recorded_checkpoints(&path));
        }
        found.extend(
            path.to_str()
                .unwrap()
                .strip_suffix(".io.json")
                .map(PathBuf::from),
        );
    }
    found.sort();
    found
}

fn load(checkpoint: &Path, description: &Path) -> Result<Policy, safecount::Error> {
    match description.exists() {
        true => Policy::load_described(checkpoint, description),
        false => Policy::load(checkpoint),
    }
}

/// What is wrong, if anything.
fn fault(checkpoint: &Path, description: &Path) -> Option<String> {
    let compare = || {
        let policy = load(checkpoint, description)?;
        let recording = Recording::read(&suffixed(checkpoint, ".io.json"))?;
        assert!(recording.has_outputs(), "{}", checkpoint.display());
        recording.compare(&recording.evaluate(&policy)?, 1e-4)
    };
    let fault = compare().unwrap_or_else(|error| Some(error.to_string()))?;
    Some(format!("{}: {fault}\n", checkpoint.display()))
}

#[test]
fn every_fixture_matches_its_recording() {
    let checkpoints = recorded_checkpoints(&ours("fixtures"));
    assert!(checkpoints.len() >= 7);
    let faults = checkpoints.iter();
    let faults = faults.filter_map(|path| fault(path, &suffixed(path, ".policy.yaml")));
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn every_published_policy_matches_its_recording() {
    let folder = crate::published::data("policies");
    let checkpoints = recorded_checkpoints(&folder);
    assert_eq!(checkpoints.len(), 26);
    let faults = checkpoints.iter().filter_map(|path| {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        let fault = fault(path, &ours(&format!("policies/{name}.policy.yaml")));
        if !name.contains("lstm") {
            return fault;
        }
        let is_named = |fault: &String| fault.contains("recurrent") && fault.contains("LSTM");
        (!fault.as_ref().is_some_and(is_named)).then(|| format!("{name}: {fault:?}\n"))
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
}

fn summary(fixture: &str) -> Value {
    let path = ours(&format!("fixtures/onnx/{fixture}.onnx"));
    let policy = load(&path, &suffixed(&path, ".policy.yaml")).unwrap();
    serde_json::to_value(policy.summary()).unwrap()
}

#[test]
fn the_summary_says_what_was_taken() {
    let unity = summary("ml_agents_discrete");
    assert_eq!(unity["format"], "ONNX");
    assert_eq!(unity["input_steps"], json!(["rescaled", "clip(-5, 5)"]));
    assert_eq!(unity["head"], "softmax");
    assert_eq!(unity["branches"], json!([3, 2]));
    for note in [
        "took output `deterministic_discrete_actions`",
        "the inputs are `obs_0` (0 to 5), `obs_1` (6 to 7)",
        "`action_masks` is all ones",
    ] {
        assert!(unity["notes"].to_string().contains(note), "{unity}");
    }
    for fixture in ["torch_legacy", "torch_dynamo"] {
        let layers = &summary(fixture)["layers"];
        assert_eq!(layers[0]["kind"], "convolution");
        assert_eq!(layers[0]["steps"][1], "max or min");
        assert_eq!(layers[1]["steps"], json!(["leaky_relu(0.1)"]));
        assert_eq!(layers[2]["activation"], "silu");
    }
}

#[test]
fn described_activations_and_outputs_must_be_the_graphs_own() {
    let load = |fixture: &str, keys: &str| {
        let bytes = std::fs::read(ours(&format!("fixtures/onnx/{fixture}.onnx"))).unwrap();
        Policy::from_bytes("robot", &bytes, Some(&format!("network: {{{keys}}}")))
    };
    load("isaac_lab", "activations: [ELU, elu(1), linear]").unwrap();
    load(
        "ml_agents_discrete",
        "activations: [swish, silu, softmax, softmax]",
    )
    .unwrap();
    let wrong = load("godot", "activations: [relu, relu, linear]");
    assert_refused(wrong, "which has [tanh, tanh, linear]");
    assert_refused(load("godot", "output: mu"), "are `output`, `state_outs`");
    assert_refused(load("godot", "layers: actor"), "network.layers");
    assert_refused(load("godot", "normalize: stats.pkl"), "network.normalize");
    load("godot", "normalize: none").unwrap();
    let outputs = |keys| {
        load("torch_legacy", keys)
            .unwrap()
            .eval(&[0.5; 18])
            .unwrap()
    };
    assert_eq!(outputs(""), outputs("output: action"));
    let critic = load("torch_legacy", "output: value").unwrap();
    assert_eq!(critic.eval(&[0.0; 18]).unwrap().len(), 1);
}

#[test]
fn hashes_cover_external_weights_and_the_fingerprint_the_description() {
    let folder = tempfile::tempdir().unwrap();
    let [model, data, description] = ["", ".data", ".policy.yaml"].map(|suffix| {
        let name = format!("torch_dynamo.onnx{suffix}");
        let copy = folder.path().join(&name);
        std::fs::copy(ours("fixtures/onnx").join(name), &copy).unwrap();
        copy
    });
    let hash = |bytes: &[u8]| -> String {
        let digest = Sha256::digest(bytes);
        digest.iter().map(|byte| format!("{byte:02x}")).collect()
    };
    let (graph, mut weights) = (
        std::fs::read(&model).unwrap(),
        std::fs::read(&data).unwrap(),
    );
    let first = load(&model, &description).unwrap();
    let both = format!("{}\n{}\n", hash(&graph), hash(&weights));
    assert_eq!(first.sha256(), hash(both.as_bytes()));

    weights[0] ^= 1;
    std::fs::write(&data, weights).unwrap();
    let retrained = load(&model, &description).unwrap();
    assert_ne!(retrained.sha256(), first.sha256());
    assert_ne!(retrained.fingerprint(), first.fingerprint());

    let text = "network: {output: action, activations: null}";
    std::fs::write(&description, text).unwrap();
    let described = load(&model, &description).unwrap();
    assert_eq!(described.sha256(), retrained.sha256());
    assert_ne!(described.fingerprint(), retrained.fingerprint());

    assert_refused(
        Policy::from_bytes("robot", &graph, Some(text)),
        "no files beside it",
    );
    std::fs::remove_file(data).unwrap();
    let error = load(&model, &description).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(
        error
            .to_string()
            .ends_with("`torch_dynamo.onnx.data`: no such file")
    );
}
