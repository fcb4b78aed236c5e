//! Zip archives in memory, whose members expand only so far.

use std::io::{Cursor, Read};

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use zip::ZipArchive;

/// Starts each entry of the directory.
const ENTRY: &[u8] = b"PK\x01\x02";

pub(super) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    names: Vec<String>,
    expanded: usize,
}

impl<'a> Archive<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self> {
        let damaged =
            |cause| Error::invalid(format!("a truncated or damaged zip archive ({cause})"));
        // The crate reads the whole directory before it says how long that is.
        limits::ZIP_MEMBERS.check(bytes.windows(ENTRY.len()).filter(|it| *it == ENTRY).count())?;
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let names = zip.file_names().map(|name| name.map(String::from));
        let names = names.collect::<std::result::Result<_, _>>();
        Ok(Self {
            names: names.map_err(damaged)?,
            zip,
            expanded: 0,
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
        let declared = member.size();
        limits::ZIP.check(declared.saturating_add(self.expanded as u64))?;
        self.expanded += declared as usize;
        let mut bytes = Vec::with_capacity(declared as usize + 1);
        match member.take(declared + 1).read_to_end(&mut bytes) {
            Ok(size) if size as u64 == declared => Ok(bytes),
            Ok(_) => Err(Error::invalid("it is damaged (its size is not as listed)")),
            Err(cause) => Err(Error::invalid(format!("it is damaged ({cause})"))),
        }
    }
}
