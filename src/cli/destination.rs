//! Files that the command writes.

use std::fs::{self, File};
use std::path::Path;

use safecount::fleet;
use safecount_core::storage::{Survives, temporary_beside, unwritable, write_atomically};

use crate::cli::Result;

/// Finds a fault before any time is spent.
pub fn check<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let inputs = inputs.into_iter();
    let mut taken: Vec<_> = inputs.filter_map(|path| path.canonicalize().ok()).collect();
    // Opening a pipe would wait for its reader.
    for path in outputs.into_iter().filter(|path| !is_stream(path)) {
        // A forgotten file name makes the first of the policies the output.
        let is_policy = path.is_file() && fleet::is_policy(path);
        let is_new = !path.exists();
        let opened = File::options().append(true).create(true).open(path);
        let real = opened
            .and_then(|_| path.canonicalize())
            .map_err(|error| unwritable(path, &error))?;
        if is_policy || taken.contains(&real) {
            if is_new {
                fs::remove_file(&real).map_err(|error| unwritable(path, &error))?;
            }
            let cause = "this is a policy, an input or another output, and is not overwritten";
            return Err(format!("{}: {cause}", path.display()).into());
        }
        // Replacing a file takes the right to make one beside it.
        let probe = match is_new {
            true => fs::remove_file(&real),
            false => temporary_beside(&real).map(drop),
        };
        probe.map_err(|error| unwritable(path, &error))?;
        taken.push(real);
    }
    Ok(())
}

/// A file holds the old bytes or the new, whatever happens. A link to one stays a link.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_stream(path) {
        return Ok(fs::write(path, bytes).map_err(|error| unwritable(path, &error))?);
    }
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    Ok(write_atomically(&real, bytes, Survives::PowerCut)?)
}

/// A pipe or a device, which must be written to and never replaced.
fn is_stream(path: &Path) -> bool {
    path.exists() && !path.is_file() && !path.is_dir()
}
