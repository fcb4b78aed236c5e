//! Finds out what a policy's files hold, and puts checkpoint and description together.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use safecount_core::error::{Error, Result};
use safecount_core::source::{self, Content, counted, file};
use safecount_import::{self as import, Companions, Hints, Imported};

use super::schema::Document;
use super::{Loaded, STOCHASTIC, network_keys};

/// A file that has been read, but not yet understood.
struct RawFile<'a> {
    name: String,
    /// What errors call it.
    shown: String,
    bytes: Cow<'a, [u8]>,
    /// If it is gzipped.
    unpacked: Option<Vec<u8>>,
    companions: Companions,
}

/// A checkpoint that has been imported, but not yet described.
struct Checkpoint {
    name: String,
    sha256: String,
    imported: Imported,
    files: Vec<PathBuf>,
}

/// A description as written. The default is none.
#[derive(Default)]
struct Written<'a> {
    shown: String,
    /// Where it is, if it is a file.
    folder: Option<&'a Path>,
    text: String,
    document: Document,
}

pub(super) fn file(path: &Path) -> Result<Loaded> {
    let stored = RawFile::read(path)?;
    let Some(text) = stored.description()? else {
        return load(stored, Written::default());
    };
    let written = Written::parse(stored.shown, text)?.read_from(path);
    let Some(relative) = &written.document.checkpoint else {
        let cause = "this description names no checkpoint; add `checkpoint: FILE`, \
                     or give the checkpoint as the policy and this file with --describe";
        return Err(Error::invalid(cause).in_file(path.display()));
    };
    let checkpoint = RawFile::read(&path.parent().unwrap_or(path).join(relative))
        .and_then(RawFile::expect_checkpoint)
        .and_then(|stored| stored.import(&written.document.network))
        .map_err(|error| {
            Error::new(error.kind(), error)
                .at("checkpoint")
                .in_file(path.display())
        })?;
    written.describe(checkpoint)
}

pub(super) fn described(checkpoint: &Path, description: &Path) -> Result<Loaded> {
    let stored = RawFile::read(checkpoint)?.expect_checkpoint()?;
    let shown = description.display().to_string();
    let text = file::read_text(description).map_err(|error| Error::io(error).in_file(&shown))?;
    load(stored, Written::parse(shown, text)?.read_from(description))
}

pub(super) fn bytes(name: &str, bytes: &[u8], description: Option<&str>) -> Result<Loaded> {
    let stored = RawFile::new(
        name.into(),
        name.into(),
        bytes.into(),
        Companions::default(),
    )?;
    with_text(stored, description)
}

pub(super) fn path(name: &str, checkpoint: &Path, description: Option<&str>) -> Result<Loaded> {
    let mut stored = RawFile::read(checkpoint)?;
    stored.name = name.into();
    with_text(stored, description)
}

fn with_text(stored: RawFile, description: Option<&str>) -> Result<Loaded> {
    let stored = stored.expect_checkpoint()?;
    let shown = format!("description of {}", stored.name);
    let written = description.map(|text| Written::parse(shown, file::without_mark(text).into()));
    load(stored, written.transpose()?.unwrap_or_default())
}

fn load(stored: RawFile, written: Written) -> Result<Loaded> {
    let checkpoint = stored.import(&written.document.network)?;
    written.describe(checkpoint)
}

