//! What every reader of users' files shares: bytes, text, numbers and YAML.

pub mod decimal;
pub mod file;
pub mod yaml;
mod yaml_guard;
mod yaml_numbers;

use std::path::Path;

const PROVE_KEY: &str = "input_area";

/// What a text holds, as far as it shows without being read in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    VnnLib,
    Properties,
    Description,
    Unknown,
}

impl Content {
    pub fn of(text: &str) -> Self {
        if text.trim_start().starts_with(['(', ';']) {
            return Self::VnnLib;
        }
        let keys = yaml::top_keys(text);
        let has = |key: &str| keys.iter().any(|other| other == key);
        let described = [
            "checkpoint",
            "network",
            "recorded",
            "observation",
            "actions",
        ]
        .map(has);
        match (
            has("properties") || has(PROVE_KEY),
            described.contains(&true),
        ) {
            (true, false) => Self::Properties,
            (false, true) => Self::Description,
            _ => Self::Unknown,
        }
    }
}

/// Whether a text is in the format of the original ProVe, even if it is damaged.
pub fn is_prove_job(text: &str) -> bool {
    let has = |key| yaml::top_keys(text).iter().any(|other| other == key);
    text.contains(PROVE_KEY)
        && (text.lines().any(|line| line.starts_with(PROVE_KEY)) || has(PROVE_KEY))
}

/// `name` without `.extension`, in either case.
pub fn strip_extension<'a>(name: &'a str, extension: &str) -> Option<&'a str> {
    let (stem, found) = name.rsplit_once('.')?;
    (!stem.is_empty() && found.eq_ignore_ascii_case(extension)).then_some(stem)
}

/// Whether `name` ends in one of `extensions`, with or without `.gz` after it.
pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = strip_extension(name, "gz").unwrap_or(name);
    extensions
        .iter()
        .any(|extension| strip_extension(name, extension).is_some())
}

/// The file's name without `.gz` and one more extension. Digits after a dot belong to the name.
pub fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = strip_extension(&name, "gz").unwrap_or(&name);
    match name.rsplit_once('.') {
        Some((stem, extension))
            if !stem.is_empty() && extension.starts_with(char::is_alphabetic) =>
        {
            stem.into()
        }
        _ => name.into(),
    }
}

/// A name that may come from a file's name, made fit for one line of text.
pub fn one_line(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

/// `count` and its noun: "1 input", "2 inputs".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_keeps_the_dots_that_are_part_of_the_name() {
        for (path, expected) in [
            ("a/model_9_1.onnx", "model_9_1"),
            ("prop_0_0.03.vnnlib.gz", "prop_0_0.03"),
            ("ACTOR.ONNX.GZ", "ACTOR"),
            ("eps_0.03", "eps_0.03"),
            (".onnx", ".onnx"),
        ] {
            assert_eq!(stem(Path::new(path)), expected);
        }
    }
}
