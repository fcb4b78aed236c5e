//! What a ranking is asked to do, and what it tells on the way.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use safecount_core::error::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Order, Store};
use crate::Options;
use crate::recording::Recording;

/// Settings for one ranking. Start from [`RankOptions::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RankOptions {
    /// For each pair, but for the confidence: all statistical bounds hold together with that.
    pub counting: Options,
    /// How many threads the counts share. 0 means as many as the current rayon pool has.
    pub threads: usize,
    /// A YAML description for every checkpoint that has none of its own.
    pub describe: Option<PathBuf>,
    /// The score that orders the policies. `None` is the mean, or that of the merged rankings.
    pub order: Option<Order>,
    /// A policy than which no other may be worse.
    pub baseline: Option<PathBuf>,
    /// What must be no worse than the baseline's.
    pub compare: Compare,
    /// How far a rate may lie above the baseline's.
    pub margin: f64,
    /// Further time for the pairs that decide the order or a gate. `None` is what the pairs left
    /// unused, up to four time limits.
    pub spare_time: Option<Duration>,
    /// Where to keep and reuse results.
    pub store: Option<Store>,
    /// The part of the policies to take, for [`merge`](super::merge) to join with the others.
    pub shard: Option<Shard>,
    /// Take the rates over this recording's scans. Neither the store nor spare time is then used.
    pub scans: Option<Recording>,
}

/// What is compared with the baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    /// The rate of each property.
    #[default]
    Each,
    /// Only the score.
    Score,
}

/// One of several parts of the policies. It parses from `K/N`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    /// How many parts there are.
    pub of: u32,
}

/// A pair whose count begins.
///
/// Over a recording it is a scan, which serves many pairs at once: `done` and `pairs` then count
/// scans, and the names are those of the first pair.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Round 0 counts every pair. Later ones recount those that decide the order or a gate.
    pub round: u32,
    /// How many pairs of the round came before it.
    pub done: usize,
    /// How many pairs the round has.
    pub pairs: usize,
    /// The policy's name.
    pub policy: &'a str,
    /// The property's name.
    pub property: &'a str,
}

impl RankOptions {
    pub(super) fn threads(&self) -> usize {
        match self.threads {
            0 => rayon::current_num_threads(),
            threads => threads,
        }
    }

    /// Checks what is used before any count has checked it, or without one.
    pub(super) fn check(&self) -> Result<()> {
        let (confidence, shares) = (self.counting.confidence, 0.0..=1.0);
        let cause = if !(confidence > 0.0 && confidence < 1.0) {
            "confidence: expected a number above 0 and below 1"
        } else if !shares.contains(&self.margin) {
            "margin: expected a number from 0 to 1"
        } else if !shares.contains(&self.counting.max_rate.unwrap_or(0.0)) {
            "max_rate: expected a number from 0 to 1"
        } else if (self.shard).is_some_and(|it| !(1..=it.of).contains(&it.number)) {
            "shard: expected K/N with K from 1 to N"
        } else {
            return Ok(());
        };
        Err(Error::invalid(cause).in_settings())
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parse = || {
            let (number, of) = text.split_once('/')?;
            let (number, of) = (number.parse().ok()?, of.parse().ok()?);
            (1..=of).contains(&number).then_some(Self { number, of })
        };
        parse().ok_or("expected K/N with K from 1 to N, such as 3/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
