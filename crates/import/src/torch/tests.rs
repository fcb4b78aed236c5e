//! Choices, refusals and damage. The recorded outputs of the fixtures are checked elsewhere.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use ::safetensors::{Dtype, tensor::TensorView};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::error::Result;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::archive::Archive;
use crate::{Companions, Hints, Imported};

pub(crate) fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests")
        .join(name)
}

pub(crate) fn hints(keys: &str) -> Hints {
    serde_yaml::from_str(&format!("{{{keys}}}")).unwrap()
}

pub(crate) fn load(bytes: &[u8], keys: &str) -> Result<Imported> {
    crate::read(bytes, &hints(keys), &mut Companions::default())
}

/// The notes, or the error.
pub(crate) fn outcome(result: Result<Imported>) -> String {
    result.map_or_else(|error| format!("error: {error}"), |it| it.notes.join("; "))
}

#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

pub(crate) fn zipped(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, bytes) in members {
        zip.start_file(name.as_str(), options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub(crate) fn damage(bytes: &mut Vec<u8>, random: &mut Pcg64) {
    let at = random.random_range(0..bytes.len());
    match random.random_range(0..8) {
        0 => bytes.truncate(at),
        1 => bytes[at] = b"\0\xff\"()[],-0"[random.random_range(0..10)],
        _ => bytes[at] ^= 1 << random.random_range(0..8),
    }
}

fn file(name: &str, keys: &str) -> String {
    outcome(load(&fs::read(path(name)).unwrap(), keys))
}

/// Reads a state dict that is written as `name:OUTPUTSxINPUTS ...`.
fn state(tensors: &str, keys: &str) -> String {
    let zeros = [0; 4096];
    let tensors = tensors.split(' ').map(|tensor| {
        let (name, shape) = tensor.split_once(':').unwrap();
        let shape: Vec<usize> = shape.split('x').map(|it| it.parse().unwrap()).collect();
        let suffix = if shape.len() == 2 { ".weight" } else { "" };
        let bytes = &zeros[..4 * shape.iter().product::<usize>()];
        (
            format!("{name}{suffix}"),
            TensorView::new(Dtype::F32, shape, bytes).unwrap(),
        )
    });
    outcome(load(
        &::safetensors::serialize(tensors, None).unwrap(),
        keys,
    ))
}

const TWO: &str = "activations: [relu, tanh]";

#[test]
fn the_actor_is_taken_and_the_rest_is_named() {
    let keys = "activations: [relu, relu, relu, tanh]";
    let notes = file("fixtures/torch/training.pt", keys);
    assert_says(
        &notes,
        "took actor.fc1, actor.fc9, actor.fc10, actor.mean; skipped critic.0",
    );
    for skipped in ["actor_target.fc1", "actor.log_std", "adam"] {
        assert_says(&notes, skipped);
    }
    let shared = state(
        "actor_critic.body:8x4 actor_critic.pi:2x8 actor_critic.v:1x8",
        TWO,
    );
    assert_says(&shared, "took actor_critic.body, actor_critic.pi;");
}

#[test]
fn what_the_file_omits_is_asked_for_at_once() {
    let error = file("fixtures/torch/convolutions.pt", "");
    for key in [
        "activations: [?, ?, ?, ?]",
        "stride: ?",
        "epsilon: ?",
        "input_shape: [?]",
    ] {
        assert_says(&error, key);
    }
    assert_says(
        &state("a:8x4 b:2x8", "activations: [relu]"),
        "for 2 layers: a (4 -> 8)",
    );
    assert_says(&file("fixtures/torch/dueling.pt", ""), "head: dueling");
    assert_says(&file("fixtures/torch/several.pt", ""), "output: '?'");
    assert_says(
        &file("fixtures/torch/branches_scripted.pt", ""),
        "input_shape: [?]",
    );
}

#[test]
fn an_unsettled_choice_is_never_made() {
    for tensors in [
        "first:8x4 left:8x8 right:8x8 last:2x8",
        "there:8x4 back:4x8",
        "policy.0:8x4 policy.2:2x8 policy_old.0:8x4 policy_old.2:2x8",
        "body:8x4 out_v:1x8 out_w:1x8",
        "scan.0:8x4 target.0:8x2 out:2x8",
        "fc1:8x4 fc2:2x8 action_scale:2",
        "fc1:8x4 fc2:2x8 obs_std:4",
        "fc1:8x4 fc2:2x8 max_value:4",
    ] {
        assert_says(&state(tensors, TWO), "layers: [?]");
    }
    let listed = state(
        "there:8x4 back:4x8",
        &format!("layers: [back, there], {TWO}"),
    );
    assert_eq!(listed, "took back, there");
    assert_says(
        &state("a:8x4", "layers: b"),
        "no layer is named `b`; there are a",
    );
}

#[test]
fn a_prefix_does_not_drop_a_normaliser() {
    let keys = "layers: model.actor, activations: [elu, linear]";
    assert_says(
        &file("fixtures/torch/normalised.pt", keys),
        "whether the policy uses obs_norm",
    );
}

#[test]
fn a_description_may_add_to_a_module_but_not_contradict_it() {
    let pair = |keys| file("fixtures/torch/two_modules.pt", keys);
    assert_says(
        &pair("layers: q, activations: [relu, tanh]"),
        "took q.0, q.2",
    );
    assert_says(&pair("layers: q, activations: [tanh, tanh]"), "contradicts");
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    for (name, cause) in [
        ("gru", "recurrent (`memory.weight_hh` belongs to a GRU)"),
        ("gru_scripted", "recurrent (it holds an nn.GRUCell)"),
        ("int8", "quantised"),
        ("shrink", "Softshrink"),
        ("shrink_scripted", "`softshrink`"),
        ("hooked", "forward hooks"),
        ("dropout_traced", "call eval()"),
    ] {
        assert_says(&file(&format!("refused/torch/{name}.pt"), ""), cause);
    }
}

#[test]
fn shared_references_and_cycles_end() {
    let doubled = [&b"\x80\x02]"[..], &b"2\x86".repeat(40), b"."].concat();
    assert_says(&outcome(load(&doubled, "")), "holds too much");
    assert_says(&outcome(load(b"\x80\x02]2a.", "")), "holds no layers");
}

/// Members are damaged inside a sound archive, whose checksums would otherwise catch everything.
#[test]
fn damaged_files_never_panic() {
    let mut random = Pcg64::seed_from_u64(4);
    let folders = ["fixtures/torch", "fixtures/sb3"].map(|it| fs::read_dir(path(it)).unwrap());
    let mut files: Vec<_> = folders
        .into_iter()
        .flatten()
        .map(|it| it.unwrap().path())
        .collect();
    files.retain(|it| {
        it.with_extension(format!("{}.io.json", it.extension().unwrap().display()))
            .exists()
    });
    files.sort();
    let rounds = std::env::var("SAFECOUNT_DAMAGE_ROUNDS").map_or(60, |it| it.parse().unwrap());
    let mut refusals = 0;
    for file in &files {
        let bytes = fs::read(file).unwrap();
        let description = fs::read_to_string(format!("{}.policy.yaml", file.display())).ok();
        let mut members = Vec::new();
        if let Ok(mut archive) = Archive::open(&bytes) {
            let names = archive.names().to_vec().into_iter();
            members.extend(names.map(|name| (name.clone(), archive.read(&name).unwrap())));
        }
        let large: Vec<_> = (0..members.len())
            .filter(|&at| members[at].1.len() > 200)
            .collect();
        for round in 0..rounds {
            let mut damaged = bytes.clone();
            if large.is_empty() || round % 10 == 0 {
                damage(&mut damaged, &mut random);
            } else {
                let mut members = members.clone();
                let at = large[random.random_range(0..large.len())];
                damage(&mut members[at].1, &mut random);
                damaged = zipped(&members);
            }
            let document = serde_yaml::from_str(description.as_deref().unwrap_or("{}"));
            let document: serde_yaml::Value = document.unwrap();
            let hints = serde_yaml::from_value(document["network"].clone()).unwrap_or_default();
            let loaded = crate::read(&damaged, &hints, &mut Companions::default());
            refusals += usize::from(loaded.is_err());
        }
    }
    assert!(files.len() > 30 && refusals > files.len() * rounds / 4);
}

#[test]
fn a_trace_gives_the_shape_of_its_input() {
    let bytes = fs::read(path("fixtures/torch/scan_traced.pt")).unwrap();
    assert_eq!(load(&bytes, "").unwrap().network.inputs(), 20);
}
