//! A description's `network:` keys, which say what a checkpoint omits.
//!
//! A format that asks for a key answers for it: it follows the key or refuses it. The keys that no
//! one asked for are checked after the import, so none is ever ignored.

mod convolution;
mod layer_end;

use std::cell::Cell;
use std::fmt::Display;

use safecount_core::error::Error;
use safecount_core::source::yaml::Name;
use serde::Deserialize;

pub(crate) use convolution::{ConvolutionSettings, Each};
pub use layer_end::LayerEnd;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "{activations: [...]}")]
pub struct Hints {
    activations: Key<Vec<LayerEnd>>,
    head: Key<HeadKind>,
    output: Key<Name>,
    layers: Key<Layers>,
    normalize: Key<Name>,
    input_shape: Key<Vec<usize>>,
    convolutions: Key<Vec<ConvolutionSettings>>,
    epsilon: Key<Each<f64>>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Key<T> {
    value: Option<T>,
    #[serde(skip)]
    asked: Cell<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum HeadKind {
    Dueling,
}

/// Which of a file's tensors are the actor.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a prefix, or a list of the layers' names")]
pub(crate) enum Layers {
    Prefix(Name),
    /// In the order in which they run.
    Names(Vec<Name>),
}

/// Which statistics standardise the observations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Normalize<'a> {
    None,
    /// A companion's name.
    File(&'a str),
}

impl Hints {
    /// One for each layer.
    pub(crate) fn activations(&self) -> Option<&[LayerEnd]> {
        self.activations.ask().map(Vec::as_slice)
    }

    pub(crate) fn dueling(&self) -> bool {
        matches!(self.head.ask(), Some(HeadKind::Dueling))
    }

    pub(crate) fn output(&self) -> Option<&str> {
        self.output.ask().map(|name| &*name.0)
    }

    pub(crate) fn layers(&self) -> Option<&Layers> {
        self.layers.ask()
    }

    pub(crate) fn normalize(&self) -> Option<Normalize<'_>> {
        self.normalize.ask().map(|name| match &*name.0 {
            "none" => Normalize::None,
            file => Normalize::File(file),
        })
    }

    /// Whether `normalize` is `none`, which suits every format. A file's name is left unasked.
    pub(super) fn says_no_normalize(&self) -> bool {
        let is_none = (self.normalize.value.as_ref()).is_some_and(|name| name.0 == "none");
        is_none && self.normalize() == Some(Normalize::None)
    }

    /// Of one observation, without a batch axis.
    pub(crate) fn input_shape(&self) -> Option<&[usize]> {
        self.input_shape.ask().map(Vec::as_slice)
    }

    pub(super) fn convolutions(&self) -> Option<&[ConvolutionSettings]> {
        self.convolutions.ask().map(Vec::as_slice)
    }

    /// Of the layers that normalise.
    pub(super) fn epsilon(&self) -> Option<&Each<f64>> {
        self.epsilon.ask()
    }

    /// The activations, if they are given and the format went by its own graph instead.
    pub fn unasked_activations(&self) -> Option<&[LayerEnd]> {
        self.activations.unasked().map(Vec::as_slice)
    }

    /// The first of the other keys that is given, though the format did not ask for it.
    pub fn unasked_key(&self) -> Option<&'static str> {
        let keys = [
            ("head", self.head.unasked().is_some()),
            ("output", self.output.unasked().is_some()),
            ("layers", self.layers.unasked().is_some()),
            ("normalize", self.normalize.unasked().is_some()),
            ("input_shape", self.input_shape.unasked().is_some()),
            ("convolutions", self.convolutions.unasked().is_some()),
            ("epsilon", self.epsilon.unasked().is_some()),
        ];
        keys.iter().find(|key| key.1).map(|key| key.0)
    }
}

/// The error for a file that omits something: `cause`, then the description to fill in. Each of
/// `keys` is one line under `network:`, such as `activations: [?, ?]  # fc1, fc2`.
pub(super) fn fill_in(cause: impl Display, keys: &[String]) -> Error {
    let line = |key: &String| format!("\n  {}", safecount_core::source::one_line(key));
    let keys: String = keys.iter().map(line).collect();
    Error::invalid(format!(
        "{cause}. Fill in this description, and give it with --describe:\n\nnetwork:{keys}"
    ))
}

impl<T> Key<T> {
    fn ask(&self) -> Option<&T> {
        self.asked.set(true);
        self.value.as_ref()
    }

    fn unasked(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| !self.asked.get())
    }
}

impl<T> Default for Key<T> {
    fn default() -> Self {
        Self {
            value: None,
            asked: Cell::new(false),
        }
    }
}
