//! Turns messages into the library's policies and properties.

use std::fs;
use std::path::{Path, PathBuf};

use r2r::safecount::msg::PolicyCheckpoint;
use safecount::{Policy, Properties, Property};
use safecount_core::digest::sha256;

use crate::archive::Record;
use crate::panics;
use crate::settings::Settings;
use crate::table::{Entry, Loaded};

/// Loads a checkpoint. It never follows the description's `checkpoint:`.
pub fn policy(message: &PolicyCheckpoint, settings: &Settings) -> Entry<Policy> {
    let (id, text) = (&message.policy_id, &message.description);
    if id.is_empty() {
        return Err("policy_id is empty".into());
    }
    match (message.data.is_empty(), message.path.is_empty()) {
        (false, true) => from_data(id, &message.data, text),
        (true, false) => from_path(id, &message.path, text, settings),
        (true, true) => Err("neither data nor path is set".into()),
        (false, false) => Err("both data and path are set; set one".into()),
    }
}

/// What to keep of a message that gave `policy`. A file is copied if it is the whole checkpoint.
pub fn record(message: &PolicyCheckpoint, policy: &Policy, settings: &Settings) -> Record {
    let copy = || {
        let file = fs::read(admit(&message.path, settings).ok()?).ok()?;
        (sha256(&[&file]) == policy.sha256()).then_some(file)
    };
    Record {
        id: message.policy_id.clone(),
        refusal: None,
        text: message.description.clone(),
        path: message.path.clone(),
        sha256: policy.sha256().into(),
        deployed: message.deployed,
        data: match message.path.is_empty() {
            true => message.data.clone(),
            false => copy().unwrap_or_default(),
        },
    }
}

/// Loads the very policy that was recorded, whatever its path holds now.
pub fn recorded(record: &Record, settings: &Settings) -> Entry<Policy> {
    if let Some(refusal) = &record.refusal {
        return Err(refusal.clone());
    }
    let (id, path, text) = (&record.id, &record.path, &record.text);
    let policy = match from_data(id, &record.data, text) {
        Err(_) if !path.is_empty() => from_path(id, path, text, settings)?,
        copy => copy?,
    };
    if policy.value.sha256() != record.sha256 {
        return Err(format!("path {path:?} has changed since; send it again"));
    }
    Ok(policy)
}

fn from_data(id: &str, data: &[u8], text: &str) -> Entry<Policy> {
    contain(text, |description| {
        Policy::from_bytes(id, data, description)
    })
}

fn from_path(id: &str, path: &str, text: &str, settings: &Settings) -> Entry<Policy> {
    let real = admit(path, settings)?;
    contain(text, |description| {
        Policy::from_path(id, &real, description)
    })
}

fn admit(path: &str, settings: &Settings) -> Result<PathBuf, String> {
    let most = settings.options.memory_limit as u64;
    let real = settings.allowed_folders.admit(Path::new(path), most);
    real.map_err(|cause| format!("path {path:?}: {cause}"))
}

fn contain(
    text: &str,
    load: impl FnOnce(Option<&str>) -> Result<Policy, safecount::Error>,
) -> Entry<Policy> {
    let description = Some(text).filter(|text| !text.is_empty());
    let policy = panics::contain(|| load(description).map_err(|error| error.to_string()))?;
    Ok(Loaded {
        // The content and not the path, because a trainer may overwrite its file.
        version: policy.fingerprint().into(),
        value: policy,
    })
}

/// Parses a property source.
pub fn properties(id: &str, definition: &str) -> Entry<Vec<Property>> {
    if id.is_empty() {
        return Err("source_id is empty".into());
    }
    let properties =
        panics::contain(|| Properties::parse(id, definition).map_err(|error| error.to_string()))?;
    Ok(Loaded {
        version: definition.into(),
        value: properties.iter().cloned().collect(),
    })
}
