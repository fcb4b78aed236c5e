//! The archive's member `data`: JSON, in which whatever JSON cannot hold is a pickle in base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::import::pickle::Pickle;

pub(super) struct Data(Map<String, Value>);

impl Data {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let entries = serde_json::from_slice(&without_infinities(bytes));
        let entries = entries.map_err(|cause| Error::invalid(cause).at("member `data`"))?;
        Ok(Self(entries))
    }

    pub(super) fn json(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    /// `None` if the entry is missing, or is plain JSON.
    pub(super) fn pickle(&self, key: &str) -> Result<Option<Pickle>> {
        let read = |text| {
            let bytes = STANDARD.decode(text).map_err(Error::invalid)?;
            Pickle::read(&mut &*bytes)
        };
        let pickle = self.json(key)[":serialized:"].as_str().map(read);
        pickle.transpose().map_err(|error| error.at(key))
    }

    pub(super) fn required(&self, key: &str) -> Result<Pickle> {
        let missing = || Error::invalid(format!("it has no `{key}`")).at("member `data`");
        self.pickle(key)?.ok_or_else(missing)
    }
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become a huge number.
fn without_infinities(mut bytes: &[u8]) -> Vec<u8> {
    let mut json = Vec::with_capacity(bytes.len());
    let (mut is_quoted, mut is_escaped) = (false, false);
    while let Some((&byte, rest)) = bytes.split_first() {
        let word = bytes
            .strip_prefix(b"NaN")
            .or(bytes.strip_prefix(b"Infinity"));
        if let Some(rest) = word.filter(|_| !is_quoted) {
            json.extend(b"1e308");
            bytes = rest;
            continue;
        }
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        json.push(byte);
        bytes = rest;
    }
    json
}
