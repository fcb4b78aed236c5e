//! SQLite recordings, read in the order of writing so that a damaged one serves up to its fault.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, Row};

use super::{ReadError, Sink, Topic};

/// Computed columns and views could do anything, and no recorder writes them.
const TABLES: &str = "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 \
                      AND name IN ('topics', 'messages') AND NOT EXISTS \
                      (SELECT 1 FROM pragma_table_xinfo(sqlite_schema.name) WHERE hidden > 0)";

pub(super) fn read(path: &Path, sink: &mut Sink) -> Result<(), ReadError> {
    // A journal that cannot be replayed, in a folder that cannot be written, stops a plain reader.
    let opened = open(path, "mode=ro").or_else(|_| open(path, "immutable=1"));
    let (database, tables) = opened.map_err(ReadError::damaged)?;
    if tables != 2 {
        check_length(path)?;
        return Err(ReadError::Damaged(
            "this database is no rosbag2 recording".into(),
        ));
    }
    let topics = topics(&database).map_err(ReadError::damaged)?;
    // Only the types that can be decoded are fetched, which leaves the pages of images unread.
    let known = topics
        .iter()
        .filter(|it| super::message::decoder(&it.1.type_name).is_some());
    let known: Vec<String> = known.map(|(id, _)| id.to_string()).collect();
    let query = format!(
        "SELECT topic_id, timestamp, CASE WHEN topic_id IN ({}) THEN data END \
         FROM messages ORDER BY rowid",
        known.join(", ")
    );
    let mut statement = database.prepare(&query).map_err(ReadError::damaged)?;
    let mut rows = statement.query([]).map_err(ReadError::damaged)?;
    while let Some(row) = rows.next().map_err(ReadError::damaged)? {
        let [id, time] = [0, 1].map(|column| row.get::<_, i64>(column).map_err(ReadError::damaged));
        let topic =
            (topics.get(&id?)).ok_or_else(|| ReadError::damaged("a message has no topic"))?;
        sink.take(topic, time?, || row.get_ref(2).ok()?.as_blob().ok())?;
    }
    check_length(path)
}

fn check_length(path: &Path) -> Result<(), ReadError> {
    match is_whole(path) {
        Some(false) => Err(ReadError::damaged("it is shorter than its header says")),
        _ => Ok(()),
    }
}

fn open(path: &Path, mode: &str) -> rusqlite::Result<(Connection, i64)> {
    let escaped = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let database = Connection::open_with_flags(format!("file:{escaped}?{mode}"), flags)?;
    // Without the first, SQLite refuses the whole of a file that is cut short.
    database.execute_batch("PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF")?;
    let tables = database.query_row(TABLES, [], |row| row.get(0))?;
    Ok((database, tables))
}

fn topics(database: &Connection) -> rusqlite::Result<HashMap<i64, Topic>> {
    let topic = |row: &Row| {
        let topic = Topic {
            name: row.get(1)?,
            type_name: row.get(2)?,
            encoding: row.get(3)?,
        };
        Ok((row.get(0)?, topic))
    };
    let query = "SELECT id, name, type, serialization_format FROM topics";
    database.prepare(query)?.query_map([], topic)?.collect()
}

/// SQLite reads what is missing of a last page as zeros, and says nothing.
fn is_whole(path: &Path) -> Option<bool> {
    let (mut file, mut header) = (std::fs::File::open(path).ok()?, [0; 32]);
    std::io::Read::read_exact(&mut file, &mut header).ok()?;
    let page_bytes = match u16::from_be_bytes([header[16], header[17]]) {
        1 => 1 << 16,
        bytes => u64::from(bytes),
    };
    let pages = u32::from_be_bytes(*header.last_chunk()?);
    Some(file.metadata().ok()?.len() >= page_bytes * u64::from(pages))
}
