//! The name of a result: a hash of all that it depends on.
//!
//! Stores outlive this code, so tests pin the hashes. A change to them, or to what a result means,
//! needs a new version of the store.

use safecount_core::digest::sha256;
use safecount_spec::property::Problem;
use serde_json::Value;

use crate::count::{Arithmetic, Options};

/// Stands for a policy's weights and description, a property, and the settings of a count.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub(super) names: Names,
    /// The same question in version 1 of the store, which knows only real arithmetic.
    pub(super) names_in_version_1: Names,
    pub(super) is_float32: bool,
    /// A stored result takes on the name and the limit of whoever asks for it.
    pub(super) property: String,
    /// As bits, so that keys can be compared and hashed.
    pub(super) max_rate: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Names {
    /// Leaves out the settings that only say how hard to try, which an exact result does not depend on.
    pub question: String,
    /// Covers those too.
    pub attempt: String,
}

impl Key {
    /// The key of counting `problem` with `options`.
    pub fn new(problem: &Problem, options: &Options) -> Self {
        let limits = problem.max_rate().into_iter().chain(options.max_rate);
        let max_rate = limits.reduce(f64::min);
        let mut limited = options.clone();
        limited.max_rate = max_rate;
        let [settings, effort] = limited.key_parts();
        // Keys are in alphabetical order, so that it does not matter whether JSON objects sort them.
        let question = |version: &str| {
            let mut question = settings.clone();
            question["policy"] = problem.policy.fingerprint().into();
            question["property"] = problem.fingerprint().into();
            question["version"] = version.into();
            question
        };
        let is_float32 = options.arithmetic == Arithmetic::Float32;
        let version = if is_float32 { "2 float32" } else { "2 real" };
        Self {
            names: Names::new(&question(version), &effort),
            names_in_version_1: Names::new(&question("0.1.0"), &effort),
            is_float32,
            property: problem.name().into(),
            max_rate: max_rate.map(f64::to_bits),
        }
    }
}

impl Names {
    fn new(question: &Value, effort: &Value) -> Self {
        let question = sha256(&[question.to_string().as_bytes()]);
        Self {
            attempt: sha256(&[question.as_bytes(), effort.to_string().as_bytes()]),
            question,
        }
    }
}
