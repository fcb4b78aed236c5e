//! Turns messages into the library's policies and properties.

use std::borrow::Cow;
use std::path::Path;

use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use safecount::{Policy, Properties, Property};

use crate::ledger::Loaded;
use crate::panics;
use crate::settings::Settings;

/// Loads a checkpoint. It reads no file but `path`, whatever the description names.
pub fn policy(message: &PolicyCheckpoint, settings: &Settings) -> Result<Loaded<Policy>, String> {
    if message.policy_id.is_empty() {
        return Err("policy_id is empty".into());
    }
    let checkpoint = match (message.data.is_empty(), message.path.is_empty()) {
        (false, true) => Cow::Borrowed(&message.data),
        (true, false) => {
            let (path, most) = (Path::new(&message.path), settings.options.memory_limit);
            let file = settings.allowed_folders.read(path, most as u64);
            Cow::Owned(file.map_err(|cause| format!("path {:?}: {cause}", message.path))?)
        }
        (true, true) => return Err("neither data nor path is set".into()),
        (false, false) => return Err("both data and path are set; set one".into()),
    };
    let description = Some(message.description.as_str()).filter(|text| !text.is_empty());
    let policy = panics::contain(|| {
        Policy::from_bytes(&message.policy_id, &checkpoint, description)
            .map_err(|error| error.to_string())
    })?;
    Ok(Loaded {
        // The content and not the path, because a trainer may overwrite its file.
        version: format!("{} {}", policy.sha256(), message.description),
        value: policy,
    })
}

/// Parses a property source.
pub fn properties(message: &PropertyDefinition) -> Result<Loaded<Vec<Property>>, String> {
    if message.source_id.is_empty() {
        return Err("source_id is empty".into());
    }
    let properties = panics::contain(|| {
        Properties::parse(&message.source_id, &message.definition)
            .map_err(|error| error.to_string())
    })?;
    Ok(Loaded {
        version: message.definition.clone(),
        value: properties.iter().cloned().collect(),
    })
}
