//! What Keras and TFLite files leave open is asked for or refused, and damage never panics.
//!
//! That the fixtures compute what their trainers did is checked with those of the other formats.

use std::io::Read;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount::{Error, Policy};

use crate::assert_refused;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/keras/{name}"))
}

fn unpacked(name: &str) -> Vec<u8> {
    let packed = std::fs::File::open(path(&format!("{name}.gz"))).unwrap();
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(packed)
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

fn from_bytes(bytes: &[u8], keys: &str) -> Result<Policy, Error> {
    Policy::from_bytes("robot", bytes, Some(&format!("network: {{{keys}}}")))
}

fn load(name: &str, keys: &str) -> Result<Policy, Error> {
    from_bytes(&unpacked(name), keys)
}

/// An `.h5` file whose config says `new` for `old`. Spaces keep the length the same.
fn edited(name: &str, old: &str, new: &str) -> Result<Policy, Error> {
    let mut bytes = unpacked(name);
    let found = bytes.windows(old.len()).position(|it| it == old.as_bytes());
    let new = format!("{new:0$}", old.len());
    bytes[found.expect(old)..][..old.len()].copy_from_slice(new.as_bytes());
    from_bytes(&bytes, "")
}

fn notes(policy: &Policy) -> String {
    serde_json::to_value(policy.summary()).unwrap()["notes"].to_string()
}

fn copy_of(name: &str) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for folder in ["", "variables"] {
        std::fs::create_dir_all(copy.path().join(folder)).unwrap();
        let entries = path(name).join(folder).read_dir().unwrap().flatten();
        for entry in entries.filter(|entry| entry.path().is_file()) {
            std::fs::copy(
                entry.path(),
                copy.path().join(folder).join(entry.file_name()),
            )
            .unwrap();
        }
    }
    copy
}

#[test]
fn recurrent_and_quantised_policies_are_refused_by_name() {
    assert_refused(
        load("keras3_recurrent.keras", ""),
        "(GRU): the policy is recurrent",
    );
    assert_refused(load("keras3_recurrent.tflite", ""), "recurrent (WHILE)");
    assert_refused(
        load("keras2_chain.int8.tflite", ""),
        "the policy is quantised",
    );
}

