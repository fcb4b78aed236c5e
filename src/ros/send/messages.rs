//! Makes messages of files. Whether their content is good is for the node to say.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use safecount::{Policy, fleet};
use safecount_core::source::file;
use safecount_programs::send::SendArguments;
use safecount_programs::{Fatal, Result};

pub fn source(arguments: &SendArguments) -> Result<Option<PropertyDefinition>> {
    let Some(path) = &arguments.properties else {
        return Ok(None);
    };
    Ok(Some(PropertyDefinition {
        source_id: (arguments.source_id.clone()).unwrap_or_else(|| name(path)),
        // An empty file, which would withdraw the source, is an error here.
        definition: text(path)?,
    }))
}

pub fn checkpoint(arguments: &SendArguments) -> Result<Option<PolicyCheckpoint>> {
    let Some(given) = &arguments.policy else {
        return Ok(None);
    };
    let (path, description) = match (&arguments.describe, named_checkpoint(given)) {
        (Some(description), _) => (given.clone(), text(description)?),
        (None, Some(named)) => (named, text(given)?),
        (None, None) => (given.clone(), String::new()),
    };
    let mut message = PolicyCheckpoint {
        policy_id: (arguments.policy_id.clone()).unwrap_or_else(|| stem(&path)),
        description,
        deployed: arguments.deployed,
        ..PolicyCheckpoint::default()
    };
    if !arguments.by_path && !path.is_dir() {
        message.data = file::read(&path).map_err(|error| in_file(&path, error))?;
        file::unpack(&message.data).map_err(|error| in_file(&path, error))?;
    }
    if message.data.is_empty() || needs_its_folder(&path, &message) {
        let absolute = std::path::absolute(&path).map_err(|error| in_file(&path, error))?;
        let absolute = absolute
            .to_str()
            .ok_or("the checkpoint's path is not UTF-8")?;
        (message.path, message.data) = (absolute.into(), Vec::new());
    }
    Ok(Some(message))
}

/// Whether the file's bytes alone would give another policy, or hide what its folder asks about.
fn needs_its_folder(path: &Path, message: &PolicyCheckpoint) -> bool {
    let description = Some(message.description.as_str()).filter(|text| !text.is_empty());
    let whole = Policy::from_path("", path, description).ok();
    let alone = Policy::from_bytes("", &message.data, description).ok();
    whole.as_ref().map(Policy::sha256) != alone.as_ref().map(Policy::sha256)
}

/// The checkpoint that `path` names, if it is a description.
fn named_checkpoint(path: &Path) -> Option<PathBuf> {
    let named = fleet::named_checkpoint(&file::read_text(path).ok()?)?;
    Some(path.parent()?.join(named))
}

fn text(path: &Path) -> Result<String> {
    match file::read_text(path).map_err(|error| in_file(path, error))? {
        text if text.is_empty() => Err(in_file(path, "the file is empty")),
        text if text.contains('\0') => Err(in_file(path, "this is not text: it holds a NUL")),
        text => Ok(text),
    }
}

fn name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

fn stem(path: &Path) -> String {
    let name = PathBuf::from(name(path));
    name.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

fn in_file(path: &Path, cause: impl Display) -> Fatal {
    format!("{}: {cause}", path.display()).into()
}
