//! The checks that a description's lists of entries share.

use safecount_core::error::{Error, Result};
use safecount_core::source::counted;

pub(super) fn same_size(given: usize, actual: usize, noun: &str, name: &str) -> Result<()> {
    if given != actual {
        let given = counted(given, noun);
        let cause = format!("this describes {given}, but {name} has {actual}");
        return Err(Error::mismatch(cause));
    }
    Ok(())
}

pub(super) fn each<K, T>(
    place: &str,
    entries: Vec<K>,
    check: impl Fn(K) -> Result<T>,
) -> Result<Vec<T>> {
    let placed = |(index, keys)| check(keys).map_err(|error| error.at(format!("{place}[{index}]")));
    entries.into_iter().enumerate().map(placed).collect()
}
