//! Which store the command uses.

use std::env;
use std::path::{Path, PathBuf};

use safecount::Error;
use safecount::fleet::Store;
use safecount_core::digest::sha256;

use super::arguments::Rank;
use crate::cli::Result;

/// A store that was asked for must open. The cache is a convenience.
pub fn open(arguments: &Rank, program: &Path) -> Result<Option<Store>> {
    if arguments.no_store {
        return Ok(None);
    }
    if let Some(folder) = arguments
        .store
        .clone()
        .or_else(|| variable("SAFECOUNT_STORE"))
    {
        return Ok(Some(Store::open(folder)?));
    }
    let warn = |error: &Error| log::warn!("{error}; results are not being stored");
    Ok(cache(program).and_then(|folder| Store::open(folder).inspect_err(warn).ok()))
}

/// Each build has its own, so that nobody gets the results of another without having asked.
fn cache(program: &Path) -> Option<PathBuf> {
    let folder = variable("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
    let folder = folder.or_else(|| Some(variable("HOME")?.join(".cache")))?;
    let program = program.metadata().ok()?;
    let build = format!("{} {:?}", program.len(), program.modified().ok()?);
    let build = sha256(&[build.as_bytes()]);
    Some(folder.join(format!(
        "safecount/{}-{build:.12}",
        env!("CARGO_PKG_VERSION")
    )))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
