//! Zip archives in memory, whose members expand only so far.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use crate::error::{Error, Result};

/// The most that all reads from one archive may return together.
const MAX_MIB: u64 = 512;

pub(super) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    names: Vec<String>,
    budget: u64,
}

impl<'a> Archive<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self> {
        let damaged =
            |cause| Error::invalid(format!("a truncated or damaged zip archive ({cause})"));
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let names = zip.file_names().map(|name| name.map(String::from));
        let names = names.collect::<std::result::Result<_, _>>();
        Ok(Self {
            names: names.map_err(damaged)?,
            zip,
            budget: MAX_MIB << 20,
        })
    }

    /// The members' full names, in stored order.
    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(name).is_some()
    }

    /// A member's bytes. Errors name the member.
    pub(super) fn read(&mut self, name: &str) -> Result<Vec<u8>> {
        let place = format!("member `{}`", name.escape_debug());
        self.expand(name).map_err(|error| error.at(place))
    }

    fn expand(&mut self, name: &str) -> Result<Vec<u8>> {
        if !self.has(name) {
            return Err(Error::invalid("the archive does not hold it"));
        }
        let member = self.zip.by_name(name).map_err(Error::invalid)?;
        let mut bytes = Vec::new();
        let size = member.take(self.budget + 1).read_to_end(&mut bytes);
        let size = size.map_err(|cause| Error::invalid(format!("it is damaged ({cause})")))?;
        self.budget = self.budget.checked_sub(size as u64).ok_or_else(|| {
            Error::unsupported(format!("the archive expands to more than {MAX_MIB} MiB"))
        })?;
        Ok(bytes)
    }
}