impl<'a> RawFile<'a> {
    fn new(
        name: String,
        shown: String,
        bytes: Cow<'a, [u8]>,
        companions: Companions,
    ) -> Result<Self> {
        let unpacked = match file::unpack(&bytes).map_err(|it| Error::io(it).in_file(&shown))? {
            Cow::Owned(unpacked) => Some(unpacked),
            Cow::Borrowed(_) => None,
        };
        Ok(Self {
            name,
            shown,
            bytes,
            unpacked,
            companions,
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let in_file = |error: Error| error.in_file(path.display());
        let entry = import::entry(path).map_err(in_file)?;
        let bytes = file::read(&entry).map_err(Error::io).map_err(in_file)?;
        let shown = path.display().to_string();
        Self::new(
            name(&entry),
            shown,
            bytes.into(),
            Companions::beside(&entry),
        )
    }

    /// Its text, if it is a description. The content decides. The extension only chooses which
    /// reader reports on a damaged file.
    fn description(&self) -> Result<Option<String>> {
        let unusable = |error| Error::io(error).in_file(&self.shown);
        let text = file::text(self.unpacked.as_deref().unwrap_or(&self.bytes));
        let content = text.as_deref().map_or(Content::Unknown, Content::of);
        if matches!(content, Content::VnnLib | Content::Properties) {
            let cause = "this holds properties, not a policy; the policy comes first";
            return Err(Error::invalid(cause).in_file(&self.shown));
        }
        let named_yaml = self.companions.checkpoint().is_some()
            && source::has_extension(&self.shown, &["yaml", "yml"]);
        let wanted = content == Content::Description || named_yaml;
        let text = wanted.then(|| text.map(String::from));
        text.transpose().map_err(unusable)
    }

    fn expect_checkpoint(self) -> Result<Self> {
        let Some(text) = self.description()? else {
            return Ok(self);
        };
        let written = Written::parse(self.shown, text)?;
        Err(Error::invalid("this is a description, not a checkpoint").in_file(written.shown))
    }

    fn import(mut self, hints: &Hints) -> Result<Checkpoint> {
        let content = self.unpacked.as_deref().unwrap_or(&self.bytes);
        let imported = import::read(content, hints, &mut self.companions)
            .map_err(|error| error.in_file(&self.shown))?;
        let own = sha256(&self.bytes);
        let others = self.companions.used().map(|(_, bytes)| sha256(bytes));
        let others: String = others.map(|hash| hash + "\n").collect();
        Ok(Checkpoint {
            name: self.name,
            sha256: match others.is_empty() {
                true => own,
                false => sha256(format!("{own}\n{others}")),
            },
            imported,
            files: self.companions.opened(),
        })
    }
}

impl<'a> Written<'a> {
    fn parse(shown: String, text: String) -> Result<Self> {
        Ok(Self {
            document: Document::parse(&text).map_err(|error| error.in_file(&shown))?,
            shown,
            folder: None,
            text,
        })
    }

    fn read_from(self, file: &'a Path) -> Self {
        let folder = file.parent();
        Self { folder, ..self }
    }

    fn describe(mut self, checkpoint: Checkpoint) -> Result<Loaded> {
        let (name, mut imported) = (checkpoint.name, checkpoint.imported);
        let recorded = self.document.recorded.take();
        let description = network_keys::check(&self.document.network, &imported, &name)
            .and_then(|()| self.document.fit(&imported, &name))
            .map_err(|error| error.in_file(&self.shown))?;
        (imported.notes).extend(imported.is_stochastic.then(|| STOCHASTIC.into()));
        // Stores hold results under the unmarked hash that took such a description as written.
        let mark = if description.is_unscaled {
            " unscaled"
        } else {
            ""
        };
        let mut loaded = Loaded {
            name,
            fingerprint: sha256(format!("{}{mark}\n{}", checkpoint.sha256, self.text)),
            sha256: checkpoint.sha256,
            imported,
            description,
            files: checkpoint.files,
        };
        if let Some(keys) = recorded {
            let file = self.folder.zip(keys.file.as_ref());
            loaded
                .files
                .extend(file.map(|(folder, file)| folder.join(file)));
            let count = keys.check(&loaded, self.folder);
            let count = count.map_err(|error| error.at("recorded").in_file(&self.shown))?;
            let note = format!("the outputs match for {}", counted(count, "recorded input"));
            loaded.imported.notes.push(note);
        }
        Ok(loaded)
    }
}

/// Every SavedModel's file has the same name, so it goes by its folder's.
fn name(file: &Path) -> String {
    let folder = file.ends_with(import::SAVED_MODEL).then(|| {
        let folder = file.with_file_name(".");
        let name = folder.file_name().map(ToOwned::to_owned);
        name.or_else(|| Some(folder.canonicalize().ok()?.file_name()?.to_owned()))
    });
    match folder.flatten() {
        Some(name) => name.to_string_lossy().into(),
        None => source::stem(file),
    }
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    safecount_core::digest::sha256(&[bytes.as_ref()])
}
