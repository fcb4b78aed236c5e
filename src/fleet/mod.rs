//! Ranks policies by their violation rates, and stores the results.
//!
//! [`rank`] counts every pair of a policy and a property, and [`merge`] joins earlier rankings.
//!
//! ```
//! use safecount::fleet::{RankOptions, rank};
//!
//! let policies = ["examples/reckless.policy.yaml", "examples/careful.policy.yaml"];
//! let properties = ["examples/navigation.properties.yaml"];
//! let ranking = rank(&policies, &properties, &RankOptions::default())?;
//!
//! let rows = ranking.rows();
//! assert_eq!(rows[0].entry.policy.label, "careful");
//! assert!(rows[0].place.score.bounds.upper < rows[1].place.score.bounds.lower);
//! # Ok::<(), safecount::Error>(())
//! ```
//!
//! A program that schedules its own counts, as the node does, orders them with [`places`] and keeps
//! them in a [`Store`].

mod baseline;
mod counter;
mod files;
mod first_round;
mod json;
mod key;
mod manifest;
mod merge;
mod options;
mod places;
mod rank;
mod ranking;
mod recorded;
mod recount;
mod rounds;
mod run;
mod score;
mod spool;
mod store;
mod task;
#[cfg(test)]
mod tests;
mod threads;

pub use baseline::Comparison;
pub use files::{is_policy, named_checkpoint};
pub use key::Key;
pub(crate) use manifest::Manifest;
pub use merge::merge;
pub use options::{Compare, Progress, RankOptions, Shard};
pub use places::{Place, places};
pub use rank::{rank, rank_with_progress};
pub use ranking::{Entry, Ranking, Row, worst};
pub use run::{Baseline, Counts, Criterion, Failure, Identity, Part, Run, Scans, Unloaded};
pub use score::{Order, Rate, Score, Term, pair_confidence};
pub use store::Store;
pub(crate) use threads::cannot_start;
