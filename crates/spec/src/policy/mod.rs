//! A network together with what its checkpoint does not say.

mod action_keys;
mod checks;
mod description;
mod discrete_keys;
mod input_keys;
mod layers;
mod load;
mod network_keys;
mod observation_keys;
mod outline;
mod recorded_keys;
pub mod recording;
mod scale;
mod schema;
mod source;
mod summary;
mod unscaling;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use safecount_core::error::{Error, Result};
use safecount_core::network::Network;
use safecount_import::{ActionSpace, Imported};
use serde::Serialize;

pub use description::{Actions, Description, Lidar, Quantity, Sensor, Velocity};
pub use scale::{Encoding, Scale};
pub use source::Source;

const STOCHASTIC: &str =
    "the policy is stochastic; results are about its deterministic action, not about sampled ones";

/// A loaded checkpoint and its description. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Policy(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    name: String,
    sha256: String,
    fingerprint: String,
    imported: Imported,
    /// Fits the network's inputs and outputs. Empty if none was given.
    description: Description,
    files: Vec<PathBuf>,
}

impl Loaded {
    fn eval(&self, input: &[f32]) -> Result<Vec<f32>> {
        let (name, network) = (&self.name, &self.imported.network);
        let (given, expected) = (input.len(), network.inputs());
        if given != expected {
            let cause = format!("{given} values given, but {name} has {expected} inputs");
            return Err(Error::mismatch(cause));
        }
        Ok(network.forward(input))
    }
}

impl Policy {
    /// Loads a checkpoint, or a description that names one. Either may be gzipped.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load::file(path.as_ref()).map(Self::new)
    }

    /// Loads a checkpoint with the description in another file, whichever checkpoint that names.
    pub fn load_described(
        checkpoint: impl AsRef<Path>,
        description: impl AsRef<Path>,
    ) -> Result<Self> {
        load::described(checkpoint.as_ref(), description.as_ref()).map(Self::new)
    }

    /// Loads a checkpoint from memory, with the YAML text of its description.
    ///
    /// Reads no file, even if the description names one.
    pub fn from_bytes(name: &str, checkpoint: &[u8], description: Option<&str>) -> Result<Self> {
        load::bytes(name, checkpoint, description).map(Self::new)
    }

    /// Like [`Policy::from_bytes`], for a checkpoint on disk.
    pub fn from_path(name: &str, checkpoint: &Path, description: Option<&str>) -> Result<Self> {
        load::path(name, checkpoint, description).map(Self::new)
    }

    fn new(loaded: Loaded) -> Self {
        Self(Arc::new(loaded))
    }

    /// The checkpoint's file name without its extensions, or the name given to [`Policy::from_bytes`].
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The SHA-256 of the checkpoint as stored, in hexadecimal.
    ///
    /// If the weights span several files, it is the SHA-256 of their hashes, one to a line.
    pub fn sha256(&self) -> &str {
        &self.0.sha256
    }

    /// A SHA-256 of all that results depend on: the weights, in however many files, and the text
    /// of the description.
    pub fn fingerprint(&self) -> &str {
        &self.0.fingerprint
    }

    /// The files that loading it has read, but for its description.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    /// What was taken from the checkpoint and what was skipped, where there was a choice.
    pub fn notes(&self) -> &[String] {
        &self.0.imported.notes
    }

    /// What to say beside every result, if the checkpoint shows a stochastic policy: results are about
    /// its deterministic action. It is among the [notes](Policy::notes) too.
    pub fn stochastic_note(&self) -> Option<&'static str> {
        self.0.imported.is_stochastic.then_some(STOCHASTIC)
    }

    /// Runs the network in float32.
    pub fn eval(&self, input: &[f32]) -> Result<Vec<f32>> {
        self.0.eval(input)
    }

    /// What was loaded: the layers and the description, as lines of text or as data.
    pub fn summary(&self) -> impl Display + Serialize + use<> {
        summary::PolicySummary::new(self)
    }

    #[doc(hidden)]
    pub fn network(&self) -> &Arc<Network> {
        &self.0.imported.network
    }

    /// For each output, the ends to which the trainer clips it outside the network. An end may be
    /// infinite.
    pub(crate) fn output_clips(&self) -> Option<&[[f64; 2]]> {
        match self.action_space() {
            ActionSpace::Clipped(ends) => Some(ends),
            _ => None,
        }
    }

    pub(crate) fn action_space(&self) -> &ActionSpace {
        &self.0.imported.actions
    }

    #[doc(hidden)]
    pub fn description(&self) -> &Description {
        &self.0.description
    }
}
