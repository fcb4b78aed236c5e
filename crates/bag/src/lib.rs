//! Reads rosbag2 recordings without ROS.

mod files;
mod mcap;
mod message;
mod sqlite;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use safecount_core::error::{Error, Result};

pub use self::message::{Content, Kind};

/// Messages are put in order of time within a window of this many bytes.
const WINDOW_BYTES: usize = 32 << 20;

/// What holding a message takes, beside its own bytes.
const OVERHEAD_BYTES: usize = 128;

/// The most faults that are listed.
const MOST_FAULTS: usize = 20;

/// What takes a recording's messages.
pub trait Listener {
    /// Whether to decode a topic's messages.
    fn wants(&mut self, topic: &str, kind: Kind) -> bool;
    /// Takes a message, with the time at which it was recorded in nanoseconds.
    fn hear(&mut self, time: i64, content: Content);
    /// Once this is true, the reading ends with an error.
    fn has_left(&self) -> bool {
        false
    }
}

/// What else a recording held.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// When the first and the last message of any topic were recorded.
    pub span: Option<[i64; 2]>,
    /// Each topic that has messages of a known kind.
    pub topics: BTreeSet<(Kind, String)>,
    /// The first few faults. Everything else was read.
    pub damage: Vec<Error>,
    /// How many faults there were in all.
    pub faults: u64,
    /// How many of those were single scans that could not be decoded.
    pub damaged_scans: u64,
}

#[derive(Clone, Debug)]
struct Topic {
    name: String,
    type_name: String,
    encoding: String,
}

/// Why a file was not read to its end.
enum ReadError {
    Damaged(String),
    Refused(String),
}

/// Takes what the storage formats find.
struct Sink<'a> {
    listener: &'a mut dyn Listener,
    file: String,
    /// By time and then by position, each with its size.
    window: BTreeMap<(i64, u64), (Content, usize)>,
    window_bytes: usize,
    position: u64,
    summary: Summary,
}

/// Fails at once if there is no bag at `path`.
pub fn check(path: &Path) -> Result<()> {
    (files::list(path).map(drop)).map_err(|error| error.in_file(path.display()))
}

/// The files that [`read`] reads, in order.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    (files::list(path).map(|it| it.wanted)).map_err(|error| error.in_file(path.display()))
}

/// Streams a bag's folder, or one of its files, in order of time. A damaged file is read up to the
/// fault; only a bag of which nothing can be read is an error.
pub fn read(path: &Path, listener: &mut dyn Listener) -> Result<Summary> {
    let mut sink = Sink {
        listener,
        file: String::new(),
        window: BTreeMap::new(),
        window_bytes: 0,
        position: 0,
        summary: Summary::default(),
    };
    let files = files::list(path).map_err(|error| error.in_file(path.display()))?;
    for file in &files.wanted {
        sink.file = file.display().to_string();
        match files::read(file, &mut sink) {
            Ok(()) => {}
            Err(ReadError::Damaged(cause)) => sink.complain(Error::invalid(cause)),
            Err(ReadError::Refused(cause)) => {
                return Err(Error::mismatch(cause).in_file(&sink.file));
            }
        }
    }
    for file in &files.unlisted {
        sink.file = file.display().to_string();
        let cause = "it is not read, since metadata.yaml does not list it; is that cut short?";
        sink.complain(Error::invalid(cause));
    }
    sink.drain(0);
    match (sink.summary.span, sink.summary.damage.first()) {
        (None, Some(fault)) => Err(fault.clone()),
        _ => Ok(sink.summary),
    }
}

impl Sink<'_> {
    /// Notes a message. `data` is called only if it is wanted, and gives `None` if there is none.
    fn take<'d>(
        &mut self,
        topic: &Topic,
        time: i64,
        data: impl FnOnce() -> Option<&'d [u8]>,
    ) -> std::result::Result<(), ReadError> {
        if self.listener.has_left() {
            return Err(ReadError::Refused("the reading was interrupted".into()));
        }
        let [first, last] = self.summary.span.unwrap_or([time, time]);
        self.summary.span = Some([first.min(time), last.max(time)]);
        let Some((kind, decode)) = message::decoder(&topic.type_name) else {
            return Ok(());
        };
        self.summary.topics.insert((kind, topic.name.clone()));
        if !self.listener.wants(&topic.name, kind) {
            return Ok(());
        }
        if topic.encoding != "cdr" {
            let Topic { name, encoding, .. } = topic;
            let cause = format!("{name} is encoded as `{encoding}`, and only `cdr` can be read");
            return Err(ReadError::Refused(cause));
        }
        let decoded = message::unpack(data().unwrap_or_default())
            .and_then(|data| Ok((decode(&data)?, data.len() + OVERHEAD_BYTES)));
        match decoded {
            Ok((mut content, bytes)) => {
                if let Content::Transforms(_, is_static) = &mut content {
                    *is_static = topic.name.ends_with("_static");
                }
                self.window.insert((time, self.position), (content, bytes));
                self.position += 1;
                self.window_bytes += bytes;
                self.drain(WINDOW_BYTES);
            }
            Err(cause) => {
                self.summary.damaged_scans += u64::from(kind == Kind::Scan);
                let place = format!("{} at {:.3} s", topic.name, time as f64 / 1e9);
                self.complain(Error::invalid(format!("the message is damaged: {cause}")).at(place));
            }
        }
        Ok(())
    }

    fn drain(&mut self, keep_bytes: usize) {
        while self.window_bytes > keep_bytes
            && let Some(((time, _), (content, bytes))) = self.window.pop_first()
        {
            self.window_bytes -= bytes;
            self.listener.hear(time, content);
        }
    }

    fn complain(&mut self, fault: Error) {
        self.summary.faults += 1;
        if self.summary.damage.len() < MOST_FAULTS {
            self.summary.damage.push(fault.in_file(&self.file));
        }
    }
}

impl ReadError {
    fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(format!("it is damaged or cut short: {cause}"))
    }
}
