//! A property resolved for one policy: the question that every method answers.

use std::fmt::Display;
use std::sync::Arc;

use safecount_core::query::{Piece, Query};
use serde::Serialize;

use super::Situation;
use super::reading::Reading;
use super::summary::ProblemSummary;
use crate::policy::Policy;

/// A policy, a region of its inputs, and what it must not do there.
#[derive(Clone, Debug)]
pub struct Problem {
    #[doc(hidden)]
    pub query: Query,
    #[doc(hidden)]
    pub policy: Policy,
    pub(crate) weight: f64,
    pub(crate) notices: Vec<String>,
    pub(crate) reading: Option<Arc<Reading>>,
}

impl Problem {
    pub(crate) fn new(name: &str, policy: Policy, pieces: Vec<Piece>) -> Self {
        Self {
            query: Query {
                name: name.into(),
                network: policy.network().clone(),
                pieces,
                scene: None,
                max_rate: None,
            },
            policy,
            weight: 1.0,
            notices: Vec::new(),
            reading: None,
        }
    }

    /// The property's name.
    pub fn name(&self) -> &str {
        &self.query.name
    }

    /// The property's limit on the rate, if it states one.
    pub fn max_rate(&self) -> Option<f64> {
        self.query.max_rate
    }

    /// Where the property had to be adapted to the policy, such as a range clipped to the sensor's.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A SHA-256 of the region and of what is forbidden, in the network's units, in hexadecimal.
    ///
    /// It leaves out the network, the name, `max_rate`, `weight` and how the file is written.
    pub fn fingerprint(&self) -> String {
        self.query.fingerprint()
    }

    /// The bounds on each input and what is forbidden there, as lines of text or as data.
    pub fn summary(&self) -> impl Display + Serialize + use<> {
        ProblemSummary::new(self)
    }

    /// An input and its output in the units of the policy's description, if it has one.
    pub fn situation(&self, input: &[f32], output: &[f32]) -> Situation {
        Situation::new(&self.policy, input, output)
    }
}
