//! The JSON document. It is written one policy at a time.

use std::io::{self, Write};

use safecount::unstable::fleet::{Judgement, Score};
use safecount::{LimitOutcome, Report};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::fleet::{Failure, Fleet, Identity, Row, Run};
use crate::{Result, SCHEMA, output};

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    #[serde(flatten)]
    run: &'a Run,
    ranking: Ranking<'a>,
    failed: &'a [Failure],
}

struct Ranking<'a>(&'a Fleet, &'a [Row<'a>]);

#[derive(Serialize)]
struct Line<'a> {
    rank: usize,
    tied: bool,
    possible_ranks: [usize; 2],
    policy: &'a Identity,
    score: Score,
    baseline: bool,
    gated: bool,
    gate: Option<LimitOutcome>,
    against_baseline: &'a [Judgement],
    results: Vec<Report>,
}

/// Passes whole lines on to [`output::print`].
#[derive(Default)]
struct Lines(Vec<u8>);

pub fn print(fleet: &Fleet, rows: &[Row]) -> Result<()> {
    let document = Document {
        schema: SCHEMA,
        run: &fleet.run,
        ranking: Ranking(fleet, rows),
        failed: &fleet.failed,
    };
    let mut lines = Lines::default();
    serde_json::to_writer_pretty(&mut lines, &document)?;
    lines.write_all(b"\n")?;
    Ok(lines.flush()?)
}

impl Serialize for Ranking<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Self(fleet, rows) = self;
        let mut lines = serializer.serialize_seq(Some(rows.len()))?;
        for row in *rows {
            lines.serialize_element(&Line {
                rank: row.place.rank,
                tied: row.place.tied,
                possible_ranks: row.place.possible,
                policy: &row.entry.policy,
                score: row.place.score,
                baseline: row.entry.is_baseline,
                gated: row.entry.is_gated,
                gate: row.gate(),
                against_baseline: &row.against_baseline,
                results: fleet.results(row.entry).map_err(S::Error::custom)?,
            })?;
        }
        lines.end()
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        if self.0.len() >= CHUNK_BYTES && bytes.ends_with(b"\n") {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        output::print(&String::from_utf8_lossy(&self.0)).map_err(io::Error::other)?;
        self.0.clear();
        Ok(())
    }
}
