//! MCAP files, read from the front so that one without its index still serves.

use std::collections::HashMap;
use std::io::Read;

use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use safecount_core::limits::BAG_RECORD;

use super::{ReadError, Sink, Topic};

/// Memory is taken as bytes arrive, not as a length in the file demands.
const READ_BYTES: usize = 1 << 20;

pub(super) fn read(mut source: impl Read, sink: &mut Sink) -> Result<(), ReadError> {
    let options = LinearReaderOptions::default()
        .with_validate_chunk_crcs(true)
        .with_record_length_limit(BAG_RECORD.most);
    let mut reader = LinearReader::new_with_options(options);
    let (mut types, mut topics) = (HashMap::new(), HashMap::new());
    while let Some(event) = reader.next_event() {
        let (opcode, data) = match event.map_err(read_error)? {
            // A crash can leave zeros, which would pass for endless empty records.
            LinearReadEvent::Record { opcode: 0, .. } => {
                return Err(ReadError::damaged("zeros stand in the place of a record"));
            }
            LinearReadEvent::Record { opcode, data } => (opcode, data),
            LinearReadEvent::ReadRequest(wanted) => {
                let read = source.read(reader.insert(wanted.min(READ_BYTES)));
                reader.notify_read(read.map_err(ReadError::damaged)?);
                continue;
            }
        };
        match mcap::parse_record(opcode, data).map_err(ReadError::damaged)? {
            Record::Schema { header, .. } => drop(types.insert(header.id, header.name)),
            Record::Channel(channel) => {
                let topic = Topic {
                    name: channel.topic,
                    type_name: types.get(&channel.schema_id).cloned().unwrap_or_default(),
                    encoding: channel.message_encoding,
                };
                topics.insert(channel.id, topic);
            }
            Record::Message { header, data } => {
                let topic = topics.get(&header.channel_id);
                let topic = topic.ok_or_else(|| ReadError::damaged("a message has no topic"))?;
                let time = i64::try_from(header.log_time).unwrap_or(i64::MAX);
                sink.take(topic, time, || Some(&data))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn read_error(error: McapError) -> ReadError {
    match error {
        McapError::RecordTooLarge { .. } | McapError::ChunkTooLarge(_) => {
            ReadError::damaged(BAG_RECORD.excess())
        }
        other => ReadError::damaged(other),
    }
}
