//! Joins the harness, which the ordinary tests also run, to libFuzzer.

#[path = "../../tests/properties/fuzz/harness/mod.rs"]
pub mod harness;

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use harness::{Mutator, Target};

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// Writes the target's seeds into the folder that `SAFECOUNT_SEEDS` names, if it names one.
pub fn seed(target: &Target) {
    let Some(folder) = env::var_os("SAFECOUNT_SEEDS") else {
        return;
    };
    for (index, seed) in (target.seeds)(repository()).iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).unwrap();
    }
}

/// Changes the first `size` bytes of `buffer`, and returns their new number.
pub fn mutate(target: &Target, buffer: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    static WORDS: OnceLock<Vec<String>> = OnceLock::new();
    let words = WORDS.get_or_init(|| target.words(repository()));
    let input = Mutator::new(seed.into(), words, blindly).input(&buffer[..size]);
    if input.len() > most {
        return size.min(most);
    }
    buffer[..input.len()].copy_from_slice(&input);
    input.len()
}

/// libFuzzer's own mutations, which know what the code compared the bytes with.
fn blindly(bytes: &mut Vec<u8>) {
    let size = bytes.len();
    bytes.resize(size + 64, 0);
    let size = libfuzzer_sys::fuzzer_mutate(bytes, size, size + 64);
    bytes.truncate(size);
}

#[macro_export]
macro_rules! target {
    ($name:ident) => {
        use $crate::harness::$name as TARGET;

        libfuzzer_sys::fuzz_target!(init: $crate::seed(&TARGET), |input: &[u8]| {
            let _ = TARGET.run(input);
        });
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(&TARGET, buffer, size, most, seed)
        });
    };
}
