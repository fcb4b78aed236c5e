//! The threads that count.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::panics;

/// A rayon pool of the node's own, so that counting keeps to its share of the cores.
pub struct Counter {
    pool: ThreadPool,
}

impl Counter {
    pub fn new(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let pool = builder.thread_name(|i| format!("count-{i}")).build()?;
        Ok(Self { pool })
    }

    /// Starts `work` inside the pool. `done` gets its outcome, which is an error if it panics.
    pub fn start<T>(
        &self,
        work: impl FnOnce() -> Result<T, String> + Send + 'static,
        done: impl FnOnce(Result<T, String>) + Send + 'static,
    ) {
        self.pool.spawn(move || done(panics::contain(work)));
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
        let counter = Counter::new(3).unwrap();
        let failure = outcome(&counter, || rayon::join(|| 1, || panic!("lost {}", 2)).0);
        assert_eq!(failure, Err("internal error: lost 2".into()));
        assert_eq!(outcome(&counter, rayon::current_num_threads), Ok(3));
    }
}
