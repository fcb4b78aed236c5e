//! Prints the library's log on stderr.

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::cli::output;

struct Stderr;

/// Warnings always show. `verbose` adds notices, such as why no GPU is used.
pub fn install(verbose: bool) {
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(if verbose {
            LevelFilter::Info
        } else {
            LevelFilter::Warn
        });
    }
}

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("safecount")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let kind = match record.level() {
                Level::Error => "error",
                Level::Warn => "warning",
                _ => "note",
            };
            output::log(&format!("{kind}: {}", record.args()));
        }
    }

    fn flush(&self) {}
}
