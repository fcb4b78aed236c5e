//! Settings by name, as ROS parameters and their files give them, for the node and for replay.

mod field;
mod file;
#[cfg(test)]
mod tests;
mod value;

use safecount_core::error::{Error, Result};

pub use self::field::Field;
pub use self::file::{Override, Overrides};
pub use self::value::Value;
use crate::{Backend, Method};

/// The names of the methods that count.
pub const METHODS: &[(&str, Method)] = &[
    ("auto", Method::Auto),
    ("exact", Method::Exact),
    ("prove", Method::Prove),
    ("counting", Method::Counting),
    ("sample", Method::Sample),
];

/// The names of the values of [`Options::backend`](crate::Options::backend).
pub const BACKENDS: &[(&str, Option<Backend>)] = &[
    ("auto", None),
    ("cpu", Some(Backend::Cpu)),
    ("cuda", Some(Backend::Cuda)),
];

/// The name, the field and the description of each setting.
pub type Fields<'a> = Vec<(&'static str, Field<'a>, &'static str)>;

/// One setting, for declaring it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// What [`Parameters::set`] calls it.
    pub name: &'static str,
    /// `None` if it is not set by default.
    pub default: Option<Value>,
    /// One line for the user.
    pub description: &'static str,
}

/// Settings that can be listed, and changed by name.
pub trait Parameters: Default {
    /// The table from which both are done.
    fn fields(&mut self) -> Fields<'_>;

    /// Every setting.
    fn parameters() -> Vec<Parameter> {
        let describe = |(name, field, description): (_, Field, _)| Parameter {
            name,
            default: field.value,
            description,
        };
        Self::default().fields().into_iter().map(describe).collect()
    }

    /// Changes one setting. A whole number serves as a real one. Errors start with the name.
    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let mut fields = self.fields();
        let result = match fields.iter().position(|it| it.0 == name) {
            Some(index) => (fields.swap_remove(index).1.set)(value),
            None => {
                let names: Vec<_> = fields.iter().map(|it| it.0).collect();
                Err(format!("unknown; there are {}", names.join(", ")))
            }
        };
        result.map_err(|cause| Error::invalid(cause).at(name).in_settings())
    }
}
