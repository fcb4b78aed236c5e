//! A network together with what its checkpoint does not say.

use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::network::Network;

/// A loaded checkpoint and its description. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Policy(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    name: String,
    sha256: String,
    network: Network,
}

impl Policy {
    /// Loads a checkpoint, or a description that names one.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Err(Error::unsupported("no checkpoint format is readable").in_file(path.as_ref().display()))
    }

    /// Loads a checkpoint with the description in another file.
    pub fn load_described(
        checkpoint: impl AsRef<Path>,
        _description: impl AsRef<Path>,
    ) -> Result<Self> {
        Self::load(checkpoint)
    }

    /// Loads a checkpoint from memory, with the YAML text of its description. Reads no file.
    pub fn from_bytes(name: &str, _checkpoint: &[u8], _description: Option<&str>) -> Result<Self> {
        Self::load(name)
    }

    /// The file's name without its extensions, or the name given to [`Policy::from_bytes`].
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The SHA-256 of the checkpoint, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.0.sha256
    }

    /// Runs the network in float32.
    pub fn eval(&self, input: &[f32]) -> Result<Vec<f32>> {
        let (given, expected) = (input.len(), self.network().inputs());
        if given != expected {
            let cause = format!(
                "{given} values given, but {} has {expected} inputs",
                self.name()
            );
            return Err(Error::mismatch(cause));
        }
        Ok(self.network().forward(input))
    }

    pub(crate) fn network(&self) -> &Network {
        &self.0.network
    }

    #[cfg(test)]
    pub(crate) fn from_network(network: Network) -> Self {
        Self(Arc::new(Loaded {
            name: "test".into(),
            sha256: String::new(),
            network,
        }))
    }
}
