//! Files as bytes and as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

/// The most that a file may hold, before or after decompression.
const MAX_MIB: u64 = 256;

/// The bytes of a file, as stored.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path.is_dir() {
        let cause = "this is a folder, not a file";
        return Err(io::Error::new(ErrorKind::IsADirectory, cause));
    }
    read_capped(File::open(path)?, MAX_MIB)
}

/// What a file holds, decompressed if it is gzipped.
pub fn unpack(stored: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    let bytes = if stored.starts_with(&[0x1f, 0x8b]) {
        let unpacked = read_capped(MultiGzDecoder::new(stored), MAX_MIB);
        Cow::Owned(unpacked.map_err(|cause| invalid(format!("cannot decompress it: {cause}")))?)
    } else {
        Cow::Borrowed(stored)
    };
    if bytes.trim_ascii().is_empty() {
        return Err(invalid("the file is empty"));
    }
    if bytes.starts_with(b"version https://git-lfs") {
        let cause = "this is a Git LFS pointer, not the file itself; run `git lfs pull`";
        return Err(invalid(cause));
    }
    Ok(bytes)
}

/// Text without its byte-order mark: UTF-8, or UTF-16 if the mark says so, as PowerShell's does.
pub(crate) fn text(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        _ => utf8(bytes).map(Cow::Borrowed),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> io::Result<String> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    (text.ok())
        .filter(|text| odd.is_empty() && !text.contains('\0'))
        .ok_or_else(|| invalid("this is not UTF-16 text, though it starts so; save it as UTF-8"))
}

fn utf8(bytes: &[u8]) -> io::Result<&str> {
    str::from_utf8(bytes).map(without_mark).map_err(|error| {
        let lines = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n');
        let line = lines.count();
        invalid(format!(
            "line {line}: this is not UTF-8 text; if it is a text file, save it as UTF-8"
        ))
    })
}

pub(crate) fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The text of a file, which may be gzipped.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(text(&unpack(&read(path)?)?)?.into_owned())
}

fn read_capped(source: impl Read, max_mib: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take((max_mib << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_mib << 20 {
        return Err(invalid(format!("it holds more than {max_mib} MiB")));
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
        let error = read_capped(io::repeat(0), 1).unwrap_err();
        assert_eq!(error.to_string(), "it holds more than 1 MiB");
        let full = read_capped(io::repeat(0).take(1 << 20), 1).unwrap();
        assert_eq!(full.len(), 1 << 20);
    }
}
