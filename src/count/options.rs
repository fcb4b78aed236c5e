//! What the caller decides about a count.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;

use crate::error::{Error, Result};

const MOST_COUNTEREXAMPLES: usize = 1000;

/// How to count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The best method for the problem. A [`Report`](super::Report) names the one that ran.
    #[default]
    Auto,
    /// Cut the region along the network's own hyperplanes, and measure the violating parts.
    Exact,
}

/// Where a count ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backend {
    /// On the threads of the current rayon pool.
    Cpu,
}

/// Settings for one count. Start from [`Options::default`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// How to count.
    pub method: Method,
    /// Stop after this long, with the bounds reached. 60 s by default.
    pub time_limit: Duration,
    /// Stop once the certified bounds are this close and the verdict and any limit are decided.
    pub tolerance: Option<f64>,
    /// A limit on the rate. Where the property has its own `max_rate`, the stricter one holds.
    pub max_rate: Option<f64>,
    /// Seeds the choice of counterexamples.
    pub seed: u64,
    /// The most counterexamples to report, from 1 to 1,000. 5 by default.
    pub counterexamples: usize,
    /// The most bytes that the search may hold, over all threads. 1 GiB by default.
    pub memory_limit: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            time_limit: Duration::from_secs(60),
            tolerance: None,
            max_rate: None,
            seed: 0,
            counterexamples: 5,
            memory_limit: 1 << 30,
        }
    }
}

impl Options {
    pub(super) fn check(&self) -> Result<()> {
        for (name, share) in [("tolerance", self.tolerance), ("max_rate", self.max_rate)] {
            if let Some(share) = share.filter(|share| !(0.0..=1.0).contains(share)) {
                return Err(Error::invalid(format!("{share} is not between 0 and 1")).at(name));
            }
        }
        if !(1..=MOST_COUNTEREXAMPLES).contains(&self.counterexamples) {
            let cause = format!(
                "{} is not between 1 and {MOST_COUNTEREXAMPLES}",
                self.counterexamples
            );
            return Err(Error::invalid(cause).at("counterexamples"));
        }
        Ok(())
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
