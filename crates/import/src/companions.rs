//! The files beside a checkpoint that belong to it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::source::file;

/// Reads files in the checkpoint's folder or below it. The default reads none.
#[derive(Default)]
pub struct Companions {
    checkpoint: Option<PathBuf>,
    read: BTreeMap<String, Arc<[u8]>>,
    size: usize,
    opened: RefCell<BTreeSet<PathBuf>>,
}

impl Companions {
    /// How many bytes [`Companions::start`] reads.
    pub(crate) const START: usize = 256;

    pub fn beside(checkpoint: &Path) -> Self {
        Self {
            checkpoint: Some(checkpoint.into()),
            ..Self::default()
        }
    }

    /// The checkpoint's own file, unless it came from memory.
    pub fn checkpoint(&self) -> Option<&Path> {
        self.checkpoint.as_deref()
    }

    /// The names of the files in a folder that is given relative to the checkpoint's, sorted.
    pub(crate) fn names(&self, within: &str) -> Vec<String> {
        self.list(within, Path::is_file)
    }

    /// The names of the folders beside the checkpoint, sorted.
    pub(crate) fn folders(&self) -> Vec<String> {
        self.list("", Path::is_dir)
    }

    fn list(&self, within: &str, is_wanted: fn(&Path) -> bool) -> Vec<String> {
        let entries = self
            .checkpoint()
            .map(|path| folder(path).join(within).read_dir());
        let entries = entries.into_iter().flatten().flatten().flatten();
        let wanted = entries.filter(|entry| is_wanted(&entry.path()));
        let mut names: Vec<_> = wanted.flat_map(|it| it.file_name().into_string()).collect();
        names.sort();
        names
    }

    /// An absolute path into the checkpoint's folder as a name below it. Any other stays as it is.
    pub(crate) fn relative(&self, name: &str) -> String {
        let (path, own) = (Path::new(name), self.checkpoint().map(folder));
        let own = own
            .and_then(|it| it.canonicalize().ok())
            .filter(|_| path.is_absolute());
        let is_own = |it: &&Path| own.is_some() && it.canonicalize().ok() == own;
        let below = path
            .ancestors()
            .find(is_own)
            .and_then(|it| path.strip_prefix(it).ok());
        below.and_then(Path::to_str).unwrap_or(name).into()
    }

    /// A file's first bytes, or none.
    pub(crate) fn start(&self, name: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Some(file) = self.locate(name).ok().and_then(|it| File::open(it).ok()) {
            _ = file.take(Self::START as u64).read_to_end(&mut bytes);
        }
        bytes
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.locate(name).is_ok()
    }

    /// A file's bytes as stored, which become part of the policy's hash. Errors name the file.
    pub(crate) fn read(&mut self, name: &str) -> Result<Arc<[u8]>> {
        if let Some(bytes) = self.read.get(name) {
            return Ok(bytes.clone());
        }
        let bytes: Arc<[u8]> = self.peek(name)?.into();
        self.size += bytes.len();
        limits::COMPANIONS.check(self.size)?;
        self.read.insert(name.into(), bytes.clone());
        Ok(bytes)
    }

    /// Like [`Companions::read`], for a file that gives the network nothing: it is not hashed.
    pub(crate) fn peek(&self, name: &str) -> Result<Vec<u8>> {
        self.locate(name)
            .inspect(|_| {
                self.opened
                    .borrow_mut()
                    .extend(self.checkpoint().map(|it| folder(it).join(name)))
            })
            .and_then(|path| file::read(&path).map_err(Error::io))
            .and_then(|bytes| match file::refuse_pointer(&bytes) {
                Ok(()) => Ok(bytes),
                Err(error) => Err(Error::io(error)),
            })
            .map_err(|error| error.at(format!("file `{}`", name.escape_debug())))
    }

    /// What [`Companions::read`] has returned, sorted by name.
    pub fn used(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.read.iter().map(|(name, bytes)| (&**name, &**bytes))
    }

    /// The checkpoint's own file and all that were read whole, if only to decide on something.
    pub fn opened(&self) -> Vec<PathBuf> {
        (self.checkpoint.iter().chain(&*self.opened.borrow()))
            .cloned()
            .collect()
    }

    fn locate(&self, name: &str) -> Result<PathBuf> {
        let checkpoint = self.checkpoint().ok_or_else(|| {
            Error::unsupported("a checkpoint given as bytes has no files beside it; give its path")
        })?;
        let outside = || Error::invalid("it is outside the checkpoint's folder, so it is not read");
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(descends) {
            return Err(outside());
        }
        let resolve = |path: &Path| path.canonicalize().map_err(Error::io);
        let path = resolve(&folder(checkpoint).join(name))?;
        // Caches and `colcon --symlink-install` link all of a model's files into one other folder.
        if !path.starts_with(resolve(folder(checkpoint))?)
            && !path.starts_with(folder(&resolve(checkpoint)?))
        {
            return Err(outside());
        }
        if !path.is_file() {
            return Err(Error::invalid("it is not a regular file"));
        }
        Ok(path)
    }
}

fn folder(file: &Path) -> &Path {
    let parent = file.parent().filter(|path| !path.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn nothing_outside_the_folder_is_read() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        fs::create_dir_all(path("model/below")).unwrap();
        for name in ["other", "model/graph", "model/below/weights"] {
            fs::write(path(name), name).unwrap();
        }
        symlink(path("other"), path("model/link")).unwrap();
        let mut companions = Companions::beside(&path("model/graph"));
        for name in [
            "../other",
            "below/../../other",
            "link",
            path("other").to_str().unwrap(),
        ] {
            let error = companions.read(name).unwrap_err().to_string();
            assert!(error.contains("outside the checkpoint's folder"), "{error}");
        }
        assert!(companions.read("below").is_err());
        assert_eq!(
            *companions.read("./below/weights").unwrap(),
            *b"model/below/weights"
        );
        assert_eq!(companions.used().count(), 1);
    }

    #[test]
    fn files_may_be_linked_to_where_the_checkpoint_is_linked() {
        let (real, linked) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for name in ["graph", "weights"] {
            fs::write(real.path().join(name), name).unwrap();
            symlink(real.path().join(name), linked.path().join(name)).unwrap();
        }
        let mut companions = Companions::beside(&linked.path().join("graph"));
        assert_eq!(*companions.read("weights").unwrap(), *b"weights");
    }
}
