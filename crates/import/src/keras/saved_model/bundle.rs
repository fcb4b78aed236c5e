//! TensorFlow's checkpoint format: an index in LevelDB's table format, and shards of raw tensors.

use std::collections::HashMap;
use std::sync::Arc;

use prost::Message;
use safecount_core::error::{Error, Result};

use super::proto::{BundleEntry, BundleHeader, TRACKABLES, Trackables};
use super::{shape, stored};
use crate::tensor::{Tensor, TensorBuilder};
use crate::{Companions, protobuf};

const INDEX: &str = "variables/variables.index";
const OBJECTS: &[u8] = b"_CHECKPOINTABLE_OBJECT_GRAPH";
const FOOTER_SIZE: usize = 48;
const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();
/// Keys share their starts and blocks may overlap, so a small index could expand without end.
const MOST_INDEX_BYTES: usize = 1 << 26;
/// Of a key or an entry, which are read again for each use.
const LONGEST: usize = 4096;

#[derive(Default)]
pub(super) struct Bundle {
    entries: HashMap<Vec<u8>, Vec<u8>>,
    shards: Vec<Arc<[u8]>>,
}

impl Bundle {
    pub(super) fn open(companions: &mut Companions) -> Result<Self> {
        let index = companions.read(INDEX)?;
        let damaged = || Error::invalid("it is truncated or damaged").at(format!("file `{INDEX}`"));
        let entries = table(&index).ok_or_else(damaged)?;
        let header = entries.get(&b""[..]).ok_or_else(damaged)?;
        let header = BundleHeader::decode(&header[..]).map_err(|_| damaged())?;
        if header.is_big_endian {
            return Err(Error::unsupported("big-endian variables are not supported"));
        }
        let count = header.shards;
        let shard =
            |at| companions.read(&format!("variables/variables.data-{at:05}-of-{count:05}"));
        let shards = (0..count).map(shard).collect::<Result<_>>()?;
        Ok(Self { entries, shards })
    }

    pub(super) fn size(&self) -> usize {
        self.shards.iter().map(|shard| shard.len()).sum()
    }

    pub(super) fn tensor(&self, builder: &mut TensorBuilder, key: &[u8]) -> Result<Tensor> {
        builder.spend(LONGEST / 4)?;
        let (entry, bytes) = self.entry(key)?;
        let stored = stored(entry.element)?;
        builder.spend(bytes.len() / 4)?;
        if !is_intact(bytes, entry.checksum) {
            return Err(damaged(key));
        }
        stored.decode(&shape(&entry.shape)?, bytes)
    }

    /// Which object owns which variable.
    pub(super) fn objects(&self) -> Result<Trackables> {
        // A string is stored as its length, a checksum of that, and its bytes.
        let (entry, mut bytes) = self.entry(OBJECTS)?;
        let length = varint(&mut bytes).and_then(|it| u32::try_from(it).ok());
        let length = length.ok_or_else(|| damaged(OBJECTS))?;
        let is_whole = is_intact(&[&length.to_le_bytes(), bytes].concat(), entry.checksum);
        let message = bytes.get(4..).filter(|_| is_whole);
        let message = message.ok_or_else(|| damaged(OBJECTS))?;
        protobuf::decode(message, TRACKABLES, |_| damaged(OBJECTS))
    }

    fn entry(&self, key: &[u8]) -> Result<(BundleEntry, &[u8])> {
        let key = key.get(..=LONGEST).unwrap_or(key);
        let find = || {
            let entry = self
                .entries
                .get(key)
                .filter(|it| it.len().max(key.len()) <= LONGEST)?;
            let entry = BundleEntry::decode(&entry[..]).ok()?;
            let rest = self
                .shards
                .get(entry.shard as usize)?
                .get(entry.offset.try_into().ok()?..)?;
            let bytes = rest.get(..entry.size.try_into().ok()?)?;
            Some((entry, bytes))
        };
        find().ok_or_else(|| damaged(key))
    }
}

fn damaged(key: &[u8]) -> Error {
    let key = key.escape_ascii();
    Error::invalid(format!(
        "in the folder `variables`, `{key}` is missing or damaged"
    ))
}

fn table(file: &[u8]) -> Option<HashMap<Vec<u8>, Vec<u8>>> {
    let mut footer = file.last_chunk::<FOOTER_SIZE>()?.strip_suffix(&MAGIC)?;
    let _filters = (varint(&mut footer)?, varint(&mut footer)?);
    let (mut entries, mut budget) = (HashMap::new(), MOST_INDEX_BYTES);
    for (_, handle) in block(file, footer, &mut budget)? {
        entries.extend(block(file, &handle, &mut budget)?);
    }
    Some(entries)
}

/// The keys and values in the block whose offset and size are in `handle`.
fn block(file: &[u8], mut handle: &[u8], budget: &mut usize) -> Option<Vec<(Vec<u8>, Vec<u8>)>> {
    let (offset, size) = (varint(&mut handle)?, varint(&mut handle)?);
    *budget = budget.checked_sub(size)?;
    // A byte for its compression, which checkpoints never use, and a checksum follow the block.
    let (checked, trailer) = file.get(offset..)?.split_at_checked(size + 1)?;
    if !is_intact(checked, u32::from_le_bytes(*trailer.first_chunk()?)) {
        return None;
    }
    let (body, count) = checked.strip_suffix(&[0])?.split_last_chunk()?;
    let restarts = (u32::from_le_bytes(*count) as usize).checked_mul(4)?;
    let mut rest = &body[..body.len().checked_sub(restarts)?];
    let (mut entries, mut key) = (Vec::new(), Vec::new());
    while !rest.is_empty() {
        let (shared, added, length) = (varint(&mut rest)?, varint(&mut rest)?, varint(&mut rest)?);
        key = [key.get(..shared)?, rest.split_off(..added)?].concat();
        *budget = budget.checked_sub(key.len() + 64)?;
        entries.push((key.clone(), rest.split_off(..length)?.into()));
    }
    Some(entries)
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    prost::decode_length_delimiter(bytes).ok()
}

/// A fuzzer could never change anything behind a checksum.
fn is_intact(bytes: &[u8], stated: u32) -> bool {
    cfg!(fuzzing) || checksum(bytes) == stated
}

/// CRC-32C, rotated and shifted as LevelDB stores it.
fn checksum(bytes: &[u8]) -> u32 {
    let shift = |sum: u32, _| (sum >> 1) ^ (0x82f6_3b78 * (sum & 1));
    let table: [u32; 256] = std::array::from_fn(|byte| (0..8).fold(byte as u32, shift));
    let step = |sum: u32, &byte: &u8| table[usize::from(sum as u8 ^ byte)] ^ (sum >> 8);
    (!bytes.iter().fold(!0, step))
        .rotate_right(15)
        .wrapping_add(0xa282_ead8)
}
