//! The answers that need only the table.

use r2r::ServiceRequest;
use r2r::safecount::srv::{ListResults, LoadPolicy, LoadProperties};
use safecount::{Policy, Property};

use super::Results;
use crate::convert::{self, Row, text};
use crate::panics;
use crate::services::respond;
use crate::table::Pair;

const USUAL_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;

/// The most pairs that do not fit to name in one answer.
const MOST_MISFITS: usize = 20;

pub fn page<T>(all: impl Iterator<Item = T>, offset: u32, limit: u32) -> impl Iterator<Item = T> {
    let limit = if limit == 0 { USUAL_PAGE } else { limit };
    (all.skip(offset as usize)).take(limit.min(LARGEST_PAGE) as usize)
}

/// An empty filter passes everything.
pub fn passes(filter: &str, name: &str) -> bool {
    filter.is_empty() || filter == name
}

pub fn list_results(table: &Results, request: ServiceRequest<ListResults::Service>) {
    let asked = &request.message;
    let rows = table.rows().filter(|(pair, row)| {
        passes(&asked.policy_id, &pair.policy_id)
            && passes(&asked.source_id, &pair.source_id)
            && passes(&asked.property, row.property.name())
    });
    let rows: Vec<_> = rows.collect();
    let total = rows.len() as u32;
    let rows = page(rows.into_iter(), asked.offset, asked.limit);
    let rates = rows.map(|(pair, row)| convert::rate(pair, row)).collect();
    respond(request, ListResults::Response { total, rates });
}

pub fn policy_loaded(
    table: &Results,
    id: &str,
    loaded: Result<Policy, String>,
) -> LoadPolicy::Response {
    LoadPolicy::Response {
        success: loaded.is_ok(),
        policy_sha256: loaded.as_ref().map_or("", Policy::sha256).into(),
        message: text(&loaded.err().unwrap_or_else(|| misfits(table.rows_of(id)))),
    }
}

pub fn source_loaded(
    table: &Results,
    id: &str,
    loaded: Result<Vec<Property>, String>,
) -> LoadProperties::Response {
    let rows = table.rows().filter(|(pair, _)| pair.source_id == id);
    let properties = loaded.iter().flatten();
    LoadProperties::Response {
        success: loaded.is_ok(),
        properties: properties.map(|property| text(property.name())).collect(),
        message: text(&loaded.err().unwrap_or_else(|| misfits(rows))),
    }
}

fn misfits<'a>(rows: impl Iterator<Item = (&'a Pair, &'a Row)>) -> String {
    let misfits = rows.filter_map(|(pair, row)| {
        let resolve = || (row.property.resolve(&row.policy)).map_err(|error| error.to_string());
        let error = panics::contain(resolve).err()?;
        Some(format!("policy {:?}: {error}", pair.policy_id))
    });
    misfits.take(MOST_MISFITS).collect::<Vec<_>>().join("\n")
}
