//! A property resolved for one policy: the question that every method answers.

use std::fmt::Display;
use std::sync::Arc;

use safecount_core::digest::sha256;
use safecount_core::error::{Error, Result};
use safecount_core::number::rational::nearest;
use safecount_core::query::{Piece, Query};
use safecount_core::scene::Shield;
use serde::Serialize;

use super::reading::Reading;
use super::shape::Placed;
use super::summary::ProblemSummary;
use super::vnnlib::Tensor;
use super::{Property, Situation};
use crate::policy::Policy;

/// A policy, a region of its inputs, and what it must not do there.
#[derive(Clone, Debug)]
pub struct Problem {
    #[doc(hidden)]
    pub query: Query,
    #[doc(hidden)]
    pub policy: Policy,
    /// What a drive's shield enforces.
    #[doc(hidden)]
    pub shield: Vec<Property>,
    /// What a file in VNN-LIB 2.0 declares.
    #[doc(hidden)]
    pub tensors: Vec<Tensor>,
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
            shield: Vec::new(),
            tensors: Vec::new(),
            weight: 1.0,
            notices: Vec::new(),
            reading: None,
        }
    }

    /// Puts a shield into a drive. The monitor supplies its filter.
    pub(super) fn shield_with(&mut self, properties: &[Property]) -> Result<()> {
        let mut meaning = String::new();
        for property in properties {
            let own = property.resolve(&self.policy)?;
            // The monitor reads the sectors as they are written, and not only their beams.
            meaning += &format!(
                "{} {}\n",
                own.fingerprint(),
                own.statement().unwrap_or_default()
            );
        }
        if let Some(drive) = self.query.drive_mut() {
            let fingerprint = sha256(&[meaning.as_bytes()]);
            drive.shield = Some(Shield {
                fingerprint,
                filter: None,
            });
        }
        self.shield = properties.into();
        Ok(())
    }

    /// The property's name.
    pub fn name(&self) -> &str {
        &self.query.name
    }

    /// A YAML property as a sentence, with its units.
    pub fn statement(&self) -> Option<&str> {
        self.reading.as_ref().map(|it| &*it.statement)
    }

    /// Whether the region is a scene, whose shapes decide the beams, rather than boxes of inputs.
    pub fn is_scene(&self) -> bool {
        self.query.scene.is_some()
    }

    /// Refuses a scene for `purpose`, which takes the pieces for boxes of inputs.
    #[doc(hidden)]
    pub fn check_boxes(&self, purpose: &str) -> Result<()> {
        if !self.is_scene() {
            return Ok(());
        }
        let cause = format!("it is a scene, and {purpose} can only hold boxes of inputs");
        Err(Error::unsupported(cause).at(format!("property `{}`", self.name())))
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
    /// It leaves out the network, the name, `max_rate`, `weight` and how the file is written. The
    /// names of shapes count, since counterexamples carry them.
    pub fn fingerprint(&self) -> String {
        let own = self.query.fingerprint();
        if self.shapes().iter().all(|it| it.name.is_none()) {
            return own;
        }
        let labels: Vec<_> = self.shapes().iter().map(Placed::label).collect();
        sha256(&[own.as_bytes(), labels.join("\n").as_bytes()])
    }

    /// The bounds on each input and what is forbidden there, as lines of text or as data.
    pub fn summary(&self) -> impl Display + Serialize + use<> {
        ProblemSummary::new(self)
    }

    /// An input and its output in the units of the policy's description, if it has one.
    ///
    /// If a scene's parameters follow the input, the situation has that scene.
    pub fn situation(&self, input: &[f32], output: &[f32]) -> Situation {
        let mut situation = Situation::new(&self.policy, input, output);
        if let Some(reading) = (self.reading.as_ref()).filter(|it| it.sides.len() <= input.len()) {
            let value = |variable: usize| match &reading.sides[variable] {
                side if side.is_free() => input[variable].into(),
                fixed => nearest(&fixed.low),
            };
            situation.scene = reading.shapes.iter().map(|it| it.at(value)).collect();
        }
        situation
    }

    pub(super) fn shapes(&self) -> &[Placed] {
        self.reading.as_ref().map_or(&[], |it| &it.shapes)
    }
}
