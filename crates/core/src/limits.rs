//! How large an input may be. docs/limits.md lists these, and those that only one reader needs.

use std::{fmt, io};

use crate::error::Error;

const MIB: usize = 1 << 20;
const BYTES: &str = "bytes";

/// One file, before and after gzip.
pub const FILE: Limit = Limit::new("it holds", 256 * MIB, BYTES);
/// All the files that belong to one checkpoint.
pub const COMPANIONS: Limit = Limit::new("the files beside it hold", 1024 * MIB, BYTES);
/// All that is read from one zip archive.
pub const ZIP: Limit = Limit::new("the archive expands to", 512 * MIB, BYTES);
/// With those of the archives that it stores.
pub const ZIP_MEMBERS: Limit = Limit::new("the archive has", 1 << 16, "members");
/// What one call of an HDF5 filter unpacks.
pub const HDF5_CHUNK: Limit = Limit::new("a chunk holds", 1 << 24, "values");

/// Parsed, it is up to a hundred times as large.
pub const YAML: Limit = Limit::new("the YAML holds", 16 * MIB, BYTES);
/// An alias counts as all that it stands for.
pub const YAML_VALUES: Limit = Limit::new("the YAML holds", 1 << 20, "values");
/// The parser's own limit, which it checks only after work that grows with the depth's square.
pub const YAML_DEPTH: Limit = Limit::new("the YAML nests", 128, "deep");
/// Likewise the parser's own.
pub const YAML_REPEATS: Limit = Limit::new("aliases multiply the YAML", 100, "times");
/// A checkpoint's configuration, which is parsed into a tree up to fifty times as large.
pub const JSON_TREE: Limit = Limit::new("the JSON holds", 16 * MIB, BYTES);
/// Recorded inputs and outputs.
pub const JSON_ROWS: Limit = Limit::new("the JSON holds", 64 * MIB, BYTES);
/// A list of instances, or of their answers.
pub const CSV: Limit = Limit::new("the CSV holds", 16 * MIB, BYTES);
/// Lists count too.
pub const VNNLIB_WORDS: Limit = Limit::new("the file holds", 1 << 22, "words");
/// Everything that walks or drops a formula recurses, so this bounds the stack that it needs.
pub const VNNLIB_DEPTH: Limit = Limit::new("brackets nest", 200, "deep");

/// Of one network.
pub const INPUTS: Limit = Limit::new("the network has", 1 << 20, "inputs");
/// Dense layers and convolutions.
pub const LAYERS: Limit = Limit::new("the network has", 4096, "layers");
/// Steps of every kind.
pub const OPERATIONS: Limit = Limit::new("the network has", 1 << 20, "operations");
/// What a network stores and computes, in numbers of eight bytes.
pub const WEIGHTS: Limit = Limit::new("the network has", 1 << 26, "weights and values");

/// In one file.
pub const PROPERTIES: Limit = Limit::new("the file has", 10_000, "properties");
/// The alternatives of a region, before and after their overlaps are cut apart.
pub const BOXES: Limit = Limit::new("the region has", 4096, "boxes");
/// In one scene.
pub const SHAPES: Limit = Limit::new("the scene has", 64, "shapes");
/// Under one property's `nearest`.
pub const NEAREST: Limit = Limit::new("it has", 64, "names");
/// The ranges of all inputs in all boxes of a YAML property.
pub const RANGES: Limit = Limit::new("the boxes hold", 1 << 19, "ranges");
/// A `never`, an `always` or a ProVe job, multiplied out.
pub const COMPARISONS: Limit = Limit::new("the condition needs", 1 << 16, "comparisons");
/// The bounds and terms in all boxes of a property, and the work of making them.
pub const TERMS: Limit = Limit::new("the alternatives multiply out to", 1 << 22, "numbers");

/// One chunk or record of an MCAP file, unpacked.
pub const BAG_RECORD: Limit = Limit::new("a record holds", 256 * MIB, BYTES);
/// One message that is decoded, unpacked.
pub const BAG_MESSAGE: Limit = Limit::new("it holds", 16 * MIB, BYTES);
/// Of one scan.
pub const RAYS: usize = 1 << 16;

/// What the ROS 2 node takes and holds.
pub mod node {
    use crate::limits::{BYTES, Limit, MIB};

    /// Of one kind: checkpoints, definitions or queries.
    pub const WAITING: Limit = Limit::new("the queue would hold", 4096, "messages");
    /// Their bytes.
    pub const WAITING_CHECKPOINTS: Limit = Limit::new("the queue would hold", 1024 * MIB, BYTES);
    /// Those of the definitions, and those of the queries.
    pub const WAITING_TEXT: Limit = Limit::new("the queue would hold", 64 * MIB, BYTES);
    /// Of one kind.
    pub const RATE: Limit = Limit::new("there were", 10_000, "messages in 10 s");
    /// A `policy_id` or a `source_id`.
    pub const ID: Limit = Limit::new("its id has", 1024, BYTES);
    /// Refused ones count too.
    pub const POLICIES: Limit = Limit::new("the node would hold", 4096, "policies");
    /// Likewise.
    pub const SOURCES: Limit = Limit::new("the node would hold", 1024, "sources");
    /// Policies times properties.
    pub const PAIRS: Limit = Limit::new("the node would hold", 1 << 16, "pairs");
    /// All loaded networks, at eight bytes a weight.
    pub const WEIGHTS: Limit = Limit::new("the node's networks would take", 3072 * MIB, BYTES);
    /// The text of all sources.
    pub const DEFINITIONS: Limit = Limit::new("the node's definitions would take", 32 * MIB, BYTES);
}

/// The most of something, with the words that refuse more.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// This many are still allowed.
    pub most: usize,
    subject: &'static str,
    unit: &'static str,
}

/// A limit that was passed. It converts to the errors of the library and of I/O.
#[derive(Clone, Copy, Debug)]
pub struct Excess(Limit);

impl Limit {
    /// It refuses with "`subject` more than `most` `unit`". The unit `bytes` is shown in MiB.
    pub const fn new(subject: &'static str, most: usize, unit: &'static str) -> Self {
        Self {
            most,
            subject,
            unit,
        }
    }

    /// Refuses a count above the limit.
    pub fn check(self, count: impl TryInto<usize>) -> Result<(), Excess> {
        match count.try_into() {
            Ok(count) if count <= self.most => Ok(()),
            _ => Err(self.excess()),
        }
    }

    /// The refusal, where something else has done the counting.
    pub fn excess(self) -> Excess {
        Excess(self)
    }
}

impl Excess {
    /// The error, followed by what to do about it.
    pub fn advise(self, advice: &str) -> Error {
        Error::unsupported(format!("{self}; {advice}"))
    }

    pub fn at(self, place: impl fmt::Display) -> Error {
        Error::from(self).at(place)
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (most, unit) = match self.0.unit {
            BYTES if self.0.most >= MIB => (self.0.most / MIB, "MiB"),
            unit => (self.0.most, unit),
        };
        let subject = self.0.subject;
        write!(f, "{subject} more than {most} {unit}, which is the limit")
    }
}

impl std::error::Error for Excess {}

impl From<Excess> for Error {
    fn from(excess: Excess) -> Self {
        Self::unsupported(excess)
    }
}

impl From<Excess> for io::Error {
    fn from(excess: Excess) -> Self {
        Self::new(io::ErrorKind::InvalidData, excess)
    }
}
