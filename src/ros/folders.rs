//! Lets other nodes name files, but only inside the folders that are allowed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The folders in which a checkpoint's `path` may lie, with their symbolic links resolved.
#[derive(Debug, Default)]
pub struct AllowedFolders(Vec<PathBuf>);

impl AllowedFolders {
    /// Each folder must be absolute, and exist.
    pub fn new(folders: &[String]) -> Result<Self, String> {
        let resolve = |folder: &String| match fs::canonicalize(folder) {
            _ if !Path::new(folder).is_absolute() => Err(format!("{folder:?} is not absolute")),
            Ok(real) if real.is_dir() => Ok(real),
            Ok(_) => Err(format!("{folder:?} is not a folder")),
            Err(error) => Err(format!("{folder:?}: {error}")),
        };
        let folders = folders.iter().map(resolve);
        folders.collect::<Result<_, _>>().map(Self)
    }

    /// Where `path` really is, if it is a regular file inside a folder and at most `most` bytes
    /// long, or a folder of nothing but such files.
    ///
    /// The loader reads a checkpoint's companions only within the folder that really holds it, so
    /// the path that this returns keeps those inside too.
    pub fn admit(&self, path: &Path, most: u64) -> Result<PathBuf, String> {
        let real = self.resolve(path)?;
        let (mut waiting, mut seen, mut bytes) = (vec![real.clone()], BTreeSet::new(), 0_u64);
        while let Some(path) = waiting.pop() {
            let metadata = fs::metadata(&path).map_err(|error| error.to_string())?;
            if metadata.is_dir() {
                for entry in fs::read_dir(&path).map_err(|error| error.to_string())? {
                    let entry = entry.map_err(|error| error.to_string())?.path();
                    let inner = self.resolve(&entry);
                    let inner = inner.map_err(|cause| format!("{entry:?}: {cause}"))?;
                    if seen.insert(inner.clone()) {
                        waiting.push(inner);
                    }
                    if seen.len() > MOST_ENTRIES {
                        return Err(format!("a folder of more than {MOST_ENTRIES} files"));
                    }
                }
            } else if metadata.is_file() {
                bytes = bytes.saturating_add(metadata.len());
            } else {
                // Opening a pipe would block.
                return Err(format!("{path:?} is not a regular file"));
            }
        }
        if bytes > most {
            return Err("larger than the parameter memory_limit_mib".into());
        }
        Ok(real)
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, String> {
        if self.0.is_empty() {
            return Err("the parameter allowed_folders is empty, so send data instead".into());
        }
        if !path.is_absolute() {
            return Err("not an absolute path".into());
        }
        // Of a missing file, the nearest folder that exists decides. So the answer is the same
        // for all that is outside, whether or not it exists.
        let nearest = path.ancestors().find_map(|p| fs::canonicalize(p).ok());
        if !nearest.is_some_and(|real| self.holds(&real)) {
            return Err(OUTSIDE.into());
        }
        let real = fs::canonicalize(path).map_err(|error| error.to_string())?;
        if !self.holds(&real) {
            return Err(OUTSIDE.into());
        }
        Ok(real)
    }

    fn holds(&self, real: &Path) -> bool {
        self.0.iter().any(|folder| real.starts_with(folder))
    }
}

const MOST_ENTRIES: usize = 10_000;
const OUTSIDE: &str = "outside the parameter allowed_folders";

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Reads `path` where `in` is allowed, and `in-not` beside it is not.
    fn read(path: &str, most: u64) -> Result<Vec<u8>, String> {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for folder in ["in", "in-not"] {
            fs::create_dir(at(folder)).unwrap();
            fs::write(at(folder).join("file"), "four").unwrap();
        }
        symlink(at("in/file"), at("in/latest")).unwrap();
        symlink(at("in-not"), at("in/exit")).unwrap();
        symlink(at("in"), at("alias")).unwrap();
        let folders = AllowedFolders::new(&[at("alias").display().to_string()]).unwrap();
        fs::create_dir(at("in/model")).unwrap();
        symlink(at("in/file"), at("in/model/weights")).unwrap();
        symlink(at("in/model"), at("in/model/again")).unwrap();
        let real = folders.admit(&at(path), most)?;
        Ok(fs::read(real).unwrap_or_default())
    }

    #[test]
    fn links_that_stay_inside_are_followed() {
        for path in ["in/file", "in/latest", "alias/file", "in-not/../in/file"] {
            assert_eq!(read(path, 4).unwrap(), b"four");
        }
    }

    #[test]
    fn nothing_outside_is_read_or_shown_to_exist() {
        for folder in ["in-not", "in/../in-not", "in/exit"] {
            for file in ["file", "missing"] {
                assert_eq!(read(&format!("{folder}/{file}"), 4), Err(OUTSIDE.into()));
            }
        }
    }

    #[test]
    fn a_folder_is_admitted_only_with_all_that_it_holds() {
        assert!(read("in/model", 4).is_ok());
        assert!(read("in/model", 3).unwrap_err().contains("larger"));
        assert!(read("in", 99).unwrap_err().ends_with(OUTSIDE));
    }

    #[test]
    fn faults_inside_are_named() {
        assert!(read("in/missing", 4).unwrap_err().contains("No such file"));
        assert!(read("in/file", 3).unwrap_err().contains("larger"));
    }
}
