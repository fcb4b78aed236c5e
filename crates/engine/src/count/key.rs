//! The options as they go into the key of a stored result.
//!
//! Stores outlive this code, so every word is spelled out here, and tests pin the hashes.

use serde_json::{Value, json};

use super::{CountingOptions, Method, Options, Search, SearchOptions};
use crate::backend::{Backend, Propagation};

impl Options {
    /// Two JSON objects: what even an exact result depends on, but for the arithmetic, and what only
    /// says how hard to try.
    #[doc(hidden)]
    pub fn key_parts(&self) -> [Value; 2] {
        // No `..`, so that a new option cannot be forgotten here.
        let Options {
            method,
            arithmetic: _,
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
        } = self;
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
        [
            json!({
                "counterexamples": [counterexamples, seed],
                "counting": [cuts, beta, trials, samples],
                "method": [method, backend, propagation, whole_boxes],
            }),
            json!({
                "confidence": confidence,
                "memory": [memory_limit, device_memory_limit],
                "search": search_text(search),
                "stop": [time_limit.as_secs_f64(), tolerance, max_rate],
            }),
        ]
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
