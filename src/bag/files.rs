//! Which files make up a bag, and which storage each has.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::message::ZSTD_MAGIC;
use super::{Halt, Sink, mcap, sqlite};
use crate::error::{Error, Result};
use crate::source::{self, file, yaml};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

#[derive(Deserialize)]
struct Metadata {
    rosbag2_bagfile_information: Information,
}

#[derive(Deserialize)]
struct Information {
    relative_file_paths: Vec<PathBuf>,
}

/// The files in the order of recording. A recorder that was killed leaves no metadata.
pub(super) fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let is_folder = path.metadata().map_err(Error::io)?.is_dir();
    let folder = match path.parent() {
        _ if is_folder => path,
        Some(parent) if path.ends_with("metadata.yaml") => &Path::new(".").join(parent),
        _ => return Ok(vec![path.into()]),
    };
    let files = match listed(folder) {
        Some(files) if !files.is_empty() => files,
        _ => found(folder).map_err(Error::io)?,
    };
    match files.is_empty() {
        true => Err(Error::invalid("this folder holds no .mcap or .db3 file")),
        false => Ok(files),
    }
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
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let plain = source::strip_extension(&name, "zstd").unwrap_or(&name);
        let stem = |extension| source::strip_extension(plain, extension);
        if let Some(stem) = stem("mcap").or(stem("db3")) {
            let series = stem.trim_end_matches(|it: char| it.is_ascii_digit());
            files.push((
                (series.to_owned(), stem.len(), plain.to_owned()),
                entry.path(),
            ));
        }
    }
    // `run_10` follows `run_9`, and a file that was being compressed is there twice.
    files.sort();
    files.dedup_by(|later, first| later.0 == first.0);
    Ok(files.into_iter().map(|file| file.1).collect())
}

pub(super) fn read(path: &Path, sink: &mut Sink) -> std::result::Result<(), Halt> {
    let file = File::open(path).map_err(|error| Halt::Damaged(Error::io(error).to_string()))?;
    let (start, stored) = peek(BufReader::new(file))?;
    if !start.starts_with(&ZSTD_MAGIC) {
        return match start.starts_with(SQLITE_MAGIC) {
            true => sqlite::read(path, sink),
            false => stream(&start, stored, sink),
        };
    }
    let (start, mut unpacked) = peek(zstd::Decoder::new(stored).map_err(Halt::damaged)?)?;
    if !start.starts_with(SQLITE_MAGIC) {
        return stream(&start, unpacked, sink);
    }
    let refuse = |error| Halt::Refused(format!("cannot make a temporary file for it: {error}"));
    let folder = tempfile::tempdir().map_err(refuse)?;
    let copy = folder.path().join("bag.db3");
    let copied = io::copy(&mut unpacked, &mut File::create(&copy).map_err(refuse)?);
    let result = sqlite::read(&copy, sink);
    match (result, copied) {
        (Err(Halt::Damaged(_)) | Ok(()), Err(error)) => Err(Halt::damaged(error)),
        (result, _) => result,
    }
}

fn stream(start: &[u8], source: impl Read, sink: &mut Sink) -> std::result::Result<(), Halt> {
    if start.starts_with(::mcap::MAGIC) {
        return mcap::read(source, sink);
    }
    let cause = match start {
        [] => "the file is empty",
        _ if start.starts_with(b"#ROSBAG V") => "this is a ROS 1 bag; convert it to rosbag2 first",
        _ => "this is neither an MCAP nor an SQLite recording",
    };
    Err(Halt::Damaged(cause.into()))
}

/// The first bytes, and the source as if they had not been read.
fn peek<R: Read>(mut source: R) -> std::result::Result<(Vec<u8>, impl Read), Halt> {
    let mut start = Vec::new();
    let mut first = source.by_ref().take(SQLITE_MAGIC.len() as u64);
    first.read_to_end(&mut start).map_err(Halt::damaged)?;
    Ok((start.clone(), Cursor::new(start).chain(source)))
}
