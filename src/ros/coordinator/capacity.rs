//! Keeps the table within what a node may hold. What a message replaces does not count against it.

use safecount::{Policy, Property};
use safecount_core::limits::{Excess, node};

use super::Results;
use crate::table::Entry;

pub fn policy(table: &Results, id: &str, policy: Entry<Policy>) -> Entry<Policy> {
    let policy = policy?;
    let others = table.good_policies().filter(|other| other.0 != id);
    let all = others.map(|other| other.1).chain([&policy.value]);
    let sizes: Vec<_> = all.map(|it| it.network().bytes() as u64).collect();
    let properties = table.good_sources().map(|source| source.1.value.len());
    let checked = node::WEIGHTS.check(sizes.iter().sum::<u64>());
    (checked.and(pairs(sizes.len(), properties.sum()))).map_err(advise)?;
    Ok(policy)
}

pub fn source(table: &Results, id: &str, source: Entry<Vec<Property>>) -> Entry<Vec<Property>> {
    let source = source?;
    let others = table.good_sources().filter(|other| other.0 != id);
    let all: Vec<_> = others.map(|other| other.1).chain([&source]).collect();
    // A source's version is its text.
    let bytes: usize = all.iter().map(|it| it.version.len()).sum();
    let properties = all.iter().map(|it| it.value.len()).sum();
    let policies = table.good_policies().count().max(1);
    (node::DEFINITIONS
        .check(bytes)
        .and(pairs(policies, properties)))
    .map_err(advise)?;
    Ok(source)
}

fn pairs(policies: usize, properties: usize) -> Result<(), Excess> {
    node::PAIRS.check(policies.saturating_mul(properties))
}

fn advise(excess: Excess) -> String {
    format!("{excess}; withdraw something, and send it again")
}
