//! Files as bytes and as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

use crate::limits::{self, Limit};

/// The bytes of a file, as stored.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        let cause = "this is a folder, not a file";
        return Err(io::Error::new(ErrorKind::IsADirectory, cause));
    }
    limits::FILE.check(metadata.len())?;
    read_capped(File::open(path)?, limits::FILE)
}

/// What a file holds, decompressed if it is gzipped.
pub fn unpack(stored: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    let bytes = if stored.starts_with(&[0x1f, 0x8b]) {
        let unpacked = read_capped(MultiGzDecoder::new(stored), limits::FILE);
        Cow::Owned(unpacked.map_err(|cause| invalid(format!("cannot decompress it: {cause}")))?)
    } else {
        Cow::Borrowed(stored)
    };
    if bytes.trim_ascii().is_empty() {
        return Err(invalid("the file is empty"));
    }
    refuse_pointer(&bytes)?;
    Ok(bytes)
}

/// Without Git LFS, a clone holds a short text in the place of each large file.
pub fn refuse_pointer(start: &[u8]) -> io::Result<()> {
    if start.starts_with(b"version https://git-lfs") {
        let cause = "this is a Git LFS pointer, not the file itself; run `git lfs pull`";
        return Err(invalid(cause));
    }
    Ok(())
}

/// Text without its byte-order mark: UTF-8, or UTF-16 if the mark says so, as PowerShell's does.
pub fn text(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let Some((utf16, mark)) = Encoding::for_bom(bytes).filter(|it| it.0 != UTF_8) else {
        return utf8(bytes).map(Cow::Borrowed);
    };
    let text = utf16.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    text.filter(|text| !text.contains('\0'))
        .ok_or_else(|| invalid("this is not UTF-16 text, though it starts so; save it as UTF-8"))
}

fn utf8(bytes: &[u8]) -> io::Result<&str> {
    let fault = |index: usize, cause: &str| {
        let line = bytes[..index].split(|&byte| byte == b'\n').count();
        invalid(format!("line {line}: this is not UTF-8 text; {cause}"))
    };
    let text = str::from_utf8(bytes);
    let advice = "if it is a text file, save it as UTF-8";
    let text = text.map_err(|error| fault(error.valid_up_to(), advice))?;
    // A crash can leave zeros for the end of a file, and a comment would hide them.
    match text.find('\0') {
        Some(index) => Err(fault(index, "it holds a NUL, so it is binary or damaged")),
        None => Ok(without_mark(text)),
    }
}

pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The text of a file, which may be gzipped.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(text(&unpack(&read(path)?)?)?.into_owned())
}

pub fn read_capped(mut source: impl Read, limit: Limit) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    (source.by_ref().take(limit.most as u64)).read_to_end(&mut bytes)?;
    // Apart, since one more byte would double the vector.
    if bytes.len() == limit.most {
        limit.check(limit.most + source.read(&mut [0])?)?;
    }
    Ok(bytes)
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_source_stops_at_the_cap() {
        let limit = Limit::new("it holds", 1 << 20, "bytes");
        let error = read_capped(io::repeat(0), limit).unwrap_err().to_string();
        assert_eq!(error, "it holds more than 1 MiB, which is the limit");
        let full = read_capped(io::repeat(0).take(1 << 20), limit).unwrap();
        assert_eq!(full.len(), 1 << 20);
    }
}
