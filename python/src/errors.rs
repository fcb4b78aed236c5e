//! The library's errors as the exceptions of `safecount.errors`.

use clap::error::{ContextKind, ErrorKind as Usage};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use safecount::cli::Fatal;
use safecount::{Error, ErrorKind};

pub fn raised(py: Python, error: Fatal) -> PyErr {
    let mut message = error.to_string();
    let class = match (
        error.downcast_ref::<Error>(),
        error.downcast_ref::<clap::Error>(),
    ) {
        (Some(error), _) => match error.kind() {
            ErrorKind::Io => "FileError",
            ErrorKind::Invalid => "InvalidError",
            ErrorKind::Unsupported => "UnsupportedError",
            ErrorKind::Mismatch => "MismatchError",
            ErrorKind::Settings => "SettingsError",
            _ => "Error",
        },
        (_, Some(usage)) => {
            if let (Usage::UnknownArgument, Some(option)) =
                (usage.kind(), usage.get(ContextKind::InvalidArg))
            {
                let keyword = option.to_string().trim_start_matches('-').replace('-', "_");
                return PyTypeError::new_err(format!("unexpected keyword argument '{keyword}'"));
            }
            // What follows the first paragraph is about the command line.
            let cause = message.split("\n\n").next().unwrap_or_default();
            message = cause.trim_start_matches("error: ").into();
            "SettingsError"
        }
        _ => "Error",
    };
    let module = py.import("safecount.errors");
    match module.and_then(|it| it.getattr(class)?.call1((message,))) {
        Ok(exception) => PyErr::from_value(exception),
        Err(other) => other,
    }
}
