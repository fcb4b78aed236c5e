//! The threads that count.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::panics;

/// A rayon pool of the node's own, so that counting keeps to its share of the cores.
pub struct Counter {
    pool: ThreadPool,
}

/// If the node was started with a real-time policy, that is for its messages. A thread that computes
/// for long would keep everything else off its core.
pub fn leave_real_time() {
    // SAFETY: 0 names the calling thread, and zeros are a valid `sched_param`.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    unsafe {
        let policy = libc::sched_getscheduler(0) & !libc::SCHED_RESET_ON_FORK;
        if [libc::SCHED_FIFO, libc::SCHED_RR].contains(&policy) {
            libc::sched_setscheduler(0, libc::SCHED_OTHER, &std::mem::zeroed());
        }
    }
}

impl Counter {
    /// The threads run `niceness` below the process's priority.
    pub fn new(
        name: &'static str,
        threads: usize,
        niceness: i32,
    ) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let builder = builder.thread_name(move |i| format!("{name}-{i}"));
        // On Linux each thread has a niceness of its own; elsewhere this would slow the monitor too.
        let lower = move |_| {
            leave_real_time();
            if cfg!(target_os = "linux")
                && let Err(error) = rustix::process::nice(niceness)
            {
                log::warn!("cannot lower the priority of counting: {error}");
            }
        };
        let pool = builder.start_handler(lower).build()?;
        Ok(Self { pool })
    }

    /// Runs `work` inside the pool, and waits for it. A panic is an error.
    pub fn run<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, String> + Send,
    ) -> Result<T, String> {
        self.pool.install(|| panics::contain(work))
    }

    /// Starts `work` inside the pool. A panic aborts the process.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.pool.spawn(work);
    }

    /// Starts `work` inside the pool. `done` gets its outcome, which is an error if it panics.
    pub fn start<T>(
        &self,
        work: impl FnOnce() -> Result<T, String> + Send + 'static,
        done: impl FnOnce(Result<T, String>) + Send + 'static,
    ) {
        self.spawn(move || done(panics::contain(work)));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn outcome(counter: &Counter, work: fn() -> usize) -> Result<usize, String> {
        let (sender, receiver) = mpsc::channel();
        counter.start(move || Ok(work()), move |end| sender.send(end).unwrap());
        receiver.recv().unwrap()
    }

    #[test]
    fn a_panic_on_any_thread_is_reported_and_the_pool_carries_on() {
        let counter = Counter::new("count", 3, 0).unwrap();
        let failure = outcome(&counter, || rayon::join(|| 1, || panic!("lost {}", 2)).0);
        assert_eq!(failure, Err("internal error: lost 2".into()));
        assert_eq!(outcome(&counter, rayon::current_num_threads), Ok(3));
    }
}
