//! Reads the settings from a node's parameter file, or from a command line.

use std::path::Path;

use serde_yaml::{Mapping, Value as Yaml};

use super::{Settings, Value};
use crate::error::{Error, Result};
use crate::source::{file, yaml};

/// What else a parameter file says.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct OtherParameters {
    /// The node's limit on every rate.
    pub max_rate: Option<f64>,
    /// The names that are no settings of the monitor.
    pub ignored: Vec<String>,
}

impl Settings {
    /// Changes one setting to a value that is written in YAML.
    pub fn set_from_text(&mut self, name: &str, text: &str) -> Result<()> {
        self.set(name, &yaml::parse(text).unwrap_or(Value::Text(text.into())))
    }

    /// Takes what a ROS 2 parameter file gives to every node, or to one named `safecount`.
    pub fn read_parameter_file(&mut self, path: &Path) -> Result<OtherParameters> {
        let text = file::read_text(path).map_err(Error::io);
        let result = text.and_then(|text| self.read_parameters(&yaml::parse(&text)?));
        result.map_err(|error| error.in_file(path.display()))
    }

    fn read_parameters(&mut self, document: &Yaml) -> Result<OtherParameters> {
        let mut sections = Vec::new();
        find_sections(document, &mut sections);
        if sections.is_empty() {
            return Err(Error::invalid(
                "there are no ros__parameters for /** or safecount",
            ));
        }
        let (known, mut other) = (Self::parameters(), OtherParameters::default());
        for (name, value) in sections.into_iter().flatten() {
            let name = name.as_str().unwrap_or_default();
            if name == "max_rate" {
                let rate = value.as_f64().filter(|rate| (0.0..=1.0).contains(rate));
                let refuse = || Error::invalid("expected a number from 0 to 1").at(name);
                other.max_rate = Some(rate.ok_or_else(refuse)?);
            } else if known.iter().any(|parameter| parameter.name == name) {
                let value = serde_yaml::from_value(value.clone());
                self.set(
                    name,
                    &value.map_err(|cause| Error::invalid(cause).at(name))?,
                )?;
            } else {
                other.ignored.push(name.into());
            }
        }
        Ok(other)
    }
}

/// A node's key may stand below those of its namespaces.
fn find_sections<'a>(level: &'a Yaml, found: &mut Vec<&'a Mapping>) {
    for (key, below) in level.as_mapping().into_iter().flatten() {
        let node = key.as_str().and_then(|key| key.rsplit('/').next());
        match below.get("ros__parameters").and_then(Yaml::as_mapping) {
            Some(section) if matches!(node, Some("**" | "safecount")) => found.push(section),
            Some(_) => {}
            None => find_sections(below, found),
        }
    }
}
