//! The name of a result: a hash of all that it depends on.
//!
//! Stores outlive this code, so every word that goes into a hash is spelled out here, and tests pin
//! the hashes. A change to them, or to what a result means, needs a new version of the store.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::backend::{Backend, Propagation};
use crate::count::{Arithmetic, CountingOptions, Method, Options, Search, SearchOptions};
use crate::property::Problem;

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
        // No `..`, so that a new option cannot be forgotten here.
        let Options {
            method,
            arithmetic,
            backend,
            time_limit,
            tolerance,
            max_rate,
            confidence,
            seed,
            counterexamples,
            memory_limit,
            device_memory_limit,
            propagation,
            whole_boxes,
            counting:
                CountingOptions {
                    cuts,
                    beta,
                    trials,
                    samples,
                },
            search,
        } = options;
        let max_rate = [problem.max_rate, *max_rate]
            .into_iter()
            .flatten()
            .reduce(f64::min);
        let method = match method {
            Method::Auto => "auto",
            Method::Exact => "exact",
            Method::Prove => "prove",
            Method::Counting => "counting",
            Method::Sample => "sample",
            Method::Verify => "verify",
        };
        let backend = backend.map(|backend| match backend {
            Backend::Cpu => "cpu",
            Backend::Cuda => "cuda",
        });
        let propagation = match propagation {
            Propagation::Affine => "Affine",
            Propagation::Interval => "Interval",
            Propagation::Symbolic => "Symbolic",
            Propagation::Slr => "Slr",
        };
        // Keys are in alphabetical order, so that it does not matter whether JSON objects sort them.
        let question = |version: &str| {
            json!({
                "counterexamples": [counterexamples, seed],
                "counting": [cuts, beta, trials, samples],
                "method": [method, backend, propagation, whole_boxes],
                "policy": problem.policy.fingerprint(),
                "property": problem.fingerprint(),
                "version": version,
            })
        };
        let effort = json!({
            "confidence": confidence,
            "memory": [memory_limit, device_memory_limit],
            "search": search_text(search),
            "stop": [time_limit.as_secs_f64(), tolerance, max_rate],
        });
        let version = match arithmetic {
            Arithmetic::Float32 => "2 float32",
            Arithmetic::Real => "2 real",
        };
        Self {
            names: Names::new(&question(version), &effort),
            names_in_version_1: Names::new(&question("0.1.0"), &effort),
            is_float32: *arithmetic == Arithmetic::Float32,
            property: problem.name.clone(),
            max_rate: max_rate.map(f64::to_bits),
        }
    }
}

impl Names {
    fn new(question: &Value, effort: &Value) -> Self {
        let question = hash(&[question.to_string().as_bytes()]);
        Self {
            attempt: hash(&[question.as_bytes(), effort.to_string().as_bytes()]),
            question,
        }
    }
}

fn search_text(search: &SearchOptions) -> String {
    let SearchOptions {
        strategy,
        attack,
        lambda,
        exploration,
    } = search;
    let strategy = match strategy {
        None => "None",
        Some(Search::Attack) => "Some(Attack)",
        Some(Search::Polytopes) => "Some(Polytopes)",
        Some(Search::Inputs) => "Some(Inputs)",
        Some(Search::Abonn) => "Some(Abonn)",
        Some(Search::BreadthFirst) => "Some(BreadthFirst)",
    };
    format!(
        "SearchOptions {{ strategy: {strategy}, attack: {attack}, lambda: {lambda}, exploration: {exploration} }}"
    )
}

/// The SHA-256 of the parts end to end, in hexadecimal.
pub fn hash(parts: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    parts.iter().for_each(|part| hasher.update(part));
    let digest = hasher.finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
