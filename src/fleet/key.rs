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
        } = options;
        let question = json!([
            env!("CARGO_PKG_VERSION"),
            [
                problem.policy.sha256(),
                &format!("{:?}", problem.policy.description())
            ],
            format!("{:?}", problem.pieces),
            [
                json!(problem.name),
                json!(problem.max_rate),
                json!(max_rate)
            ],
            [
                json!(method),
                json!(backend),
                json!(seed),
                json!(counterexamples)
            ],
            [json!(format!("{propagation:?}")), json!(whole_boxes)],
            [json!(cuts), json!(beta), json!(trials), json!(samples)],
        ]);
        let question = hash(&[question.to_string().as_bytes()]);
        let effort = json!([
            time_limit.as_secs_f64(),
            tolerance,
            confidence,
            memory_limit,
            device_memory_limit
        ]);
        Self {
            attempt: hash(&[question.as_bytes(), effort.to_string().as_bytes()]),
            question,
        }
    }
}

/// The SHA-256 of the parts end to end, in hexadecimal.
pub(super) fn hash(parts: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    parts.iter().for_each(|part| hasher.update(part));
    let digest = hasher.finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
