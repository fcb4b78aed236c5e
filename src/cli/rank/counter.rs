//! Counts one pair, unless the store has its result.

use std::env;
use std::path::PathBuf;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use safecount::unstable::fleet::{self, Key, Store};
use safecount::{Cancel, Error, Options, Problem, Report, count_with_progress};

use super::Rank;
use super::cores::Cores;
use super::fleet::Counts;
use crate::Result;

/// The outer error ends the run, and the inner one concerns the pair.
type Counted = Result<std::result::Result<Report, Error>>;

pub struct Counter {
    pub cores: Cores,
    pub cancel: Cancel,
    store: Option<Store>,
    warning: Once,
    made: AtomicUsize,
    reused: AtomicUsize,
}

impl Counter {
    pub fn new(arguments: &Rank, policies: usize, cancel: Cancel) -> Result<Self> {
        let (threads, options) = (
            arguments.counting.resources.threads(),
            arguments.counting.options(),
        );
        Ok(Self {
            cores: Cores::new(threads, policies, &options, cancel.clone()),
            cancel,
            store: open_store(arguments)?,
            warning: Once::new(),
            made: AtomicUsize::new(0),
            reused: AtomicUsize::new(0),
        })
    }

    /// `is_alone` says that no other count is wanted meanwhile.
    pub fn count(&self, problem: &Problem, options: &Options, is_alone: bool) -> Counted {
        let key = Key::new(problem, options);
        if let Some(report) = self
            .store
            .as_ref()
            .and_then(|store| store.get(&key, problem))
        {
            self.reused.fetch_add(1, Relaxed);
            return Ok(Ok(report));
        }
        let count = |cancel: &Cancel| count_with_progress(problem, options, cancel, &|_| {});
        let counted = match is_alone {
            true => self.cores.run_alone(count)?,
            false => self.cores.run(count)?,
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

/// A store that was asked for must open. The cache is a convenience.
fn open_store(arguments: &Rank) -> Result<Option<Store>> {
    if arguments.no_store {
        return Ok(None);
    }
    if let Some(folder) = arguments
        .store
        .clone()
        .or_else(|| variable("SAFECOUNT_STORE"))
    {
        return Ok(Some(Store::open(folder)?));
    }
    let warn = |error: &Error| log::warn!("{error}; results are not being stored");
    Ok(cache().and_then(|folder| Store::open(folder).inspect_err(warn).ok()))
}

/// Each build has its own, so that nobody gets the results of another without having asked.
fn cache() -> Option<PathBuf> {
    let folder = variable("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
    let folder = folder.or_else(|| Some(variable("HOME")?.join(".cache")))?;
    let program = env::current_exe().ok()?.metadata().ok()?;
    let build = format!("{} {:?}", program.len(), program.modified().ok()?);
    let build = fleet::hash(&[build.as_bytes()]);
    Some(folder.join(format!(
        "safecount/{}-{build:.12}",
        env!("CARGO_PKG_VERSION")
    )))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
