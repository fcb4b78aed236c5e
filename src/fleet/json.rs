//! The JSON document. It is written one policy at a time.

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::{Comparison, Failure, Identity, Ranking, Run, Score};
use crate::{LimitOutcome, Report, SCHEMA};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    #[serde(flatten)]
    run: &'a Run,
    ranking: Lines<'a>,
    failed: &'a [Failure],
}

struct Lines<'a>(&'a Ranking);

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
    against_baseline: &'a [Comparison],
    results: Vec<Report>,
}

impl Serialize for Ranking {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let document = Document {
            schema: SCHEMA,
            run: &self.run,
            ranking: Lines(self),
            failed: &self.failed,
        };
        document.serialize(serializer)
    }
}

impl Serialize for Lines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = self.0.rows();
        let mut lines = serializer.serialize_seq(Some(rows.len()))?;
        for row in rows {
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
                results: self.0.results(row.entry).map_err(S::Error::custom)?,
            })?;
        }
        lines.end()
    }
}
