//! Ranks policies and stores results. It serves the command and the node, and is outside the stable API.

mod key;
mod ranking;
mod score;
mod store;

pub use key::Key;
pub use ranking::{Place, rank};
pub use score::{Order, Rate, Score, Term, pair_confidence};
pub use store::{Store, write_atomically};
