//! What each fuzz target does with an input. The package in fuzz/ compiles this too.

mod mutator;
mod parcel;
pub mod seeds;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

pub use mutator::Mutator;
pub use parcel::Parcel;
use safecount::{Error, Policy, Properties};

pub struct Target {
    /// Inputs to start from, given the repository's folder.
    pub seeds: fn(&Path) -> Vec<Vec<u8>>,
    read: fn(&Parcel) -> Result<(), Error>,
    /// The folders whose quoted words make the dictionary.
    sources: &'static [&'static str],
}

pub const ONNX: Target = Target {
    seeds: seeds::onnx,
    read: checkpoint,
    sources: &["crates/import/src/onnx"],
};
pub const PICKLE: Target = Target {
    seeds: seeds::pickle,
    read: checkpoint,
    sources: &[
        "crates/import/src/pickle",
        "crates/import/src/sb3",
        "crates/import/src/torch",
    ],
};
pub const KERAS: Target = Target {
    seeds: seeds::keras,
    read: checkpoint,
    sources: &["crates/import/src/keras"],
};
pub const SAVED_MODEL: Target = Target {
    seeds: seeds::saved_model,
    read: checkpoint,
    sources: &["crates/import/src/keras/saved_model"],
};
pub const TFLITE: Target = Target {
    seeds: seeds::tflite,
    read: checkpoint,
    sources: &["crates/import/src/tflite"],
};
pub const VNNLIB: Target = Target {
    seeds: seeds::vnnlib,
    read: vnnlib,
    sources: &["crates/spec/src/property/vnnlib"],
};
pub const YAML: Target = Target {
    seeds: seeds::yaml,
    read: yaml,
    sources: &["schema"],
};

/// The only files that an input can put beside its checkpoint.
const COMPANIONS: [&str; 5] = [
    "keras_metadata.pb",
    "torch_dynamo.onnx.data",
    "variables/variables.data-00000-of-00001",
    "variables/variables.index",
    "vecnormalize.pkl",
];

impl Target {
    /// An error is a proper answer to bad input. A finding is a panic.
    pub fn run(&self, input: &[u8]) -> Result<(), Error> {
        (self.read)(&Parcel::unpack(input).assembled())
    }

    pub fn words(&self, repository: &Path) -> Vec<String> {
        let is_word = |text: &&str| {
            let is_plain = |it: char| it.is_ascii_graphic() && !"{}(),\\".contains(it);
            (1..60).contains(&text.len()) && text.chars().all(is_plain)
        };
        let mut words = BTreeSet::new();
        for folder in self.sources {
            for file in seeds::files(&repository.join(folder)) {
                let text = fs::read_to_string(file).unwrap();
                words.extend(text.split('"').filter(is_word).map(String::from));
            }
        }
        words.into_iter().collect()
    }
}

fn checkpoint(parcel: &Parcel) -> Result<(), Error> {
    let (model, description) = (parcel.main(), parcel.text("description"));
    let policy = if COMPANIONS.iter().any(|name| parcel.get(name).is_some()) {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("variables")).unwrap();
        for name in COMPANIONS.into_iter().chain([parcel::MAIN]) {
            if let Some(bytes) = parcel.get(name) {
                fs::write(folder.path().join(name), bytes).unwrap();
            }
        }
        let path = folder.path().join(parcel::MAIN);
        Policy::from_path("model", &path, description.as_deref())?
    } else {
        Policy::from_bytes("model", model, description.as_deref())?
    };
    exercise(&policy);
    Ok(())
}

/// What loads must show itself and run, with the sizes that it states.
fn exercise(policy: &Policy) {
    let summary = policy.summary();
    assert!(summary.to_string().starts_with("policy model"));
    let summary = serde_json::to_value(summary).unwrap();
    let size = |value: &serde_json::Value| value.as_u64().unwrap() as usize;
    let outputs = policy.eval(&vec![0.5; size(&summary["inputs"])]).unwrap();
    let branches = summary["branches"].as_array().unwrap();
    assert_eq!(outputs.len(), size(&summary["outputs"]));
    assert_eq!(outputs.len(), branches.iter().map(size).sum::<usize>());
    assert!(!outputs.is_empty());
}

fn vnnlib(parcel: &Parcel) -> Result<(), Error> {
    let text = String::from_utf8_lossy(parcel.main());
    let properties = Properties::parse("rule.vnnlib", &text)?;
    let declared = |kind: &str| {
        let is_named = |index: &usize| text.contains(&format!("{kind}_{index}"));
        (1..32).take_while(is_named).count() + 1
    };
    resolve(&properties, &small(declared("X"), declared("Y"), None)?)
}

fn yaml(parcel: &Parcel) -> Result<(), Error> {
    let policy = small(9, 3, parcel.text("description").as_deref())?;
    exercise(&policy);
    let text = String::from_utf8_lossy(parcel.main());
    resolve(&Properties::parse("rules", &text)?, &policy)
}

/// A policy of one layer.
fn small(inputs: usize, outputs: usize, description: Option<&str>) -> Result<Policy, Error> {
    let row = |number: &str, count| format!("{}\n", format!("{number},").repeat(count));
    let file = [
        format!("1,{inputs},{outputs},1,\n{inputs},{outputs},\n0,\n"),
        row("-inf", inputs) + &row("inf", inputs),
        row("0", inputs + 1) + &row("1", inputs + 1),
        row("1", inputs).repeat(outputs) + &row("0", 1).repeat(outputs),
    ];
    Policy::from_bytes("model", file.concat().as_bytes(), description)
}

/// Whatever the text, the boxes' ends are in order and their shares add up to the whole.
fn resolve(properties: &Properties, policy: &Policy) -> Result<(), Error> {
    let results = properties.iter().map(|property| {
        let problem = property.resolve(policy)?;
        let summary = problem.summary();
        assert!(summary.to_string().contains(problem.name()));
        let summary = serde_json::to_value(summary).unwrap();
        let (boxes, mut total) = (summary["boxes"].as_array().unwrap(), 0.0);
        for part in boxes {
            total += part["weight"].as_f64().unwrap();
            for input in part["inputs"].as_array().unwrap() {
                let [low, high] = ["low", "high"].map(|end| input["bounds"][end].as_f64().unwrap());
                assert!(low <= high, "{input}");
            }
        }
        assert!((total - 1.0_f64).abs() < 1e-9, "{total}");
        Ok(())
    });
    results.collect::<Vec<_>>().into_iter().collect()
}
