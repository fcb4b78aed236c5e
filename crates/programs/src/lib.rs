//! What safecount's command, node and sender share, and its library does without.

pub mod output;
pub mod panics;
pub mod send;

/// Why a program cannot start or go on, in words for the user.
pub type Fatal = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Fatal>;
