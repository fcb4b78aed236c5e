//! An input as named parts, so that no checksum, compression or Base64 stands between a mutation
//! and the parser. The part `a!b` lies inside the part `a`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The checkpoint, or the properties.
pub const MAIN: &str = "model";
const MAGIC: &[u8] = b"parcel\n";
const HDF5: &[u8] = b"\x89HDF";
/// Where Stable-Baselines3 keeps a pickle in JSON.
const PICKLED: &str = ":serialized:";

#[derive(Default)]
pub struct Parcel(pub BTreeMap<String, Vec<u8>>);

impl Parcel {
    /// Any other file is a parcel of one part.
    pub fn unpack(input: &[u8]) -> Self {
        let parts = input.strip_prefix(MAGIC).and_then(Self::parts);
        parts.unwrap_or_else(|| Self::default().with(MAIN, input))
    }

    /// Each part is a line with its size and name, and then its bytes.
    fn parts(mut rest: &[u8]) -> Option<Self> {
        let mut parcel = Self::default();
        while !rest.is_empty() {
            let end = rest.iter().take(200).position(|&byte| byte == b'\n')?;
            let line = str::from_utf8(rest.split_off(..=end)?).ok()?;
            let (size, name) = line.trim_end().split_once(' ')?;
            parcel = parcel.with(name, rest.split_off(..size.parse().ok()?)?);
        }
        Some(parcel)
    }

    pub fn pack(&self) -> Vec<u8> {
        let mut input = MAGIC.to_vec();
        for (name, bytes) in &self.0 {
            writeln!(input, "{} {name}", bytes.len()).unwrap();
            input.extend_from_slice(bytes);
        }
        input
    }

    pub fn with(mut self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.insert(name.into(), bytes.as_ref().into());
        self
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn main(&self) -> &[u8] {
        self.get(MAIN).unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        self.get(name).map(String::from_utf8_lossy)
    }

    /// Like [`Parcel::with`], but what `bytes` wraps becomes parts of its own.
    pub fn with_opened(mut self, name: &str, mut bytes: Vec<u8>) -> Self {
        if let Ok(mut zip) = ZipArchive::new(Cursor::new(&bytes)) {
            let names: Vec<String> = zip.file_names().map(|it| it.unwrap().into()).collect();
            for member in names {
                let mut content = Vec::new();
                let mut file = zip.by_name(&member).unwrap();
                file.read_to_end(&mut content).unwrap();
                if !member.ends_with("debug_pkl") && !member.contains("optimizer") {
                    self = self.with_opened(&format!("{name}!{member}"), content);
                }
            }
            return self;
        }
        if name == "model!data" {
            let mut entries: BTreeMap<String, Value> = serde_json::from_slice(&bytes).unwrap();
            entries.retain(|key, _| !key.contains("buffer") || key == "buffer_size");
            for (key, entry) in &mut entries {
                if let Some(text) = entry[PICKLED].as_str() {
                    self = self.with(&format!("{name}!{key}"), STANDARD.decode(text).unwrap());
                    *entry = Value::Null;
                }
            }
            bytes = serde_json::to_vec(&entries).unwrap();
        } else if let Some(start) = find(&bytes, b"{\"class_name\"")
            && bytes.starts_with(HDF5)
        {
            let mut values = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter();
            let config: Value = values.next().unwrap().unwrap();
            let end = start + values.byte_offset();
            bytes[start..end].fill(b' ');
            self = self.with(&format!("{name}!config"), config.to_string());
        }
        self.with(name, bytes)
    }

    /// With every inner part put back in its place.
    pub fn assembled(self) -> Self {
        let (mut outer, mut inner) = (BTreeMap::new(), BTreeMap::<_, Self>::new());
        for (name, bytes) in self.0 {
            match name.split_once('!') {
                Some((owner, rest)) => {
                    (inner.entry(owner.to_string()).or_default().0).insert(rest.into(), bytes)
                }
                None => outer.insert(name, bytes),
            };
        }
        for (name, parts) in inner {
            let parts = parts.assembled();
            let whole = match outer.remove(&name) {
                None => parts.zipped(),
                Some(file) if file.starts_with(HDF5) => parts.in_blank(file),
                Some(file) => parts.in_json(file),
            };
            outer.insert(name, whole);
        }
        Self(outer)
    }

    fn zipped(&self) -> Vec<u8> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for (name, bytes) in &self.0 {
            if zip.start_file(name.as_str(), options).is_ok() {
                zip.write_all(bytes).unwrap();
            }
        }
        zip.finish().unwrap().into_inner()
    }

    /// The config takes the place of the spaces, so that no offset in the file moves.
    fn in_blank(&self, mut file: Vec<u8>) -> Vec<u8> {
        let start = find(&file, &[b' '; 32]).unwrap_or(file.len());
        let blank = file[start..].iter_mut().take_while(|byte| **byte == b' ');
        for (place, &byte) in blank.zip(self.get("config").unwrap_or_default()) {
            *place = byte;
        }
        file
    }

    fn in_json(&self, file: Vec<u8>) -> Vec<u8> {
        let Ok(Value::Object(mut entries)) = serde_json::from_slice(&file) else {
            return file;
        };
        for (key, pickle) in &self.0 {
            let entry = serde_json::json!({PICKLED: STANDARD.encode(pickle)});
            entries.insert(key.clone(), entry);
        }
        serde_json::to_vec(&entries).unwrap()
    }
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    let starts = |at: &usize| bytes[*at] == part[0] && bytes[*at..].starts_with(part);
    (0..bytes.len()).find(starts)
}
