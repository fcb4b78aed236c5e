//! Finds out what a policy's files hold, and puts checkpoint and description together.

use std::fmt::Display;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::schema::Document;
use super::{Description, Loaded};
use crate::error::{Error, Result};
use crate::import;
use crate::source::{self, Content, file};

enum Found {
    Checkpoint(Loaded),
    Description(Document),
}

pub(super) fn file(path: &Path) -> Result<Loaded> {
    let document = match find_in_file(path)? {
        Found::Checkpoint(loaded) => return Ok(loaded),
        Found::Description(document) => document,
    };
    let Some(relative) = &document.checkpoint else {
        let cause = "this description names no checkpoint; add `checkpoint: FILE`, \
                     or give the checkpoint as the policy and this file with --describe";
        return Err(Error::invalid(cause).in_file(path.display()));
    };
    let named = path.parent().unwrap_or(path).join(relative);
    let loaded = find_in_file(&named)
        .and_then(|found| found.checkpoint(named.display()))
        .map_err(|error| {
            Error::new(error.kind(), error)
                .at("checkpoint")
                .in_file(path.display())
        })?;
    describe(loaded, document).map_err(|error| error.in_file(path.display()))
}

pub(super) fn described(checkpoint: &Path, description: &Path) -> Result<Loaded> {
    let loaded = find_in_file(checkpoint)?.checkpoint(checkpoint.display())?;
    file::read_text(description)
        .map_err(Error::io)
        .and_then(|text| describe(loaded, Document::parse(&text)?))
        .map_err(|error| error.in_file(description.display()))
}

pub(super) fn bytes(name: &str, stored: &[u8], description: Option<&str>) -> Result<Loaded> {
    let found = find(name.into(), stored, false).map_err(|error| error.in_file(name))?;
    let loaded = found.checkpoint(name)?;
    let Some(text) = description else {
        return Ok(loaded);
    };
    Document::parse(file::without_mark(text))
        .and_then(|document| describe(loaded, document))
        .map_err(|error| error.in_file(format!("description of {name}")))
}

fn describe(mut loaded: Loaded, document: Document) -> Result<Loaded> {
    loaded.description = document.fit(&loaded.network, &loaded.name)?;
    Ok(loaded)
}

fn find_in_file(path: &Path) -> Result<Found> {
    let named_yaml = source::has_extension(&path.to_string_lossy(), &["yaml", "yml"]);
    file::read(path)
        .map_err(Error::io)
        .and_then(|stored| find(source::stem(path), &stored, named_yaml))
        .map_err(|error| error.in_file(path.display()))
}

/// The content decides. The extension only chooses which reader reports on a damaged file.
fn find(name: String, stored: &[u8], named_yaml: bool) -> Result<Found> {
    let bytes = file::unpack(stored).map_err(Error::io)?;
    let text = file::text(&bytes);
    let content = text.as_deref().map_or(Content::Unknown, Content::of);
    if matches!(content, Content::VnnLib | Content::Properties) {
        let cause = "this holds properties, not a policy; the policy comes first";
        return Err(Error::invalid(cause));
    }
    if content == Content::Description || named_yaml {
        return Document::parse(text.map_err(Error::io)?).map(Found::Description);
    }
    let digest = Sha256::digest(stored);
    Ok(Found::Checkpoint(Loaded {
        name,
        sha256: digest.iter().map(|byte| format!("{byte:02x}")).collect(),
        network: import::read(&bytes)?,
        description: Description::default(),
    }))
}

impl Found {
    fn checkpoint(self, file: impl Display) -> Result<Loaded> {
        match self {
            Found::Checkpoint(loaded) => Ok(loaded),
            Found::Description(_) => {
                Err(Error::invalid("this is a description, not a checkpoint").in_file(file))
            }
        }
    }
}
