//! A description as written in YAML, and the checks that fit it to a network.

use std::path::PathBuf;

use safecount_core::error::{Error, Result};
use safecount_core::source::Content;
use safecount_core::source::yaml::{self, present};
use safecount_import::{Hints, Imported};
use serde::Deserialize;

use super::Description;
use super::action_keys::ActionKeys;
use super::observation_keys::{self, SensorKeys};
use super::recorded_keys::RecordedKeys;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a policy description")]
pub(super) struct Document {
    pub checkpoint: Option<PathBuf>,
    pub network: Hints,
    #[serde(deserialize_with = "present")]
    pub recorded: Option<RecordedKeys>,
    #[serde(deserialize_with = "present")]
    observation: Option<Vec<SensorKeys>>,
    #[serde(deserialize_with = "present")]
    actions: Option<ActionKeys>,
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self> {
        yaml::parse(text).map_err(|error| match Content::of(text) {
            Content::VnnLib | Content::Properties => {
                Error::invalid("this holds properties, not a policy description")
            }
            Content::Description | Content::Unknown => error,
        })
    }

    /// The description of a checkpoint, which errors call `name`.
    pub(super) fn fit(self, imported: &Imported, name: &str) -> Result<Description> {
        let mut description = Description::default();
        if let Some(entries) = self.observation {
            description.observation = observation_keys::sensors(entries, imported, name)?;
        }
        if let Some(keys) = self.actions {
            keys.fit(&mut description, imported, name)?;
        }
        Ok(description)
    }
}
