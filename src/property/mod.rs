//! Property files, and the region and forbidden set that each means for a policy.

mod condition;
mod problem;
mod situation;

use std::path::Path;

pub(crate) use condition::{Comparison, Condition, Formula};
pub use problem::Problem;
pub(crate) use problem::{Piece, Side};
pub use situation::{NamedValue, Scan, Situation};

use crate::error::{Error, Result};
use crate::policy::Policy;

/// The properties of one YAML or VNN-LIB file, in the file's order.
#[derive(Clone, Debug)]
pub struct Properties(Vec<Property>);

/// One thing that a policy must never do, not yet tied to a policy. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Property {
    name: String,
}

impl Properties {
    /// Loads a YAML or VNN-LIB file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&path.as_ref().display().to_string(), "")
    }

    /// Parses YAML or VNN-LIB text. `name` stands for the file in errors, and names a VNN-LIB property.
    pub fn parse(name: &str, _text: &str) -> Result<Self> {
        Err(Error::unsupported("no property format is readable").in_file(name))
    }

    /// Each property.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Property> {
        self.0.iter()
    }
}

impl Property {
    /// The name in a YAML file, or a VNN-LIB file's name without its extensions.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What this property means for `policy`.
    pub fn resolve(&self, _policy: &Policy) -> Result<Problem> {
        Err(Error::unsupported("no property format is readable"))
    }
}
