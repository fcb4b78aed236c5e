//! What the caller decides about a count.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use safecount_core::error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::backend::{Backend, Propagation};

const MOST_COUNTEREXAMPLES: usize = 1000;

/// How to count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Exact where that is within reach, and otherwise certified and statistical bounds together.
    #[default]
    Auto,
    /// Cut the region along the network's own hyperplanes, and measure the violating parts.
    Exact,
    /// Bisect the region into boxes and bound each: certified bounds that narrow with time.
    Prove,
    /// CountingProVe: count a few random parts of the region, and bound the whole from them.
    Counting,
    /// Run the policy on random inputs: statistical bounds.
    Sample,
    /// Only the verdict: stop at the first counterexample, or at a proof that there is none.
    Verify,
}

/// The arithmetic that a result answers for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Arithmetic {
    /// As robots run a network. A proof has a margin beyond float32's error, any input that violates
    /// in float32 is a counterexample, and upper bounds include where float32 saturates.
    #[default]
    Float32,
    /// Real arithmetic alone, as in VNN-COMP.
    Real,
}

/// A way to reach a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Search {
    /// Climb the margin's gradient from random inputs. It proves nothing safe.
    Attack,
    /// Cut the region along the network's own hyperplanes, as [`Method::Exact`] does.
    Polytopes,
    /// Halve the region along its inputs, as [`Method::Prove`] does.
    Inputs,
    /// Branch on neurons, first where a counterexample is the most likely.
    Abonn,
    /// Branch on neurons, level by level.
    BreadthFirst,
}

/// Settings of [`Method::Verify`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SearchOptions {
    /// The only search to use. `None`, the default, chooses by the number of free inputs.
    pub strategy: Option<Search>,
    /// Whether to ascend gradients, before and during the search. True by default.
    pub attack: bool,
    /// ABONN's weight of a node's depth against its bound, from 0 to 1. 0.5 by default.
    pub lambda: f64,
    /// ABONN's weight of exploration, c, from 0 up. 0.2 by default.
    pub exploration: f64,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            strategy: None,
            attack: true,
            lambda: 0.5,
            exploration: 0.2,
        }
    }
}

/// Settings for one count. Start from [`Options::default`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// How to count.
    pub method: Method,
    /// What the result answers for. Float32 by default.
    pub arithmetic: Arithmetic,
    /// Where to count. `None`, the default, takes a GPU if there is one and it helps.
    pub backend: Option<Backend>,
    /// Stop after this long, with the bounds reached. 60 s by default.
    pub time_limit: Duration,
    /// Stop once the certified or the statistical bounds are this close, and the verdict and any limit are decided.
    pub tolerance: Option<f64>,
    /// A limit on the rate. Where the property has its own `max_rate`, the stricter one holds.
    pub max_rate: Option<f64>,
    /// The probability with which statistical bounds hold, between 0 and 1. 0.99 by default.
    pub confidence: f64,
    /// Seeds the samples and the choice of counterexamples.
    pub seed: u64,
    /// The most counterexamples to report, from 1 to 1,000. 5 by default.
    pub counterexamples: usize,
    /// The most bytes that the search may hold, over all threads. 1 GiB by default.
    pub memory_limit: usize,
    /// The most bytes that a count may allocate on a GPU. 256 MiB by default.
    pub device_memory_limit: usize,
    /// How boxes are bounded.
    pub propagation: Propagation,
    /// Count a box only once all of it is decided, as ProVe does. Much slower.
    pub whole_boxes: bool,
    /// Settings of [`Method::Counting`].
    pub counting: CountingOptions,
    /// Settings of [`Method::Verify`], and of the search for a verdict in [`Method::Auto`].
    pub search: SearchOptions,
}

/// Settings of [`Method::Counting`]. Those left at `None` are chosen for the problem.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CountingOptions {
    /// How often a trial halves the region, at most 1,000: the paper's s.
    pub cuts: Option<u32>,
    /// The trials' result is divided by 2 to this power: the paper's beta. Times the trials, it must
    /// reach `log2(2 / (1 - confidence))`.
    pub beta: Option<f64>,
    /// Trials for each of the two bounds, from 1 to a million: the paper's t.
    pub trials: Option<u32>,
    /// Samples that place each cut, from 1 to a million.
    pub samples: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            arithmetic: Arithmetic::Float32,
            time_limit: Duration::from_secs(60),
            tolerance: None,
            max_rate: None,
            seed: 0,
            counterexamples: 5,
            memory_limit: 1 << 30,
            backend: None,
            confidence: 0.99,
            device_memory_limit: 256 << 20,
            propagation: Propagation::default(),
            whole_boxes: false,
            counting: CountingOptions::default(),
            search: SearchOptions::default(),
        }
    }
}

impl Options {
    /// Whether every setting is in its range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        for (name, share) in [
            ("tolerance", self.tolerance),
            ("max_rate", self.max_rate),
            ("lambda", Some(self.search.lambda)),
        ] {
            if let Some(share) = share.filter(|share| !(0.0..=1.0).contains(share)) {
                return Err(Error::invalid(format!("{share} is not between 0 and 1")).at(name));
            }
        }
        if !(0.0..=1e100).contains(&self.search.exploration) {
            let cause = format!("{} is not a number from 0 up", self.search.exploration);
            return Err(Error::invalid(cause).at("exploration"));
        }
        if !(0.0 < self.confidence && self.confidence < 1.0) {
            let cause = format!("{} is not above 0 and below 1", self.confidence);
            return Err(Error::invalid(cause).at("confidence"));
        }
        if !(1..=MOST_COUNTEREXAMPLES).contains(&self.counterexamples) {
            let cause = format!(
                "{} is not between 1 and {MOST_COUNTEREXAMPLES}",
                self.counterexamples
            );
            return Err(Error::invalid(cause).at("counterexamples"));
        }
        self.counting.check(self.confidence)
    }
}

impl CountingOptions {
    pub(super) const MOST_CUTS: u32 = 1000;
    pub(super) const MOST_TRIALS: u32 = 1_000_000;
    const MOST_SAMPLES: u32 = 1_000_000;

    /// The fewest trials with which the stated beta keeps both bounds together within `risk`.
    pub(super) fn trials_for_beta(&self, risk: f64) -> Option<f64> {
        Some(((2.0 / risk).log2() / self.beta?).ceil())
    }

    fn check(&self, confidence: f64) -> Result<()> {
        for (name, value, least, most) in [
            ("cuts", self.cuts, 0, Self::MOST_CUTS),
            ("trials", self.trials, 1, Self::MOST_TRIALS),
            ("cut samples", self.samples, 1, Self::MOST_SAMPLES),
        ] {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                let cause = format!("{value} is not between {least} and {most}");
                return Err(Error::invalid(cause).at(name));
            }
        }
        let (Some(beta), Some(needed)) = (self.beta, self.trials_for_beta(1.0 - confidence)) else {
            return Ok(());
        };
        let trials = self.trials.unwrap_or(Self::MOST_TRIALS);
        let cause = if !(beta > 0.0 && beta.is_finite()) {
            format!("{beta} is not a finite number above 0")
        } else if needed > f64::from(trials) {
            format!(
                "{beta} needs {needed} trials for two bounds at a confidence of {confidence}, \
                 which is more than {trials}: raise beta or the trials, or lower the confidence"
            )
        } else {
            return Ok(());
        };
        Err(Error::invalid(cause).at("beta"))
    }
}

/// Stops counts from another thread. Clones share one signal.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes every count that holds this signal return the bounds that it has reached.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Cancel::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
