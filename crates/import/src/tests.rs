//! Statistics in a checkpoint or beside it are applied or asked about, whatever the format.

use std::fs;

use super::archive::Archive;
use super::torch::tests::{assert_says, hints, load, outcome, path, zipped};
use super::{Companions, read};

const ASKS: &str = "normalize: ?";
const DUELING: &str = "head: dueling, activations: [relu, tanh, linear, relu, linear]";

pub(super) fn fixture(name: &str) -> Vec<u8> {
    fs::read(path(&format!("fixtures/{name}"))).unwrap()
}

/// The archive, with the first member whose name ends in `suffix` edited.
pub(super) fn edited(bytes: &[u8], suffix: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut archive = Archive::open(bytes).unwrap();
    let names = archive.names().to_vec().into_iter();
    let mut members: Vec<_> = names
        .map(|it| (it.clone(), archive.read(&it).unwrap()))
        .collect();
    edit(
        &mut members
            .iter_mut()
            .find(|it| it.0.ends_with(suffix))
            .unwrap()
            .1,
    );
    zipped(&members)
}

/// Reads the first of the files, in a folder that holds them all. `FOLDER` in `keys` is its path.
pub(super) fn among(files: &[(&str, &[u8])], keys: &str) -> String {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("run");
    for (name, bytes) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), bytes).unwrap();
    }
    let mut companions = Companions::beside(&folder.join(files[0].0));
    let keys = hints(&keys.replace("FOLDER", folder.to_str().unwrap()));
    outcome(read(files[0].1, &keys, &mut companions))
}

fn text(text: &str) -> Vec<u8> {
    [&[0x8c, text.len() as u8], text.as_bytes()].concat()
}

fn list(count: usize) -> Vec<u8> {
    let number = [&b"G"[..], &0.5_f64.to_be_bytes()].concat();
    [b"(", &number.repeat(count)[..], b"l"].concat()
}

fn moments(count: usize) -> Vec<u8> {
    let entries = [text("mean"), list(count), text("var"), list(count)];
    [b"(", &entries.concat()[..], b"d"].concat()
}

/// A state dict with four inputs, and one more entry, whose value is a part of a pickle.
fn state_with(key: &str, value: &[u8], keys: &str) -> String {
    let bytes = edited(&fixture("torch/dueling.pt"), "data.pkl", |pickle| {
        pickle.pop();
        pickle.extend([&text(key)[..], value, b"s."].concat());
    });
    outcome(load(&bytes, &format!("{DUELING}, {keys}")))
}

#[test]
fn statistics_that_are_no_tensors_are_asked_about() {
    let object = [b"cutils\nRunningStat\n)\x81", &moments(4)[..], b"b"].concat();
    for (key, value) in [
        ("obs_rms", moments(4)),
        ("obs_rms", moments(2)),
        ("anything", moments(4)),
        ("wrapper", object),
        ("state_mean", list(4)),
        ("centre", list(4)),
        ("obs_scale", [&b"G"[..], &0.1_f64.to_be_bytes()].concat()),
    ] {
        let said = state_with(key, &value, "");
        assert!(said.contains(ASKS) && said.contains(key), "{key}: {said}");
        assert_says(
            &state_with(key, &value, "normalize: none"),
            "not applied, as described",
        );
    }
}

#[test]
fn what_only_training_uses_is_not_asked_about() {
    for (key, value) in [
        ("ret_rms", moments(1)),
        ("episode_rewards", list(4)),
        ("history", list(100)),
        ("obs_rms", b"N".into()),
        ("normalize_obs", b"\x89".into()),
        ("obs_dim", b"K\x04".into()),
    ] {
        let said = state_with(key, &value, "");
        assert!(said.starts_with("took"), "{key}: {said}");
    }
}

#[test]
fn a_scale_of_the_actions_is_asked_about() {
    assert_says(&state_with("max_action", b"K\x04", ""), "uses max_action");
}

#[test]
fn statistics_beside_an_export_are_asked_about() {
    let weights = fixture("torch/dueling.pt");
    let beside = |name, bytes: &[u8]| among(&[("actor.pt", &weights), (name, bytes)], DUELING);
    let normalising = fixture("sb3/ppo_normalised.vecnormalize.pkl");
    assert_says(
        &beside("vecnormalize.pkl", &normalising),
        "the file vecnormalize.pkl",
    );
    for name in [
        "obs_rms.npz",
        "actor_obs_stats.json",
        "scaler.joblib",
        "mean.npy",
    ] {
        assert_says(&beside(name, b"0"), ASKS);
    }
    for name in ["reward_stats.json", "config.json", "other_obs_rms.npz"] {
        assert!(beside(name, b"0").starts_with("took"), "{name}");
    }
    let idle = fixture("sb3/ppo_rewards.vecnormalize.pkl");
    assert!(beside("vecnormalize.pkl", &idle).starts_with("took"));
    let graph = fixture("onnx/godot.onnx");
    assert_says(
        &among(&[("actor.onnx", &graph), ("obs_rms.npz", b"0")], ""),
        ASKS,
    );
}
