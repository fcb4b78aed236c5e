//! The name of a result: a hash of all that it depends on.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::count::{CountingOptions, Options};
use crate::property::Problem;

/// Stands for a policy's weights and description, a property, and the settings of a count.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// Leaves out the settings that only say how hard to try, which an exact result does not depend on.
    pub(super) question: String,
    /// Covers those too.
    pub(super) attempt: String,
    /// A stored result takes on the name and the limit of whoever asks for it.
    pub(super) property: String,
    /// As bits, so that keys can be compared and hashed.
    pub(super) max_rate: Option<u64>,
}

impl Key {
    /// The key of counting `problem` with `options`.
    pub fn new(problem: &Problem, options: &Options) -> Self {
        // No `..`, so that a new option cannot be forgotten here.
        let Options {
            method,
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
        let question = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "policy": problem.policy.fingerprint(),
            "property": problem.fingerprint(),
            "method": [method, backend, format!("{propagation:?}"), whole_boxes],
            "counting": [cuts, beta, trials, samples],
            "counterexamples": [counterexamples, seed],
        });
        let question = hash(&[question.to_string().as_bytes()]);
        let effort = json!({
            "stop": [time_limit.as_secs_f64(), tolerance, max_rate],
            "confidence": confidence,
            "search": format!("{search:?}"),
            "memory": [memory_limit, device_memory_limit],
        });
        Self {
            attempt: hash(&[question.as_bytes(), effort.to_string().as_bytes()]),
            question,
            property: problem.name.clone(),
            max_rate: max_rate.map(f64::to_bits),
        }
    }
}

/// The SHA-256 of the parts end to end, in hexadecimal.
pub fn hash(parts: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    parts.iter().for_each(|part| hasher.update(part));
    let digest = hasher.finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
