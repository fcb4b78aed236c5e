//! A parameter's value.

use std::fmt;

use safecount_core::source::yaml;
use serde::Deserialize;

/// A value as ROS parameters have them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a number, a word or a list of strings")]
#[allow(missing_docs)]
pub enum Value {
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(String),
    Texts(Vec<String>),
}

impl Value {
    /// What a piece of YAML stands for. Any other text stands for itself.
    pub fn from_text(text: &str) -> Self {
        yaml::parse(text).map_or_else(|_| Self::Text(text.into()), Self::with_flags)
    }

    /// ROS reads YAML 1.1, which has more words for true and false.
    pub(super) fn with_flags(self) -> Self {
        let Self::Text(text) = &self else {
            return self;
        };
        match text.as_str() {
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Self::Bool(false),
            _ => self,
        }
    }

    /// A whole number serves as a real one.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(whole) => Some(whole as f64),
            Self::Number(number) => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(flag) => write!(f, "{flag}"),
            Value::Integer(whole) => write!(f, "{whole}"),
            Value::Number(number) => write!(f, "{number:?}"),
            Value::Text(text) => write!(f, "{text:?}"),
            Value::Texts(texts) => write!(f, "{texts:?}"),
        }
    }
}
