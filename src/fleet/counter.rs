//! Counts one pair, unless the store has its result.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use safecount_core::error::Result;

use super::threads::Threads;
use super::{Counts, Key, Progress, RankOptions, Store};
use crate::{Cancel, Options, Problem, Report, count_with_progress};

/// The outer error ends the run, and the inner one concerns the pair.
type Counted = Result<Result<Report>>;

pub struct Counter<'a> {
    pub threads: Threads,
    pub cancel: &'a Cancel,
    pub progress: &'a (dyn Fn(&Progress) + Sync),
    store: Option<&'a Store>,
    warning: Once,
    made: AtomicUsize,
    reused: AtomicUsize,
}

impl<'a> Counter<'a> {
    pub fn new(
        options: &'a RankOptions,
        policies: usize,
        cancel: &'a Cancel,
        progress: &'a (dyn Fn(&Progress) + Sync),
    ) -> Self {
        let threads = options.threads();
        Self {
            threads: Threads::new(threads, policies, &options.counting, cancel.clone()),
            cancel,
            progress,
            store: options.store.as_ref(),
            warning: Once::new(),
            made: AtomicUsize::new(0),
            reused: AtomicUsize::new(0),
        }
    }

    /// `is_alone` says that no other count is wanted meanwhile.
    pub fn count(&self, problem: &Problem, options: &Options, is_alone: bool) -> Counted {
        let key = Key::new(problem, options);
        if let Some(report) = self.store.and_then(|store| store.get(&key, problem)) {
            self.reused.fetch_add(1, Relaxed);
            return Ok(Ok(report));
        }
        let count = |cancel: &Cancel| count_with_progress(problem, options, cancel, &|_| {});
        let counted = match is_alone {
            true => self.threads.run_alone(count)?,
            false => self.threads.run(count)?,
        };
        self.made.fetch_add(1, Relaxed);
        if let (Some(store), Ok(report)) = (&self.store, &counted)
            && let Err(error) = store.put(&key, report)
        {
            (self.warning).call_once(|| log::warn!("{error}; results are not being stored"));
        }
        Ok(counted)
    }

    pub fn counts(&self) -> Counts {
        Counts {
            made: self.made.load(Relaxed),
            reused: self.reused.load(Relaxed),
        }
    }
}
