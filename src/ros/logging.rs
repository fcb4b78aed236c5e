//! Sends the `log` macros, r2r's own included, to the ROS log.

use log::{Level, LevelFilter, Log, Metadata, Record};
use r2r::LogSeverity;

use crate::Fatal;
use crate::convert::text;

struct RosLog {
    name: String,
}

/// Logs under `name` from now on.
pub fn start(name: &str) -> Result<(), Fatal> {
    let logger = Box::leak(Box::new(RosLog { name: name.into() }));
    log::set_logger(logger).map_err(|error| error.to_string())?;
    log::set_max_level(LevelFilter::Info);
    Ok(())
}

impl Log for RosLog {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let severity = match record.level() {
            Level::Error => LogSeverity::Error,
            Level::Warn => LogSeverity::Warn,
            Level::Info => LogSeverity::Info,
            Level::Debug | Level::Trace => LogSeverity::Debug,
        };
        let (file, line) = (record.file().unwrap_or(""), record.line().unwrap_or(0));
        let message = text(&record.args().to_string());
        r2r::log(&message, &self.name, file, line, severity);
    }

    fn flush(&self) {}
}
