//! Reads checkpoints into networks, one module for each format.

use crate::error::{Error, Result};
use crate::network::Network;

/// Reads a checkpoint that is not compressed. The caller names the file in errors.
pub(crate) fn read(_checkpoint: &[u8]) -> Result<Network> {
    Err(Error::unsupported("no checkpoint format is readable"))
}
