//! Finds results in the store, whatever the size of the table that they were counted for.

use safecount::fleet::{Key, Store, pair_confidence};
use safecount::{Options, Problem, Report};

/// Tables of up to 2 to this power pairs are looked for.
const LARGEST_TABLE: u32 = 16;

/// `options` with the confidence that each count needs in a table of `pairs`.
pub fn for_table(options: &Options, pairs: usize) -> Options {
    let mut options = options.clone();
    options.confidence = pair_confidence(options.confidence, pairs).min(1.0_f64.next_down());
    options
}

/// The stored result with the highest confidence.
pub fn find(store: &Store, problem: &Problem, options: &Options) -> Option<Report> {
    let mut tables = (0..=LARGEST_TABLE).rev().map(|power| 1 << power);
    tables.find_map(|pairs| store.get(&Key::new(problem, &for_table(options, pairs)), problem))
}
