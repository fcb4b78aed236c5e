//! Which files make up a bag, and which storage each has.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use safecount_core::error::{Error, Result};
use safecount_core::limits::{self, Limit};
use safecount_core::source::{self, file, yaml};
use serde::Deserialize;

use super::message::ZSTD_MAGIC;
use super::{ReadError, Sink, mcap, sqlite};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// Enough to tell every kind of file.
const PEEKED: u64 = 32;

/// A compressed database is unpacked on disk, to this many times its size, or to that of any file.
const MOST_GROWTH: u64 = 1000;

#[derive(Default)]
pub(super) struct Files {
    /// In the order of recording.
    pub wanted: Vec<PathBuf>,
    /// Further parts of the same recording, which the metadata leaves out.
    pub unlisted: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Metadata {
    rosbag2_bagfile_information: Information,
}

#[derive(Deserialize)]
struct Information {
    relative_file_paths: Vec<PathBuf>,
}

/// A recorder that was killed leaves no metadata.
pub(super) fn list(path: &Path) -> Result<Files> {
    let is_folder = path.metadata().map_err(Error::io)?.is_dir();
    let folder = match path.parent() {
        _ if is_folder => path,
        Some(parent) if path.ends_with("metadata.yaml") => &Path::new(".").join(parent),
        _ => {
            return Ok(Files {
                wanted: vec![path.into()],
                ..Files::default()
            });
        }
    };
    let (wanted, unlisted) = match listed(folder) {
        Some(files) if !files.is_empty() => {
            let unlisted = unlisted(&files, found(folder).unwrap_or_default());
            (files, unlisted)
        }
        _ => (found(folder).map_err(Error::io)?, Vec::new()),
    };
    match wanted.is_empty() {
        true => Err(Error::invalid("this folder holds no .mcap or .db3 file")),
        false => Ok(Files { wanted, unlisted }),
    }
}

fn unlisted(listed: &[PathBuf], mut found: Vec<PathBuf>) -> Vec<PathBuf> {
    let places: HashSet<_> = listed.iter().filter_map(|path| place(path)).collect();
    let series: HashSet<_> = places.iter().map(|place| &place.0).collect();
    found.retain(|path| {
        place(path).is_some_and(|it| series.contains(&it.0) && !places.contains(&it))
    });
    found
}

/// A recording's series, and what orders it in that: `run_10` follows `run_9`.
fn place(path: &Path) -> Option<(String, usize, String)> {
    let name = path.file_name()?.to_string_lossy();
    let plain = source::strip_extension(&name, "zstd").unwrap_or(&name);
    let stem = |extension| source::strip_extension(plain, extension);
    let stem = stem("mcap").or(stem("db3"))?;
    let series = stem.trim_end_matches(|it: char| it.is_ascii_digit());
    Some((series.into(), stem.len(), plain.into()))
}

fn listed(folder: &Path) -> Option<Vec<PathBuf>> {
    let text = file::read_text(&folder.join("metadata.yaml")).ok()?;
    let metadata: Metadata = yaml::parse(&text).ok()?;
    // Old versions put the folder's own name in front.
    let beside = |path: &PathBuf| Some(folder.join(path.file_name()?));
    let paths = metadata.rosbag2_bagfile_information.relative_file_paths;
    paths.iter().map(beside).collect()
}

fn found(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        files.extend(place(&path).map(|place| (place, path)));
    }
    // A file that was being compressed is there twice.
    files.sort();
    files.dedup_by(|later, first| later.0 == first.0);
    Ok(files.into_iter().map(|file| file.1).collect())
}

pub(super) fn read(path: &Path, sink: &mut Sink) -> std::result::Result<(), ReadError> {
    let file =
        File::open(path).map_err(|error| ReadError::Damaged(Error::io(error).to_string()))?;
    let (start, stored) = peek(BufReader::new(file))?;
    if !start.starts_with(&ZSTD_MAGIC) {
        return match start.starts_with(SQLITE_MAGIC) {
            true if path.is_file() => sqlite::read(path, sink),
            true => Err(ReadError::Refused(
                "an SQLite recording must be a file, not a pipe".into(),
            )),
            false => stream(&start, stored, sink),
        };
    }
    let (start, unpacked) = peek(zstd::Decoder::new(stored).map_err(ReadError::damaged)?)?;
    if !start.starts_with(SQLITE_MAGIC) {
        return stream(&start, unpacked, sink);
    }
    let refuse =
        |error| ReadError::Refused(format!("cannot make a temporary file for it: {error}"));
    let folder = tempfile::tempdir().map_err(refuse)?;
    let copy = folder.path().join("bag.db3");
    let size = path.metadata().map_or(0, |it| it.len());
    let most = (size.saturating_mul(MOST_GROWTH)).max(limits::FILE.most as u64);
    let mut unpacked = unpacked.take(most.saturating_add(1));
    let copied = io::copy(&mut unpacked, &mut File::create(&copy).map_err(refuse)?);
    if unpacked.limit() == 0 {
        let excess = Limit::new("it unpacks to", most as usize, "bytes").excess();
        let cause = format!("{excess} for its size; unpack it with `zstd -d` first");
        return Err(ReadError::Refused(cause));
    }
    let result = sqlite::read(&copy, sink);
    match (result, copied) {
        (Err(ReadError::Damaged(_)) | Ok(()), Err(error)) => Err(ReadError::damaged(error)),
        (result, _) => result,
    }
}

fn stream(start: &[u8], source: impl Read, sink: &mut Sink) -> std::result::Result<(), ReadError> {
    if start.starts_with(::mcap::MAGIC) {
        return mcap::read(source, sink);
    }
    file::refuse_pointer(start).map_err(|error| ReadError::Damaged(error.to_string()))?;
    let cause = match start {
        [] => "the file is empty",
        _ if start.starts_with(b"#ROSBAG V") => {
            "this is a ROS 1 bag; convert it with `rosbags-convert --src FILE --dst FOLDER`, \
             which `pip install rosbags` provides"
        }
        _ => "this is neither an MCAP nor an SQLite recording",
    };
    Err(ReadError::Damaged(cause.into()))
}

/// The first bytes, and the source as if they had not been read.
fn peek<R: Read>(mut source: R) -> std::result::Result<(Vec<u8>, impl Read), ReadError> {
    let mut start = Vec::new();
    let mut first = source.by_ref().take(PEEKED);
    first.read_to_end(&mut start).map_err(ReadError::damaged)?;
    Ok((start.clone(), Cursor::new(start).chain(source)))
}