#[test]
fn what_would_change_the_result_is_refused() {
    let curves = "keras2_curves.h5";
    for (old, new, words) in [
        (
            r#""softsign""#,
            r#""sparsely""#,
            r#""sparsely" is not supported"#,
        ),
        (
            r#""threshold": 0.0"#,
            r#""threshold": 0.5"#,
            "makes it jump",
        ),
        (
            r#""use_bias": true"#,
            r#""lora_rank": 2"#,
            "`lora_rank: 2` is not supported",
        ),
        (
            r#""use_bias": true"#,
            r#""use_bias":false"#,
            "holds 2 weights",
        ),
        (r#""alpha": 0.5"#, r#""alpha":null"#, "`alpha: None`"),
        (r#""units": 2"#, r#""units": 3"#, "does not fit its `units`"),
        (
            r#""class_name": "ELU""#,
            r#""class_name": "Own""#,
            "(Own): this layer is not",
        ),
        (
            r#""dtype": "float32""#,
            r#""dtype": "uint8""#,
            "only floats are supported",
        ),
        (
            r#"[null, 3], "#,
            r#"[1, null],"#,
            "axis 1 has no fixed size",
        ),
    ] {
        assert_refused(edited(curves, old, new), words);
    }
    let training = edited(
        "keras2_operations.h5",
        r#""keepdims": true"#,
        r#""training": true"#,
    );
    assert_refused(training, "training=True");
}

#[test]
fn a_lambda_is_described_or_read_from_the_graph() {
    assert_refused(load("keras2_dueling.h5", ""), "network:\n  head: ?");
    assert_refused(load("keras2_curves.h5", "head: dueling"), "network.head");

    // With a description, the layers in keras_metadata.pb are used instead of the graph.
    let folder = copy_of("keras2_dueling.saved");
    let description = folder.path().join("policy.yaml");
    std::fs::write(&description, "network: {head: dueling}").unwrap();
    let by_layers = Policy::load_described(folder.path(), &description).unwrap();
    let by_graph = Policy::load(folder.path()).unwrap();
    assert!(notes(&by_graph).contains("signature") && !notes(&by_layers).contains("signature"));
    let input = [1.0, -2.0, 0.5, 3.0];
    let (one, other) = (
        by_layers.eval(&input).unwrap(),
        by_graph.eval(&input).unwrap(),
    );
    assert_eq!((one.len(), other.len()), (3, 3));
    assert!(
        one.iter()
            .zip(other)
            .all(|(one, other)| (one - other).abs() < 1e-5)
    );
}

#[test]
fn weights_alone_need_their_activations() {
    let chain = "keras3_chain.weights.h5";
    assert_refused(
        load(chain, ""),
        "activations: [?, ?, ?]  # after dense (5 to 6), dense_1",
    );
    assert_refused(load(chain, "activations: [relu]"), "lists 1, for 3 layers");
    assert_refused(
        load(chain, "layers: [dense_1, dense]"),
        "do not form a chain",
    );
    assert_refused(load(chain, "layers: [actor]"), "network.layers");
    let shorter = load(
        chain,
        "layers: [dense, dense_2], activations: [relu, linear]",
    )
    .unwrap();
    assert!(notes(&shorter).contains("skipped dense_1"));
    assert_refused(
        load("keras2_dueling.weights.h5", ""),
        "does not say what layer \"lambda",
    );
    assert_refused(
        load("keras20_nested.weights.h5", ""),
        "Save the whole model",
    );
}

#[test]
fn the_actor_is_taken_with_the_inputs_that_it_reads() {
    let name = "keras2_actor_critic.h5";
    for policy in [
        load(name, ""),
        Policy::load(path("keras3_actor_critic.saved")),
    ] {
        let notes = notes(&policy.unwrap());
        for note in [
            "`scan` is 0 to 3, `goal` is 4 to 5",
            "skipped input `action`",
            "took output `steer`; skipped `value`",
        ] {
            assert!(notes.contains(note), "{notes}");
        }
    }
    let critic = load(name, "output: value").unwrap();
    assert_eq!(critic.eval(&[0.0; 8]).unwrap().len(), 1);
    assert_refused(load(name, "output: speed"), "only `steer`, `value`");
    assert_refused(load(name, "activations: [tanh, tanh]"), "contradicts");
    let joined = load(name, "output: 'goal, goal'").unwrap();
    assert_eq!(joined.eval(&[1.0, 2.0]).unwrap(), [1.0, 2.0, 1.0, 2.0]);
}

/// Cuts the end off, or changes a byte that is not padding: to a digit if it is one.
fn damaged(whole: &[u8], random: &mut Pcg64) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    let places = std::iter::repeat_with(|| random.random_range(0..whole.len()));
    let at = places.take(20).find(|&at| whole[at] != 0).unwrap_or(0);
    match random.random_range(0..10) {
        0 => bytes.truncate(at),
        _ if bytes[at].is_ascii_digit() => bytes[at] = random.random_range(b'0'..=b'9'),
        1..4 => bytes[(at + 1) % whole.len()] = random.random(),
        _ => bytes[at] ^= 1 << random.random_range(0..8),
    }
    bytes
}

#[test]
fn damaged_files_are_refused_or_read_without_a_panic() {
    let mut random = Pcg64::seed_from_u64(1);
    for (name, keys) in [
        ("keras3_image.h5", ""),
        ("keras2_operations.h5", ""),
        ("keras20_nested.h5", ""),
        (
            "keras3_chain.weights.h5",
            "activations: [relu, tanh, softmax]",
        ),
        ("keras3_scan.keras", ""),
        ("keras3_image.tflite", ""),
        ("keras3_scan.half.tflite", ""),
    ] {
        let whole = unpacked(name);
        let tries = (0..300).map(|_| from_bytes(&damaged(&whole, &mut random), keys));
        assert!(tries.filter(Result::is_err).count() >= 15, "{name}");
    }
}

#[test]
fn damage_to_a_saved_model_never_panics_and_never_changes_a_weight() {
    let mut random = Pcg64::seed_from_u64(2);
    for (name, inputs) in [("keras3_scan.saved", 12), ("tf23_chain.saved", 5)] {
        let folder = copy_of(name);
        let run = || Policy::load(folder.path())?.eval(&vec![0.5; inputs]);
        let expected = run().unwrap();
        let variables = [
            "variables/variables.index",
            "variables/variables.data-00000-of-00001",
        ];
        for file in ["saved_model.pb"].into_iter().chain(variables) {
            let path = folder.path().join(file);
            let whole = std::fs::read(&path).unwrap();
            for _ in 0..100 {
                std::fs::write(&path, damaged(&whole, &mut random)).unwrap();
                if let (Ok(outputs), true) = (run(), variables.contains(&file)) {
                    assert_eq!(outputs, expected, "{name}: {file}");
                }
            }
            std::fs::write(&path, whole).unwrap();
        }
    }
}
