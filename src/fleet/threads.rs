//! Shares the threads among counts: quick ones run side by side, and a long one gets them all.
//!
//! A count of a few milliseconds is mostly serial. But counts cannot share one rayon pool: a thread
//! that waits within one would take up another, while the first one's time runs out. So each count
//! has a pool of its own, of which only one thread is started until the count proves long.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use safecount_core::error::{Error, Result};

use crate::{Backend, Cancel, Options};

/// A count is long after this time, or a twentieth of its time limit.
const QUICK: Duration = Duration::from_millis(100);

pub struct Threads {
    threads: usize,
    /// How many threads may call [`Threads::run`] at once.
    pub workers: usize,
    quick: Duration,
    cancel: Cancel,
    has_long_count: Mutex<bool>,
    long_count_ended: Condvar,
}

/// The right to all threads.
struct Claim<'a>(&'a Threads);

impl Threads {
    pub fn new(threads: usize, policies: usize, options: &Options, cancel: Cancel) -> Self {
        let is_serial = options.backend == Some(Backend::Cuda);
        Self {
            threads,
            workers: if is_serial {
                1
            } else {
                policies.clamp(1, threads)
            },
            quick: QUICK.min(options.time_limit / 20),
            cancel,
            has_long_count: Mutex::new(false),
            long_count_ended: Condvar::new(),
        }
    }

    /// If two counts prove long together, one is cancelled, and run afresh after the other.
    pub fn run<T: Send>(&self, count: impl Fn(&Cancel) -> T + Sync) -> Result<T> {
        if self.workers > 1 {
            drop(self.wait_for_long_count());
            if let Some(result) = self.run_beside_others(&count)? {
                return Ok(result);
            }
        }
        self.run_alone(count)
    }

    pub fn run_alone<T: Send>(&self, count: impl Fn(&Cancel) -> T + Sync) -> Result<T> {
        let _claim = Claim::new(self, self.wait_for_long_count());
        let (pool, threads) = self.unstarted_pool()?;
        threads.into_iter().try_for_each(start)?;
        Ok(pool.install(|| count(&self.cancel)))
    }

    /// `None` if the count had to give way.
    fn run_beside_others<T: Send>(
        &self,
        count: &(impl Fn(&Cancel) -> T + Sync),
    ) -> Result<Option<T>> {
        let (pool, threads) = self.unstarted_pool()?;
        let mut threads = threads.into_iter();
        threads.next().map_or(Ok(()), start)?;
        let (cancel, (sender, receiver)) = (&Cancel::default(), mpsc::channel());
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(count(cancel))));
            let (mut claim, mut patience) = (None, self.quick);
            loop {
                match receiver.recv_timeout(patience) {
                    Err(RecvTimeoutError::Timeout) => patience = QUICK,
                    result => return Ok(result.ok()),
                }
                if self.cancel.is_cancelled() {
                    cancel.cancel();
                } else if claim.is_none() {
                    let is_taken = self.lock();
                    if *is_taken {
                        cancel.cancel();
                        return Ok(None);
                    }
                    claim = Some(Claim::new(self, is_taken));
                    (threads.by_ref().try_for_each(start)).inspect_err(|_| cancel.cancel())?;
                }
            }
        })
    }

    fn unstarted_pool(&self) -> Result<(ThreadPool, Vec<ThreadBuilder>)> {
        let mut threads = Vec::new();
        let builder = ThreadPoolBuilder::new().num_threads(self.threads);
        let keep = |thread| {
            threads.push(thread);
            Ok(())
        };
        let pool = builder.spawn_handler(keep).build().map_err(cannot_start)?;
        Ok((pool, threads))
    }

    fn lock(&self) -> MutexGuard<'_, bool> {
        (self.has_long_count.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_for_long_count(&self) -> MutexGuard<'_, bool> {
        let guard = self.long_count_ended.wait_while(self.lock(), |it| *it);
        guard.unwrap_or_else(PoisonError::into_inner)
    }
}

fn start(thread: ThreadBuilder) -> Result<()> {
    let started = thread::Builder::new().spawn(|| thread.run());
    started.map(drop).map_err(cannot_start)
}

pub fn cannot_start(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot start the threads: {error}")).in_settings()
}

impl<'a> Claim<'a> {
    fn new(threads: &'a Threads, mut is_taken: MutexGuard<'_, bool>) -> Self {
        *is_taken = true;
        Self(threads)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        *self.0.lock() = false;
        self.0.long_count_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn long_counts_take_turns_with_every_thread_and_return_only_whole_results() {
        let threads = Threads::new(3, 2, &Options::default(), Cancel::default());
        let (begun, attempts, wide) = (Barrier::new(2), AtomicUsize::new(0), AtomicUsize::new(0));
        let gave_way = AtomicUsize::new(0);
        // Ends once one count has given way, and then only if all three threads take part.
        let count = |cancel: &Cancel| {
            if attempts.fetch_add(1, SeqCst) < 2 {
                begun.wait();
            }
            while gave_way.load(SeqCst) == 0 {
                if cancel.is_cancelled() {
                    gave_way.fetch_add(1, SeqCst);
                    return 0;
                }
                thread::sleep(Duration::from_millis(5));
            }
            assert_eq!(wide.fetch_add(1, SeqCst), 0);
            let threads = rayon::broadcast(|_| ()).len();
            wide.fetch_sub(1, SeqCst);
            threads
        };
        // Neither worker may find the other's count long before its own has begun.
        let threads = Threads {
            quick: Duration::from_secs(1),
            ..threads
        };
        thread::scope(|scope| {
            let workers = [(); 2].map(|()| scope.spawn(|| threads.run(count).unwrap()));
            assert_eq!(workers.map(|worker| worker.join().unwrap()), [3, 3]);
        });
        assert_eq!((attempts.into_inner(), gave_way.into_inner()), (3, 1));
    }
}
