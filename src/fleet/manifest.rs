//! What a ranking would read, so that its shards can be given their files.

use std::path::PathBuf;

use rayon::prelude::*;
use safecount_core::error::Result;
use serde::Serialize;

use super::task::{Job, Task};
use super::{Failure, RankOptions};

#[derive(Serialize)]
pub(crate) struct Manifest {
    /// The baseline, if any, and then the others in the order in which shards take them.
    policies: Vec<Item>,
    /// Folders that hold no policy.
    failed: Vec<Failure>,
    /// What every shard reads.
    pub shared: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Item {
    path: PathBuf,
    baseline: bool,
    gated: bool,
    /// Empty if it cannot be loaded.
    files: Vec<PathBuf>,
    fingerprint: Option<String>,
    error: Option<String>,
}

impl Manifest {
    /// Loads each policy once, on the current rayon pool.
    pub(crate) fn new(
        policies: &[PathBuf],
        properties: &[PathBuf],
        options: &RankOptions,
    ) -> Result<Self> {
        options.check()?;
        let task = Task::new(policies, properties, options)?;
        let item = |job: &Job| {
            let (path, loaded) = (&job.candidate.path, task.load(&job.candidate));
            let own = Some(path).filter(|_| job.candidate.is_description);
            let files = loaded.iter().flat_map(|it| it.files().iter().chain(own));
            Item {
                path: path.clone(),
                baseline: job.is_baseline,
                gated: job.is_gated,
                files: files.cloned().collect(),
                fingerprint: loaded.as_ref().ok().map(|it| it.fingerprint().into()),
                error: loaded.as_ref().err().map(ToString::to_string),
            }
        };
        Ok(Self {
            policies: task.jobs.par_iter().map(item).collect(),
            shared: properties
                .iter()
                .chain(&options.describe)
                .cloned()
                .collect(),
            failed: task.failed,
        })
    }
}
