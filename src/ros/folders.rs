//! Reads files for other nodes, but only inside the folders that are allowed.

use std::fs::{self, File};
use std::io::Read;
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

    /// Reads the regular file at `path`, if it is inside a folder and at most `most` bytes long.
    pub fn read(&self, path: &Path, most: u64) -> Result<Vec<u8>, String> {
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
        // Before opening, because opening a pipe blocks.
        let metadata = fs::metadata(&real).map_err(|error| error.to_string())?;
        if !metadata.is_file() {
            return Err("not a regular file".into());
        }
        let mut bytes = Vec::new();
        if metadata.len() <= most {
            File::open(&real)
                .and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes))
                .map_err(|error| error.to_string())?;
        }
        if metadata.len().max(bytes.len() as u64) > most {
            return Err("larger than the parameter memory_limit_mib".into());
        }
        Ok(bytes)
    }

    fn holds(&self, real: &Path) -> bool {
        self.0.iter().any(|folder| real.starts_with(folder))
    }
}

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
        folders.read(&at(path), most)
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
    fn faults_inside_are_named() {
        assert!(read("in/missing", 4).unwrap_err().contains("No such file"));
        assert!(read("in", 4).unwrap_err().contains("regular file"));
        assert!(read("in/file", 3).unwrap_err().contains("larger"));
    }
}
