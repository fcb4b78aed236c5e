//! The archive's member `data`: JSON, in which whatever JSON cannot hold is a pickle in base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use safecount_core::error::{Error, Result};
use serde_json::{Map, Value};

use crate::pickle::Pickle;
use crate::python_json;

pub(super) struct DataMember(Map<String, Value>);

impl DataMember {
    /// The numbers that are not finite become huge ones.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let entries = python_json::parse(bytes, ["-1e308", "1e308", "1e308"]);
        entries.map(Self).map_err(|error| error.at("member `data`"))
    }

    pub(super) fn json(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    /// Of the entries that are set.
    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        let set = self.0.iter().filter(|it| !it.1.is_null() && *it.1 != false);
        set.map(|it| it.0)
    }

    /// `None` if the entry is missing, or is plain JSON.
    pub(super) fn pickle(&self, key: &str) -> Result<Option<Pickle>> {
        let read = |text| {
            let bytes = STANDARD.decode(text).map_err(Error::invalid)?;
            Pickle::read_small(&bytes)
        };
        let pickle = self.json(key)[":serialized:"].as_str().map(read);
        pickle.transpose().map_err(|error| error.at(key))
    }

    pub(super) fn required(&self, key: &str) -> Result<Pickle> {
        let missing = || Error::invalid(format!("it has no `{key}`")).at("member `data`");
        self.pickle(key)?.ok_or_else(missing)
    }
}
