//! Counts every pair, and then recounts those that decide something.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use safecount_core::error::{Error, Result};

use super::counter::Counter;
use super::recount::Recount;
use super::rounds::round_confidence;
use super::spool::Spool;
use super::task::Task;
use super::{Counts, Progress, RankOptions, Ranking, Run, first_round, recorded};
use crate::Cancel;

/// Ranks `policies` by their rates on the files of `properties`, on threads of its own.
///
/// A policy is a checkpoint, a description that names one, or a folder to search for both. One that
/// cannot be loaded or counted is no error: it is listed in [`Ranking::failed`].
pub fn rank(
    policies: &[impl AsRef<Path>],
    properties: &[impl AsRef<Path>],
    options: &RankOptions,
) -> Result<Ranking> {
    rank_with_progress(policies, properties, options, &Cancel::default(), &|_| {})
}

/// Like [`rank`], but stops on `cancel` with the bounds reached, and tells `progress` of each count.
///
/// `progress` may be called from several threads at once.
pub fn rank_with_progress(
    policies: &[impl AsRef<Path>],
    properties: &[impl AsRef<Path>],
    options: &RankOptions,
    cancel: &Cancel,
    progress: &(dyn Fn(&Progress) + Sync),
) -> Result<Ranking> {
    options.check()?;
    let task = Arc::new(Task::new(&owned(policies), &owned(properties), options)?);
    let confidence = options.counting.confidence;
    // The shards of one ranking share its risk equally.
    let shards = options.shard.map_or(1, |shard| shard.of);
    let pairs = task.pairs().saturating_mul(shards as usize);
    let mut first = options.counting.clone();
    first.confidence = round_confidence(confidence, pairs, 0);
    if first.confidence >= 1.0 {
        let cause = format!("--confidence is too close to 1 to be shared among {pairs} pairs");
        return Err(Error::invalid(cause).in_settings());
    }
    let mut ranking = Ranking {
        run: Run {
            version: env!("CARGO_PKG_VERSION").into(),
            order: options.order.unwrap_or_default(),
            properties: task.criteria.clone(),
            baseline: task.baseline.clone(),
            confidence,
            risk: 0.0,
            shard: task.part.clone(),
            scans: None,
            interrupted: Vec::new(),
            counts: Counts::default(),
        },
        entries: Vec::with_capacity(task.jobs.len()),
        failed: task.failed.clone(),
        spool: Spool::default(),
        task: Some(task.clone()),
    };
    if let Some(recording) = &options.scans {
        let round = recorded::Round {
            task: &task,
            recording,
            options: &first,
            threads: options.threads(),
            cancel,
            progress,
        };
        round.run(&mut ranking)?;
        ranking.sort_and_label();
    } else {
        let counter = &Counter::new(options, task.jobs.len(), cancel, progress);
        first_round::run(&task, counter, &first, &mut ranking)?;
        ranking.sort_and_label();
        let recount = Recount {
            counter,
            options: &options.counting,
            pairs,
        };
        recount.run(&mut ranking, options.spare_time)?;
        ranking.run.counts = counter.counts();
    }
    if ranking.has_statistics() {
        ranking.run.risk = (1.0 - confidence) / f64::from(shards);
    }
    Ok(ranking)
}

fn owned(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().map(|path| path.as_ref().into()).collect()
}
