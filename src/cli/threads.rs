//! How many threads to start.

/// The allocator reserves up to 128 MiB of address space for each, and the data needs the rest.
#[cfg(unix)]
const SPACE_FOR_EACH: nix::libc::rlim_t = 256 << 20;

/// As many as asked for, or as rayon would start, and no more than `ulimit -v` allows.
pub fn count(asked: Option<u16>) -> usize {
    let from_environment = || std::env::var("RAYON_NUM_THREADS").ok()?.parse().ok();
    let wanted = (asked.or_else(from_environment).map(usize::from)).filter(|&it| it > 0);
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    wanted
        .unwrap_or_else(cores)
        .min(affordable().unwrap_or(usize::MAX))
}

pub fn pool(threads: usize) -> crate::cli::Result<rayon::ThreadPool> {
    // As much stack as the main thread has, since properties are resolved on either.
    let builder = rayon::ThreadPoolBuilder::new().stack_size(8 << 20);
    let pool = builder.num_threads(threads).build();
    Ok(pool.map_err(|error| format!("cannot start the threads: {error}"))?)
}

#[cfg(unix)]
fn affordable() -> Option<usize> {
    use nix::sys::resource::{Resource, getrlimit};
    let (space, _) = getrlimit(Resource::RLIMIT_AS).ok()?;
    usize::try_from((space / SPACE_FOR_EACH).max(1)).ok()
}

#[cfg(not(unix))]
fn affordable() -> Option<usize> {
    None
}
