//! Public networks with known answers. Tests that read them are `#[ignore]`d, and `make test` runs
//! those too if `SAFECOUNT_DATA` is set.

use std::path::{Path, PathBuf};

pub fn data(folder: &str) -> PathBuf {
    let root = std::env::var_os("SAFECOUNT_DATA").expect("SAFECOUNT_DATA is not set");
    Path::new(&root).join(folder)
}
