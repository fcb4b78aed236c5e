//! What this package's own programs need beyond the public API. **Any release may change all of it.**

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

pub use crate::backend::Propagation;
use crate::count::Options;
pub use crate::count::{CountingOptions, SearchOptions, many_counterexamples};
use crate::error::Result;
use crate::policy::Policy;
pub use crate::policy::recording::Recording;
use crate::property::Problem;

pub mod bag {
    pub use crate::bag::*;
}

pub mod export {
    pub use crate::export::*;
}

pub mod file {
    pub use crate::source::file::{read, read_text, unpack};
}

pub mod fleet {
    pub use crate::fleet::*;
}

pub mod limits {
    pub use crate::limits::*;
}

pub mod monitor {
    pub use crate::monitor::*;
}

pub mod report {
    pub use crate::report::*;
}

/// The options that reproduce or vary a published method.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    pub propagation: Propagation,
    pub whole_boxes: bool,
    pub counting: CountingOptions,
    pub search: SearchOptions,
}

impl Tuning {
    pub fn apply(self, options: &mut Options) {
        options.propagation = self.propagation;
        options.whole_boxes = self.whole_boxes;
        options.counting = self.counting;
        options.search = self.search;
    }
}

/// Like [`Policy::from_bytes`], for a checkpoint on disk.
pub fn policy_from_path(name: &str, path: &Path, description: Option<&str>) -> Result<Policy> {
    Policy::from_path(name, path, description)
}

/// About how much memory a policy's network takes.
pub fn policy_bytes(policy: &Policy) -> usize {
    policy.network().bytes()
}

/// The inside of a [`Policy`] or a [`Problem`]. Their private methods of these names say more.
pub trait Inspect {
    /// A SHA-256 of all in it that results depend on.
    fn fingerprint(&self) -> String;

    /// What `safecount inspect` shows, as lines of text or as data.
    fn summary(&self) -> impl Display + Serialize + use<Self>;
}

impl Inspect for Policy {
    fn fingerprint(&self) -> String {
        self.fingerprint().into()
    }

    fn summary(&self) -> impl Display + Serialize + use<> {
        self.summary()
    }
}

impl Inspect for Problem {
    fn fingerprint(&self) -> String {
        self.fingerprint()
    }

    fn summary(&self) -> impl Display + Serialize + use<> {
        self.summary()
    }
}
