//! Ranks policies and stores results.

mod baseline;
mod files;
mod key;
mod looks;
mod ranking;
mod score;
mod store;
#[cfg(test)]
mod tests;

pub use baseline::{Judgement, against_baseline};
pub use files::{Candidate, Found, find_policies, is_policy};
pub use key::{Key, hash};
pub use looks::{deciding_terms, look_confidence};
pub use ranking::{Place, rank};
pub use score::{Order, Rate, Score, Term, pair_confidence};
pub use store::{Store, write_atomically};
