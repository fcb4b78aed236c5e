//! What every part of safecount shares: numbers, the network, queries, limits and errors.

pub mod digest;
pub mod error;
pub mod limits;
pub mod messages;
pub mod network;
pub mod number;
pub mod query;
pub mod scene;
#[cfg(feature = "source")]
pub mod source;
#[cfg(feature = "storage")]
pub mod storage;
