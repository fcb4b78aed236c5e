//! Finds the policies among files and folders.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use safecount_core::error::Error;
use safecount_core::source::{self, Content, file, has_extension, yaml};
use safecount_import::{SAVED_MODEL, has_signature};
use serde::Deserialize;

/// A file with one of these is a checkpoint, even if it is damaged.
const CHECKPOINTS: &[&str] = &[
    "onnx",
    "nnet",
    "pt",
    "pth",
    "ckpt",
    "zip",
    "safetensors",
    "h5",
    "hdf5",
    "keras",
    "tflite",
];

/// What trainers and this program keep beside checkpoints.
const NO_POLICIES: &[&str] = &[
    "json",
    "vnnlib",
    "data",
    "onnx_data",
    "csv",
    "txt",
    "log",
    "md",
    "html",
    "xml",
    "py",
    "sh",
    "png",
    "npy",
    "npz",
];

/// A file, or a SavedModel's folder, that is to be loaded as a policy.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// As it was given, or below the folder that was.
    pub path: PathBuf,
    /// The same without links, to tell whether two paths mean one file.
    real: PathBuf,
    /// The checkpoint that it names, if it is a description.
    names: Option<PathBuf>,
    /// Whether it is a description, which brings its own account of the inputs and actions.
    pub is_description: bool,
}

/// What [`find_policies`] found, in the order given and then by name.
#[derive(Debug, Default)]
pub struct Found {
    /// Each policy once.
    pub candidates: Vec<Candidate>,
    /// Folders that could not be listed, or that hold no policy.
    pub unusable: Vec<(PathBuf, Error)>,
    /// Files in the folders that are of no known kind.
    pub unknown: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

enum Kind {
    Policy,
    Other,
    Unknown,
}

/// Takes every file of `paths` but the `ignored`, and the policies anywhere below each folder.
///
/// A description that names a checkpoint stands for it.
pub fn find_policies(paths: &[PathBuf], ignored: &[&Path]) -> Found {
    let mut found = Found::default();
    found.seen.extend(ignored.iter().map(|path| real(path)));
    let given: HashSet<_> = paths.iter().map(|path| real(path)).collect();
    for path in paths {
        if !is_plain_folder(path) {
            found.take(path);
        } else if !found.search(path, &given) {
            let cause = Error::invalid("this folder holds no checkpoint");
            found.refuse(path, cause);
        }
    }
    let described = found.candidates.iter().filter_map(|it| it.names.clone());
    let described: HashSet<_> = described.collect();
    (found.candidates).retain(|it| it.is_description || !described.contains(&it.real));
    found
}

/// Whether a file would be taken for a policy if it were found in a folder.
pub fn is_policy(path: &Path) -> bool {
    matches!(kind(path), Kind::Policy)
}

impl Candidate {
    /// Reads the file only if it may be a description.
    pub fn new(path: &Path) -> Self {
        let may_be_text = path.is_file() && !is_checkpoint(path);
        let text = may_be_text.then(|| file::read_text(path).ok()).flatten();
        let is_description = text.as_deref().map(Content::of) == Some(Content::Description);
        let named = text.as_deref().and_then(named_checkpoint);
        Self {
            path: path.into(),
            real: real(path),
            names: named.map(|name| real(&path.with_file_name(name))),
            is_description,
        }
    }

    /// What to call it if it cannot be loaded.
    pub fn name(&self) -> String {
        source::stem(&self.path)
    }

    /// Whether it is the file of `other`, or a description of that file.
    pub fn stands_for(&self, other: &Self) -> bool {
        self.real == other.real || self.names.as_ref() == Some(&other.real)
    }
}

impl Found {
    fn take(&mut self, path: &Path) {
        if self.seen.insert(real(path)) {
            self.candidates.push(Candidate::new(path));
        }
    }

    fn refuse(&mut self, folder: &Path, cause: Error) {
        (self.unusable).push((folder.into(), cause.in_file(folder.display())));
    }

    /// Whether it found anything, or had been there before.
    fn search(&mut self, folder: &Path, given: &HashSet<PathBuf>) -> bool {
        if !self.seen.insert(real(folder)) {
            return true;
        }
        let paths = match list(folder) {
            Ok(paths) => paths,
            Err(error) => {
                self.refuse(folder, Error::io(error));
                return true;
            }
        };
        let mut has_found = false;
        for path in paths {
            if is_plain_folder(&path) {
                // One that was given is searched in its turn, and must hold a policy itself.
                has_found |= given.contains(&real(&path)) || self.search(&path, given);
                continue;
            }
            match kind(&path) {
                Kind::Policy => {
                    has_found = true;
                    self.take(&path);
                }
                Kind::Unknown => self.unknown.push(path),
                Kind::Other => {}
            }
        }
        has_found
    }
}

/// Hidden files are left out.
fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// A SavedModel that has lost its main file is still one, and is reported as damaged.
fn is_plain_folder(path: &Path) -> bool {
    let parts = [SAVED_MODEL, "variables/variables.index"];
    path.is_dir() && !parts.iter().any(|part| path.join(part).exists())
}

fn real(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    match real.parent() {
        Some(folder) if real.ends_with(SAVED_MODEL) => folder.into(),
        _ => real,
    }
}

fn kind(path: &Path) -> Kind {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.exists() && !path.is_file() {
        // Reading a pipe or a device might never end.
        if path.is_dir() {
            Kind::Policy
        } else {
            Kind::Unknown
        }
    } else if has_extension(&name, &["yaml", "yml"]) {
        yaml_kind(path)
    } else if has_extension(&name, NO_POLICIES) {
        Kind::Other
    } else if is_checkpoint(path) {
        Kind::Policy
    } else if has_extension(&name, &["pkl"]) || name.contains(".tfevents.") {
        Kind::Other
    } else {
        Kind::Unknown
    }
}

/// Trainers keep their own settings in YAML too, so only one that names a checkpoint is a policy.
fn yaml_kind(path: &Path) -> Kind {
    let Ok(text) = file::read_text(path) else {
        return Kind::Unknown;
    };
    let is_damaged =
        || yaml::top_keys(&text).is_empty() && text.lines().any(|it| it.starts_with("checkpoint:"));
    if named_checkpoint(&text).is_some() || is_damaged() {
        Kind::Policy
    } else {
        Kind::Other
    }
}

/// The checkpoint that a description names, as it is written.
pub fn named_checkpoint(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Description {
        checkpoint: Option<String>,
    }
    let description: Description = yaml::parse(text).ok()?;
    description.checkpoint.filter(|name| !name.is_empty())
}

fn is_checkpoint(path: &Path) -> bool {
    has_extension(&path.to_string_lossy(), CHECKPOINTS)
        || first_bytes(path).is_ok_and(|bytes| has_signature(&bytes))
}

fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let read = |source: &mut dyn Read| {
        let mut bytes = Vec::new();
        source.take(32).read_to_end(&mut bytes).map(|_| bytes)
    };
    match read(&mut File::open(path)?)? {
        bytes if bytes.starts_with(&[0x1f, 0x8b]) => {
            read(&mut MultiGzDecoder::new(File::open(path)?))
        }
        bytes => Ok(bytes),
    }
}
